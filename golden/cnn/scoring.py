"""Compiled: a population of templates, each run on one image and scored against a target."""

from dataclasses import dataclass, replace
from math import isqrt
from typing import Any

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem
from numpy import int32
from numpy.typing import NDArray

from cellsom.golden.cnn import arithmetic, network, passes
from cellsom.golden.cnn.arithmetic import Rule
from cellsom.golden.cnn.format import Format
from cellsom.golden.cnn.job import Pixels
from cellsom.golden.cnn.template import LEVELS, Boundary, Start, Weights
from cellsom.golden.cnn.tile import Stencil, Tile, fill_words
from cellsom.golden.jit import THREADS, compiled, in_threads, shared

# A row for each template: its `Score`, then what `Engine.advance` returns.
Marks = NDArray[np.int64]
WRONG_BLACK, WRONG_WHITE, ERROR, STEPS, SETTLED = range(5)

_INPUT = int(Start.INPUT)
# Cell updates: fewer are done before a thread would have woken, and more would delay Ctrl-C.
_LEAST_SHARE, _MOST_SHARE = 400_000, 50_000_000


@dataclass(frozen=True, eq=False)
class Population:
    """A row of `codes` is a template's A, B and z, flat. None starts from a second image."""

    codes: NDArray[np.int16]
    starts: NDArray[np.int32]
    boundaries: NDArray[np.int32]
    shift: int
    format: Format

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Any) -> "Population":
        starts, boundaries = self.starts[rows], self.boundaries[rows]
        return replace(self, codes=self.codes[rows], starts=starts, boundaries=boundaries)

    def weights(self, row: int) -> Weights:
        codes = self.codes[row]
        a, b = codes[:-1].reshape(2, -1, isqrt(len(codes) // 2))
        edges = Boundary(int(self.boundaries[row])), Start(int(self.starts[row]))
        return Weights(a, b, int(codes[-1]), self.shift, *edges, self.format)


def mark(population: Population, u: Pixels, target: Pixels, tolerance: int, limit: int) -> Marks:
    """Run each template until it settles, or for `limit` steps, and score it; on every core."""
    marks = np.zeros((len(population), 5), np.int64)
    first = population.weights(0)
    like, work = Stencil.of(first), len(marks) * u.size * limit

    def mark_share(rows: slice) -> None:
        frame = passes.Frame.of(u.shape, network.BLOCK, 4 if limit <= 8 else network.DEPTH)
        share = population.codes[rows], population.starts[rows], population.boundaries[rows]
        tile = frame.tile(first.radius)
        _mark(*share, like, frame, tile, u, target, tolerance, limit, marks[rows])

    size = -(-len(marks) // max(1, min(THREADS, work // _LEAST_SHARE), work // _MOST_SHARE))
    shares = [slice(start, start + size) for start in range(0, len(marks), size)]
    if len(shares) > 1:
        in_threads(mark_share, shares)
    else:
        mark_share(shares[0])
    return marks


@shared
def _stencil(codes: Any, boundary: Any, like: Stencil) -> Stencil:
    a, b, old, taps = like.a, like.b, like.rule, len(like.a)
    for n in range(taps):
        a, b = tuple_setitem(a, n, codes[n]), tuple_setitem(b, n, codes[taps + n])
    rule = arithmetic.changed(old, old.shift, codes[taps // 2] <= 1 << old.fraction)
    return Stencil(a, b, int32(codes[2 * taps]), int32(boundary), rule)


@compiled
def _score(x: Any, target: Any, tolerance: int, rule: Rule) -> tuple[int, int, int]:
    """As `model.score`. A row's sums fit in 32 bits."""
    wrong_black = wrong_white = total = 0
    for row in range(np.uint64(x.shape[0])):
        black = both = errors = int32(0)
        for n in range(np.uint64(x.shape[1])):
            error = int32(arithmetic.error(x[row, n], target[row, n], rule))
            wrong = error > int32(tolerance)
            black = int32(black + (wrong & (target[row, n] > 0)))
            both, errors = int32(both + wrong), int32(errors + error)
        wrong_black, wrong_white = wrong_black + int(black), wrong_white + int(both - black)
        total += int(errors)
    return wrong_black, wrong_white, total


@compiled
def _mark(
    codes: Any,
    starts: Any,
    boundaries: Any,
    like: Stencil,
    frame: passes.Frame,
    tile: Tile,
    u: Any,
    target: Any,
    tolerance: int,
    limit: int,
    marks: Any,
) -> None:
    status, rule, x = frame.status[0], like.rule, frame.x
    no_mask, no_bias = np.empty((1, 0), np.bool_), np.empty((1, 0), np.int16)
    top: Any = np.int64(0)  # for a literal 0, numba would compile `fill_words` anew
    for n in range(len(codes)):
        stencil = _stencil(codes[n], boundaries[n], like)
        copies, level = starts[n] == _INPUT, LEVELS[min(starts[n], 2)] * rule.one
        for row in range(np.uint64(u.shape[0])):
            for column in range(np.uint64(u.shape[1])):
                x[0, row, column] = u[row, column] << rule.guard_bits if copies else level
        fill_words(u, no_mask, no_bias, stencil, top, len(u), frame.words)
        passes.restart(frame)
        passes.set_goal(status, limit, True)
        while not status.done:
            passes.run_passes(frame, stencil, tile, u.size, limit + 1)
        score = _score(x[status.plane], target, tolerance, rule)
        marks[n, WRONG_BLACK], marks[n, WRONG_WHITE], marks[n, ERROR] = score
        marks[n, STEPS], marks[n, SETTLED] = status.steps, status.settled
