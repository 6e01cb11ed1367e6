"""A control stage and any number of Euler stages, end to end."""

from itertools import pairwise
from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cellsom.hdl.cnn import cell
from cellsom.hdl.cnn.config import ChainConfig
from cellsom.hdl.cnn.parts import PORTABLE, Parts
from cellsom.hdl.cnn.stage import ControlStage, SharedStage, Stage


class Chain(wiring.Component):
    """As many Euler steps in one sweep as `active` has bits set, at one cell in `pace` clocks.

    Each cell in pushes one out, `lag` rows and `lag` cells behind it and `latency` clocks later.
    `restless` has each stage's flag, and `moved` is the last stage's. The chain knows nothing of
    `wrap`: its user feeds it a margin from the far side. A new template needs `load_clocks` before
    the first cell. See `cell.input_cell` for `flags`. If `shared`, there is no control stage: the
    `head` is a `SharedStage`, and cells enter with their g.
    """

    i: Any
    o: Any
    template: Any
    active: Any
    restless: Any
    moved: Any

    def __init__(
        self,
        config: ChainConfig,
        max_width: int,
        parts: Parts = PORTABLE,
        *,
        flags: bool = True,
        shared: bool = False,
    ) -> None:
        kind: Any = SharedStage if shared else ControlStage
        self.head = kind(config, max_width, parts, flags=flags)
        self._stages: list[Stage] = [self.head] if shared else []
        while len(self._stages) < config.stages:
            self._stages.append(Stage(config, max_width, parts, self._stages, flags=flags))
        self._all = self._stages if shared else [self.head, *self._stages]
        self.pace = parts.pace
        self.load_clocks = max(stage.products.load_clocks for stage in self._all) + 2
        self.latency = sum(stage.latency for stage in self._all)
        self.lag = len(self._all) * config.radius
        super().__init__(
            {
                "i": self.head.signature.members["i"],
                "o": Out(cell.raster(cell.running_cell(config, flags=flags))),
                "template": In(cell.template_signature(config)),
                "active": In(config.stages),
                "restless": Out(config.stages),
                "moved": Out(1),
            }
        )

    @property
    def stages(self) -> list[Stage]:
        return self._stages

    def elaborate(self, platform: object) -> Module:
        m, stages = Module(), self._all
        if isinstance(self.head, ControlStage):
            m.submodules.control = self.head
        for n, stage in enumerate(self._stages):
            m.submodules[f"stage{n}"] = stage
            m.d.comb += [stage.active.eq(self.active[n]), self.restless[n].eq(stage.restless)]
        wiring.connect(m, wiring.flipped(self.template), self.head.template)
        wiring.connect(m, wiring.flipped(self.i), self.head.i)
        for earlier, later in pairwise(stages):
            wiring.connect(m, earlier.o, later.i)
            wiring.connect(m, earlier.relayed, later.template)
        wiring.connect(m, stages[-1].o, wiring.flipped(self.o))
        m.d.comb += self.moved.eq(self._stages[-1].moved)
        return m


def spaced(m: Module, pushed: Any, narrow: Any, pace: int) -> Any:
    """Whether a cell may be pushed now, at `pace`; a `narrow` picture needs gaps at any pace."""
    lately = Signal(max(pace, cell.ROW_CLOCKS) - 1)
    m.d.sync += lately.eq(Cat(pushed, lately))
    return ~(lately[: pace - 1].any() | (narrow & lately.any()))
