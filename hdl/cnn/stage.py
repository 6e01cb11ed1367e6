"""The two kinds of stage: one computes the control term, and the other takes an Euler step."""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cellsom.golden.cnn.format import MAX_SHIFT, PIXEL_ONE
from cellsom.golden.cnn.template import Boundary
from cellsom.hdl.cnn import cell
from cellsom.hdl.cnn.config import ChainConfig
from cellsom.hdl.cnn.parts import STEADY_PACE, Operands, Parts, Products
from cellsom.hdl.cnn.window import Window
from cellsom.hdl.pipeline import delay_line, delayed


class _WindowStage(wiring.Component):
    """A window that feeds multipliers. A cell leaves `latency` clocks after it is pushed out.

    `relayed` is the template for the next stage, so that no setting crosses the chip in one clock.
    """

    i: Any
    o: Any
    template: Any
    relayed: Any

    def __init__(
        self,
        config: ChainConfig,
        entering: data.StructLayout,
        window: Window,
        products: Products,
        tail: int,
        **members: Any,
    ) -> None:
        self._config, self._window, self.products = config, window, products
        self.latency = window.latency + products.latency + tail
        template = cell.template_signature(config)
        leaving = cell.running_cell(config, flags=entering["frozen"].width > 0)
        ports = {"i": In(cell.raster(entering)), "o": Out(cell.raster(leaving))}
        super().__init__({**ports, "template": In(template), "relayed": Out(template), **members})

    def _weigh(self, m: Module, coefficients: list[Any], one: int, *unchanged: str) -> None:
        """Connect the window and the multipliers, and send on what the stage leaves `unchanged`."""
        m.submodules.window, m.submodules.products = window, products = self._window, self.products
        wiring.connect(m, wiring.flipped(self.template), wiring.flipped(self.relayed))
        clocks = self.latency - window.latency
        before, after = (
            Cat(
                cell.marks(port), *(port.payload[name] for name in (*unchanged, "frozen", "margin"))
            )
            for port in (window.o, self.o)
        )
        m.d.comb += [
            window.i.valid.eq(self.i.valid),
            window.i.payload.as_value()[: self.i.payload.shape().size].eq(self.i.payload),
            cell.marks(window.i).eq(cell.marks(self.i)),
            self.relayed.shift.eq(delayed(m, self.template.shift)),
            self.relayed.boundary.eq(delayed(m, self.template.boundary)),
            self.relayed.holds.eq(delayed(m, self.template.holds)),
            window.constant.eq(delayed(m, cell.level(self.template.boundary, one))),
            window.replicate.eq(delayed(m, self.template.boundary == Boundary.REPLICATE)),
            products.valid.eq(window.o.valid),
            *(a.eq(b) for a, b in zip(products.taps, window.taps, strict=True)),
            *(a.eq(b) for a, b in zip(products.coefficients, coefficients, strict=True)),
            self.o.valid.eq(delayed(m, window.o.valid, clocks, reset=True)),
            after.eq(delay_line(m, before, clocks)),
        ]


class ControlStage(_WindowStage):
    """g = B∗u + z + bias, rounded to nearest with ties up, for one cell a clock."""

    def __init__(self, config: ChainConfig, max_width: int, parts: Parts, *, flags: bool) -> None:
        layout, bits = cell.input_cell(config.format, flags=flags), config.format.coefficient_bits
        window = Window(
            layout,
            cell.PIXEL,
            lambda c: c.u,
            radius=config.radius,
            max_width=max_width,
            parts=parts,
        )
        operands = Operands(config.taps, signed(bits), cell.PIXEL, signed(bits + cell.PIXEL.width))
        super().__init__(config, layout, window, parts.products(operands, 0, None), 0)

    def elaborate(self, platform: object) -> Module:
        m, format, z = Module(), self._config.format, self.template.z
        self._weigh(m, self.template.b, PIXEL_ONE, "x")
        bias = self._window.o.payload.bias.shift_left(format.coefficient_fraction)
        # The inputs lack the guard bits, so that many fewer are dropped.
        dropped = format.coefficient_fraction - format.guard_bits
        constant = delayed(m, z.shift_left(8) - z + (1 << dropped - 1))
        m.d.comb += [
            self.products.addend.eq(constant + bias),
            self.o.payload.g.eq(self.products.total.shift_right(dropped)),
        ]
        return m


