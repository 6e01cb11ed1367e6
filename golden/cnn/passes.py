"""Compiled: the passes of the `exact` schedule, over only the cells that can still move.

A cell that stood still in the last step of a pass, as did every cell within the margin of it,
stands still for the whole of the next pass. So each pass wakes the next one's work.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellsom.golden.cnn.arithmetic import changed
from cellsom.golden.cnn.tile import WRAP, Box, Stencil, Tile, radius_of, visit
from cellsom.golden.jit import compiled, shared

# The fields of `Frame.status`. `plane` is the one of `Frame.x` that holds the states.
STATUS = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("block_width", "block_height", "depth", "no_skipping", "plane", "due", "due_cells"),
            *("steps", "limit", "until_settled", "settled", "finishing", "done"),
            *("run", "recalled", "skipped"),
        )
    ]
)
# The columns of `Frame.reports`, after the box of cells that moved.
_RESTLESS, _UNIFORM = 4, 5


class Frame(NamedTuple):
    """A run's planes and books. `boxes` is each block's work, and `queue` the blocks with some."""

    x: NDArray[np.int32]
    words: NDArray[np.int32]
    boxes: NDArray[np.int64]
    queue: NDArray[np.int64]
    reports: NDArray[np.int64]
    status: NDArray[Any]

    @classmethod
    def of(cls, shape: tuple[int, ...], block: tuple[int, int], depth: int) -> "Frame":
        """Room for an image, in blocks of (width, height) that go `depth` steps a visit."""
        blocks = -(-shape[0] // block[1]) * -(-shape[1] // block[0])
        status = np.zeros(1, STATUS)
        status["block_width"], status["block_height"], status["depth"] = *block, depth
        planes = np.empty((2, *shape), np.int32), np.empty(shape, np.int32)
        books = np.zeros((blocks, 4), np.int64), np.zeros(blocks, np.int64)
        return cls(*planes, *books, np.zeros((blocks, 6), np.int64), status)

    def tile(self, radius: int) -> Tile:
        status = self.status[0]
        margins = 2 * radius * status["depth"]
        height = min(status["block_height"], self.words.shape[0])
        return Tile.of(height + margins, min(status["block_width"], self.words.shape[1]) + margins)


@shared
def _box(table: Any, row: int) -> Box:
    return table[row, 0], table[row, 1], table[row, 2], table[row, 3]


@compiled
def _wake(boxes: Any, queue: Any, status: Any, shape: tuple[int, int], area: Box) -> None:
    """Add the part of `area` within the image to the next pass's work."""
    top, bottom = max(area[0], 0), min(area[1], shape[0])
    left, right = max(area[2], 0), min(area[3], shape[1])
    if top >= bottom or left >= right:
        return
    height, width = status.block_height, status.block_width
    for i in range(top // height, (bottom - 1) // height + 1):
        for j in range(left // width, (right - 1) // width + 1):
            block = i * -(-shape[1] // width) + j
            if boxes[block, 1] == 0:
                queue[status.due] = block
                status.due += 1
                boxes[block, 0], boxes[block, 2], boxes[block, 3] = shape[0], shape[1], 0
            boxes[block, 0] = min(boxes[block, 0], max(top, i * height))
            boxes[block, 1] = max(boxes[block, 1], min(bottom, (i + 1) * height))
            boxes[block, 2] = min(boxes[block, 2], max(left, j * width))
            boxes[block, 3] = max(boxes[block, 3], min(right, (j + 1) * width))


@compiled
def restart(frame: Frame) -> None:
    """Begin a run from the states in `frame.x[0]`, with every cell due."""
    status, shape = frame.status[0], frame.words.shape
    status.plane = status.steps = status.due = status.run = status.recalled = status.skipped = 0
    status.due_cells = frame.words.size
    frame.boxes[:] = 0
    _wake(frame.boxes, frame.queue, status, shape, (0, shape[0], 0, shape[1]))


@shared
def set_goal(status: Any, limit: int, until_settled: bool) -> None:
    """Go on to step `limit` or, if `until_settled`, at most that far."""
    status["limit"], status["until_settled"] = limit, until_settled
    status["settled"] = status["finishing"] = status["done"] = 0


@shared
def _pass_steps(status: Any) -> int:
    # At the limit, a pass of no steps finds whether the run has settled.
    return 1 if status.finishing else int(min(status.depth, status.limit - status.steps))


@compiled
def visit_blocks(frame: Frame, stencil: Stencil, tile: Tile, first: int, last: int) -> None:
    """Do entries `first` to `last` of this pass's queue."""
    status, reports, old = frame.status[0], frame.reports, stencil.rule
    if status.finishing:
        rule = changed(old, 0, old.holds)
        stencil = Stencil(stencil.a, stencil.b, stencil.z, stencil.boundary, rule)
    x, out, steps = frame.x[status.plane], frame.x[1 - status.plane], _pass_steps(status)
    restless = 0
    for n in range(first, last):
        box = _box(frame.boxes, frame.queue[n])
        restless, uniform, moved = visit(x, frame.words, box, steps, stencil, tile, out, restless)
        reports[n, 0], reports[n, 1], reports[n, 2], reports[n, 3] = moved
        reports[n, _RESTLESS], reports[n, _UNIFORM] = restless, uniform


@compiled
def close_pass(frame: Frame, stencil: Stencil) -> None:
    """Keep the results of the visits, wake the next pass, and see whether the goal is met."""
    x, boxes, queue, reports = frame.x, frame.boxes, frame.queue, frame.reports
    status, (height, width) = frame.status[0], frame.words.shape
    steps, visited, restless = _pass_steps(status), status.due, 0
    whole, plane = status.due_cells == height * width, status.plane
    for n in range(visited):
        top, bottom, left, right = _box(boxes, queue[n])
        for row in range(np.uint64(top), np.uint64(top if whole else bottom)):
            for column in range(np.uint64(left), np.uint64(right)):
                x[plane, row, column] = x[1 - plane, row, column]
        boxes[queue[n], 1] = 0
        restless |= reports[n, _RESTLESS]
        status.recalled += reports[n, _UNIFORM]
        status.run += 1 - reports[n, _UNIFORM]
    status.plane ^= whole
    status.skipped += len(queue) - visited

    status.due = status.due_cells = 0
    reach, wraps = status.depth * radius_of(stencil.a), int(stencil.boundary == WRAP)
    for n in range(visited):
        top, bottom, left, right = _box(reports, n)
        for i in range(-wraps, wraps + 1 if top < bottom else -wraps):
            for j in range(-wraps, wraps + 1):
                rows = top - reach + i * height, bottom + reach + i * height
                columns = left - reach + j * width, right + reach + j * width
                _wake(boxes, queue, status, (height, width), rows + columns)
    if status.no_skipping:
        _wake(boxes, queue, status, (height, width), (0, height, 0, width))
    for n in range(status.due):
        top, bottom, left, right = _box(boxes, queue[n])
        status.due_cells += (bottom - top) * (right - left)

    # Once settled, always settled: so the restless steps are the first ones.
    unsettled = 0
    while restless >> unsettled & 1:
        unsettled += 1
    if status.finishing:
        status.done = 1
    elif status.until_settled and unsettled < max(steps, 1):
        status.steps += unsettled
        status.settled = status.finishing = 1
        status.done = steps > 0 and stencil.rule.shift == 0  # a whole step has finished it already
    else:
        status.steps += steps if status.due or status.until_settled else status.limit - status.steps
        status.settled, status.done = restless == 0, steps == 0


@compiled
def run_passes(frame: Frame, stencil: Stencil, tile: Tile, most_cells: int, passes: int) -> None:
    """Do at most `passes` passes in this thread, and none of more than `most_cells` cells."""
    status = frame.status[0]
    while passes and not status.done and status.due_cells <= most_cells:
        visit_blocks(frame, stencil, tile, 0, status.due)
        close_pass(frame, stencil)
        passes -= 1
