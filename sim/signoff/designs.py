"""The cores that sign-off runs on: small ones that have every optional part, and the boards'."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from cellsom.boards.board import Board
from cellsom.boards.ecp5_parts import Ecp5Parts
from cellsom.boards.ice40_tables import Ice40TableParts
from cellsom.golden.cnn.format import FORMATS
from cellsom.hdl.cnn.block.core import BlockCore
from cellsom.hdl.cnn.compact.core import CompactCore
from cellsom.hdl.cnn.config import BlockConfig, ChainConfig, CompactConfig
from cellsom.hdl.cnn.pattern import PatternCore
from cellsom.hdl.cnn.stream import StreamCore
from cellsom.hdl.core import Core
from cellsom.hdl.inspection.switch import Face
from cellsom.hdl.som.config import SomConfig
from cellsom.hdl.som.core import SomCore
from cellsom.sim.netlist import Netlist


@dataclass
class Sample:
    core: str
    build: Callable[[], Core]

    @cached_property
    def netlist(self) -> Netlist:
        return Netlist.of(self.build())


BLOCK = BlockConfig(stages=2, block=(5, 4), max_size=(31, 28), overlap=2)
WIDE = replace(BLOCK, radius=2, block=(4, 5), max_size=(23, 26), format=FORMATS["lean"])
COMPACT = CompactConfig.of(ChainConfig(stages=2, max_size=(31, 28), format=FORMATS["lean"]))
STREAM = ChainConfig(stages=2, max_size=(31, 15))
SOM = SomConfig(
    window=16, size=4, word_lanes=3, slices=3, label_bits=3, max_width=40, external=True
)
BANKED = replace(
    SOM, word_lanes=4, slices=1, tuples_per_clock=4, updaters=2, external=False, buffered=True
)

SAMPLES = {
    "block": Sample("block", lambda: BlockCore(BLOCK)),
    "block-5x5": Sample("block", lambda: BlockCore(WIDE)),
    "compact": Sample("block", lambda: CompactCore(COMPACT, Ice40TableParts())),
    # Two of its three stages take four taps from tables.
    "stream": Sample("stream", lambda: StreamCore(STREAM, Ecp5Parts(STREAM, dsp_blocks=19))),
    "som": Sample("som", lambda: SomCore(SOM)),
    "banked-som": Sample("som", lambda: SomCore(BANKED)),
}

_KINDS: dict[type, str] = {
    BlockCore: "block",
    CompactCore: "block",
    StreamCore: "stream",
    SomCore: "som",
}


def shipped(board: Board) -> dict[str, tuple[str, Any]]:
    """By design, the kind of each different core that `board` holds, and the core at full size."""
    found: dict[Any, tuple[str, tuple[str, Any]]] = {}
    for name, design in board.designs.items():
        cores = design.cores()
        for part, held in cores.items():
            core: Any = held.core if isinstance(held, PatternCore | Face) else held
            # The pipeline's switch is no core alone, and has tests of its own.
            if kind := _KINDS.get(type(core)):
                label = name if len(cores) == 1 else f"{name} ({part})"
                found.setdefault(core.config, (label, (kind, core)))
    return dict(found.values())
