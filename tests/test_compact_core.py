"""The iCEBreaker's compact core under CXXRTL, against the model."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from amaranth.hdl import signed

import cellsom
from cellsom import Template
from cellsom.boards.cnn_board import BoardCnn
from cellsom.boards.cnn_cores import icebreaker_fast_cnn
from cellsom.boards.cnn_driver import BlockDriver
from cellsom.boards.ice40_tables import share_out
from cellsom.cnn import backends
from cellsom.golden.cnn import model
from cellsom.golden.cnn.format import FORMATS
from cellsom.golden.cnn.job import Job
from cellsom.golden.cnn.settling import run_engine
from cellsom.golden.errors import InputError
from cellsom.hdl.cnn.parts import Operands
from cellsom.sim.netlist import Netlist
from cellsom.sim.ports import open_port
from cellsom.sim.verify.cnn_cases import assert_same, random_job
from cellsom.sim.verify.plan import counters
from cellsom.sim.verify.run import SCENARIOS, on_cxxrtl
from cellsom.sim.verify.trial import Effort

LEAN = FORMATS["lean"]


@pytest.fixture(scope="module")
def netlist():
    return Netlist.of(icebreaker_fast_cnn())


def test_the_block_cores_scenarios_pass(netlist):
    results = list(on_cxxrtl(netlist, "block", list(SCENARIOS["block"]), Effort()))
    assert [result.failure for result in results] == [None] * len(results)
    assert [point for point, hits in counters("block", results).items() if hits == 0] == []


@pytest.mark.parametrize("shape", [(1, 1), (9, 14), (3, 150)])
@pytest.mark.parametrize("coupled", [True, False])
def test_the_host_wraps_for_it(netlist, shape, coupled):
    rng = np.random.default_rng([*shape, coupled])
    fields = {} if coupled else {"A": np.diag([0, 1.5, 0])}
    job = random_job(rng, shape, format=LEAN, extras=0.5, boundary="wrap", **fields)
    with open_port(netlist, "rtl") as port:
        got = run_engine(BoardCnn(port).start(job), shape, 1, max_steps=5)
    assert_same(got, model.run(job, 5, until_settled=True))


def test_what_it_cannot_run_is_refused(netlist):
    edge = Template.load("edge")
    with open_port(netlist, "rtl") as port:
        with pytest.raises(InputError, match="cannot wrap"):
            BlockDriver(port).set_template(replace(edge, boundary="wrap").quantise(LEAN))
        for side in 4, 200:
            with pytest.raises(InputError, match="give --format lean"):
                BoardCnn(port).start(Job(edge.quantise(), np.zeros((side, side), np.int16)))


def test_training_tries_only_the_boundaries_that_it_has(netlist, monkeypatch):
    monkeypatch.setattr(backends, "_netlist", lambda _config: netlist)
    tried, write = set(), BlockDriver.set_template

    def watched(driver, weights):
        tried.add(weights.boundary.name)
        write(driver, weights)

    monkeypatch.setattr(BlockDriver, "set_template", watched)
    # Nothing turns one noise into another, so the search goes on to other boundaries.
    pair = np.random.default_rng(0).random((2, 6, 6)) < 0.5
    assert cellsom.train(*pair, on="rtl", format="lean", generations=12).generations == 12
    assert tried == {"WHITE", "BLACK", "ZERO", "REPLICATE"}
    with pytest.raises(InputError, match="cannot wrap"):
        cellsom.train(*pair, on="rtl", format="lean", boundary="wrap")


@pytest.mark.parametrize(("coefficient", "tap"), [(12, 9), (10, 9), (13, 11), (14, 13)])
def test_each_bit_is_in_one_table_and_no_entry_overflows(coefficient, tap):
    tables = share_out(Operands(9, signed(coefficient), signed(tap), signed(24)))
    assert sorted(bit for bits in tables for bit in bits) == list(product(range(4, 9), range(tap)))
    ends = -(1 << coefficient - 1), (1 << coefficient - 1) - 1
    for bits in tables:
        weights = [(1 << bit - bits[0].bit) * (-1 if bit == tap - 1 else 1) for _, bit in bits]
        terms = np.outer(weights, ends)
        assert len(bits) <= 8
        assert terms.min(axis=1).sum() >= -(1 << 15) and terms.max(axis=1).sum() < 1 << 15
