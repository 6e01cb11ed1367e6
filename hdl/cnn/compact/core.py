"""The compact core's top level: scans of a frame that is one block, to and from its chain."""

from collections.abc import Callable
from typing import Any

from amaranth.hdl import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import wiring

from cellsom.hdl.cnn import cell
from cellsom.hdl.cnn.block.scorer import Scorer
from cellsom.hdl.cnn.block.stepper import Stepper
from cellsom.hdl.cnn.chain import Chain, spaced
from cellsom.hdl.cnn.compact.frame import STATE, WORD, Frame
from cellsom.hdl.cnn.compact.sequencer import Sequencer
from cellsom.hdl.cnn.config import CompactConfig
from cellsom.hdl.cnn.parts import PORTABLE, Parts
from cellsom.hdl.cnn.registers import (
    LOADS,
    TEMPLATE,
    Command,
    block_constants,
    block_registers,
    drive_template,
    report_work,
)
from cellsom.hdl.cnn.stream import Countdown
from cellsom.hdl.core import Core
from cellsom.hdl.memory import SinglePortRam
from cellsom.hdl.pipeline import delayed
from cellsom.hdl.registers import RegisterFile

# From a cell's address until it is at the chain.
_READ_CLOCKS = 2


class CompactCore(Core):
    """As a `BlockCore` of one block, but that it cannot wrap. Its frame is in four of `ram`.

    No stage is spent on the control term: the first one makes it before a run, and it is stored.
    Nothing can stall a sweep, so there is no queue.
    """

    def __init__(
        self,
        config: CompactConfig,
        parts: Parts = PORTABLE,
        ram: Callable[[], SinglePortRam] = SinglePortRam,
    ) -> None:
        self.config, bits = config, config.format.state_bits
        self._registers = RegisterFile(block_registers(config), block_constants(config))
        self._frame, self._stepper, self._scorer = Frame(ram), Stepper(config), Scorer(config)
        self._chain = chain = Chain(config, config.max_size[0], parts, shared=True)
        self._sequencer = Sequencer(self._stepper, chain.load_clocks + chain.latency)
        assert config.max_size[0] * config.max_size[1] <= 1 << SinglePortRam.ADDRESS_BITS
        assert bits <= STATE.width and len(chain.i.payload.g) <= WORD["g"].width
        # A state is written while one of the other parity is read, and g between two reads.
        assert chain.pace == 1 and chain.lag % 2 == 0 and (_READ_CLOCKS + chain.latency + 1) % 2
        assert (_READ_CLOCKS + chain.head.latency - chain.head.leads[1]) % cell.ROW_CLOCKS
        super().__init__(i_width=bits, o_width=bits, memory=None)

    def _doing(self, m: Module, *tasks: Command) -> Any:
        return delayed(m, self._sequencer.task.matches(*tasks))

    def elaborate(self, platform: object) -> Module:
        m, registers, sequencer = Module(), self._registers, self._sequencer
        m.submodules.registers, m.submodules.frame = registers, self._frame
        m.submodules.scorer = self._scorer
        wiring.connect(m, wiring.flipped(self.bus), registers.bus)
        ordered = registers.written["command"]
        self._stopping = delayed(m, ordered & (registers["command"] == Command.STOP), reset=True)
        for name in "chain", "stepper", "sequencer":
            m.submodules[name] = ResetInserter(self._stopping)(getattr(self, f"_{name}"))
        m.d.comb += [sequencer.order.eq(registers["command"]), sequencer.ordered.eq(ordered)]
        m.d.sync += self.busy.eq(ordered | sequencer.busy)

        self._loading, self._running = self._doing(m, *LOADS), self._doing(m, Command.RUN)
        self._fresh, self._scoring = self._doing(m, Command.RESTART), self._doing(m, Command.SCORE)
        self._controlling = delayed(m, sequencer.controlling)
        self._stepping = delayed(m, self._running & ~sequencer.controlling)
        m.submodules.scan = ResetInserter(self._stopping)(scan := Module())
        taken, arrived = self._scan(scan)
        x = self._read(m, arrived)
        self._write(m, taken, arrived, x)
        self._step(m)
        return m

    def _scan(self, m: Module) -> tuple[Any, Any]:
        """Walk the frame. Gives the strobes of a word taken from `i`, and of a cell read."""
        registers, frame, chain = self._registers, self._frame, self._chain
        begin, wanted, first, inside = self._sequencer.begin, Signal(), Signal(), Signal()
        push, padding, emerged = delayed(m, wanted, reset=True), Signal(), Signal()
        column = Countdown(m, registers["width"], begin, push)
        row = Countdown(m, registers["height"], begin, push & column.at_end)
        with m.If(push):
            m.d.sync += first.eq(0)
            with m.If(column.at_end & row.at_end):
                m.d.sync += inside.eq(0)
        # Padding pushes the frame through the chain, until some follows it out.
        with m.If(chain.o.valid):
            m.d.sync += [
                emerged.eq(chain.o.inside),
                padding.eq(padding & (chain.o.inside | ~emerged)),
            ]
        with m.If(begin):
            m.d.sync += [first.eq(1), inside.eq(1), padding.eq(self._running)]

        narrow = delayed(m, registers["width"] < cell.ROW_CLOCKS)
        slow = delayed(m, ~self._fresh & (~self._stepping | narrow))
        may = spaced(m, wanted, slow, chain.pace) & (inside | padding) & ~self.o.valid
        arrived = delayed(m, push & inside, _READ_CLOCKS, reset=True)
        unloads = self._doing(m, Command.UNLOAD) & delayed(m, push & inside, reset=True)
        m.d.sync += self.o.valid.eq(unloads | (self.o.valid & ~self.o.ready))
        # The address stands until the next cell is wanted, and so does what is read there.
        with m.If(begin):
            m.d.sync += frame.source.eq(-1)
        with m.Elif(may):
            m.d.sync += frame.source.eq(frame.source + 1)
        m.d.comb += [
            self.i.ready.eq(may & self._loading),
            wanted.eq(may & (self.i.valid | ~self._loading)),
            frame.inputs.eq(self._fresh | self._controlling | (self._scoring & push)),
            chain.i.valid.eq(delayed(m, push & self._running, _READ_CLOCKS, reset=True)),
            cell.marks(chain.i).eq(delayed(m, Cat(first, column.at_end, inside), _READ_CLOCKS)),
            self._sequencer.moving.eq(inside | padding | arrived | unloads | self.o.valid),
        ]
        return self.i.valid & self.i.ready, arrived

    def _read(self, m: Module, arrived: Any) -> Any:
        """Give the cell to the chain, the scorer and `o`. Gives its state, or else its input."""
        format, frame, entering = self.config.format, self._frame, self._chain.i.payload
        task, masked, biased = self._sequencer.task, Signal(), Signal()
        with m.If(self._sequencer.begin), m.Switch(task):
            with m.Case(Command.LOAD_INPUT):
                m.d.sync += [masked.eq(0), biased.eq(0)]
            with m.Case(Command.LOAD_MASK):
                m.d.sync += masked.eq(1)
            with m.Case(Command.LOAD_BIAS, Command.LOAD_TARGET):
                m.d.sync += biased.eq(task == Command.LOAD_BIAS)

        def widened(pixel: Any) -> Any:
            return pixel[: cell.PIXEL.width].as_signed().shift_left(format.guard_bits)

        x, g = (Signal.like(field, reset_less=True) for field in (entering.x, entering.g))
        extra = Mux(biased | self._scoring, widened(frame.word.extra), 0)
        m.d.sync += [
            x.eq(Mux(self._controlling, widened(frame.word.u), frame.x)),
            g.eq(Mux(self._stepping, frame.word.g, extra)),
        ]
        # To make the control term, z and the rounding half join the bias.
        fraction, z = format.coefficient_fraction, self._registers["z"]
        scaled = delayed(m, z.shift_left(8) - z).shift_left(format.guard_bits)
        constant = delayed(m, Mux(self._controlling, scaled, 0) + (1 << fraction - 1))
        m.d.comb += [
            entering.x.eq(x),
            entering.g.eq(g + constant.shift_right(fraction)),
            entering.frozen.eq(delayed(m, masked & frame.word.frozen[0])),
            self._chain.head.fraction.eq(constant),
            self.o.payload.eq(x),
            self._scorer.clear.eq(self._sequencer.begin & self._scoring),
            self._scorer.tolerance.eq(self._registers["tolerance"]),
            self._scorer.i.valid.eq(delayed(m, arrived & self._scoring, reset=True)),
            self._scorer.i.payload.x.eq(x),
            self._scorer.i.payload.extra.eq(delayed(m, g.shift_right(format.guard_bits))),
        ]
        return x

    def _write(self, m: Module, taken: Any, arrived: Any, x: Any) -> None:
        frame, chain, lanes = self._frame, self._chain, self._frame.lanes
        u = x[: cell.PIXEL.width].as_signed()
        initial = cell.initial_state(m, self._registers["start"], u, self.config.format)
        stepped = self._stepping & chain.o.valid & chain.o.inside
        weighed = self._controlling & chain.head.weighing
        m.d.sync += [
            frame.write.eq(taken | (arrived & self._fresh) | stepped | weighed),
            frame.value.eq(
                Mux(self._loading, self.i.payload, Mux(self._fresh, initial, chain.o.payload.x))
            ),
            frame.sink.eq(Mux(self._sequencer.begin, 0, frame.sink + frame.write)),
            lanes.x.eq(
                self._sequencer.task.matches(Command.LOAD_STATE, Command.RESTART) | self._stepping
            ),
        ]
        m.d.comb += [
            frame.g.eq(chain.head.weighed),
            lanes.u.eq(self._doing(m, Command.LOAD_INPUT)),
            lanes.extra.eq(self._doing(m, Command.LOAD_BIAS, Command.LOAD_TARGET)),
            lanes.frozen.eq(self._doing(m, Command.LOAD_MASK)),
            lanes.g.eq(self._controlling),
        ]

    def _step(self, m: Module) -> None:
        registers, chain, stepper = self._registers, self._chain, self._stepper
        template = {name: registers[name] for name in TEMPLATE}
        template["a"] = Mux(self._controlling, Cat(registers["b"]), Cat(registers["a"]))
        template["shift"] = Mux(stepper.whole_step, 0, registers["shift"])
        drive_template(m, template, chain.template, self.config.format)
        restarts = self._sequencer.begin & (self._loading | self._fresh)
        passes = registers["blocks"][0]
        m.d.sync += passes.eq(Mux(restarts, 0, passes + delayed(m, stepper.swept)))
        m.d.comb += [
            chain.active.eq(stepper.active),
            stepper.restless.eq(chain.restless),
            stepper.clear.eq(restarts),
            *(
                getattr(stepper, name).eq(registers[name])
                for name in ("limit", "until_settled", "shift")
            ),
            registers["steps"].eq(stepper.steps),
            registers["settled"].eq(stepper.settled),
        ]
        report_work(m, registers, self.busy, self._scorer)
