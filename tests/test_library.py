"""Each library template, by its name alone, against an oracle that knows nothing of cellsom."""

import numpy as np
import pytest
from library_oracles import BINARY, CORE, GREY, WITH_STATE, grey_noise, repeated, values
from scipy import ndimage as ndi
from scipy.sparse.linalg import expm_multiply

import cellsom
from cellsom.cnn.templates import library_names

# Several blocks of the test core each way, and no multiple of one.
SHAPE = 19, 27
WITH_OWN_TESTS = {"small_object_remover", "diffusion", "average", "halftoning", "halftoning_5x5"}


@pytest.fixture(params=["golden", "float", "rtl", "lean"])
def run(request):
    def run(u, name, **options):
        how = {"rtl": {"on": "rtl", **CORE}, "lean": {"format": "lean"}}
        result = cellsom.run(u, name, **how.get(request.param, {"on": request.param}), **options)
        assert not result.gave_up
        return result.output

    run.densities = [0.05, 0.4, 0.8] if request.param == "rtl" else np.linspace(0, 1, 21)
    run.grey_error = 0.04 if request.param == "lean" else 0.02
    return run


def test_every_template_is_tested():
    assert {*BINARY, *GREY, *WITH_STATE, *WITH_OWN_TESTS} == set(library_names())


@pytest.mark.parametrize("name", BINARY)
def test_binary(run, name):
    rng = np.random.default_rng(1)
    for density in run.densities:
        u = rng.random(SHAPE) < density
        np.testing.assert_array_equal(run(u, name), values(BINARY[name](u)))


@pytest.mark.parametrize("name", GREY)
def test_grey(run, name):
    u = grey_noise(np.random.default_rng(2), SHAPE)
    np.testing.assert_array_equal(run(u, name), values(GREY[name](u)))


@pytest.mark.parametrize("name", WITH_STATE)
def test_with_a_state_image(run, name):
    rng, (prepare, oracle) = np.random.default_rng(3), WITH_STATE[name]
    for density in run.densities:
        u = rng.random(SHAPE) < density
        state = prepare(u, rng.random(SHAPE) < 0.05)
        np.testing.assert_array_equal(run(u, name, state=state), values(oracle(u, state)))


def test_small_object_remover(run):
    u = np.zeros(SHAPE, bool)
    u[:, :13] = True
    u[2::4, [2, 6, 9, 17, 20, 24]] ^= np.random.default_rng(4).random((5, 6)) < 0.6
    expected = repeated(lambda v: ndi.median_filter(v, 3, mode="nearest"), u)
    np.testing.assert_array_equal(run(u, "small_object_remover"), values(expected))


def test_diffusion(run):
    u, kernel = grey_noise(np.random.default_rng(5), SHAPE), cellsom.Template.load("diffusion").A
    impulses = np.eye(u.size).reshape(-1, *SHAPE)
    coupling = ndi.correlate(impulses, kernel[None], mode="nearest").reshape(u.size, -1).T
    exact = expm_multiply(4 * (coupling - np.eye(u.size)), u.ravel()).reshape(SHAPE)
    np.testing.assert_allclose(run(u, "diffusion"), exact, atol=run.grey_error)


@pytest.mark.parametrize("name", ["halftoning", "halftoning_5x5"])
def test_halftones_keep_the_grey_level(name):
    ramp = np.linspace(-0.6, 0.6, 64) + grey_noise(np.random.default_rng(6), (64, 64)) / 20
    dots = cellsom.run(ramp, name).output
    assert np.mean(abs(dots) == 1) > 0.99
    means = [plane.reshape(64, 4, 16).mean((0, 2)) for plane in (dots, ramp)]
    np.testing.assert_allclose(*means, atol=0.12)


def test_average_thresholds_through_noise():
    ink = np.add.outer(np.zeros(32), np.arange(32)) < 16
    noisy = 0.4 * values(ink) + 0.5 * grey_noise(np.random.default_rng(7), ink.shape)
    wrong = np.mean(cellsom.run(noisy, "average").output != values(ink))
    assert wrong < 0.02 < np.mean((noisy > 0) != ink)
