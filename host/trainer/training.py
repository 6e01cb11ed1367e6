"""`train`, and what it gives back."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cellsom.cnn.backends import BACKENDS
from cellsom.cnn.options import Options, require_between
from cellsom.cnn.templates import Template
from cellsom.files import PathLike, all_or_none
from cellsom.golden.cnn import arithmetic, model
from cellsom.golden.cnn.format import PIXEL_ONE, Format
from cellsom.golden.cnn.job import Job
from cellsom.golden.cnn.network import Network
from cellsom.golden.cnn.settling import run_engine
from cellsom.golden.cnn.template import BOUNDARIES, Boundary, Start, Weights
from cellsom.golden.errors import InputError, require_choice, require_whole
from cellsom.images import Source
from cellsom.progress import progress_bar
from cellsom.trainer import paper
from cellsom.trainer.judge import Finished, Generation, Judge
from cellsom.trainer.report import write_report
from cellsom.trainer.scorers import open_scorer
from cellsom.trainer.search import Search
from cellsom.trainer.task import Pair, Task, has_grey, read_pairs, require_contrast

Pictures: TypeAlias = Source | Sequence[Source]
# Each recipe's goal, Euler step and most generations.
RECIPES = {"default": (1.0, 1.0, None), "paper": (0.99, 0.25, 500)}
# About six grey levels.
GREY_TOLERANCE = 0.05
_STARTS = ["zero", "input", "black", "white"]


@dataclass(frozen=True, eq=False)
class Trial:
    """A template on one pair, as `run` runs it. `wrong` marks the pixels that count as errors."""

    pair: Pair = field(repr=False)
    output: NDArray[np.float32] = field(repr=False)
    wrong: NDArray[np.bool_] = field(repr=False)
    wrong_black: int
    wrong_white: int
    settled: bool

    @classmethod
    def of(cls, weights: Weights, pair: Pair, tolerance: int) -> "Trial":
        end = run_engine(Network(Job(weights, pair.u)), pair.u.shape, 2.0**-weights.shift)
        score = model.score(end.states, pair.target, tolerance, weights)
        output = arithmetic.output(end.states, weights.rule) / weights.format.one
        wrong = arithmetic.error(end.states, pair.target, weights.rule) > tolerance
        return cls(pair, output.astype(np.float32), wrong, *score[:2], end.settled)


def tally(trials: Sequence[Trial]) -> dict[str, Any]:
    black, white = sum(t.wrong_black for t in trials), sum(t.wrong_white for t in trials)
    pixels = sum(trial.wrong.size for trial in trials)
    return {
        "errors": black + white,
        "wrong_black": black,
        "wrong_white": white,
        "pixels": pixels,
        "accuracy": 1 - (black + white) / pixels,
        "settled": all(trial.settled for trial in trials),
    }


@dataclass(frozen=True, eq=False)
class Training:
    """The best template, how it does on the training pairs and held-out ones, and the way there."""

    template: Template
    trials: list[Trial]
    validation: list[Trial]
    history: list[Generation] = field(repr=False)
    reached: bool
    interrupted: bool
    seconds: float

    @property
    def errors(self) -> int:
        return int(tally(self.trials)["errors"])

    @property
    def generations(self) -> int:
        return len(self.history)

    @property
    def evaluations(self) -> int:
        return self.history[-1].evaluations

    def summary(self) -> dict[str, Any]:
        """Everything but the template and the pictures, as plain values."""
        names = "generations", "evaluations", "reached", "interrupted", "seconds"
        held_out = {"validation": tally(self.validation)} if self.validation else {}
        return tally(self.trials) | {name: getattr(self, name) for name in names} | held_out

    def save(self, path: PathLike) -> None:
        """Write the template file."""
        self.template.save(path)

    def report(self, folder: PathLike) -> None:
        """Write the fitness curve, and each pair with its output and errors."""
        with all_or_none() as scratch:
            write_report(self, folder, scratch)


def train(
    inputs: Pictures,
    targets: Pictures,
    *,
    recipe: str = "default",
    generations: int | None = None,
    goal: float | None = None,
    tolerance: float | None = None,
    validate: Sequence[tuple[Source, Source]] = (),
    seed: int = 0,
    on: str = "golden",
    state: str | None = None,
    boundary: str | None = None,
    step: float | None = None,
    isotropic: bool = False,
    progress: bool = False,
    simulator: str | None = None,
    port: str | None = None,
    baud: int | None = None,
    stages: int | None = None,
    radius: int | None = None,
    block: tuple[int, int] | None = None,
    max_size: tuple[int, int] | None = None,
    format: str | None = None,
) -> Training:
    """Find a template that turns a picture into a target, or each of a list into its own.

    The options are those of `cellsom train`; `validate` is a list of held-out (input, target).
    Ctrl-C ends the search, and the best template so far is returned.
    """
    require_choice("recipe", recipe, RECIPES)
    require_choice("on", on, BACKENDS)
    require_whole("seed", seed, 0, 2**63 - 1)
    usual_goal, usual_step, usual_generations = RECIPES[recipe]
    goal = usual_goal if goal is None else goal
    require_between("goal", goal, 0, 1)
    if generations is not None:
        require_whole("generations", generations, 1, 2**31 - 1)
    if isotropic and recipe == "paper":
        raise InputError("isotropic is not for the paper's recipe, which has its own symmetry")
    sizes: dict[str, Any] = {"stages": stages, "block": block, "max_size": max_size}
    options = Options(on, simulator, radius=radius, format=format, port=port, baud=baud, **sizes)
    nothing = np.zeros((3, 3))
    blank = Template(nothing, nothing, 0, step=usual_step if step is None else step)
    like = blank.quantise(Format.named(options.core_options.format))
    starts = [Start[name.upper()] for name in _choices("state", state, _STARTS)]
    boundaries = [Boundary[name.upper()] for name in _choices("boundary", boundary, BOUNDARIES)]
    sources = _paired(inputs, targets)
    task, held_out = _read(sources, _held_out(validate), recipe, tolerance, like.format.one)
    allowed_errors = int((1 - goal) * sum(pair.u.size for pair in task.pairs) + 1e-6)

    began, rng, interrupted = perf_counter(), np.random.default_rng(seed), False
    bar = progress_bar("train", "generations", generations, show=progress)

    def watch(generation: Generation) -> None:
        bar.set_postfix_str(f"best: {generation.errors:,} wrong", refresh=False)
        bar.update()

    scoring = open_scorer(task, on, options.core_options, simulator or "icarus", options.line)
    with scoring as scorer, bar:
        if boundary is None:
            boundaries = list(filter(scorer.applies, boundaries))
        judge = Judge(
            task,
            scorer,
            format=like.format,
            shift=like.shift,
            balanced=recipe != "paper",
            allowed_errors=allowed_errors,
            generations=generations or usual_generations,
            watch=watch,
        )
        try:
            with suppress(Finished):
                if recipe == "paper":
                    paper.search(judge, rng, starts, boundaries)
                else:
                    Search(judge, rng, starts, boundaries, radius or 1, isotropic).run()
        except KeyboardInterrupt:
            if not judge.history:
                raise
            interrupted = True

    assert judge.best
    trials = [Trial.of(judge.best, pair, task.tolerance) for pair in task.pairs]
    checks = [Trial.of(judge.best, pair, task.tolerance) for pair in held_out]
    counts = tally(trials)
    record: dict[str, Any] = {"recipe": recipe, "seed": int(seed), "goal": float(goal)}
    record |= {"tolerance": round(task.tolerance / like.format.one, 4)}
    fixed: dict[str, Any] = {"state": state, "boundary": boundary, "isotropic": isotropic or None}
    fixed |= {"radius": radius and int(radius), "format": format}
    record |= {name: value for name, value in fixed.items() if value is not None}
    record |= {"inputs": [_name(image) for image, _ in sources]}
    record |= {"targets": [_name(target) for _, target in sources]}
    record |= {"generations": len(judge.history), "evaluations": judge.history[-1].evaluations}
    record |= {"pixels": counts["pixels"], "errors": counts["errors"]}
    if checks:
        record |= {f"validation_{name}": tally(checks)[name] for name in ("pixels", "errors")}
    if interrupted:
        record["interrupted"] = True
    reached = counts["settled"] and counts["errors"] <= allowed_errors
    fields: dict[str, Any] = vars(judge.best.as_template())
    template = Template(**{**fields, "training": record})
    seconds = perf_counter() - began
    return Training(template, trials, checks, judge.history, reached, interrupted, seconds)


def _choices(name: str, given: str | None, names: list[str]) -> list[str]:
    if given is not None:
        require_choice(name, given, names)
    return names if given is None else [given]


def _listed(pictures: Any) -> list[Source]:
    """A list of rows of numbers is one picture, and any other list is several."""
    if not isinstance(pictures, list | tuple):
        return [pictures]
    rows = pictures and isinstance(pictures[0], list | tuple) and pictures[0]
    return [pictures] if rows and np.isscalar(rows[0]) else list(pictures)


def _paired(inputs: Pictures, targets: Pictures) -> list[tuple[Source, Source]]:
    images, wanted = _listed(inputs), _listed(targets)
    if not images or len(images) != len(wanted):
        raise InputError(
            f"give at least one input, and a target for each: not {len(images)} and {len(wanted)}"
        )
    return list(zip(images, wanted, strict=True))


def _held_out(pairs: Any) -> Sequence[tuple[Source, Source]]:
    lists = list, tuple
    if not isinstance(pairs, lists) or not all(isinstance(p, lists) and len(p) == 2 for p in pairs):
        raise InputError("validate must be a list of (input, target) pairs")
    return pairs


def _read(
    sources: Sequence[tuple[Source, Source]],
    validate: Sequence[tuple[Source, Source]],
    recipe: str,
    tolerance: float | None,
    one: int,
) -> tuple[Task, list[Pair]]:
    if tolerance is not None:
        require_between("tolerance", tolerance, 0, 1)
        if recipe == "paper":
            raise InputError("tolerance is not for the paper's recipe, which compares only colours")
    pairs = read_pairs(sources)
    try:
        held_out = read_pairs(validate)
    except InputError as error:
        raise InputError(f"validate: {error}") from error
    targets = [pair.target for pair in pairs]
    any_grey = any(np.abs(target).min() < PIXEL_ONE for target in targets)
    grey = recipe != "paper" and (has_grey(targets) if tolerance is None else any_grey)
    if not grey:
        pairs, held_out = ([pair.thresholded() for pair in group] for group in (pairs, held_out))
    require_contrast(pairs)
    if tolerance is None:
        tolerance = GREY_TOLERANCE if grey else 0
    return Task(pairs, grey, one - 1 if recipe == "paper" else round(tolerance * one)), held_out


def _name(picture: Source) -> str:
    if not isinstance(picture, str | os.PathLike):
        return "(in memory)"
    return os.fsencode(os.path.basename(picture)).decode(errors="replace")  # noqa: PTH119
