"""The scenarios of the block core."""

from dataclasses import replace
from typing import Any

import numpy as np

from cellsom.boards.port import NO_WORDS
from cellsom.golden.cnn import model
from cellsom.golden.cnn.format import PIXEL_ONE
from cellsom.golden.cnn.job import Job, Pixels
from cellsom.golden.cnn.once import Once
from cellsom.golden.cnn.template import BOUNDARIES, MAX_STEPS, Boundary, Template
from cellsom.hdl.cnn.config import BlockConfig
from cellsom.hdl.cnn.registers import Command, block_registers
from cellsom.sim.verify import cnn_points as points
from cellsom.sim.verify.block_checks import (
    CELLS,
    any_job,
    begin,
    blocks_shape,
    check,
    check_counts,
    check_once,
    outcome,
)
from cellsom.sim.verify.cnn_cases import Shape, assert_same, edge_states, random_pixels
from cellsom.sim.verify.registers import check_registers
from cellsom.sim.verify.trial import CRAWLING, Scenario, Trial, assert_equal


def registers(trial: Trial) -> None:
    """Every register holds its bits and no others, until a reset."""
    check_registers(trial, block_registers(begin(trial)[1]), "command")


def arithmetic(trial: Trial) -> None:
    """Extreme coefficients, saturation, ties and the dead band; every boundary, state and step."""
    core, config = begin(trial)
    boundaries = [name for name in BOUNDARIES if config.applies(Boundary[name.upper()])]
    jobs = points.arithmetic_jobs(trial, config, boundaries)
    cases = [(job, trial.between(1, config.depth + 2), False) for job in jobs]
    # Settling ends with a step of its own, and depends on the dead band.
    cases += [(job, 2 * config.depth + 3, True) for job in jobs[6:12]]
    for job in jobs[3:12:2]:
        cases.append(
            (replace(job, state=edge_states(trial.rng, job.u.shape, config.format)), 1, False)
        )
    cases.append((any_job(trial, config, points.fitted(config, 4, 5), 1), config.depth + 1, False))
    cases.append((jobs[0], 0, True))
    for share in trial.shared_out(cases):
        for case in share:
            check(trial, core, *case)
        trial.hit("frames back to back", len(share) - 1)
        trial.hit("template changed between frames", len(share) - 1)


def precision(trial: Trial) -> None:
    """Thousands of grey cells, where the last bit of a product can tip a rounding."""
    core, config = begin(trial)
    for _ in range(3):
        job = points.fine_job(trial, config)
        trial.reset(0, job.u.size)
        state = trial.rng.integers(-config.format.one, config.format.one, job.u.shape, np.int32)
        check(trial, core, replace(job, state=state), config.depth, False)


def sizes(trial: Trial) -> None:
    """The smallest and largest frames, and one under the heaviest stalls."""
    core, config = begin(trial)
    for shape in points.extreme_shapes(trial, config):
        trial.reset(words=shape[0] * shape[1])
        job = any_job(trial, config, shape, scale=0.4)
        check(trial, core, job, trial.between(1, config.depth), False)
    trial.reset(CRAWLING)
    check(trial, core, any_job(trial, config, points.fitted(config, 6, 7), scale=0.4), 1, False)


def blocks(trial: Trial) -> None:
    """Frames of several blocks under each boundary, run in two legs."""
    core, config = begin(trial)
    trial.can(config.grid[0] > 1, "blocks side by side")
    trial.can(config.grid[1] > 1, "blocks above one another")
    cases = [(blocks_shape(trial, config, axis), name) for name in BOUNDARIES for axis in (0, 1)]
    corner = points.fitted(config, *(side + trial.between(1, 4) for side in config.block[::-1]))
    if points.affordable(trial, corner):
        cases.append((corner, trial.rng.choice(BOUNDARIES).item()))
    for share in trial.shared_out(cases, corner[0] * corner[1]):
        for shape, boundary in share:
            job = any_job(trial, config, shape, boundary=boundary, scale=trial.rng.choice([0.3, 2]))
            first = trial.between(1, config.depth)
            check(trial, core, job, first, False)
            if trial.between(0, 1) or boundary == "wrap":
                limit = first + trial.between(1, config.depth + 1)
                assert_same(outcome(core, limit, False), model.run(job, limit, until_settled=False))
                trial.hit("run resumed")


def _page(trial: Trial, shape: Shape, paper: int, marks: int) -> Pixels:
    u = np.full(shape, paper * PIXEL_ONE, np.int16)
    u[tuple(trial.rng.integers(side, size=marks) for side in shape)] *= -1
    return u


def _wave(trial: Trial, config: BlockConfig, shape: Shape) -> Job:
    """Black spreads from a mark, in one of eight directions, a cell in a step or two."""
    a = np.pad([[2.0]], 1)
    a.flat[trial.rng.choice([0, 1, 2, 3, 5, 6, 7, 8])] = 2
    # Of the core's own radius, or the model would look at a narrower margin to skip a block.
    a, b = np.pad(a, config.radius - 1), np.pad([[1]], config.radius)
    template = Template(a, b, 2.5, "input", "white", trial.rng.choice([1, 0.5]))
    return Job(template.quantise(config.format), _page(trial, shape, -1, trial.between(1, 2)))


