"""Line buffers and a sliding window, with the boundary applied."""

from collections.abc import Callable
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Shape, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cellsom.hdl.cnn.cell import raster
from cellsom.hdl.cnn.parts import STEADY_PACE, Parts
from cellsom.hdl.pipeline import delayed


class Window(wiring.Component):
    """Each cell of `i` again on `o`, with the `taps` of its neighbourhood, row by row.

    `tap_of` gives what neighbours see of a cell. Beyond the picture they see `constant` or, if
    `replicate`, its nearest cell. Each cell in pushes one out, `radius` rows and `radius` cells
    behind it and `latency` clocks later. Rows are at most `max_width` long.
    """

    i: Any
    o: Any
    taps: Any
    constant: Any
    replicate: Any

    def __init__(
        self,
        cell: data.StructLayout,
        tap: Shape,
        tap_of: Callable[[Any], Any],
        *,
        radius: int,
        max_width: int,
        parts: Parts,
    ) -> None:
        self._parts, self._steady = parts, parts.pace >= STEADY_PACE
        assert parts.slow_clock or not self._steady
        self._piped = int(not parts.slow_clock)
        self.latency = 3 + 3 * self._piped
        self._cell, self._tap, self._tap_of = cell, tap, tap_of
        self._radius, self._max_width = radius, max(max_width, 2)
        super().__init__(
            {
                "i": In(raster(cell)),
                "o": Out(raster(cell)),
                "taps": Out(tap).array((2 * radius + 1) ** 2),
                "constant": In(tap),
                "replicate": In(1),
            }
        )

    def _bounded(self, taps: list[Any], before: list[Any], after: list[Any]) -> list[Any]:
        """A line of `taps`. `before[n]` and `after[n]` put n + 1 from the centre outside."""
        taps, r = list(taps), self._radius
        for direction, outside in (-1, before), (1, after):
            for n in range(r):
                nearer, at = r + direction * n, r + direction * (n + 1)
                taps[at] = Mux(
                    outside[n], Mux(self.replicate, taps[nearer], self.constant), taps[at]
                )
        return taps

    def elaborate(self, platform: object) -> Module:
        # With a slow clock there are no registers for clocks 3, 4 and 6.
        m, r, i, piped = Module(), self._radius, self.i, self._piped

        def carried(value: Any, clocks: int = piped) -> Any:
            return delayed(m, value, 0 if self._steady else clocks)

        # Clock 1: where the cell is. `above[n]` says that at least n + 1 rows came before its own.
        column, above = Signal(range(self._max_width), reset_less=True), Signal(2 * r)
        row_ended = Signal(reset_less=True)
        with m.If(i.valid):
            m.d.sync += [row_ended.eq(i.last), column.eq(Mux(i.first | row_ended, 0, column + 1))]
            m.d.sync += above.eq(Mux(i.first, 0, Mux(row_ended, Cat(1, above), above)))

        # Clocks 2 and 3: the column above it. Rows above the centre need only their taps.
        whole = data.StructLayout({"cell": self._cell, "inside": 1})
        word = data.StructLayout(
            {"lower": data.ArrayLayout(whole, r), "upper": data.ArrayLayout(self._tap, r)}
        )
        m.submodules.lines = lines = self._parts.line_memory(word.size, self._max_width)
        stored = word(lines.r_data)
        lower = [whole(carried(Cat(i.payload, i.inside), 2 + piped)), *stored.lower]
        # From the bottom row up.
        taps = [*(self._tap_of(row.cell) for row in lower), *stored.upper]
        m.d.sync += lines.r_en.eq(i.valid)
        valid = delayed(m, lines.r_en, 1 + piped, reset=True)
        m.d.comb += [
            lines.r_addr.eq(column),
            lines.w_addr.eq(carried(column, 1 + piped)),
            lines.w_data.eq(Cat(*lower[:r], *taps[r : 2 * r])),
            lines.w_en.eq(valid),
        ]

        # Clock 4: the taps of that column.
        valid, above = delayed(m, valid, piped, reset=True), carried(above, 1 + 2 * piped)
        taps = [carried(tap) for tap in reversed(taps)]
        below = [~carried(row.inside) for row in reversed(lower[:r])]
        taps = self._bounded(taps, [~above[r + n] for n in range(r)], below)
        centre, last = carried(lower[r].as_value()), carried(row_ended, 1 + 2 * piped)

        # Clock 5: the window slides. Entry 0 of each of these is the newest column.
        columns = [[Signal(self._tap, reset_less=True) for _ in taps] for _ in taps]
        centres = [Signal(whole.size, reset_less=True) for _ in range(r + 1)]
        ends, live = Signal(2 * r + 1, reset_less=True), Signal(r + 2)
        with m.If(valid):
            for new, old in zip([taps, *columns], columns, strict=False):
                m.d.sync += [tap.eq(value) for tap, value in zip(old, new, strict=True)]
            m.d.sync += [old.eq(new) for new, old in zip([centre, *centres], centres, strict=False)]
            m.d.sync += [ends.eq(Cat(last, ends)), live.eq(Cat(above[r - 1], live))]

        # Clock 6: the left and right boundaries.
        left = [ends[r + 1 : r + 2 + n].any() for n in range(r)]
        right = [ends[r - n : r + 1].any() for n in range(r)]
        for row in range(2 * r + 1):
            line = self._bounded([taps[row] for taps in reversed(columns)], left, right)
            for n, tap in enumerate(line, row * len(line)):
                m.d.comb += self.taps[n].eq(carried(tap[: self._tap.width]))
        centre = whole(carried(centres[r]))
        emitted = delayed(m, valid, reset=True) & live[r]
        m.d.comb += [
            self.o.valid.eq(delayed(m, emitted, piped, reset=True)),
            self.o.payload.eq(centre.cell),
            self.o.inside.eq(centre.inside),
            self.o.first.eq(carried(~live[r + 1])),
            self.o.last.eq(carried(ends[r])),
        ]
        return m
