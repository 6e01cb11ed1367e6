"""The vendor cells that Yosys cannot simulate, against what other open tools make of them."""

import json
import re
from math import isclose
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from amaranth.back import rtlil
from amaranth.hdl import Module, Signal, signed

from cellsom.boards.bitstream import find_tool
from cellsom.boards.clocks import ecp5_dividers, ice40_dividers
from cellsom.boards.ecp5_parts import Ecp5LineMemory, mult18
from cellsom.boards.yosys import UNCHECKED_COLLISIONS, run_tool, run_yosys
from cellsom.hdl.cnn.parts import LineMemory

# `hierarchy -check` refuses a pin or a parameter that Lattice's cell does not have.
_LIBRARY = (
    "read_verilog -lib -specify +/lattice/cells_sim_ecp5.v +/lattice/cells_bb_ecp5.v; "
    "hierarchy -check -top top"
)
_INFER_RAM = (
    f"{UNCHECKED_COLLISIONS}; memory -nomap; memory_libmap -lib +/lattice/brams_16kd.txt; "
    "techmap -map +/lattice/brams_map_16kd.v"
)
_INFER_DSP = (
    "wreduce; techmap -map +/mul2dsp.v -map +/lattice/dsp_map_18x18.v -D DSP_A_MAXWIDTH=18 "
    "-D DSP_B_MAXWIDTH=18 -D DSP_NAME=$__MUL18X18"
)
# Parameters that Yosys sets and we leave: contents, resets, clock edges, and reading while writing.
_DEFAULTED = re.compile("INITVAL|GSR|RESETMODE|ASYNC_RESET|CLK.MUX|WRITEMODE")
RAM_SHAPES = (36, 512), (18, 1024), (9, 2048), (4, 4096)
Wiring = dict[str, str]


def _wiring(design: Any, ports: list[Any] | None, mapping: str, kind: str) -> Wiring:
    """The parameters of a design's one cell of this `kind`, and the port bit on each pin."""
    script = f"{_LIBRARY}; proc; flatten; opt; {mapping}; opt; json -o top.json top"
    with TemporaryDirectory(prefix="cellsom-") as folder:
        run_yosys(rtlil.convert(design, ports=ports, platform=object()), script, Path(folder))
        top = json.loads(Path(folder, "top.json").read_text())["modules"]["top"]
    (cell,) = (cell for cell in top["cells"].values() if cell["type"] == kind)
    names = {"0": "0", "1": "1", "x": "0"}
    names |= {
        b: f"{name}[{n}]" for name, p in top["ports"].items() for n, b in enumerate(p["bits"])
    }
    wiring = {pin: names.get(bits[0], "") for pin, bits in cell["connections"].items() if bits}
    for name, value in cell["parameters"].items():
        wiring[name] = str(int(value, 2)) if re.fullmatch("[01]+", value) else value
    return wiring


def _differences(ours: Wiring, theirs: Wiring, meant: Wiring) -> list[str]:
    """Where `ours` is not `theirs`, but for the differences that are `meant`."""
    wanted = {name: on for name, on in (theirs | meant).items() if not _DEFAULTED.match(name)}
    names = sorted(ours.keys() | wanted.keys())
    pairs = ((name, ours.get(name, ""), wanted.get(name, "")) for name in names)
    return [f"{name} is {on!r}, not {due!r}" for name, on, due in pairs if on != due]


def check_dp16kd(width: int, depth: int) -> list[str]:
    """How our block RAM differs from Yosys's own for the same memory.

    Ours has output registers, always reads, and writes on its clock enable with every byte on.
    """
    meant = {"REGMODE_A": "OUTREG", "REGMODE_B": "OUTREG", "CEA": "w_en[0]"}
    bytes_on = (f"ADA{n}" for n in range(width // 9 if width > 9 else 0))
    meant |= dict.fromkeys(["OCEA", "OCEB", "CEB", "WEA", *bytes_on], "1")
    return _differences(
        _wiring(Ecp5LineMemory(width, depth), None, "opt", "DP16KD"),
        _wiring(LineMemory(width, depth, bare=True), None, _INFER_RAM, "DP16KD"),
        meant,
    )


def check_mult18() -> list[str]:
    """How our multiplier differs from Yosys's own for a signed product, but for its registers."""
    a, b = (Signal(signed(18), name=name) for name in "ab")
    product = Signal(signed(36))
    ours, theirs = Module(), Module()
    ours.d.comb += product.eq(mult18(ours, a, b, object()))
    theirs.d.comb += product.eq(a * b)
    ports = [a, b, product]
    registers = {f"REG_{name}_CLK": "CLK0" for name in ("INPUTA", "INPUTB", "PIPELINE", "OUTPUT")}
    meant = {"CLK0": "clk[0]", "CE0": "1", "RST0": "0"}
    return _differences(
        _wiring(ours, ports, "opt", "MULT18X18D"),
        _wiring(theirs, ports, _INFER_DSP, "MULT18X18D"),
        registers | meant,
    )


def _ask(tool: str, reference: int, hz: int, *arguments: str) -> str:
    """The Verilog that a PLL calculator writes."""
    with TemporaryDirectory(prefix="cellsom-") as folder:
        speeds = ["-i", f"{reference / 1e6}", "-o", f"{hz / 1e6}"]
        run_tool(tool, [find_tool(tool) or tool, *speeds, *arguments, "-f", "pll.v"], Path(folder))
        return Path(folder, "pll.v").read_text()


def check_ice40_pll(reference: int, hz: int) -> list[str]:
    """How our dividers and filter differ from IceStorm's."""
    found = re.findall(r"\.(\w+)\(\d'b([01]+)\)", _ask("icepll", reference, hz))
    ours = {name: str(value) for name, value in ice40_dividers(reference, hz).items()}
    return _differences(ours, {name: str(int(bits, 2)) for name, bits in found}, {})


def _ecp5_speeds(reference: int, dividers: dict[str, int]) -> tuple[float, float]:
    """Of the VCO and of CLKOS, with CLKOP fed back."""
    vco = reference * dividers["CLKFB_DIV"] * dividers["CLKOP_DIV"] / dividers["CLKI_DIV"]
    return vco, vco / dividers["CLKOS_DIV"]


def check_ecp5_pll(reference: int, hz: int) -> list[str]:
    """Many dividers make one clock. Ours must, by a formula that holds for Project Trellis's."""
    text = _ask("ecppll", reference, hz, "--highres")
    theirs = {name: int(n) for name, n in re.findall(r"\.(\w+_DIV)\((\d+)\)", text)}
    (said,) = re.findall(r'FREQUENCY_PIN_CLKOS="(.*?)"', text)
    vco, clock = _ecp5_speeds(reference, ecp5_dividers(reference, hz))
    holds = {
        "ecppll has another formula": isclose(
            _ecp5_speeds(reference, theirs)[1], float(said) * 1e6, rel_tol=1e-5
        ),
        f"the clock is {clock:,.0f} Hz, not {hz:,}": clock == hz,
        f"the VCO is out of range, at {vco:,.0f} Hz": 400e6 <= vco <= 800e6,
    }
    return [complaint for complaint, right in holds.items() if not right]


# For each family: its PLL, the check of its dividers, and what that shows.
PLLS = {
    "ice40": ("SB_PLL40_PAD", check_ice40_pll, "As `icepll` finds them"),
    "ecp5": ("EHXPLLL", check_ecp5_pll, "Exact, by `ecppll`'s formula"),
}
