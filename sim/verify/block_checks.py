"""What the block core's scenarios share: jobs, and comparing a run with the model."""

from dataclasses import replace

from cellsom.boards.cnn_driver import BlockDriver
from cellsom.golden.cnn import model
from cellsom.golden.cnn.job import Job, Outcome
from cellsom.golden.cnn.network import Network
from cellsom.golden.cnn.once import Once, run_once
from cellsom.golden.cnn.template import Boundary
from cellsom.hdl.cnn.config import BlockConfig
from cellsom.sim.verify import cnn_points as points
from cellsom.sim.verify.cnn_cases import Shape, assert_same, random_job
from cellsom.sim.verify.trial import Trial, assert_equal

# Frames of several blocks are thin where a block is large, to stay near so many cells.
CELLS = 400
# No scenario's run takes more.
_PASSES = 8


def begin(trial: Trial) -> tuple[BlockDriver, BlockConfig]:
    """A driver has no state that a reset of the core would spoil."""
    trial.reset()
    core = BlockDriver(trial)
    trial.can(not core.config.compact, "boundary wrap", "memory stalled")
    # Under `wrap`, each pass reads a block's margins and then flushes a third, even for one cell.
    margin, width = core.config.margin, core.config.block[0]
    trial.allow(_PASSES * 3 * margin * (width + 2 * margin))
    return core, core.config


def any_job(
    trial: Trial, config: BlockConfig, shape: Shape, extras: float = 0.3, **fields: object
) -> Job:
    job = random_job(trial.rng, shape, config.radius, config.format, extras, **fields)
    if not config.applies(job.weights.boundary):
        return replace(job, weights=replace(job.weights, boundary=Boundary.REPLICATE))
    return job


def outcome(core: BlockDriver, limit: int, until_settled: bool) -> Outcome:
    steps, settled = core.advance(limit, until_settled=until_settled)
    return Outcome(core.states(), steps, settled, core.counts())


def check(trial: Trial, core: BlockDriver, job: Job, limit: int, until_settled: bool) -> Outcome:
    got = outcome(core.start(job), limit, until_settled)
    assert_same(got, model.run(job, limit, until_settled=until_settled))
    points.count_points(trial, core.config, job, got.steps)
    trial.hit("mask", job.frozen is not None)
    trial.hit("bias map", job.bias is not None)
    trial.hit("run settles" if got.settled else "run reaches its limit")
    trial.hit("several passes", got.steps > core.config.depth)
    trial.hit("blocks side by side", job.u.shape[1] > core.config.block[0])
    trial.hit("blocks above one another", job.u.shape[0] > core.config.block[1])
    return got


def check_counts(config: BlockConfig, job: Job, got: Outcome) -> None:
    """The fast model skips the same blocks, but stops counting once nothing moves."""
    if not got.settled:
        fast = Network(job, config.block, config.depth)
        fast.advance(got.steps, until_settled=False)
        due = fast.counts()
        assert_equal(got.blocks.skipped, due.skipped, "the count of skipped blocks")
        visited = got.blocks.run + got.blocks.recalled
        assert_equal(visited, due.run + due.recalled, "the count of other blocks")


def blocks_shape(trial: Trial, config: BlockConfig, long_axis: int) -> Shape:
    """Two to four blocks along one axis, the last of any length, and as many as fit across."""
    sides = config.block[::-1]
    last = [1, sides[long_axis], trial.between(1, sides[long_axis])][trial.between(0, 2)]
    long = sides[long_axis] * trial.between(1, 3) + last
    other = trial.between(1, max(min(3 * sides[1 - long_axis], CELLS // long), 2))
    return points.fitted(config, *((other, long) if long_axis else (long, other)))


def check_once(trial: Trial, core: BlockDriver, job: Job, once: Once, limit: int) -> Outcome:
    until_settled = bool(trial.between(0, 1))
    got = core.run_once(job, once, limit, until_settled=until_settled)
    expected = run_once(job, once, limit, until_settled=until_settled)
    assert_same(got, expected)
    if core.config.cache and job.frozen is None and job.bias is None:
        assert_equal(got.blocks, expected.blocks, "the count of blocks")
    trial.hit("once")
    trial.hit("once with overlap", once.overlap > 0)
    trial.hit("once recalled", got.blocks.recalled)
    return got
