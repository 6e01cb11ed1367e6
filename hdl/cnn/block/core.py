"""The block core's top level: its registers, its parts, and the routes between them."""

from collections.abc import Mapping
from typing import Any

from amaranth.hdl import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import wiring

from cellsom.golden.cnn.template import Boundary
from cellsom.hdl.cnn import cell
from cellsom.hdl.cnn.block.block_cache import BlockCache
from cellsom.hdl.cnn.block.block_memory import BlockMemory
from cellsom.hdl.cnn.block.fetch import Fetch, Task
from cellsom.hdl.cnn.block.frame import MAX_READS, FramePort, frame_memory, frame_word
from cellsom.hdl.cnn.block.geometry import AXES, Cursor
from cellsom.hdl.cnn.block.records import Records
from cellsom.hdl.cnn.block.scorer import Scorer
from cellsom.hdl.cnn.block.sequencer import Sequencer
from cellsom.hdl.cnn.block.stepper import Stepper
from cellsom.hdl.cnn.block.store import Collector, Store
from cellsom.hdl.cnn.block.survey import Survey
from cellsom.hdl.cnn.chain import Chain
from cellsom.hdl.cnn.config import BlockConfig
from cellsom.hdl.cnn.parts import PORTABLE, Parts
from cellsom.hdl.cnn.registers import (
    TEMPLATE,
    Command,
    block_constants,
    block_registers,
    drive_template,
    report_work,
)
from cellsom.hdl.core import Core
from cellsom.hdl.pipeline import delayed
from cellsom.hdl.registers import RegisterFile

# The lanes of the frame that each command writes.
_LANES = {
    Command.LOAD_INPUT: ("x", "u"),
    Command.LOAD_STATE: ("x",),
    Command.LOAD_MASK: ("frozen",),
    Command.LOAD_BIAS: ("extra",),
    Command.LOAD_TARGET: ("extra",),
    Command.RESTART: ("x",),
    Command.RUN: ("x",),
    Command.RUN_ONCE: ("x",),
}


