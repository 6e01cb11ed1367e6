"""The overlap buffers: the states along the borders of blocks, kept for the blocks to come."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cellsom.hdl.cnn.block.geometry import ACROSS, AXES, DOWN, place_layout
from cellsom.hdl.cnn.cell import state_shape
from cellsom.hdl.cnn.config import BlockConfig
from cellsom.hdl.pipeline import delayed, ram_ports


class OverlapBuffers(wiring.Component):
    """A state for each border cell, found by its place. One buffer has rows, the other columns.

    Under `exact` the frame is overwritten, so they keep the old states of each block's last
    margin of rows and columns, and of the frame's first, for `wrap`. Under `once` they hand on the
    final states of the half of the overlap that a block keeps. Odd and even blocks use
    separate banks.

    `save` and `x` follow the places by a clock. `saved` follows them by three.
    """

    across: Any
    down: Any
    once: Any
    overlap: Any
    save: Any
    x: Any
    saved: Any

    def __init__(self, config: BlockConfig) -> None:
        self._config, state = config, state_shape(config.format)
        super().__init__(
            {
                "across": In(place_layout(config, ACROSS)),
                "down": In(place_layout(config, DOWN)),
                "once": In(1),
                "overlap": In(range(config.overlap_rows + 1)),
                "save": In(1),
                "x": In(state),
                "saved": Out(state),
            }
        )

    def _slot(self, m: Module, place: Any, axis: int) -> tuple[Any, Any]:
        """Whether this row or column is on a border, and which line of the buffer it has."""
        config = self._config
        rows, tail = config.overlap_rows, config.block[axis] - config.margin
        exists, line = Signal(reset_less=True), Signal(range(3 * rows), reset_less=True)
        bank = Mux(place.index[:1], 2 * rows, rows)
        with m.If(self.once):
            m.d.sync += exists.eq((place.offset < self.overlap) & (place.position >= self.overlap))
            m.d.sync += line.eq(bank + place.offset)
        with m.Elif(place.position < config.margin):
            m.d.sync += [exists.eq(1), line.eq(place.position)]
        with m.Else():
            m.d.sync += [
                exists.eq(config.tiled & (place.offset >= tail)),
                line.eq(bank - tail + place.offset),
            ]
        return exists, line

    def elaborate(self, platform: object) -> Module:
        m, places = Module(), (self.across, self.down)
        (in_column, column), (in_row, row) = (self._slot(m, places[axis], axis) for axis in AXES)
        buffers = {
            "rows": (in_row, row, self.across.position),
            "columns": (in_column & ~in_row, column, self.down.offset),
        }
        if not self._config.tiled:
            del buffers["columns"]  # a lone block reads all of a row before any of it is written
        words = []
        for name, (chosen, line, along) in buffers.items():
            depth = (3 if self._config.tiled else 1) * self._config.overlap_rows << len(along)
            read, write = ram_ports(m, name, self.x.shape(), depth)
            address = Cat(delayed(m, along), line)
            m.d.comb += [read.addr.eq(Mux(chosen, address, 0)), write.addr.eq(address)]
            m.d.comb += [write.data.eq(self.x), write.en.eq(self.save & chosen)]
            words.append(read.data)
        m.d.comb += self.saved.eq(delayed(m, Mux(delayed(m, in_row), words[0], words[-1])))
        return m
