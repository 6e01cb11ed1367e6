"""A stage's multipliers and line memory: the parts that a board replaces with its vendor's."""

from typing import Any, NamedTuple

from amaranth.hdl import Module, Shape, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cellsom.hdl.pipeline import adder_tree, delayed, ram_ports, tree_latency


class Operands(NamedTuple):
    """A sum of `number` products and an addend."""

    number: int
    coefficient: Shape
    tap: Shape
    addend: Shape


class Products(wiring.Component):
    """`total` is `addend` plus the sum of `coefficients` times `taps`, at full width.

    It comes `latency` clocks after its operands are `valid`. New coefficients count from
    `load_clocks` after they change. This one leaves the multipliers to synthesis.
    """

    coefficients: Any
    taps: Any
    addend: Any
    valid: Any
    total: Any
    load_clocks = 0

    def __init__(self, operands: Operands) -> None:
        number, coefficient, tap, addend = self.operands = operands
        self.latency = 1 + tree_latency(number + 1)
        largest = (number << coefficient.width + tap.width - 2) + (1 << addend.width - 1)
        super().__init__(
            {
                "coefficients": In(coefficient).array(number),
                "taps": In(tap).array(number),
                "addend": In(addend),
                "valid": In(1),
                "total": Out(signed(largest.bit_length() + 1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        terms = [c * tap for c, tap in zip(self.coefficients, self.taps, strict=True)]
        terms = [delayed(m, term) for term in [*terms, self.addend]]
        m.d.comb += self.total.eq(adder_tree(m, terms))
        return m


class LineMemory(wiring.Component):
    """A RAM whose `r_data` is the word at `r_addr`, two clocks after `r_en`.

    A word that is read in the clock that it is written is never used. If `bare`, the word comes a
    clock sooner, and stays until the next `r_en`.
    """

    r_addr: Any
    r_en: Any
    r_data: Any
    w_addr: Any
    w_en: Any
    w_data: Any

    def __init__(self, width: int, depth: int, *, bare: bool = False) -> None:
        self.depth, self._bare = depth, bare
        controls = {
            "r_addr": In(range(depth)),
            "w_addr": In(range(depth)),
            "r_en": In(1),
            "w_en": In(1),
        }
        super().__init__({**controls, "r_data": Out(width), "w_data": In(width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        read, write = ram_ports(m, "ram", len(self.w_data), self.depth)
        m.d.comb += [
            read.addr.eq(self.r_addr),
            read.en.eq(self.r_en if self._bare else 1),
            self.r_data.eq(delayed(m, read.data, 0 if self._bare else 1)),
            write.addr.eq(self.w_addr),
            write.data.eq(self.w_data),
            write.en.eq(self.w_en),
        ]
        return m


# With so many clocks between cells, a cell stands still while it crosses a window.
STEADY_PACE = 6


class Parts:
    """Makes the parts of a chain's stages. These are portable; `boards` has subclasses.

    Cells enter at most once in `pace` clocks. With a `slow_clock`, windows shed the registers that
    only shorten paths; from `STEADY_PACE` up, which needs one, they shed most others too.
    """

    pace, slow_clock = 1, False

    def products(self, operands: Operands, stage: int, previous: Products | None) -> Products:
        """For the control stage (0) or a later one. `previous` has the same coefficients."""
        return Products(operands)

    def line_memory(self, width: int, depth: int) -> LineMemory:
        return LineMemory(width, depth, bare=self.slow_clock)


PORTABLE = Parts()