class BlockCore(Core):
    """The cellular network on a frame behind `memory`, equal to the golden model bit for bit.

    The host sets the registers of `block_registers` and writes a `Command`. `i` and `o` carry a
    frame row by row, a cell a transfer: a pixel from −255 (white) to 255, a state, or 1 for a
    frozen cell. `initial` gives registers their values at power-up.
    """

    def __init__(
        self,
        config: BlockConfig,
        parts: Parts = PORTABLE,
        initial: Mapping[str, Any] | None = None,
    ) -> None:
        self.config = config
        constants = {**(initial or {}), **block_constants(config)}
        self._registers = RegisterFile(block_registers(config), constants)
        self._frame = FramePort(config)
        self._cursors = cursors = [Cursor(config, axis) for axis in AXES]
        self._records = Records(config)
        self._fetch = Fetch(config, cursors, self._records, parts.pace)
        # No row is longer than a block with its margins and, for `once`, its ring.
        ring = 2 * config.radius * config.once
        self._chain = Chain(config, config.block[0] + 2 * config.margin + ring, parts)
        self._collector = Collector(config, cursors)
        self._store = Store(config, MAX_READS + Fetch.latency + self._chain.latency + 8)
        self._survey = Survey(config, cursors, self._records)
        self._stepper = Stepper(config)
        self._scorer = Scorer(config)
        self._sequencer = Sequencer(cursors, self._stepper, once=config.once)
        # For logic around the core: `order` is taken as a command in a clock that it is `ordered`.
        self.registers, self.command = self._registers, self._sequencer.command
        self.order, self.ordered = Signal(range(len(Command))), Signal()
        bits = config.format.state_bits
        super().__init__(i_width=bits, o_width=bits, memory=frame_memory(config))

    @property
    def chain(self) -> Chain:
        return self._chain

    def probes(self) -> dict[str, Any]:
        """For a waveform: the block's corner, the steps before this pass, and its active stages."""
        (across, down), stepper = self._cursors, self._stepper
        corner = {"left": across.origin, "top": down.origin}
        return {**corner, "steps": stepper.steps, "stages": stepper.active}

    def elaborate(self, platform: object) -> Module:
        m, self._stopping = Module(), Signal()
        m.submodules.registers, m.submodules.frame = self._registers, self._frame
        m.submodules.records, m.submodules.scorer = self._records, self._scorer
        m.submodules.across, m.submodules.down = self._cursors
        for name in "fetch", "chain", "collector", "store", "survey", "stepper", "sequencer":
            self._add(m, name, getattr(self, f"_{name}"))
        wiring.connect(m, wiring.flipped(self.bus), self._registers.bus)
        wiring.connect(m, self._frame.memory, wiring.flipped(self.memory))
        self._take_commands(m)
        self._place_blocks(m)
        self._route_cells(m)
        self._keep_records(m)
        self._report(m)
        if self.config.once:
            self._add_block_memory(m)
        return m

    def _add(self, m: Module, name: str, part: Any) -> None:
        """A part that STOP resets."""
        m.submodules[name] = ResetInserter(self._stopping)(part)

    def _doing(self, m: Module, *commands: Command) -> Any:
        return delayed(m, self._sequencer.command.matches(*commands))

    def _take_commands(self, m: Module) -> None:
        registers, sequencer, stepper = self._registers, self._sequencer, self._stepper
        order = Mux(self.ordered, self.order, registers["command"])
        written = self.ordered | registers.written["command"]
        # Three clocks let all that is derived from the command settle before it begins.
        starting, running = Signal(3), Signal()
        accepted = written & ~running & (order <= max(Command)) & (order != Command.STOP)
        self._new_template = delayed(m, Cat(registers.written[name] for name in TEMPLATE).any())
        loading = Signal(range(self._chain.load_clocks + 1), init=self._chain.load_clocks)
        m.d.sync += loading.eq(Mux(self._new_template, loading.init, loading - (loading != 0)))
        m.d.sync += sequencer.begin.eq(starting[-1] & (loading == 0))
        m.d.sync += starting.eq(
            Cat(accepted, starting[0], starting[1] | (starting[2] & (loading != 0)))
        )
        m.d.comb += running.eq(starting.any() | sequencer.begin | sequencer.busy | self._stopping)
        m.d.sync += self.busy.eq(written | running)
        with m.If(accepted):
            m.d.sync += sequencer.command.eq(order)
        stopped = self._frame.idle & delayed(m, self._stopping, 2, reset=True)
        with m.If(written & (order == Command.STOP)):
            m.d.sync += [self._stopping.eq(1), starting.eq(0), sequencer.begin.eq(0)]
        with m.Elif(stopped):
            m.d.sync += self._stopping.eq(0)

        self._once = self._doing(m, Command.RUN_ONCE) & self.config.once
        self._exact = self._doing(m, Command.RUN)
        self._fresh = self._doing(m, Command.LOAD_INPUT, Command.RESTART)
        self._restarts = sequencer.begin & self._doing(m, *(_LANES.keys() - {Command.RUN}))
        self._masked, self._biased, self._stale = Signal(), Signal(), Signal()
        with m.If(sequencer.begin), m.Switch(sequencer.command):
            with m.Case(Command.LOAD_INPUT):
                m.d.sync += Cat(self._masked, self._biased, self._stale).eq(0)
            with m.Case(Command.RESTART):
                m.d.sync += self._stale.eq(0)
            with m.Case(Command.LOAD_STATE, Command.RUN_ONCE):
                m.d.sync += self._stale.eq(1)
            with m.Case(Command.LOAD_MASK):
                m.d.sync += self._masked.eq(1)
            with m.Case(Command.LOAD_BIAS, Command.LOAD_TARGET):
                m.d.sync += self._biased.eq(sequencer.command == Command.LOAD_BIAS)
        m.d.comb += [
            stepper.clear.eq(self._restarts | (self._once & stepper.begin)),
            stepper.limit.eq(registers["limit"]),
            stepper.until_settled.eq(registers["until_settled"]),
            stepper.shift.eq(registers["shift"]),
        ]

    def _place_blocks(self, m: Module) -> None:
        config, registers, fetched = self.config, self._registers, self._fetch.o
        self._wraps = delayed(m, registers["boundary"] == Boundary.WRAP)
        overlap = delayed(m, Mux(self._once, registers["overlap"], 0))
        m.d.comb += [
            self._fetch.overlap.eq(overlap),
            self._fetch.belt.eq(registers["belt"]),
        ]
        places = fetched.payload.across, fetched.payload.down
        for axis, cursor in enumerate(self._cursors):
            size, side = registers[("width", "height")[axis]], registers["once_block"][axis]
            m.d.comb += cursor.size.eq(size)
            m.d.sync += [cursor.side.eq(size), cursor.pitch.eq(config.block[axis])]
            m.d.sync += [cursor.margin.eq(0), cursor.wraps.eq(0)]
            with m.If(self._exact):
                m.d.sync += [cursor.side.eq(config.block[axis]), cursor.margin.eq(config.margin)]
                m.d.sync += cursor.wraps.eq(self._wraps)
            with m.Elif(self._once):
                m.d.sync += [cursor.side.eq(side), cursor.pitch.eq(side - overlap)]
                # A block that spans the axis wraps onto itself, and needs no ring for it.
                m.d.sync += [
                    cursor.margin.eq(config.radius),
                    cursor.wraps.eq(self._wraps & (size > side)),
                ]
            with m.If(self._fresh & fetched.valid):
                m.d.sync += cursor.end_place.eq(places[axis])

    def _feed_chain(self, m: Module, source: Any, payload: Any, chosen: Any) -> None:
        i = self._chain.i
        with m.If(source.valid & chosen):
            m.d.sync += [i.valid.eq(~self._stopping), i.payload.eq(payload)]
            m.d.sync += cell.marks(i).eq(cell.marks(source))

    def _route_cells(self, m: Module) -> None:
        fetch, chain, collector, store = self._fetch, self._chain, self._collector, self._store
        sequencer, frame, format = self._sequencer, self._frame.core, self.config.format
        fetched, word = fetch.o.payload, fetch.o.payload.word
        wiring.connect(m, wiring.flipped(self.i), fetch.i)
        wiring.connect(m, store.o, wiring.flipped(self.o))
        wiring.connect(m, fetch.read, frame.read)
        wiring.connect(m, frame.data, fetch.data)
        wiring.connect(m, store.write, frame.write)
        drive_template(m, self._registers, chain.template, format)
        for lane, (name, _field) in enumerate(frame_word(format)):
            writers = (command for command, lanes in _LANES.items() if name in lanes)
            m.d.comb += store.lanes[lane].eq(self._doing(m, *writers))

        # Outside a `once` block outputs are 0, and so are inputs beyond its belt.
        entering: Any = Signal(cell.input_cell(format))
        self._cell = entering
        ring = self._once & ~fetched.own
        m.d.comb += [
            entering.x.eq(Mux(ring, 0, word.x)),
            entering.u.eq(Mux(self._once & ~fetched.in_belt, 0, word.u)),
            entering.bias.eq(Mux(self._biased, word.extra, 0)),
            entering.frozen.eq(ring | (self._masked & word.frozen)),
            entering.margin.eq(~fetched.keep),
        ]
        m.d.sync += chain.i.valid.eq(0)
        self._feed_chain(m, fetch.o, entering, self._exact)

        self._initial = cell.initial_state(m, self._registers["start"], word.u, format)
        scoring, entry = self._doing(m, Command.SCORE), store.i.payload
        direct = ~scoring & (sequencer.task != Task.GATHER) & ~self._stopping
        m.d.sync += [
            store.i.valid.eq(fetch.o.valid & fetched.keep & direct),
            entry.x.eq(Mux(self._fresh, self._initial, word.x)),
            entry.u.eq(word.u),
            entry.column.eq(fetched.across.position),
            entry.row.eq(fetched.down.position),
        ]
        with m.If(self._exact):
            m.d.sync += [store.i.valid.eq(collector.o.valid), entry.eq(collector.o.payload)]
        m.d.comb += [
            fetch.task.eq(sequencer.task),
            fetch.begin.eq(sequencer.fetch),
            fetch.stop.eq(~collector.busy),
            fetch.room.eq(store.room),
            fetch.memory_idle.eq(self._frame.idle),
            frame.write_data.eq(store.write_data),
            frame.write_mask.eq(store.lanes),
            chain.active.eq(self._stepper.active),
            self._stepper.restless.eq(chain.restless),
            collector.begin.eq(sequencer.fetch & self._exact),
            collector.i.valid.eq(chain.o.valid & ~chain.o.payload.margin),
            collector.i.payload.eq(chain.o.payload.x),
            collector.moved.eq(chain.moved),
            sequencer.moving.eq(fetch.busy | collector.busy | store.busy | ~self._frame.idle),
            self._scorer.clear.eq(sequencer.begin & scoring),
            self._scorer.tolerance.eq(self._registers["tolerance"]),
            self._scorer.i.valid.eq(fetch.o.valid & scoring),
            self._scorer.i.payload.eq(word),
        ]
        with m.If(self._stepper.whole_step):
            m.d.comb += chain.template.shift.eq(0)

    def _keep_records(self, m: Module) -> None:
        records, survey, sequencer = self._records, self._survey, self._sequencer
        registers, fetched, cursors = self._registers, self._fetch.o, self._cursors
        # The records of who moved say nothing of a new frame, or of a new template.
        all_due = Signal()
        with m.If(self._restarts | self._new_template):
            m.d.sync += all_due.eq(1)
        with m.Elif(sequencer.pass_ended):
            m.d.sync += all_due.eq(0)
        # A margin that wraps reaches blocks that are not neighbours.
        wrapped = self._wraps & Cat(cursor.near_edge for cursor in cursors).any()
        saving, ran = ~registers["run_all"], sequencer.tally[0]
        m.d.comb += [
            survey.begin.eq(sequencer.survey),
            survey.forget.eq(sequencer.pass_ended | sequencer.begin),
            survey.learnt.eq(ran),
            survey.result.eq(self._collector.record),
            sequencer.surveying.eq(survey.busy),
            sequencer.skippable.eq(
                survey.quiet & delayed(m, saving & ~all_due & ~wrapped & self.config.tiled)
            ),
            survey.recall.eq(sequencer.tally[1]),
            sequencer.known.eq(survey.known & saving),
            records.read_address.eq(
                Mux(survey.busy, survey.record_address, self._fetch.record_address)
            ),
            records.swap.eq(delayed(m, sequencer.pass_ended, reset=True)),
            records.trusted.eq(delayed(m, ~(self._masked | self._biased | self._stale))),
        ]
        places = fetched.payload.across, fetched.payload.down
        m.d.sync += [
            records.write.eq(self._exact & sequencer.tally.any()),
            records.write_address.eq(Cat(cursor.index for cursor in cursors)),
            records.record.eq(Mux(ran, self._collector.record, survey.record)),
            records.tint.eq(self._fresh & fetched.valid),
            records.corner.eq(Cat(place.offset for place in places) == 0),
            records.u.eq(fetched.payload.word.u),
        ]
        with m.If(self._fresh):
            m.d.sync += records.write_address.eq(Cat(place.index for place in places))
            m.d.sync += [records.record.level.eq(1), records.record.x.eq(self._initial)]

    def _report(self, m: Module) -> None:
        registers, stepper, tally = self._registers, self._stepper, self._sequencer.tally
        steps, settled = registers["steps"], registers["settled"]
        report_work(m, registers, self.busy, self._scorer)
        possible = True, self.config.cache, self.config.tiled
        for count, ended, counted in zip(registers["blocks"], tally, possible, strict=True):
            if counted:
                m.d.sync += count.eq(Mux(self._restarts, 0, count + ended))
        if not self.config.once:
            m.d.comb += [steps.eq(stepper.steps), settled.eq(stepper.settled)]
            return
        # Under `once`, the steps are those of the slowest block.
        slower = delayed(m, stepper.steps > steps)
        with m.If(self._restarts):
            m.d.sync += [steps.eq(0), settled.eq(self._once)]
        with m.Elif(self._exact | (tally[0] & slower)):
            m.d.sync += steps.eq(stepper.steps)
        with m.If(self._exact | (tally[0] & ~stepper.settled)):
            m.d.sync += settled.eq(stepper.settled)

    def _add_block_memory(self, m: Module) -> None:
        fetch, chain, sequencer = self._fetch, self._chain, self._sequencer
        memory = BlockMemory(self.config, self._cursors, chain.pace)
        self._add(m, "block_memory", memory)
        gathering = sequencer.task == Task.GATHER
        wiring.connect(m, chain.o, memory.i)
        m.d.comb += [
            memory.fill.eq(sequencer.fetch & gathering),
            memory.drain.eq(sequencer.fetch & (sequencer.task == Task.SCATTER)),
            memory.sweep.eq(sequencer.sweep),
            memory.wraps.eq(self._wraps),
            memory.gathered.valid.eq(fetch.o.valid & gathering),
            memory.gathered.payload.eq(self._cell),
            memory.want.eq(fetch.want),
            sequencer.sweeping.eq(memory.busy),
        ]
        self._feed_chain(m, memory.o, memory.o.payload, 1)
        if not self.config.cache:
            wiring.connect(m, memory.drained, fetch.block_data)
            return

        cache = BlockCache(self.config)
        self._add(m, "block_cache", cache)
        wiring.connect(m, memory.drained, cache.drained)
        wiring.connect(m, cache.o, fetch.block_data)
        ring = 2 * self.config.radius - 1
        whole = Cat(cursor.span.final == delayed(m, cursor.side + ring) for cursor in self._cursors)
        saving = ~(self._masked | self._biased | self._registers["run_all"])
        m.d.comb += [
            Cat(cache.fill, cache.drain, cache.want).eq(
                Cat(memory.fill, memory.drain, memory.want)
            ),
            cache.forget.eq(sequencer.begin),
            cache.whole.eq(delayed(m, whole.all() & saving)),
            cache.gathered.valid.eq(memory.gathered.valid),
            cache.gathered.payload.eq(self._cell.x),
            cache.u.eq(fetch.o.payload.word.u),
        ]
        with m.If(self._once):
            m.d.comb += sequencer.known.eq(cache.hit)
