"""What both CNN cores' scenarios share: their jobs, and the points that a job reaches."""

from dataclasses import replace

import numpy as np

from cellsom.golden.cnn import arithmetic, model
from cellsom.golden.cnn.format import MAX_SHIFT
from cellsom.golden.cnn.job import Job
from cellsom.golden.cnn.template import STATES
from cellsom.hdl.cnn.config import ChainConfig
from cellsom.sim.verify.cnn_cases import Shape, corner_jobs, grey_noise, random_job
from cellsom.sim.verify.trial import Trial

# Larger frames take minutes under Icarus, so they wait for `largest`.
_MANY_CELLS = 13_000
_CORNER_CELLS = 24


def fitted(config: ChainConfig, height: int, width: int) -> Shape:
    return min(height, config.max_size[1]), min(width, config.max_size[0])


def affordable(trial: Trial, shape: Shape) -> bool:
    return trial.largest or shape[0] * shape[1] <= _MANY_CELLS


def small_shape(trial: Trial, config: ChainConfig) -> Shape:
    return fitted(config, trial.between(1, 7), trial.between(1, 7))


def arithmetic_jobs(trial: Trial, config: ChainConfig, boundaries: list[str]) -> list[Job]:
    """The corner jobs, and random ones with every boundary, initial state and step."""
    rng, shape = trial.rng, fitted(config, 5, 6)
    jobs: list[Job] = []
    for _ in range(0, _CORNER_CELLS, shape[0] * shape[1]):
        jobs += corner_jobs(rng, shape, config.radius, config.format)
    for n, shift in enumerate(rng.permutation(MAX_SHIFT + 1).tolist()):
        radius = config.radius if n % 4 else 1
        fields = {"boundary": boundaries[n % len(boundaries)], "state": STATES[n % 4]}
        job = random_job(rng, small_shape(trial, config), radius, config.format, 0, **fields)
        jobs.append(replace(job, weights=replace(job.weights, shift=shift)))
    return jobs


def fine_job(trial: Trial, config: ChainConfig) -> Job:
    """Many grey cells and whole steps, so that the lowest bits of every product come to light."""
    shape, scale = fitted(config, 24, 28), 0.3 / config.radius**2
    fields = {"scale": scale, "state": "input", "boundary": "replicate", "step": 1}
    job = random_job(trial.rng, shape, config.radius, config.format, 0, **fields)
    return replace(job, u=grey_noise(trial.rng, shape))


def extreme_shapes(trial: Trial, config: ChainConfig) -> list[Shape]:
    width, height = config.max_size
    shapes = [(1, 1), (1, 6), (6, 1), (2, 2), (4, 3), (2, width), (height, 2)]
    if trial.can(trial.largest or width * height <= _MANY_CELLS // 4, "largest frame"):
        shapes.append((height, width))
    return [fitted(config, *shape) for shape in shapes]


def count_points(trial: Trial, config: ChainConfig, job: Job, steps: int) -> None:
    """Count, in the model, what the first `steps` of a job that has been checked went through."""
    weights, (height, width) = job.weights, job.u.shape
    trial.hit("one cell", job.u.size == 1)
    trial.hit("widest frame", width == config.max_size[0])
    trial.hit("tallest frame", height == config.max_size[1])
    trial.hit("largest frame", (width, height) == config.max_size)
    if not steps:
        return
    trial.hit(f"boundary {weights.boundary.name.lower()}")
    trial.hit(f"state {'image' if job.state is not None else weights.start.name.lower()}")
    trial.hit(f"step 1/{1 << weights.shift}")
    low, codes = -(1 << weights.format.coefficient_bits - 1), np.r_[weights.a, weights.b]
    trial.hit("lowest coefficient", codes == low)
    trial.hit("highest coefficient", codes == ~low)

    rule, x, g = weights.rule, job.initial_states(), model.control(job)
    inputs = job.u.astype(np.int32) << rule.guard_bits
    control = model.weighted_sums(weights.b, inputs, weights) + weights.z * int(rule.one)
    feedback = model.weighted_sums(weights.a, arithmetic.output(x, rule), weights)
    for name, sums in ("control", control), ("feedback", feedback):
        tie = sums % (1 << rule.fraction) == 1 << rule.fraction - 1
        trial.hit(f"{name} tie above 0", tie & (sums > 0))
        trial.hit(f"{name} tie below 0", tie & (sums < 0))
    unclamped = arithmetic.rounded(feedback, rule) + g
    trial.hit("target clamped high", unclamped > rule.state_max)
    trial.hit("target clamped low", unclamped < rule.state_min)
    near = (abs(unclamped - x) == 1) & (abs(unclamped) < rule.one)
    trial.hit("dead band holds" if rule.holds else "dead band off", near)
    stepped, _settled = model.step(x, g, job.frozen, weights)
    trial.hit("output saturated black", stepped > rule.one)
    trial.hit("output saturated white", stepped < -rule.one)
