"""CNN stages for the iCE40 UltraPlus, whose eight multipliers must serve every tap in turn."""

from typing import Any

from amaranth.hdl import Cat, ClockSignal, Instance, Module, Mux, Signal, signed

from cellsom.hdl.cnn.parts import Operands, Parts, Products
from cellsom.hdl.pipeline import delayed

MULTIPLY_CLOCKS = 2


def mac16(m: Module, a: Any, b: Any, platform: object) -> Any:
    """`a * b`, both signed and of at most 16 bits, `MULTIPLY_CLOCKS` later.

    It is instantiated because `synth_ice40 -dsp` has been seen to miscompile sums of products.
    """
    wide_a, wide_b, product = Signal(signed(16)), Signal(signed(16)), Signal(signed(32))
    m.d.comb += [wide_a.eq(a), wide_b.eq(b)]
    if platform is None:
        m.d.comb += product.eq(delayed(m, delayed(m, wide_a) * delayed(m, wide_b)))
    else:
        registered = ("A_REG", "B_REG", "PIPELINE_16x16_MULT_REG2", "A_SIGNED", "B_SIGNED")
        idle = ("AHOLD", "BHOLD", "IRSTTOP", "IRSTBOT", "ORSTTOP", "ORSTBOT")
        m.submodules += Instance(
            "SB_MAC16",
            *(("p", name, 1) for name in registered),
            *(("i", name, 0) for name in idle),
            p_TOPOUTPUT_SELECT=3,
            p_BOTOUTPUT_SELECT=3,
            i_CLK=ClockSignal(),
            i_CE=1,
            i_A=wide_a,
            i_B=wide_b,
            o_O=product,
        )
    return product[: len(a) + len(b)].as_signed()


class SerialProducts(Products):
    """One multiplier, and a tap a clock. The operands must stand still for as many clocks."""

    def __init__(self, operands: Operands) -> None:
        super().__init__(operands)
        self.latency = operands.number + 3

    def elaborate(self, platform: object) -> Module:
        m, number = Module(), self.operands.number
        # One bit runs along `turn`, from `valid` until the last product is out.
        later = Signal(number + 1)
        turn = Cat(self.valid, later)
        m.d.sync += later.eq(turn)

        def chosen(values: list[Any]) -> Any:
            picked: Any = 0
            for n, value in enumerate(values):
                picked |= Mux(turn[n], value.as_unsigned(), 0)
            return picked.as_signed()

        product = mac16(m, chosen(self.coefficients), chosen(self.taps), platform)
        running = Signal.like(self.total, reset_less=True)
        summed = Mux(turn[2], self.addend, running) + product
        m.d.sync += running.eq(summed)
        with m.If(delayed(m, turn[-1], reset=True)):
            m.d.sync += self.total.eq(running)
        return m


class Ice40Parts(Parts):
    """3×3 stages of one multiplier each, at a cell in nine clocks."""

    pace, slow_clock = 9, True

    def products(self, operands: Operands, stage: int, previous: Products | None) -> Products:
        assert operands.number <= self.pace
        return SerialProducts(operands)
