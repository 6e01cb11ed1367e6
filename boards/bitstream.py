"""From a board's design to a bitstream, with the YoWASP tools."""

import json
import re
import shutil
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from amaranth.build.res import ResourceError
from amaranth.hdl import Elaboratable, Module
from amaranth.lib import io

from cellsom.boards.board import Board
from cellsom.boards.clocks import add_clock, family
from cellsom.boards.ecp5_floorplan import fix_in_ring
from cellsom.boards.stream_driver import stream_rates
from cellsom.boards.yosys import UNCHECKED_COLLISIONS, run_tool
from cellsom.golden.errors import InputError, ToolError
from cellsom.hdl.cnn.pattern import PatternCore
from cellsom.hdl.link.link import Link


class Flow(NamedTuple):
    """A family's tools, its bitstream, and what that begins with.

    Yosys runs the commands `first`, and then its synthesis with the options `synthesis`.
    """

    tools: tuple[str, ...]
    bitstream: str
    preamble: bytes
    first: tuple[str, ...] = ()
    synthesis: str = ""


_ICE40_FLIP_FLOPS = "DFF_?_", "DFFE_?P_", "DFF_?P?_", "DFFE_?P?P_", "SDFF_?P?_", "SDFFCE_?P?P_"
_ICE40_FIRST = (
    # A wire takes about so many picoseconds. If it counts for less, logic gets many levels.
    "scratchpad -set synth_ice40.abc9.W 2500",
    "synth_ice40 -device u -top top -run :map_ffs",
    # Eight cells share an enable and a reset. With rare ones, a nearly full chip is placed badly.
    "dfflegalize -mince 8 -minsrst 8" + "".join(f" -cell $_{kind} 0" for kind in _ICE40_FLIP_FLOPS),
)
FLOWS = {
    "ice40": Flow(
        ("yosys", "nextpnr-ice40", "icepack"),
        "top.bin",
        b"\x7e\xaa\x99\x7e",
        _ICE40_FIRST,
        "-device u -run map_ffs:",
    ),
    "ecp5": Flow(("yosys", "nextpnr-ecp5", "ecppack"), "top.bit", b"\xff\xff\xbd\xb3"),
}
# Kilobits of block and LUT RAM, by a part of the device's name.
_RAM_KILOBITS = {
    **{"1K": 64, "3K": 80, "4K": 128, "5K": 120, "8K": 128},
    **{"12F": 1202, "25F": 1202, "45F": 2295, "85F": 4413},
}


class Top(Elaboratable):
    """A link on a platform's first UART. Its first LED, if it has one, shows a busy core."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        steady = add_clock(m, platform, self._link.description.clock_hz)
        m.submodules.link = link = self._link
        uart = platform.request("uart", 0, dir="-")
        m.submodules.rx = rx = io.Buffer(io.Direction.Input, uart.rx)
        m.submodules.tx = tx = io.Buffer(io.Direction.Output, uart.tx)
        m.d.comb += [link.rx.eq(rx.i | ~steady), tx.o.eq(link.tx)]
        if ("led", 0) in platform.resources:
            m.submodules.led = led = io.Buffer(
                io.Direction.Output, platform.request("led", 0, dir="-")
            )
            m.d.comb += led.o.eq(link.busy)
        return m


@dataclass(frozen=True)
class Built:
    """`utilisation` gives the used and the available of each kind of cell in use.

    `rates` are those of a stream core, if the design has one.
    """

    bitstream: Path
    log: Path
    clock_mhz: float
    fmax_mhz: float
    utilisation: dict[str, dict[str, int]]
    rates: dict[str, float]

    @property
    def meets_timing(self) -> bool:
        return self.fmax_mhz >= self.clock_mhz


def find_tool(name: str) -> str | None:
    """A YoWASP tool of this Python environment, whether or not that is on the PATH."""
    name = f"yowasp-{name}"
    return shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)


def _require_ram(rtlil: str, device: str) -> None:
    """Synthesis would take minutes over a memory that is far too large."""
    memories = re.findall(r"^\s*memory width (\d+) size (\d+)", rtlil, re.MULTILINE)
    needed = sum(int(width) * int(size) for width, size in memories) // 1024
    for part, held in _RAM_KILOBITS.items():
        if device.endswith(part) and needed > held:
            raise InputError(
                f"the design cannot fit: it needs {needed:,} kbit of RAM, and {device} has {held:,}"
            )


def _require_cells(log: Path, device: str) -> None:
    text = log.read_text(errors="replace") if log.exists() else ""
    for cell, used, held in re.findall(r"(\w+):\s+(\d+)/\s*(\d+)\s+\d+%", text):
        if int(used) > int(held):
            raise InputError(
                f"the design cannot fit: it needs {used} {cell}, and {device} has {held}"
            )


def plan_build(platform: Any, link: Link, seed: int = 1) -> Any:
    """Amaranth's plan of the build: the design, and every tool's script."""
    flow = FLOWS[family(platform)]
    return platform.prepare(
        Top(link),
        script_after_read="; ".join([UNCHECKED_COLLISIONS, *flow.first]),
        synth_opts=flow.synthesis,
        nextpnr_opts=f"--placer static --seed {seed} --timing-allow-fail --report report.json",
    )


def build_bitstream(board: Board, design: str, folder: Path, seed: int = 1) -> Built:
    """Synthesise, place and route in `folder`. A design that misses timing is still built."""
    platform, link = board.new_platform(), board.link(design)
    flow = FLOWS[family(platform)]
    paths = {tool.upper().replace("-", "_"): find_tool(tool) or "" for tool in flow.tools}
    if not all(paths.values()):
        raise ToolError("building needs nextpnr: pip install 'cellsom[boards]'")
    try:
        plan = plan_build(platform, link, seed)
    except ResourceError as error:
        raise InputError(f"the platform of {board.name} will not do: {error}") from error
    _require_ram(plan.files["top.il"], platform.device)
    if (ring := board.designs[design].ring) and not platform.device.endswith("85F"):
        raise InputError(f"a ring is only for an ECP5 85F, not for {platform.device}")
    plan.extract(folder)

    def run_only(tools: set[str]) -> None:
        variables = [f"{name}={path if name in tools else 'true'}" for name, path in paths.items()]
        run_tool("the build", ["env", *variables, "sh", "build_top.sh"], folder)

    run_only({"YOSYS"})
    if ring:
        fix_in_ring(folder / "top.json", ring)
    try:
        run_only(paths.keys() - {"YOSYS"})
    except ToolError:
        _require_cells(folder / "top.tim", platform.device)
        raise
    return read_built(link, folder / flow.bitstream)


def read_built(link: Link, bitstream: Path) -> Built:
    """What nextpnr says of the build of `link` that made `bitstream`."""
    folder, stream = bitstream.parent, link.cores.get("stream")
    hz = link.description.clock_hz
    report = json.loads((folder / "report.json").read_text())
    return Built(
        bitstream,
        folder / "top.tim",
        hz / 1e6,
        round(min(clock["achieved"] for clock in report["fmax"].values()), 2),
        {cell: use for cell, use in report["utilization"].items() if use["used"]},
        stream_rates(stream.core, hz) if isinstance(stream, PatternCore) else {},
    )
