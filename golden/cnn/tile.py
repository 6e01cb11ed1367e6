"""Compiled: one block and its margin, copied into cache and advanced several steps there.

A tile is flat, so that each step is one long loop whatever the block's shape. In the other loops
indices are unsigned, since numba's test for negative ones would stop them vectorising.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import int32, uint64
from numpy.typing import NDArray

from cellsom.golden.cnn import arithmetic
from cellsom.golden.cnn.arithmetic import Rule
from cellsom.golden.cnn.lanes import LANES, in_lanes
from cellsom.golden.cnn.products import window_products
from cellsom.golden.cnn.template import LEVELS, Boundary, Weights
from cellsom.golden.jit import compiled, shared

# A cell's word is g, with two flags below it.
KEPT, FROZEN, FLAG_BITS = 1, 2, 2
REPLICATE, WRAP = int(Boundary.REPLICATE), int(Boundary.WRAP)
# Top, bottom, left and right; the bottom and right are just outside.
Box = tuple[int, int, int, int]
_BAND_ROWS = 16


class Stencil(NamedTuple):
    """`Weights` for numba. The lengths of `a` and `b` are part of its type, so loops unroll."""

    a: tuple[np.int16, ...]
    b: tuple[np.int16, ...]
    z: int32
    boundary: int32
    rule: Rule

    @classmethod
    def of(cls, weights: Weights) -> "Stencil":
        a, b = tuple(weights.a.flat), tuple(weights.b.flat)
        return cls(a, b, int32(weights.z), int32(weights.boundary), weights.rule)


class Tile(NamedTuple):
    """One thread's scratch. `x` and `y` each hold two halves: before a step, and after it."""

    x: NDArray[np.int32]
    y: NDArray[np.int16]
    words: NDArray[np.int32]
    changes: NDArray[np.int32]

    @classmethod
    def of(cls, height: int, width: int) -> "Tile":
        cells = height * width + LANES
        x, y = np.zeros(2 * cells, np.int32), np.zeros(2 * cells, np.int16)
        return cls(x, y, np.zeros(cells, np.int32), np.zeros(width, np.int32))


@shared
def radius_of(matrix: tuple[np.int16, ...]) -> int:
    return 1 if len(matrix) == 9 else 2


@shared
def _source(position: int, size: int, boundary: Any) -> int:
    """The row or column that stands at `position`, or −1 for a constant boundary."""
    if 0 <= position < size:
        return position
    if boundary == WRAP:
        return position % size
    return min(max(position, 0), size - 1) if boundary == REPLICATE else -1


@shared
def _gather(plane: Any, area: Box, boundary: Any, constant: Any, into: Any) -> None:
    """Copy an `area` of `plane`, which may reach beyond it, flat `into` scratch."""
    top, bottom, left, right = area
    height, width = plane.shape
    first, last = max(left, 0), min(right, width)
    for position in range(top, bottom):
        row, origin = _source(position, height, boundary), (position - top) * (right - left) - left
        if row < 0:
            for n in range(uint64(origin + left), uint64(origin + right)):
                into[n] = constant
            continue
        start = uint64(origin + first)
        for n in range(uint64(last - first)):
            into[start + n] = plane[uint64(row), uint64(first) + n]
        for low, high in (left, first), (last, right):
            for beyond in range(low, high):
                column = _source(beyond, width, boundary)
                into[origin + beyond] = constant if column < 0 else plane[row, column]


@in_lanes
def _control(n: Any, inputs: Any, words: Any, stride: Any, stencil: Any) -> None:
    """Turn `words` from biases into words."""
    products = window_products(stencil.b, inputs, n, stride)
    words[n] = arithmetic.control(products, stencil.z, words[n], stencil.rule) << FLAG_BITS


@compiled
def fill_words(
    u: Any, frozen: Any, bias: Any, stencil: Stencil, top: int, bottom: int, words: Any
) -> None:
    """Compute some rows of `words`. `frozen` and `bias` are empty if there are none."""
    rule, r, width = stencil.rule, radius_of(stencil.b), u.shape[1]
    stride = width + 2 * r
    cells, reach = (2 * r + _BAND_ROWS) * stride + LANES, r * (stride + 1)
    inputs, band = np.zeros(cells, np.int16), np.empty(cells, np.int32)
    level = LEVELS[min(int(stencil.boundary), 2)] * (rule.one >> rule.guard_bits)
    for first in range(top, bottom, _BAND_ROWS):
        last = min(first + _BAND_ROWS, bottom)
        area, used = (first - r, last + r, -r, width + r), (last - first + 2 * r) * stride
        _gather(u, area, stencil.boundary, level, inputs)
        for n in range(uint64(used)):
            inputs[n] <<= rule.guard_bits
            band[n] = 0
        if bias.size:
            _gather(bias, area, stencil.boundary, 0, band)
        _control(reach, used - reach, (inputs, band, stride, stencil))
        for row in range(uint64(first), uint64(last)):
            start = uint64(reach) + (row - uint64(first)) * uint64(stride)
            for n in range(uint64(width)):
                words[row, n] = band[start + n]
            for n in range(uint64(frozen.shape[1])):
                words[row, n] |= frozen[row, n] * FROZEN


