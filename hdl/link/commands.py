"""Commands: the host's bytes become accesses to the cores, and their answers bytes again."""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from cellsom.hdl.link.protocol import (
    COMMAND,
    RECEIVE_COUNT_BITS,
    SEND_COUNT_BITS,
    Action,
    Coding,
)
from cellsom.hdl.pipeline import delayed, flow
from cellsom.hdl.registers import WORD_BITS

_SHORT_BITS = 16


class Packer(wiring.Component):
    """From `begin`, codes `count` words of `i` as bits, the most significant first.

    A word is a 0 if it repeats the last, or else a 1 and its bits from `top` down. Zeros fill the
    last byte. `compared` is the word on `i` for all but the first: a narrower copy saves logic.
    """

    begin: Any
    count: Any
    top: Any
    compared: Any
    i: stream.Interface
    o: Any
    room: Any
    idle: Any

    def __init__(self, compared_bits: int) -> None:
        super().__init__(
            {
                **{name: In(1) for name in ("begin", "room")},
                "count": In(RECEIVE_COUNT_BITS),
                "top": In(range(WORD_BITS)),
                "i": In(stream.Signature(WORD_BITS)),
                "compared": In(compared_bits),
                "o": Out(flow(8)),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, word = Module(), Signal(WORD_BITS, reset_less=True)
        count, place = (Signal.like(port, reset_less=True) for port in (self.count, self.top))
        first, fresh, emits, bit, filled = Signal(), Signal(), Signal(), Signal(), Signal(3)
        more = delayed(m, count != 0)
        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += self.idle.eq(1)
                m.d.sync += [count.eq(self.count), first.eq(1)]
                with m.If(self.begin):
                    m.next = "TAKE"
            with m.State("TAKE"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    m.d.sync += [word.eq(self.i.payload), count.eq(count - 1), first.eq(0)]
                    m.d.sync += fresh.eq(first | (word[: len(self.compared)] != self.compared))
                    m.next = "FLAG"
            with m.State("FLAG"), m.If(self.room):
                m.d.comb += [emits.eq(1), bit.eq(fresh)]
                m.d.sync += place.eq(self.top)
                with m.If(fresh):
                    m.next = "BITS"
                with m.Else():
                    m.next = "NEXT"
            with m.State("BITS"), m.If(self.room):
                m.d.comb += [emits.eq(1), bit.eq(word.bit_select(place, 1))]
                m.d.sync += place.eq(place - 1)
                with m.If(place == 0):
                    m.next = "NEXT"
            with m.State("NEXT"):
                with m.If(more):
                    m.next = "TAKE"
                with m.Elif(filled != 0):
                    m.d.comb += emits.eq(self.room)
                with m.Else():
                    m.next = "IDLE"
        m.d.sync += filled.eq(filled + emits)
        emitted, bit = delayed(m, emits, reset=True), delayed(m, bit)
        m.d.sync += self.o.valid.eq(emitted & (filled == 0))
        with m.If(emitted):
            m.d.sync += self.o.payload.eq(Cat(bit, self.o.payload))
        return m


class Interpreter(wiring.Component):
    """Carries out the commands on `i`, in order, on `targets`, which have the ports of a `Core`.

    A RECEIVE goes on beside the commands after it, so that a core can answer while it is fed.
    """

    i: stream.Interface
    o: Any
    room: Any

    def __init__(self, targets: Sequence[Any]) -> None:
        self._targets = targets
        super().__init__({"i": In(stream.Signature(8)), "o": Out(flow(8)), "room": In(1)})

    def _of(self, target: Any, values: Sequence[Any]) -> Any:
        chosen = values[0]
        for number, value in enumerate(values[1:], 1):
            chosen = Mux(target == number, value, chosen)
        return chosen

    def elaborate(self, platform: object) -> Module:
        m = Module()
        widest = max(len(target.o.payload) for target in self._targets)
        m.submodules.packer = self._packer = packer = Packer(widest)
        wiring.connect(m, packer.o, wiring.flipped(self.o))
        command: Any = Signal(COMMAND, reset_less=True)
        self._command = command
        self._word = word = Signal(WORD_BITS, reset_less=True)
        self._writes, self._offers = Signal(), Signal()
        self._connect_targets(m)
        ready = self._of(command.target, [target.i.ready for target in self._targets])
        busy = self._of(command.target, [target.busy for target in self._targets])

        # A field's first bit is its sign, and fills the word; the others shift in.
        byte, has, used = Signal(8, reset_less=True), Signal(), Signal(3)
        count = Signal(SEND_COUNT_BITS, reset_less=True)
        left, first = Signal(range(WORD_BITS), reset_less=True), Signal()
        wants, shifts, binary, odd = Signal(), Signal(), Signal(), Signal()
        bit, ends = byte[-1], has & (left == 0)
        m.d.comb += self.i.ready.eq(~has)
        with m.If(self.i.valid & ~has):
            m.d.sync += [byte.eq(self.i.payload), has.eq(1)]
        with m.If((wants | shifts) & has):
            m.d.sync += [byte.eq(byte << 1), used.eq(used + 1), has.eq(~used.all())]
        with m.If((shifts & has) | odd):
            sign = Cat(bit | binary, (bit ^ binary).replicate(7), bit.replicate(WORD_BITS - 8))
            m.d.sync += word.eq(Mux(first, sign, Cat(bit | odd, word)))
            m.d.sync += [left.eq(left - 1), first.eq(0)]

        with m.FSM():
            with m.State("BEGIN"):
                # This drops what is left of a byte, but not a whole one.
                with m.If(used.any()):
                    m.d.sync += has.eq(0)
                m.d.sync += [used.eq(0), left.eq(COMMAND.size - 1)]
                m.next = "COMMAND"
            with m.State("COMMAND"):
                m.d.comb += shifts.eq(1)
                with m.If(ends):
                    m.next = "DECODE"
            with m.State("DECODE"):
                given = COMMAND(word[: COMMAND.size])
                long = given.option & (given.action != Action.SEND)
                m.d.sync += [command.eq(given), first.eq(1)]
                m.d.sync += left.eq(Mux(long, WORD_BITS - 1, _SHORT_BITS - 1))
                m.next = "OPERAND"
            with m.State("OPERAND"):
                # By its end the bus has answered for the command's address.
                m.d.comb += shifts.eq(1)
                with m.If(ends):
                    m.next = "ACT"
            with m.State("ACT"):
                m.d.sync += count.eq(word)
                with m.If(command.action == Action.WRITE):
                    m.d.comb += self._writes.eq(1)
                    m.next = "BEGIN"
                with m.Elif(command.action == Action.SEND):
                    m.next = "ITEM"
                with m.Elif(command.action == Action.WAIT):
                    m.next = "WAIT"
                with m.Elif(packer.idle):
                    m.d.comb += packer.begin.eq(1)
                    m.next = "ANSWER"
            with m.State("ANSWER"), m.If(packer.idle | (command.action == Action.RECEIVE)):
                m.next = "BEGIN"
            with m.State("WAIT"):
                m.d.sync += count.eq(count - 1)
                with m.If(~busy | ((count == 0) & ~command.option)):
                    m.next = "BEGIN"

            with m.State("ITEM"):
                m.d.sync += [count.eq(count - 1), left.eq(command.argument), first.eq(1)]
                with m.If(count == 0):
                    m.next = "BEGIN"
                with m.Elif(command.option):
                    m.next = "FLAG"
                with m.Else():
                    m.next = "VALUE"
            with m.State("FLAG"):
                m.d.comb += wants.eq(1)
                with m.If(has & bit):
                    m.next = "VALUE"
                with m.Elif(has):
                    m.next = "OFFER"
            with m.State("VALUE"):
                m.d.comb += [shifts.eq(1), binary.eq(command.coding == Coding.BINARY)]
                with m.If(ends & (command.coding == Coding.ODD)):
                    m.next = "ODD"
                with m.Elif(ends):
                    m.next = "OFFER"
            with m.State("ODD"):
                m.d.comb += odd.eq(1)
                m.next = "OFFER"
            with m.State("OFFER"):
                m.d.comb += self._offers.eq(1)
                with m.If(ready):
                    m.next = "ITEM"
        return m

    def _connect_targets(self, m: Module) -> None:
        command, word, packer, targets = self._command, self._word, self._packer, self._targets
        source, streaming = Signal.like(command.target, reset_less=True), Signal(reset_less=True)
        with m.If(packer.idle):
            m.d.sync += [source.eq(command.target), streaming.eq(command.action == Action.RECEIVE)]
        for number, target in enumerate(targets):
            chosen = command.target == number
            m.d.comb += [
                target.bus.addr.eq(command.argument),
                target.bus.w_data.eq(word),
                target.bus.w_en.eq(self._writes & chosen),
                target.i.payload.eq(word),
                target.i.valid.eq(self._offers & chosen),
                target.o.ready.eq(packer.i.ready & streaming & (source == number)),
            ]
        # The directory has no streams, so the last choice need not allow for it.
        streams = [targets[-1].o, *(target.o for target in targets[1:])]
        top = self._of(source, [Const(len(o.payload) - 1, 5) for o in streams])
        registers = self._of(source, [target.bus.r_data for target in targets])
        payload = self._of(source, [o.payload for o in streams])
        m.d.comb += [
            packer.room.eq(self.room),
            packer.count.eq(word),
            packer.compared.eq(payload),
            packer.top.eq(Mux(streaming, top, WORD_BITS - 1)),
            packer.i.valid.eq(~streaming | self._of(source, [o.valid for o in streams])),
            packer.i.payload.eq(Mux(streaming, payload, registers)),
        ]
