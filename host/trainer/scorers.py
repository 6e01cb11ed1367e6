"""Where templates are scored. A search sees only `Marks`, so it goes the same way on any."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol, cast

import numpy as np

from cellsom.board.line import Line
from cellsom.cnn.backends import CoreOptions, open_backend
from cellsom.golden.cnn.format import Format
from cellsom.golden.cnn.job import Job
from cellsom.golden.cnn.scoring import Marks, Population, mark
from cellsom.golden.cnn.template import Boundary, Template
from cellsom.trainer.task import Task

if TYPE_CHECKING:
    from cellsom.boards.cnn_board import BoardCnn
    from cellsom.boards.cnn_driver import BlockDriver


class Scorer(Protocol):
    def applies(self, boundary: Boundary) -> bool:
        """Whether it can run templates with that `boundary`."""

    def mark(self, population: Population, pair: int, limit: int) -> Marks:
        """Run each template on one pair until it settles, or for `limit` steps, and score it."""


class ModelScorer:
    def __init__(self, task: Task) -> None:
        self._task = task

    def applies(self, boundary: Boundary) -> bool:
        return True

    def mark(self, population: Population, pair: int, limit: int) -> Marks:
        return mark(population, *self._task.pairs[pair], self._task.tolerance, limit)


class CoreScorer:
    """A pair stays in the core until another is needed: only templates and scores cross."""

    def __init__(self, task: Task, driver: "BlockDriver") -> None:
        self._task, self._driver, self._loaded = task, driver, -1

    def applies(self, boundary: Boundary) -> bool:
        return self._driver.config.applies(boundary)

    def mark(self, population: Population, pair: int, limit: int) -> Marks:
        driver = self._driver
        if pair != self._loaded:
            u, target = self._task.pairs[pair]
            driver.start(Job(population.weights(0), u)).set_target(target)
            self._loaded = pair
        templates = map(population.weights, range(len(population)))
        return np.array(driver.evaluate(templates, limit, self._task.tolerance), np.int64)


@contextmanager
def open_scorer(
    task: Task, on: str, core: CoreOptions, simulator: str, line: Line | None = None
) -> Iterator[Scorer]:
    nothing = np.zeros((2 * (core.radius or 1) + 1,) * 2)
    largest = tuple(np.max([pair.u.shape for pair in task.pairs], axis=0).tolist())
    weights = Template(nothing, nothing, 0).quantise(Format.named(core.format))
    with open_backend(on, weights, largest, core, simulator=simulator, line=line) as backend:
        if on == "golden":
            yield ModelScorer(task)
            return
        driver = cast("BoardCnn", backend).driver if line else cast("BlockDriver", backend)
        # A pair must stay in the core whole, so none is cut into tiles.
        driver.config.require_fit(weights, largest)
        yield CoreScorer(task, driver)
