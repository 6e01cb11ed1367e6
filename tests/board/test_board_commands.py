"""The commands, against `cellsom virtual-board` and pseudo-terminals of the tests' own."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
import serial

import cellsom
from cellsom.boards.link import pipe
from cellsom.images import write_image


def blobs(shape, seed=0):
    coarse = np.random.default_rng(seed).random([-(-side // 6) for side in shape]) < 0.4
    return np.where(np.kron(coarse, np.ones((6, 6)))[: shape[0], : shape[1]], 1.0, -1.0)


def refused(result, words):
    assert result.status == 2 and words in result.err and len(result.err.splitlines()) == 1


def test_train_load_and_run_an_image_larger_than_the_board(cli, port):
    small, large = blobs((18, 18)), blobs((12, 90), seed=1)
    trained = cellsom.train(small, cellsom.run(small, "edge").output)
    trained.save("edge.toml")
    write_image("large.png", large)
    assert cli("load", "edge.toml", "--port", port, "--json").json["verified"]
    told = cli("info", "--port", port, "--json").json
    assert told["cores"]["cnn"]["max_size"] == [64, 64] and told["template_loaded"]
    # Another template in between does not take the loaded one's place.
    assert cellsom.compare(small, "hole_filler", on="board", port=port).equal
    got = cellsom.run(large, on="board", port=port)
    expected = cellsom.run(large, trained.template)
    np.testing.assert_array_equal(got.state, expected.state)
    assert (got.steps, got.settled) == (expected.steps, True)
    write_image("small.png", small)
    assert cli("run", "small.png", "-o", "out.npy", "--on", "board", "--port", port).status == 0
    np.testing.assert_array_equal(np.load("out.npy"), cellsom.run(small, "edge").output)


def test_once_on_an_image_larger_than_the_board(cli, port):
    write_image("wide.png", blobs((12, 70)))
    options = "--schedule", "once", "--on", "board", "--port", port, "--json"
    assert cli("compare", "wide.png", "-t", "shadow", *options).json["equal"]


def test_the_board_scores_templates_as_the_model_does(port):
    u = blobs((10, 10))
    search = {"inputs": u, "targets": cellsom.run(u, "edge").output, "generations": 1}
    on_board, expected = cellsom.train(**search, on="board", port=port), cellsom.train(**search)
    assert (on_board.template, on_board.history) == (expected.template, expected.history)


def test_train_a_map_on_the_board_then_load_and_use_it(cli, port):
    bars = np.zeros((12, 32, 32), np.uint8)
    for n, picture in enumerate(bars):
        (picture if n % 2 else picture.T)[10 + n : 14 + n, 4:28] = 255
    labels = np.arange(12) % 2
    np.savez("data.npz", x_train=bars, y_train=labels, x_test=bars, y_test=labels)
    train = "som", "train", "data.npz", "--size", 2, "--presentations", 24
    assert cli(*train, "-o", "board.npz", "--on", "board", "--port", port).status == 0
    assert cli(*train, "-o", "model.npz").status == 0
    got, expected = (cellsom.Som.load(name) for name in ("board.npz", "model.npz"))
    np.testing.assert_array_equal(got.trained.map.memory, expected.trained.map.memory)
    assert cli("load", "model.npz", "--port", port, "--json").json["kind"] == "map"
    on_board = cellsom.Som.load("model.npz", on="board", port=port)
    np.testing.assert_array_equal(on_board.classify(bars), expected.classify(bars))

    assert cli(*train[:3], "--size", 5, "--presentations", 24, "-o", "large.npz").status == 0
    refused(cli("load", "large.npz", "--port", port), "cellsom som train DATA -o MAP --on board")
    assert cellsom.Som.for_board(on="board", port=port).shape.size == 4


def test_fit_picks_the_best_map_of_a_board():
    assert str(cellsom.Som.for_board("icebreaker").shape) == "full 4×4 map of 2-bit cells"
    assert str(cellsom.Som.for_board("ulx3s").shape) == "full 6×6 map of 2-bit cells"
    assert cellsom.Som.for_board("ulx3s", kind="projected").shape.size == 32
    with pytest.raises(cellsom.CellsomError, match="49 lanes"):
        cellsom.Som.for_board("ulx3s", size=7)


def test_what_the_board_cannot_run_is_refused(cli, port):
    write_image("in.png", blobs((8, 8)))
    run = "run", "in.png", "-o", "out.png", "--on", "board"
    refused(cli(*run, "-t", "halftoning_5x5", "--port", port), "radius 2")
    refused(cli(*run, "-t", "edge", "--format", "lean", "--port", port), "number format")
    refused(cli(*run, "-t", "edge"), "--port")
    refused(cli(*run[:4], "-t", "edge", "--port", port), "only for the board")
    assert not Path("out.png").exists()


def test_a_missing_busy_or_silent_port(cli, monkeypatch):
    refused(cli("info", "--port", "nowhere"), "no such port")
    Path("file").touch()
    refused(cli("info", "--port", "file"), "not a usable port")
    monkeypatch.setattr(pipe, "_SILENCE", 0.2)
    ours, theirs = os.openpty()
    with serial.Serial(os.ttyname(theirs), exclusive=True):
        refused(cli("info", "--port", os.ttyname(theirs)), "another program is using it")
    refused(cli("info", "--port", os.ttyname(theirs)), "nothing answers")
    os.close(ours), os.close(theirs)


BOARD_FILE = """
from dataclasses import replace
from cellsom.boards import icebreaker
from cellsom.boards.board import Design
from cellsom.hdl.som.core import SomCore

