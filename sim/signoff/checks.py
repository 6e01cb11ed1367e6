"""The rows of the sign-off's table. Each check is given a folder for what it leaves."""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from cellsom.boards.board import BOARDS, load_board
from cellsom.boards.clocks import family
from cellsom.golden.errors import ToolError
from cellsom.sim.netlist import Netlist
from cellsom.sim.signoff import vendor
from cellsom.sim.signoff.designs import SAMPLES, shipped
from cellsom.sim.signoff.gates import synthesise
from cellsom.sim.signoff.lines import cover
from cellsom.sim.signoff.mutation import Fate, Mutant, mutate
from cellsom.sim.signoff.proofs import PROOFS
from cellsom.sim.signoff.verilated import Verilated, to_verilog
from cellsom.sim.verify.plan import counters
from cellsom.sim.verify.trial import Effort, Result

TARGET = 0.95
FAULTS_A_CORE, LONGER_RUNS = 60, 2
_SMALL = {
    "block": "--stages 1 --block 4x3 --max-size 16x12",
    "stream": "--stages 2 --max-size 20x12",
    "som": "--window 16 --kind full --size 2",
}


class Row(NamedTuple):
    what: str
    result: str
    passed: bool


def _python(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def _points(coverage: dict[str, int | None]) -> str:
    hits = [count for count in coverage.values() if count is not None]
    return f"{sum(map(bool, hits))} of {len(hits)} points"


def _scenarios(results: Iterable[Result]) -> tuple[str, bool]:
    results = list(results)
    if failed := next((result for result in results if result.failure), None):
        return f"{failed.name}: {failed.failure}", False
    return f"{sum(result.clocks for result in results):,} clocks agree", True


def verify(simulator: str, cores: Iterable[str], folder: Path) -> Iterator[Row]:
    for core in cores:
        options = [*_SMALL[core].split(), "--simulator", simulator, "-o", str(folder / core)]
        done = _python("cellsom", "verify", core, *options, "--json", "--quiet")
        if not done.stdout:
            raise ToolError(done.stderr.strip())
        found = json.loads(done.stdout)
        result = f"{found['passed']} tests, {_points(found['coverage'])}"
        result = next(iter(found["failures"].values()), result)
        yield Row(f"`cellsom verify {core} {_SMALL[core]}`", result, not done.returncode)


def coverage(folder: Path) -> Iterator[Row]:
    for name, sample in SAMPLES.items():
        results, lines = cover(sample.netlist, sample.core, Effort(largest=True), folder / name)
        (folder / name / "missed.txt").write_text("".join(f"{line}\n" for line in lines.missed))
        (agreement, agrees), points = _scenarios(results), counters(sample.core, results)
        hit = f"{lines.total - len(lines.missed):,} of {lines.total:,} lines ({lines.share:.1%})"
        passed = agrees and 0 not in points.values() and lines.share >= TARGET
        yield Row(f"The `{name}` sample", f"{agreement}; {_points(points)}; {hit}", passed)


def formal(folder: Path) -> Iterator[Row]:
    for name, proof in PROOFS.items():
        holds = proof.holds(folder / name)
        how = "Proved by induction" if proof.inductive else f"Holds for {proof.depth} clocks"
        yield Row(proof.claim, how if holds else f"Not proved: see {name}/", holds)


def gates(folder: Path) -> Iterator[Row]:
    board = load_board("icebreaker")
    for design, (core, _) in shipped(board).items():
        model, cells = synthesise(board, design)
        (folder / f"{design}.v").write_text(model.verilog)
        result, passed = _scenarios(model.run(core, Effort()))
        what = f"The iCEBreaker's `{design}` netlist, of {sum(cells.values()):,} cells"
        yield Row(what, result, passed)


def boards(_folder: Path) -> Iterator[Row]:
    for name, (kind, core) in shipped(load_board("ulx3s")).items():
        netlist = Netlist.of(core)
        results = Verilated(netlist, to_verilog(netlist.rtlil)).run(kind, Effort())
        yield Row(f"The ULX3S's `{name}` core, at full size", *_scenarios(results))


def cells(_folder: Path) -> Iterator[Row]:
    def row(what: str, differences: list[str], otherwise: str) -> Row:
        return Row(what, "; ".join(differences[:4]) or otherwise, not differences)

    yield row("`MULT18X18D`: pins and parameters", vendor.check_mult18(), "As Yosys sets them")
    wrong = [line for shape in vendor.RAM_SHAPES for line in vendor.check_dp16kd(*shape)]
    yield row("`DP16KD` at four widths: pins and parameters", wrong, "As Yosys sets them")
    for board in map(load_board, BOARDS):
        platform = board.new_platform()
        cell, check, shown = vendor.PLLS[family(platform)]
        reference = round(platform.default_clk_frequency)
        clocks = {round(design.mhz * 1e6) for design in board.designs.values()} - {reference}
        wrong = [line for hz in sorted(clocks) for line in check(reference, hz)]
        yield row(f"`{cell}` at each design's clock: dividers", wrong, shown)


def mutation_row(mutants: list[Mutant]) -> Row:
    caught, missed, unseen = map(Counter(mutant.fate for mutant in mutants).__getitem__, Fate)
    share = caught / max(caught + missed, 1)
    result = f"{caught} caught, {missed} missed ({share:.1%} caught); {unseen} showed no change"
    return Row(f"{len(mutants)} faults in the samples", result, share >= TARGET)


def mutation(folder: Path) -> Iterator[Row]:
    mutants = []
    for name, sample in SAMPLES.items():
        some = list(mutate(sample.netlist, sample.core, FAULTS_A_CORE, seed=0, longer=LONGER_RUNS))
        lines = (f"{one.fate.value}\t{one.fault}\t{one.note}\n" for one in some)
        (folder / f"{name}.tsv").write_text("".join(lines))
        mutants += some
    yield mutation_row(mutants)


def pytest(what: str, pattern: str, folder: Path) -> Iterator[Row]:
    if not (files := sorted(map(str, Path("tests").glob(pattern)))):
        raise ToolError(f"there is no tests/{pattern}")
    done = _python("pytest", "-q", f"--junitxml={folder / 'results.xml'}", *files)
    (folder / "pytest.log").write_text(done.stdout + done.stderr)
    cases = list(ElementTree.parse(folder / "results.xml").iter("testcase"))
    # A test that was skipped has a child too, and is no evidence.
    passed = sum(len(case) == 0 for case in cases)
    result = f"{passed} of {len(cases)} tests"
    yield Row(f"{what}: `tests/{pattern}`", result, not done.returncode and passed == len(cases))


CHECKS: dict[str, Callable[[Path], Iterator[Row]]] = {
    "coverage": coverage,
    "mutation": mutation,
    "formal": formal,
    "gates": gates,
    "boards": boards,
    "cells": cells,
    "icarus": partial(verify, "icarus", _SMALL),
    "verilator": partial(verify, "verilator", ["stream"]),
    "pipeline": partial(pytest, "The pipeline core", "test_pipeline.py"),
    "report": partial(pytest, "`compare --report` and `--captured`", "test_report*.py"),
    "inputs": partial(pytest, "Bad input, full disks and signals", "test_robust_*.py"),
}
