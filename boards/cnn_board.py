"""A board's CNN core as a back end: frames of any size, and few round trips."""

from collections.abc import Iterable

from cellsom.boards.cnn_driver import BlockDriver
from cellsom.boards.cnn_tiles import Tiles
from cellsom.boards.link.session import LinkPort
from cellsom.golden.cnn.job import Job, Outcome, Progress, no_progress
from cellsom.golden.cnn.once import Once, run_once
from cellsom.golden.cnn.settling import Engine
from cellsom.golden.cnn.template import Weights
from cellsom.hdl.cnn.registers import Command, block_registers


class LinkedDriver(BlockDriver):
    def __init__(self, port: LinkPort) -> None:
        super().__init__(port)
        self._link = port

    def evaluate(self, templates: Iterable[Weights], limit: int, tolerance: int) -> list[list[int]]:
        """The board does its own waiting, so that all the templates take one round trip."""
        registers, link, answers = self.registers, self._link, []
        registers["limit"], registers["until_settled"] = limit, True
        registers["tolerance"] = tolerance
        wanted = [block_registers(self.config)[n] for n in ("wrong", "error", "steps", "settled")]
        for weights in templates:
            self.set_template(weights)
            for command in Command.RESTART, Command.RUN, Command.SCORE:
                registers["command"] = command
                link.hold()
            answers.append([link.read_later(one.address, one.count) for one in wanted])
        rows = ([word for answer in row for word in answer()] for row in answers)
        return [
            [black, white, self.joined(low, high), *end] for black, white, low, high, *end in rows
        ]


class BoardCnn:
    """What the core cannot hold at once, the host cuts up."""

    def __init__(self, port: LinkPort) -> None:
        self.driver = LinkedDriver(port)

    @property
    def cycles(self) -> int:
        return self.driver.cycles

    def _holds(self, job: Job) -> bool:
        config = self.driver.config
        return config.holds(job.u.shape) and config.applies(job.weights.boundary)

    def start(self, job: Job) -> Engine:
        if self._holds(job):
            return self.driver.start(job)
        return Tiles(self.driver, job, self.driver.config.max_size)

    def run_once(
        self,
        job: Job,
        once: Once,
        limit: int,
        *,
        until_settled: bool,
        progress: Progress = no_progress,
    ) -> Outcome:
        if self._holds(job) and not self.driver.refusal(once):
            return self.driver.run_once(
                job, once, limit, until_settled=until_settled, progress=progress
            )
        return run_once(
            job, once, limit, until_settled=until_settled, progress=progress, start=self.start
        )
