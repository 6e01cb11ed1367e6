"""The block schedule and the compiled kernel, against the untiled NumPy model."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellsom.golden.cnn import model, products, tile
from cellsom.golden.cnn.format import FORMATS
from cellsom.golden.cnn.job import Job
from cellsom.golden.cnn.network import Network
from cellsom.golden.cnn.settling import run_engine
from cellsom.golden.cnn.template import BOUNDARIES, Template
from cellsom.sim.verify.cnn_cases import assert_same, random_job

seeds, sides = st.integers(0, 2**32), st.integers(1, 40)
pairs, radii = st.tuples(sides, sides), st.sampled_from([1, 2])


@settings(max_examples=60)
@given(seeds, pairs, st.tuples(st.integers(3, 20), st.integers(3, 20)), radii, st.integers(1, 4))
def test_a_pass_in_blocks_is_the_untiled_run(seed, shape, block, radius, steps):
    job = random_job(np.random.default_rng(seed), shape, radius)
    tiled = model.exact_pass(job.initial_states(), model.control(job), job, block, steps)
    np.testing.assert_array_equal(tiled, model.run(job, steps, until_settled=False).states)


@settings(max_examples=500)
@given(seeds, pairs, pairs, radii, st.integers(1, 9), st.integers(0, 70), st.booleans())
def test_the_kernel_is_the_model(seed, shape, block, radius, depth, limit, until_settled):
    rng = np.random.default_rng(seed)
    job = random_job(rng, shape, radius, FORMATS[rng.choice(list(FORMATS))])
    length = {"max_steps" if until_settled else "steps": limit}
    got = run_engine(Network(job, block, depth), shape, 1, **length)
    assert_same(got, model.run(job, limit, until_settled=until_settled))


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_threads_change_no_bit(boundary):
    job = random_job(np.random.default_rng(1), (211, 307), boundary=boundary, scale=2, extras=1)
    got = run_engine(Network(job), job.u.shape, 1, steps=19)
    assert_same(got, model.run(job, 19, until_settled=False))


@pytest.mark.parametrize("radius", [1, 2])
@pytest.mark.parametrize("coefficient", [-16, 15.9995])
@pytest.mark.parametrize("pixel", [-255, 255])
def test_the_largest_sums_do_not_wrap(radius, coefficient, pixel):
    matrix = np.full((2 * radius + 1,) * 2, coefficient)
    for a in matrix, -matrix.clip(-15.9995):
        template = Template(a, matrix, coefficient, "input", "replicate", 1)
        job = Job(template.quantise(), np.full((3, 4), pixel, np.int16))
        got = run_engine(Network(job), (3, 4), 1, steps=2)
        assert_same(got, model.run(job, 2, until_settled=False))


@pytest.mark.parametrize("radius", [1, 2])
def test_the_products_of_a_processor_without_avx2(radius, monkeypatch):
    monkeypatch.setattr(products, "_by_pairs", products._by_taps)
    job = random_job(np.random.default_rng(radius), (7, 37), radius, extras=1, scale=15.9)
    words, stencil = np.empty(job.u.shape, np.int32), tile.Stencil.of(job.weights)
    numba.njit(tile.fill_words.py_func)(job.u, job.frozen, job.bias, stencil, 0, 7, words)
    np.testing.assert_array_equal(words >> tile.FLAG_BITS, model.control(job))
