"""The ULX3S with an ECP5 85F, whose block RAM holds the frame and the map."""

from dataclasses import replace
from functools import partial

from cellsom.boards.board import Board, Design
from cellsom.boards.cnn_cores import ulx3s_cnn, ulx3s_fast_cnn, ulx3s_stream
from cellsom.boards.ecp5_floorplan import Ring
from cellsom.hdl.core import WithMemory
from cellsom.hdl.inspection.switch import Switch
from cellsom.hdl.memory import ChainedMemory
from cellsom.hdl.som.config import SomConfig
from cellsom.hdl.som.core import SomCore

SOM = SomConfig(size=32, word_lanes=9, slices=4, tuples_per_clock=8)
# The same maps, with a block RAM for each tuple.
FAST_SOM = replace(SOM, word_lanes=18, slices=2, tuples_per_clock=128, updaters=32, buffered=True)

BOARD = Board(
    name="ulx3s",
    platform="amaranth_boards.ulx3s:ULX3S_85F_Platform",
    programmer="ulx3s",
    memory=partial(WithMemory, memory=ChainedMemory),
    replay_bytes=8192,
    designs={
        "cnn": Design(lambda: {"cnn": ulx3s_cnn()}, mhz=60),
        "som": Design(lambda: {"som": SomCore(SOM)}, mhz=60),
        "both": Design(lambda: Switch(ulx3s_cnn(shared=True), SomCore(SOM)).cores(), mhz=60),
        "stream": Design(
            lambda: {"stream": ulx3s_stream()}, mhz=128.125, ring=Ring(("chain",), hub=(4, 82))
        ),
        "cnn-fast": Design(
            lambda: {"cnn": ulx3s_fast_cnn()},
            mhz=115,
            ring=Ring(("chain", "memory"), hub=(44, 46)),
        ),
        "som-fast": Design(
            lambda: {"som": SomCore(FAST_SOM)}, mhz=84.375, ring=Ring(("store",), hub=(4, 46))
        ),
    },
)
