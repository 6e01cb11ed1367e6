"""The CNN cores that the boards hold, each sized and timed for its chip."""

from cellsom.boards.ecp5_parts import Ecp5Parts
from cellsom.boards.ice40_parts import Ice40Parts
from cellsom.boards.ice40_tables import Ice40TableParts
from cellsom.boards.spram import SpramBlock
from cellsom.golden.cnn.format import FORMATS
from cellsom.hdl.cnn.block.core import BlockCore
from cellsom.hdl.cnn.compact.core import CompactCore
from cellsom.hdl.cnn.config import BlockConfig, ChainConfig, CompactConfig
from cellsom.hdl.cnn.pattern import PatternCore
from cellsom.hdl.cnn.stream import StreamCore


def icebreaker_cnn() -> BlockCore:
    """The frame is one block, and fills three of the four SPRAMs."""
    config = BlockConfig(stages=1, max_size=(128, 128), block=(128, 128), once=False, cache=False)
    return BlockCore(config, Ice40Parts())


def icebreaker_fast_cnn() -> CompactCore:
    """Two full-rate stages, which fit only in the `lean` format. They take every RAM and DSP."""
    config = ChainConfig(stages=2, max_size=(128, 128), format=FORMATS["lean"])
    return CompactCore(CompactConfig.of(config), Ice40TableParts(), SpramBlock)


def ulx3s_cnn(*, shared: bool = False) -> BlockCore:
    """For 75 MHz or less. If `shared`, it leaves most of the block RAM to a map."""
    config = (
        BlockConfig(stages=4, max_size=(128, 128))
        if shared
        else BlockConfig(stages=8, max_size=(256, 128), block=(64, 64))
    )
    return BlockCore(config, Ecp5Parts(config))


def ulx3s_fast_cnn() -> BlockCore:
    """The frame is one block, so that a pass has no margins, and it fills the block RAM."""
    config = BlockConfig(stages=24, max_size=(256, 256), block=(256, 256), once=False, cache=False)
    return BlockCore(config, Ecp5Parts(config))


def ulx3s_stream() -> PatternCore:
    config = ChainConfig(stages=30, max_size=(1920, 1080))
    return PatternCore(StreamCore(config, Ecp5Parts(config)))
