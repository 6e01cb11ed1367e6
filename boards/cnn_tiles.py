"""The `exact` schedule once more, on the host: a frame larger than the core's, a tile at a time.

A tile is sent with a margin, whose outer ring is frozen. The error of that ring spreads inwards by
a radius a step, so the tile's own cells stay exact for as many steps as the margin allows. To ask
whether the image has settled, the host freezes all that the error has reached: frozen cells count
as settled, so the core then answers for exact cells alone.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellsom.boards.cnn_driver import BlockDriver
from cellsom.golden.cnn.job import BlockCounts, Job, Progress, States, no_progress
from cellsom.golden.cnn.template import MAX_STEPS, Boundary
from cellsom.golden.errors import InputError

# Margins of a sixth of a tile's side give the most steps of its own cells for each cell sent.
_MARGINS_PER_SIDE = 6


class _Span(NamedTuple):
    """A tile along one axis: the image's positions that it sees, and each one's depth in it."""

    seen: NDArray[np.intp]
    depth: NDArray[np.intp]
    own: slice
    place: slice


def _spans(size: int, side: int, margin: int, wraps: bool) -> list[_Span]:
    found, start = [], 0
    # At the image's edge the boundary is no error, unless it is for the host to wrap.
    while start < size:
        low = start - margin if wraps or start else 0
        ends = not wraps and size - low <= side
        stop = size if ends else min(low + side - margin, size)
        seen = np.arange(low, stop if ends else stop + margin)
        depth = np.full(len(seen), MAX_STEPS)
        if wraps or start:
            depth = np.minimum(depth, seen - low)
        if not ends:
            depth = np.minimum(depth, seen[-1] - seen)
        found.append(_Span(seen % size, depth, slice(start - low, stop - low), slice(start, stop)))
        start = stop
    return found


@dataclass
class _Tile:
    """It is `still` if no state that it sees has changed since it was found to be at rest."""

    rows: _Span
    columns: _Span
    still: bool = False

    def cut(self, plane: NDArray[Any] | None) -> Any:
        return None if plane is None else plane[self.rows.seen[:, None], self.columns.seen]


class Tiles:
    """An `Engine` that holds `job`, and steps it on `driver` in tiles of `size` at most."""

    def __init__(self, driver: BlockDriver, job: Job, size: tuple[int, int]) -> None:
        self._driver, self._job, self._x = driver, job, job.initial_states()
        weights, radius, shape = job.weights, job.weights.radius, job.u.shape
        # Cells that A does not couple need a margin for their inputs alone.
        self._spread = radius * weights.as_template().propagates
        # An axis that fits wraps onto itself, if the core can do that.
        sides, applied = size[::-1], driver.config.applies(weights.boundary)
        cuts = [whole > s or not applied for whole, s in zip(shape, sides, strict=True)]
        self._weights = weights if applied else replace(weights, boundary=Boundary.ZERO)
        driver.config.require_fit(self._weights)
        side = min((s for s, cut in zip(sides, cuts, strict=True) if cut), default=max(size))
        self._depth = max(side // _MARGINS_PER_SIDE // radius - 1, 1) if self._spread else MAX_STEPS
        margin, wraps = radius + self._depth * self._spread, weights.boundary == Boundary.WRAP
        if side <= 2 * margin:
            raise InputError(f"this core's frame of {size[0]}x{size[1]} is too small for tiles")
        down, across = (_spans(shape[n], sides[n], margin, wraps and cuts[n]) for n in range(2))
        self._tiles = [_Tile(rows, columns) for rows in down for columns in across]
        self._steps = self._visits = self._skips = 0

    def advance(
        self, limit: int, *, until_settled: bool, progress: Progress = no_progress
    ) -> tuple[int, bool]:
        while True:
            if not until_settled and all(tile.still for tile in self._tiles):
                self._steps = limit
            steps = min(self._depth, limit - self._steps)
            last = self._steps + steps == limit
            first_asked = 0 if until_settled else steps if last else steps + 1
            settles = self._pass(steps, first_asked, until_settled, progress)
            self._steps += min(settles, steps)
            if last or settles <= steps:
                return self._steps, settles <= steps

    def _pass(self, steps: int, settles: int, finish: bool, progress: Progress) -> int:
        """Take `steps`, or `finish` the run if it settles by then.

        Returns the first step from `settles` on at which it has settled; beyond `steps` if none.
        """
        due = [tile for tile in self._tiles if not tile.still]
        advanced, finished = self._x.copy(), list[_Tile]()
        self._skips += len(self._tiles) - len(due)
        for tile in due:
            hoped = settles <= steps
            settles = self._visit(tile, steps, settles, finish, advanced)
            if finish and settles <= steps:
                finished.append(tile)
            elif finish and hoped:
                # It is likely to be restless next time too: first, it spares the others this.
                self._tiles.sort(key=lambda other, tile=tile: other is not tile)  # type: ignore[misc]
                for early in finished:
                    self._visit(early, steps, settles, False, advanced)
            progress(self._steps)
        changed, self._x = advanced != self._x, advanced
        for tile in self._tiles:
            tile.still = tile.still and not tile.cut(changed).any()
        return settles

    def _visit(self, tile: _Tile, steps: int, settles: int, finish: bool, out: States) -> int:
        """As `_pass`, for one tile. Once its exact cells have settled they stay so, to its end."""
        driver, job, before = self._driver, self._job, tile.cut(self._x)
        state = before if self._steps or job.state is not None else None
        u, bias = tile.cut(job.u), tile.cut(job.bias)
        driver.start(Job(self._weights, u, state, self._frozen(tile, 0), bias))
        self._visits += 1
        masked_at = 0  # the core counts its steps from the last mask
        if finish and settles <= steps and not self._spread:
            taken, settled = driver.advance(steps, until_settled=True)
            settles = max(settles, taken) if settled else steps + 1
        else:
            while settles <= steps:
                _, settled = driver.advance(settles - masked_at, until_settled=False)
                if not settled and self._spread and settles > masked_at:
                    driver.set_mask(self._frozen(tile, masked_at := settles))
                elif settled:
                    break
                else:
                    settles += 1
            finish = finish and settles <= steps
            end = settles if finish else steps
            _, settled = driver.advance(end - masked_at, until_settled=finish)
        after = driver.states()
        out[tile.rows.place, tile.columns.place] = after[tile.rows.own, tile.columns.own]
        tile.still = settled and not (finish or masked_at) and np.array_equal(after, before)
        return settles

    def _frozen(self, tile: _Tile, step: int) -> NDArray[np.bool_]:
        """The job's frozen cells, and those of `tile` whose targets are wrong at `step`."""
        reach = self._job.weights.radius + step * self._spread
        frozen = (tile.rows.depth < reach)[:, None] | (tile.columns.depth < reach)
        return frozen if self._job.frozen is None else frozen | tile.cut(self._job.frozen)

    def states(self) -> States:
        return self._x.copy()

    def counts(self) -> BlockCounts:
        """Of tiles, and not of the core's blocks."""
        return BlockCounts(run=self._visits, skipped=self._skips)