class Stage(_WindowStage):
    """One Euler step, for one cell a clock, as `golden.cnn.arithmetic` defines it.

    Unless `active`, cells pass unchanged. Either way `moved`, beside `o`, says that the step moves
    this cell, and `restless` that a cell of this picture was unsettled as it came in.
    """

    active: Any
    moved: Any
    restless: Any
    _TAIL = 5

    def __init__(
        self,
        config: ChainConfig,
        max_width: int,
        parts: Parts,
        earlier: Sequence["Stage"] = (),
        *,
        flags: bool = True,
    ) -> None:
        format, layout = config.format, cell.running_cell(config, flags=flags)
        tap, coefficient = signed(format.output_bits), signed(format.coefficient_bits)

        def output(entering: Any) -> Any:
            return cell.clipped(entering.x, format, entering.beyond)

        # One more bit in the line buffers keeps the comparison off the path from RAM to RAM.
        marked = data.StructLayout({**layout.members, "beyond": 1})
        window = Window(marked, tap, output, radius=config.radius, max_width=max_width, parts=parts)
        addend = signed(layout["g"].width + format.coefficient_fraction)
        operands = Operands(config.taps, coefficient, tap, addend)
        products = parts.products(
            operands, len(earlier) + 1, earlier[-1].products if earlier else None
        )
        self._pace, flags_out = parts.pace, {"moved": Out(1), "restless": Out(1)}
        super().__init__(config, layout, window, products, self._TAIL, active=In(1), **flags_out)

    @property
    def leads(self) -> list[int]:
        """Clocks from a cell's `x_in`, and from its `target`, until it is on `o`."""
        return [self.latency - self._window.latency, self._TAIL]

    def probes(self) -> dict[str, Any]:
        """What a waveform shows of the stage. `kept` marks the cells that are not margin."""
        window, o = self._window, self.o
        return {
            "active": self.active,
            "in_valid": window.o.valid,
            "x_in": window.o.payload.x,
            "y": Cat(window.taps),
            "g": window.o.payload.g,
            "target": self.products.total.shift_right(self._config.format.coefficient_fraction),
            "out_valid": o.valid,
            "kept": o.valid & o.inside & ~o.payload.margin.any(),
            "x_out": o.payload.x,
            "moved": self.moved,
        }

    def elaborate(self, platform: object) -> Module:
        m, format, o = Module(), self._config.format, self.o
        self._weigh(m, self.template.a, format.one, "g")
        centre, products, shift = self._window.o.payload, self.products, self.relayed.shift
        one, fraction, bits = format.one, format.coefficient_fraction, format.state_bits
        m.d.comb += self._window.i.payload.beyond.eq(cell.beyond_one(self.i.payload.x, format))
        active = delayed(m, self.active)
        almost_a_step = delayed(m, Cat(shift > bit for bit in range(MAX_SHIFT)))

        # g has no bits below the binary point of the sum, so the rounding half rides there.
        m.d.comb += products.addend.eq(Cat(Const(1 << fraction - 1, fraction), centre.g))
        total = products.total.shift_right(fraction)
        sign, high = total[-1], total[bits - 1 :]
        limit = Cat((~sign).replicate(bits - 1), sign)
        t = delayed(m, Mux(high.all() | ~high.any(), total[:bits], limit).as_signed())
        beside = delay_line(m, Cat(centre.x, centre.frozen), products.latency + 1)
        x = beside[:bits].as_signed()

        gap, frozen = delayed(m, t - x), delayed(m, beside[bits:].any())
        t_high, t_low, x_high, x_low = delayed(m, Cat(t >= one, t <= -one, x >= one, x <= -one))

        held = self.relayed.holds & ~t_high & ~t_low & ((gap == 1) | (gap == -1))
        still = delayed(m, held | frozen | (gap == 0))
        saturated = delayed(m, (t_high & x_high) | (t_low & x_low))
        away = delayed(m, gap + Mux(gap < 0, 0, almost_a_step))

        increment = delayed(m, Mux(still | ~active, 0, away >> shift)[:bits])

        # A slow cell is still there three clocks later, for as long as the next window needs it.
        x = delayed(m, x, 0 if self._pace - 3 >= STEADY_PACE else 3)
        m.d.comb += o.payload.x.eq(delayed(m, (x + increment)[:bits]))
        m.d.comb += self.moved.eq(delayed(m, ~still, 2))
        unsettled, restless = delayed(m, ~still & ~saturated, 2), Signal(reset_less=True)
        counts = o.inside & ~o.payload.margin.any()
        with m.If(o.valid):
            m.d.sync += restless.eq((restless & ~o.first) | (unsettled & counts))
        m.d.comb += self.restless.eq(restless)
        return m


class SharedStage(Stage):
    """A stage that can make the control term too, if it is given B for A and inputs for states.

    `fraction` continues g below its least bit, and must include the rounding half. `weighed` is
    the target of a cell of the picture, not clamped, a clock after `weighing`.
    """

    def __init__(self, config: ChainConfig, max_width: int, parts: Parts, *, flags: bool) -> None:
        super().__init__(config, max_width, parts, flags=flags)
        self.fraction, self.weighing = Signal(config.format.coefficient_fraction), Signal()
        self.weighed = self.products.total.shift_right(len(self.fraction))

    def elaborate(self, platform: object) -> Module:
        m, centre, products = super().elaborate(platform), self._window.o, self.products
        m.d.comb += [
            products.addend[: len(self.fraction)].eq(self.fraction),
            self.weighing.eq(
                delayed(m, centre.valid & centre.inside, products.latency - 1, reset=True)
            ),
        ]
        return m