core = lambda: {{"som": SomCore(replace(icebreaker.SOM, {changes}))}}
BOARD = replace(icebreaker.BOARD, name="mine", designs={{"som": Design(core, mhz={mhz})}})
"""


@pytest.mark.parametrize(
    ("changes", "mhz", "words"),
    [
        ("slices=16", 24, "need 8 SPRAMs"),
        ("external=False", 24, "kbit of RAM"),
        ("", 25, "cannot give 3,000,000 baud"),
        ("", 15, "PLL cannot make 15 MHz"),
        ("typo=1", 24, "typo"),
    ],
)
def test_a_design_that_cannot_be_built(cli, changes, mhz, words):
    Path("mine.py").write_text(BOARD_FILE.format(changes=changes, mhz=mhz))
    refused(cli("build", "mine.py", "-o", "out"), words)
    assert not Path("out").exists()


def test_an_unknown_board_or_design(cli):
    refused(
        cli("build", "icebreaker", "--design", "both", "-o", "out"), "choose cnn or som or cnn-fast"
    )
    refused(cli("build", "breaker", "-o", "out"), "neither a board")


def test_flash_calls_the_programmer(cli, monkeypatch):
    mock, bitstream = Path("loader").absolute(), Path("-a b.bit").absolute()
    monkeypatch.setenv("OPENFPGALOADER", str(mock))
    bitstream.write_bytes(b"\xff\x00\xff\xff\xff\xbd\xb3")
    refused(cli("flash", bitstream, "--board", "ulx3s"), "openFPGALoader is not installed")
    assert "missing, for flash" in cli("doctor").out
    mock.write_text(f"#!{sys.executable}\nimport sys; print(sys.argv[1:], file=open('told', 'w'))")
    mock.chmod(0o755)
    assert cli("flash", bitstream, "--board", "ulx3s", "--persistent").status == 0
    assert Path("told").read_text() == f"{['--board', 'ulx3s', '--write-flash', str(bitstream)]}\n"
    refused(cli("flash", bitstream, "--board", "icebreaker"), "not a bitstream for the icebreaker")
    mock.write_text("#!/bin/sh\necho 'Error: no cable'; exit 1")
    refused(cli("flash", bitstream, "--board", "ulx3s"), "no cable")
