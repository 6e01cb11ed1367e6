"""The parameters of a CNN core."""

from dataclasses import dataclass
from typing import ClassVar

from cellsom.golden.cnn.format import DEFAULT_FORMAT, Format
from cellsom.golden.cnn.template import Boundary, Weights
from cellsom.golden.errors import InputError, require_choice, require_whole

MAX_STAGES = 128
MAX_SIDE = 16_384
MAX_BLOCKS = 1 << 18
MAX_BLOCK_CELLS = 1 << 18


@dataclass(frozen=True)
class ChainConfig:
    """Sizes are (width, height). `max_size` is the largest frame."""

    stages: int = 4
    radius: int = 1
    max_size: tuple[int, int] = (512, 512)
    format: Format = DEFAULT_FORMAT

    def __post_init__(self) -> None:
        require_whole("stages", self.stages, 1, MAX_STAGES)
        require_choice("radius", self.radius, [1, 2])
        for side in self.max_size:
            require_whole("a side of max-size", side, 1, MAX_SIDE)

    @property
    def taps(self) -> int:
        return (2 * self.radius + 1) ** 2

    def holds(self, shape: tuple[int, ...]) -> bool:
        return shape[0] <= self.max_size[1] and shape[1] <= self.max_size[0]

    def require_fit(self, weights: Weights, shape: tuple[int, ...] = (1, 1)) -> None:
        """Refuse a template, or an image of `shape`, that this core cannot hold."""
        if weights.format != self.format:
            raise InputError(
                f"this core's number format is {self.format}, not {weights.format}: "
                f"give --format {self.format}"
            )
        if weights.radius > self.radius:
            raise InputError("a 5×5 template needs a core of radius 2, and this one has radius 1")
        (height, width), (max_width, max_height) = shape, self.max_size
        if not self.holds(shape):
            raise InputError(
                f"the image is {width}x{height}, and this core holds {max_width}x{max_height}"
            )


@dataclass(frozen=True)
class BlockConfig(ChainConfig):
    """`once` builds the block memory for the paper's schedule, with up to `overlap` shared rows.

    `cache` builds the uniform-block cache. A small device can do without either.
    """

    block: tuple[int, int] = (32, 32)
    overlap: int = 4
    once: bool = True
    cache: bool = True
    compact: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for side in self.block:
            require_whole("a side of block", side, self.radius, MAX_SIDE)
        require_whole("overlap", self.overlap, 0, MAX_SIDE)
        block = f"{self.block[0]}x{self.block[1]}"
        if self.block[0] * self.block[1] > MAX_BLOCK_CELLS:
            raise InputError(f"a core's block has at most {MAX_BLOCK_CELLS:,} cells, not {block}")
        if self.grid[0] * self.grid[1] > MAX_BLOCKS:
            raise InputError(f"a frame has at most {MAX_BLOCKS:,} blocks: {block} is too small")

    def applies(self, boundary: Boundary) -> bool:
        """Whether the core itself can give a frame that `boundary`."""
        return True

    @property
    def depth(self) -> int:
        """Steps a visit. A margin reaches only the next block, so a small block idles stages."""
        return min(self.stages, min(self.block) // self.radius)

    @property
    def margin(self) -> int:
        return self.depth * self.radius

    @property
    def overlap_rows(self) -> int:
        """The rows, or columns, of each overlap buffer."""
        return max(self.margin, self.overlap * self.once)

    @property
    def tiled(self) -> bool:
        """Whether a frame can ever be more than one block. If not, much of the core folds away."""
        return self.once or self.grid != (1, 1)

    @property
    def grid(self) -> tuple[int, int]:
        """The blocks across and down the largest frame."""
        return -(-self.max_size[0] // self.block[0]), -(-self.max_size[1] // self.block[1])


@dataclass(frozen=True)
class CompactConfig(BlockConfig):
    """What a compact core is to a driver: a block core of one block, which cannot wrap."""

    compact: ClassVar[bool] = True

    @classmethod
    def of(cls, chain: ChainConfig) -> "CompactConfig":
        return cls(**vars(chain), block=chain.max_size, overlap=0, once=False, cache=False)

    def applies(self, boundary: Boundary) -> bool:
        return boundary != Boundary.WRAP

    def require_fit(self, weights: Weights, shape: tuple[int, ...] = (1, 1)) -> None:
        super().require_fit(weights, shape)
        if not self.applies(weights.boundary):
            raise InputError("this is a compact core, which cannot wrap: choose another boundary")
