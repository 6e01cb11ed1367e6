"""A frame in four single-port RAMs, laid out so that a state is read and written every clock."""

from collections.abc import Callable
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cellsom.hdl.memory import SinglePortRam
from cellsom.hdl.pipeline import delayed

_BITS, _NIBBLE = SinglePortRam.WORD_BITS, SinglePortRam.NIBBLE
# Each lane is whole nibbles. The first 16 bits are in one plane, and the state in another.
WORD = data.StructLayout({"u": signed(12), "extra": signed(12), "frozen": 4, "g": signed(20)})
STATE = signed(_BITS)
LANES = data.StructLayout(dict.fromkeys(["x", *WORD.members], 1))


class Frame(wiring.Component):
    """A clock after `source`, `word` is that cell's if `inputs`; otherwise `x` and the rest are.

    `write` puts `lanes` of the cell `sink`: its `value`, or for g its `g`. Even and odd cells have
    a RAM each for the first 16 bits, so a state can be written while the other kind is read. Any
    other write spoils that clock's read.
    """

    source: Any
    inputs: Any
    x: Any
    word: Any
    sink: Any
    write: Any
    lanes: Any
    value: Any
    g: Any

    def __init__(self, ram: Callable[[], SinglePortRam]) -> None:
        self._ram, cell = ram, In(SinglePortRam.ADDRESS_BITS)
        reading = {"source": cell, "inputs": In(1), "x": Out(STATE), "word": Out(WORD)}
        writing = {"sink": cell, "write": In(1), "lanes": In(LANES)}
        super().__init__({**reading, **writing, "value": In(STATE), "g": In(WORD["g"].shape)})

    def elaborate(self, platform: object) -> Module:
        m, lanes = Module(), self.lanes
        even, odd, *rest = rams = [self._ram() for _ in range(1 + WORD.size // _BITS)]
        for number, ram in enumerate(rams):
            m.submodules[f"ram{number}"] = ram
        word: Any = Signal(WORD)
        m.d.comb += [word[name].eq(self.g if name == "g" else self.value) for name in WORD.members]
        nibbles = Cat(lanes[name].replicate(field.width // _NIBBLE) for name, field in WORD)
        low, high = nibbles[: _BITS // _NIBBLE], nibbles[_BITS // _NIBBLE :]
        for parity, ram in enumerate([even, odd]):
            written, read = Cat(self.sink[1:], ~lanes.x), Cat(self.source[1:], self.inputs)
            m.d.comb += [
                ram.write.eq(self.write & (lanes.x | low.any()) & (self.sink[0] == parity)),
                ram.address.eq(Mux(ram.write, written, read)),
                ram.data.eq(Mux(lanes.x, self.value, word.as_value())),
                ram.nibbles.eq(Mux(lanes.x, -1, low)),
            ]
        for ram in rest:
            m.d.comb += ram.write.eq(self.write & high.any())
            m.d.comb += ram.address.eq(Mux(ram.write, self.sink, self.source))
        m.d.comb += [
            Cat(ram.data for ram in rest).eq(word.as_value()[_BITS:]),
            Cat(ram.nibbles for ram in rest).eq(high),
            self.x.eq(Mux(delayed(m, self.source[0]), odd.output, even.output)),
            self.word.eq(Cat(self.x, *(ram.output for ram in rest))),
        ]
        return m
