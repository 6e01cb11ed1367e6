"""The block core under CXXRTL, against the model."""

from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellsom.boards.cnn_driver import BlockDriver
from cellsom.boards.ecp5_parts import Ecp5Parts
from cellsom.boards.ice40_parts import Ice40Parts
from cellsom.golden.cnn import model
from cellsom.golden.cnn.format import FORMATS
from cellsom.golden.cnn.job import Job
from cellsom.golden.cnn.network import Network
from cellsom.golden.cnn.once import Once, run_once
from cellsom.golden.cnn.settling import run_engine
from cellsom.golden.cnn.template import BOUNDARIES, Template
from cellsom.hdl.cnn.block.core import BlockCore
from cellsom.hdl.cnn.config import BlockConfig
from cellsom.hdl.cnn.parts import PORTABLE
from cellsom.hdl.cnn.registers import Command
from cellsom.sim.netlist import Netlist
from cellsom.sim.ports import open_port
from cellsom.sim.verify.cnn_cases import assert_same, random_job, random_pixels, random_template

NARROW = BlockConfig(stages=3, block=(9, 5), max_size=(60, 50), overlap=2)
WIDE = BlockConfig(stages=3, radius=2, block=(8, 8), max_size=(64, 64))
# More stages than its blocks can use, and nothing optional.
BARE = BlockConfig(2, 1, (33, 40), FORMATS["lean"], block=(1, 2), once=False, cache=False)
WHOLE = BlockConfig(1, 1, (33, 33), block=(33, 33), once=False, cache=False)
CROSS = [[0, 1, 0], [1, 3, 1], [0, 1, 0]]
HOLE_FILLER = Template(CROSS, [[0, 0, 0], [0, 4, 0], [0, 0, 0]], -1, "black", "white", 1)

seeds = st.integers(0, 2**32)
sides = st.one_of(st.integers(1, 5), st.integers(1, 33))


@cache
def netlist(config):
    parts = {
        NARROW: Ecp5Parts(NARROW, dsp_blocks=28),
        WIDE: PORTABLE,
        BARE: PORTABLE,
        WHOLE: Ice40Parts(),
    }
    return Netlist.of(BlockCore(config, parts[config]))


@contextmanager
def driver(config, seed=0):
    """One seed in two has stalls, and one in four a slow memory too."""
    stalls, wait_states = [(0, None), (0, None), (0.3, None), (0.1, 1)][seed % 4]
    with open_port(
        netlist(config), "rtl", stalls=stalls, wait_states=wait_states, seed=seed
    ) as port:
        yield BlockDriver(port)


@pytest.mark.parametrize(
    "config", [NARROW, WIDE, BARE, WHOLE], ids=["narrow", "wide", "bare", "whole"]
)
@settings(max_examples=80)
@given(seeds, st.tuples(sides, sides), st.integers(0, 12), st.booleans())
def test_exact_is_the_untiled_model(config, seed, shape, limit, until_settled):
    rng = np.random.default_rng(seed)
    with driver(config, seed) as core:
        for _ in range(2):
            job = random_job(rng, shape, rng.integers(1, config.radius + 1), config.format)
            length = {"max_steps" if until_settled else "steps": limit}
            got = run_engine(core.start(job), shape, 1, **length)
            assert_same(got, model.run(job, limit, until_settled=until_settled))
            shape = shape[::-1]


