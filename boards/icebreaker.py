"""The iCEBreaker: an iCE40 UP5K, whose SPRAM holds the frame or the map."""

from cellsom.boards.board import Board, Design
from cellsom.boards.cnn_cores import icebreaker_cnn, icebreaker_fast_cnn
from cellsom.boards.spram import with_spram
from cellsom.hdl.som.config import SomConfig
from cellsom.hdl.som.core import SomCore

SOM = SomConfig(size=4, word_lanes=2, slices=8, label_bits=4, external=True)

BOARD = Board(
    name="icebreaker",
    platform="amaranth_boards.icebreaker:ICEBreakerPlatform",
    programmer="ice40_generic",
    memory=with_spram,
    designs={
        "cnn": Design(lambda: {"cnn": icebreaker_cnn()}, mhz=36),
        "som": Design(lambda: {"som": SomCore(SOM)}, mhz=33),
        "cnn-fast": Design(lambda: {"cnn": icebreaker_fast_cnn()}, mhz=45),
    },
)
