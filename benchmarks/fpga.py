"""What the FPGA benchmarks share: a design's routed clock, and its core in simulation."""

from collections.abc import Callable
from contextlib import closing

from cellsom.boards.bitstream import Built
from cellsom.boards.board import Board
from cellsom.hdl.core import Core
from cellsom.sim.conditions import Conditions
from cellsom.sim.cxxrtl import CxxrtlPort
from cellsom.sim.netlist import Netlist
from cellsom.sim.signoff.verilated import Verilated, to_verilog

Routes = Callable[[Board, str], Built]


def routed_hz(built: Built) -> float:
    assert built.meets_timing, f"{built.log} misses timing"
    return built.clock_mhz * 1e6


def simulated(core: Core) -> closing[CxxrtlPort]:
    """Under Verilator, since CXXRTL takes too long to compile a core that fills a chip."""
    netlist = Netlist.of(core)
    model = Verilated(netlist, to_verilog(netlist.rtlil))
    return closing(CxxrtlPort(netlist, Conditions(), model.library))