def skipping(trial: Trial) -> None:
    """Quiet blocks are skipped, and woken by a wave or a new template. No bit may show it."""
    core, config = begin(trial)
    axis = int(config.grid[0] > config.grid[1])
    if not trial.can(max(config.grid) > 2, "block skipped"):
        return
    shapes = [blocks_shape(trial, config, trial.between(0, 1)) for _ in range(2)]
    # Where blocks are small there is time for waves that cross their corners.
    if 9 * config.block[0] * config.block[1] <= CELLS:
        shapes += [points.fitted(config, 3 * config.block[1], 3 * config.block[0])] * 4
    jobs = [_wave(trial, config, shape) for shape in shapes]
    # With nothing to move, every block is quiet after one pass.
    long = points.fitted(config, *((1, 3 * config.block[0]) if axis else (3 * config.block[1], 1)))
    still = _wave(trial, config, long)
    jobs.append(
        replace(still, weights=replace(still.weights, shift=0), u=_page(trial, long, -1, 0))
    )
    for job in jobs:
        limit, until_settled = config.depth * 4 + trial.between(0, 4), job is not jobs[-1]
        trial.reset(words=4 * job.u.size)
        got = check(trial, core, job, limit, until_settled and bool(trial.between(0, 1)))
        trial.hit("block skipped", got.blocks.skipped)
        check_counts(config, job, got)
        weights = any_job(trial, config, job.u.shape, scale=0.4).weights
        # One register is enough to make a new template.
        if trial.between(0, 1):
            weights = replace(job.weights, z=-job.weights.z)
            core.registers["z"] = weights.z
        else:
            core.set_template(weights)
        expected = model.run(Job(weights, job.u, got.states), 1, until_settled=False)
        assert_same(outcome(core, got.steps + 1, False), replace(expected, steps=got.steps + 1))
    core.registers["run_all"] = 1
    got = check(trial, core, jobs[-1], 2 * config.depth, False)
    visits = 2 * -(-long[0] // config.block[1]) * -(-long[1] // config.block[0])
    visits += visits // 2
    assert_equal(core.registers.words("blocks"), [visits, 0, 0], "blocks run, recalled, skipped")


def recalling(trial: Trial) -> None:
    """Uniform blocks come from the cache, unless a mask, a bias or a state says otherwise."""
    core, config = begin(trial)
    width, height = config.block
    shape = 3 * height, 4 * width
    fits = points.fitted(config, *shape) == shape and points.affordable(trial, shape)
    if not trial.can(config.cache and fits, "block recalled"):
        return
    trial.reset(words=shape[0] * shape[1])
    paper = trial.rng.choice([-1, 1])
    plain = replace(any_job(trial, config, shape, 0, scale=0.4), u=_page(trial, shape, paper, 0))
    trial.hit("block recalled", recalled := check(trial, core, plain, 1, False).blocks.recalled)
    assert_equal(recalled > 0, True, "whether a block of a blank page was recalled")
    if shape[0] * shape[1] > 2 * CELLS and not trial.largest:
        return
    shape = points.fitted(config, 7 * height, 7 * width)
    for extra in "", "", "state", "frozen", "bias":
        trial.reset(words=shape[0] * shape[1])
        job, u = any_job(trial, config, shape, 1, scale=0.4), _page(trial, shape, paper, 1)
        u[: trial.between(0, 1) * shape[0] // 2 // height * height] *= -1
        u[:, : trial.between(0, 1) * width] = trial.rng.choice([-254, 127, 254, 255])
        dropped: dict[str, Any] = dict.fromkeys({"state", "frozen", "bias"} - {extra})
        limit = 1 if extra else 2 * config.depth + 1
        job = replace(job, u=u, **dropped)
        check_counts(config, job, check(trial, core, job, limit, False))


def once(trial: Trial) -> None:
    """The schedule that runs each block to its end once, with its belt, overlap and cache."""
    core, config = begin(trial)
    if not trial.can(config.once, "once", "once with overlap", "once recalled"):
        return
    most = min(config.overlap, min(config.block) // 2) // 2 * 2
    trial.can(most, "once with overlap")
    cases = [(name, overlap) for name in BOUNDARIES for overlap in (0, most)]
    for share in trial.shared_out(cases):
        for boundary, overlap in share:
            least = max(config.radius, 2 * overlap)
            width, height = (trial.between(least, min(side, least + 3)) for side in config.block)
            if trial.between(0, 2) == 0:
                width, height = (
                    (config.block[0], height) if trial.between(0, 1) else (width, config.block[1])
                )
            shape = points.fitted(config, trial.between(1, height + 5), trial.between(1, width + 5))
            job = any_job(
                trial, config, shape, 0.15, boundary=boundary, scale=trial.rng.choice([0.1, 2])
            )
            schedule = Once((width, height), overlap, trial.between(0, config.radius))
            check_once(trial, core, job, schedule, trial.between(1, config.depth + 2))
    side = min(3, *config.block)
    shape = 3 * side, 6 * side
    if trial.can(
        config.cache and points.fitted(config, *shape)[1] >= 4 * side <= min(config.max_size),
        "once recalled",
    ):
        shape = points.fitted(config, *shape)
        for marks in 0, 1, 2:
            job = any_job(trial, config, shape, 0, scale=0.4)
            u = _page(trial, shape, trial.rng.choice([-1, 1]), marks % 2)
            u[:, : shape[1] // 2 * (marks == 2)] *= -1
            state = None if marks < 2 else _page(trial, shape, 1, 2).astype(np.int32)
            check_once(trial, core, replace(job, u=u, state=state), Once((side, side), 0, 1), 2)


def scoring(trial: Trial) -> None:
    """Templates in turn on the frame that the core holds, each scored against a target."""
    core, config = begin(trial)
    shape = blocks_shape(trial, config, trial.between(0, 1))
    job, target = any_job(trial, config, shape, 0), random_pixels(trial.rng, shape)
    target.flat[:3] = [0, 1, -1][: target.size]
    core.start(job).set_target(target)
    for scale in 0.3, 4, 0.3:
        weights = any_job(trial, config, shape, scale=scale).weights
        core.restart(weights)
        expected = model.run(Job(weights, job.u), 2, until_settled=True)
        assert_same(outcome(core, 2, True), expected)
        errors = abs(
            np.clip(expected.states, -weights.format.one, weights.format.one)
            - (target.astype(int) << weights.format.guard_bits)
        )
        exact = int(trial.rng.choice(errors.ravel()))
        for tolerance in exact, max(exact - 1, 0):
            wanted = model.score(expected.states, target, tolerance, weights)
            assert_equal(core.score(tolerance), wanted, "the score")
            trial.hit("score")


def interruptions(trial: Trial) -> None:
    """A reset, or STOP, in the middle of each command. The next job must not notice."""
    core, config = begin(trial)
    shape = points.fitted(config, 4, min(config.block[0], 6) + 2)
    schedule = Once((min(config.block[0], 4), min(config.block[1], 3)), 0, 1)
    commands = [c for c in Command if c and (config.once or c != Command.RUN_ONCE)]
    cases = [(command, ending) for command in commands for ending in ("reset", "STOP")]
    for command, ending in cases:
        job = any_job(trial, config, shape, 0.2, scale=0.5)
        if config.once:
            core.registers["once_block"], core.registers["overlap"] = schedule.block, 0
        core.start(job)
        core.registers["limit"], core.registers["until_settled"] = MAX_STEPS, 0
        core.registers["command"] = command
        part = trial.between(0, job.u.size - 1)
        if command <= Command.LOAD_TARGET:
            trial.exchange(np.arange(part, dtype=np.uint32), 0)
        elif command == Command.UNLOAD:
            trial.exchange(NO_WORDS, part)
        trial.pause(trial.between(0, 300 if command in (Command.RUN, Command.RUN_ONCE) else 30))
        trial.hit(f"{ending} in mid-frame", core.registers["busy"])
        trial.reset() if ending == "reset" else core.stop()
        job = any_job(trial, config, points.small_shape(trial, config), 0.1, scale=0.5)
        if command == Command.RUN_ONCE:
            check_once(trial, core, job, schedule, 1)
        else:
            check(trial, core, job, 1, False)


def commands(trial: Trial) -> None:
    """A busy core ignores commands, counts its clocks and works on. Unknown ones do nothing."""
    core, config = begin(trial)
    job = any_job(trial, config, points.fitted(config, 3, 4), 0, scale=0.5)
    core.start(job).registers["command"] = trial.between(max(Command) + 1, 15)
    trial.idle()
    core.registers["command"] = Command.LOAD_INPUT
    assert_equal(core.registers["busy"], 1, "`busy`, while a frame is awaited,")
    clocks = trial.cycles, core.cycles
    trial.pause(trial.between(1, 300))
    core.registers["command"] = trial.between(Command.LOAD_STATE, max(Command))
    passed = trial.cycles - clocks[0]
    assert_equal(core.cycles - clocks[1], passed, "the count of busy clocks")
    trial.exchange(job.u.astype(np.int32).view(np.uint32).ravel(), 0)
    trial.idle()
    assert_equal(core.cycles, core.cycles, "the count of busy clocks, while idle,")
    assert_same(outcome(core, 2, False), model.run(job, 2, until_settled=False))
    trial.hit("command ignored while busy")
    # A limit with one high bit shows whether that bit counts.
    centre = np.pad([[1 << config.format.coefficient_fraction]], config.radius).astype(np.int16)
    weights = replace(job.weights, a=centre * 0, b=centre, shift=0, boundary=Boundary.ZERO)
    job = Job(weights, job.u[:1, :1])
    core.start(job)
    for bit in trial.rng.permutation(MAX_STEPS.bit_length())[:8].tolist():
        core.restart(weights)
        assert_same(outcome(core, 1 << bit, True), model.run(job, 1 << bit, until_settled=True))


SCENARIOS: list[Scenario] = [
    arithmetic,
    blocks,
    once,
    precision,
    registers,
    sizes,
    skipping,
    recalling,
    scoring,
    interruptions,
    commands,
]