@shared
def _replicate(y: Any, base: int, area: Box, shape: tuple[int, int], r: int) -> None:
    """Make the `r` outputs beyond each edge of the image those of the edge."""
    top, bottom, left, right = area
    stride, origin = right - left, base - top * (right - left) - left
    for ring in range(1, r + 1):
        for edge, beyond in (0, -ring), (shape[1] - 1, shape[1] - 1 + ring):
            if left <= beyond < right:
                for row in range(top, bottom):
                    y[origin + row * stride + beyond] = y[origin + row * stride + edge]
    for ring in range(1, r + 1):
        for edge, beyond in (0, -ring), (shape[0] - 1, shape[0] - 1 + ring):
            if top <= beyond < bottom:
                for column in range(left, right):
                    y[origin + beyond * stride + column] = y[origin + edge * stride + column]


@shared
def _load(x: Any, words: Any, box: Box, margin: int, stencil: Stencil, tile: Tile) -> bool:
    """Fill the tile, and say whether all its cells are alike."""
    top, bottom, left, right = box
    area = top - margin, bottom + margin, left - margin, right + margin
    stride, rule = area[3] - area[2], stencil.rule
    states, outputs, cells = tile.x, tile.y, tile.words
    # A constant boundary is a ring of frozen cells.
    _gather(x, area, stencil.boundary, LEVELS[min(int(stencil.boundary), 2)] * rule.one, states)
    _gather(words, area, stencil.boundary, FROZEN, cells)
    state, word, differences, used = states[0], cells[0], int32(0), (area[1] - area[0]) * stride
    cells[used : used + LANES] = 0  # a step runs over its end, and must find no cell to keep
    for n in range(uint64(used)):
        outputs[n] = arithmetic.output(states[n], rule)
        differences = int32(differences | states[n] ^ state | cells[n] ^ word)
    for row in range(margin, margin + bottom - top):
        start = uint64(row * stride + margin)
        for n in range(uint64(right - left)):
            cells[start + n] |= KEPT
    return bool(differences == 0)


@in_lanes
def _step(n: Any, tile: Any, old: Any, new: Any, stride: Any, stencil: Any) -> Any:
    """Step cells from half `old` to half `new`. Gives the words of those that were unsettled."""
    word, rule = tile.words[n], stencil.rule
    products = window_products(stencil.a, tile.y, old + n, stride)
    t = arithmetic.target(products, word >> FLAG_BITS, rule)
    state, settled = arithmetic.euler_step(tile.x[old + n], t, word & FROZEN > 0, rule)
    tile.x[new + n] = state
    # Narrowing with saturation is one instruction, and halves the work of clipping.
    short = arithmetic.clamp(state, -(2**15), 2**15 - 1).astype(np.int16)
    tile.y[new + n] = arithmetic.output(short, rule._replace(one=rule.one.astype(np.int16)))
    return ~settled * word


@compiled
def visit(
    x: Any, words: Any, box: Box, steps: int, stencil: Stencil, tile: Tile, out: Any, known: int
) -> tuple[int, bool, Box]:
    """Advance `box` of `x` by `steps` into `out`. With 0 steps, only look at the next one.

    Returns a bit for each step before which the box was unsettled, or the image is `known` to be;
    whether it was uniform, so that one cell answered for all; and the box of the cells that move in
    the last step.
    """
    top, bottom, left, right = box
    r, looks = radius_of(stencil.a), max(steps, 1)
    margin, states, changes = looks * r, tile.x, tile.changes
    uniform = _load(x, words, box, margin, stencil, tile)
    height, width = (1, 1) if uniform else (bottom - top, right - left)
    stride, old, new, restless = width + 2 * margin, 0, len(tile.words), 0
    if uniform:
        _load(x, words, (top, top + 1, left, left + 1), margin, stencil, tile)
    area = top - margin, top + height + margin, left - margin, left + width + margin
    for step in range(looks):
        if stencil.boundary == REPLICATE:
            _replicate(tile.y, old, area, x.shape, r)
        # Each step needs a radius less of the margin.
        first = (step + 1) * r * (stride + 1)
        last, given = (height + 2 * margin) * stride - first, (tile, old, new, stride, stencil)
        if known >> step & 1:
            _step(first, last, given)  # here the compiler drops the work of finding the answer
            restless |= 1 << step
        else:
            restless |= (_step(first, last, given) & KEPT) << step
        old, new = new, old
    origin = margin * (stride + 1)
    result, other = (old + origin, new + origin) if steps else (new + origin, old + origin)
    if uniform:
        out[top:bottom, left:right] = states[result]
        return restless, True, box if states[result] != states[other] else (0, 0, 0, 0)
    changes[:width] = 0
    moved_top, moved_bottom = bottom, top
    for row in range(top, bottom):
        here, there = uint64(result + (row - top) * stride), uint64(other + (row - top) * stride)
        moved = int32(0)
        for n in range(uint64(width)):
            out[uint64(row), uint64(left) + n] = states[here + n]
            change = int32(states[here + n] ^ states[there + n])
            changes[n] |= change
            moved = int32(moved | change)
        if moved:
            moved_top, moved_bottom = min(moved_top, row), row + 1
    moved_left, moved_right = left, right
    while moved_left < right and not changes[moved_left - left]:
        moved_left += 1
    while moved_right > moved_left and not changes[moved_right - 1 - left]:
        moved_right -= 1
    return restless, False, (moved_top, moved_bottom, moved_left, moved_right)