@pytest.mark.parametrize("config", [NARROW, WIDE], ids=["narrow", "wide"])
@settings(max_examples=80)
@given(seeds, st.tuples(sides, sides), st.integers(0, 8), st.booleans())
def test_once_is_the_model(config, seed, shape, limit, until_settled):
    rng = np.random.default_rng(seed)
    job = random_job(rng, shape, rng.integers(1, config.radius + 1), extras=0.1)
    block = tuple(int(rng.integers(side - 3, side + 1)) for side in config.block)
    once = Once(block, 2 * int(rng.integers(min(block) // 4 + 1)), int(rng.integers(4)))
    with driver(config, seed) as core:
        got = core.run_once(job, once, limit, until_settled=until_settled)
    assert_same(got, run_once(job, once, limit, until_settled=until_settled))


@pytest.mark.parametrize("config", [NARROW, WIDE, BARE, WHOLE])
def test_a_clock_takes_one_evaluation(config):
    with open_port(netlist(config), "rtl") as port:
        assert port.one_pass


def page():
    """Mostly white, with a ring, and a black area large enough to be uniform too."""
    u = np.full((50, 60), -255, np.int16)
    u[20:, 24:] = u[3:8, 40:47] = 255
    u[5, 42:45] = -255
    return u


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("step", [1, 0.5])
def test_saved_work_changes_no_bit(boundary, step):
    job = Job(replace(HOLE_FILLER, boundary=boundary, step=step).quantise(), page())
    with driver(NARROW) as core:
        got = run_engine(core.start(job), job.u.shape, step)
    assert_same(got, model.run(job, 10_000, until_settled=True))
    assert got.settled
    assert got.blocks.recalled > 0
    if boundary != "wrap":
        fast = run_engine(Network(job, NARROW.block, NARROW.depth), job.u.shape, step)
        assert got.blocks.skipped == fast.blocks.skipped
    if boundary == "white":
        assert got.blocks.skipped > 0


@settings(max_examples=25)
@given(seeds)
def test_recalled_blocks_follow_any_template(seed):
    job = Job(random_template(np.random.default_rng(seed), scale=1).quantise(), page())
    with driver(NARROW) as core:
        got = run_engine(core.start(job), job.u.shape, 1, steps=8)
    assert_same(got, model.run(job, 8, until_settled=False))
    assert got.blocks.recalled > 0


@pytest.mark.parametrize("boundary", ["white", "wrap"])
def test_once_recalls_black_and_white_blocks(boundary):
    template = random_template(np.random.default_rng(4), scale=1, boundary=boundary)
    job, once = Job(template.quantise(), page()), Once((6, 5), 2, 1)
    with driver(NARROW) as core:
        got = core.run_once(job, once, 5, until_settled=False)
        core.registers["run_all"] = 1
        plain = core.run_once(job, once, 5, until_settled=False)
    expected = run_once(job, once, 5, until_settled=False)
    assert_same(got, expected)
    assert_same(plain, expected)
    assert got.blocks.recalled > 0 and expected.blocks.recalled > 0 and plain.blocks.recalled == 0


def test_the_core_scores_templates_on_the_frame_that_it_holds():
    rng = np.random.default_rng(0)
    u, target = page(), random_pixels(rng, (50, 60))
    with driver(NARROW) as core:
        core.start(Job(HOLE_FILLER.quantise(), u))
        core.set_target(target)
        for tolerance in 0, 100, 4079, 8160:
            weights = random_template(rng, scale=0.3).quantise()
            core.restart(weights)
            core.advance(5, until_settled=True)
            states = model.run(Job(weights, u), 5, until_settled=True).states
            assert core.score(tolerance) == model.score(states, target, tolerance, weights)


def test_a_new_template_wakes_quiet_blocks():
    inverter = Template(np.zeros((3, 3)), -np.pad([[2]], 1), 0, step=1).quantise()
    with driver(NARROW) as core:
        core.start(Job(HOLE_FILLER.quantise(), page())).advance(1000, until_settled=True)
        core.set_template(inverter)
        core.advance(2000, until_settled=True)
        np.testing.assert_array_equal(core.states(), page().astype(int) * -32)


@settings(max_examples=60)
@given(seeds, st.sampled_from(list(Command)), st.integers(0, 150))
def test_stop_frees_the_core_from_any_command(seed, command, delay):
    rng = np.random.default_rng(seed)
    job, once = random_job(rng, (7, 12)), Once((5, 4), 2, 1)
    with driver(NARROW, seed) as core:
        core.run_once(random_job(rng, (9, 11)), once, 1, until_settled=False)
        core.registers["limit"], core.registers["command"] = 1_000_000, command
        for _ in range(delay):
            core.registers["busy"]
        core.stop()
        got = run_engine(core.start(job), job.u.shape, 1, steps=4)
        assert_same(got, model.run(job, 4, until_settled=False))
        got = core.run_once(job, once, 2, until_settled=False)
        assert_same(got, run_once(job, once, 2, until_settled=False))
