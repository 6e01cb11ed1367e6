"""The CNN cores' register map: the one source for the decoder, the driver and the exports."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np
from amaranth.hdl import Cat, Module, Signal

from cellsom.golden.cnn.format import Format
from cellsom.golden.cnn.template import Boundary, Start, Weights
from cellsom.hdl.cnn.config import BlockConfig, ChainConfig, CompactConfig
from cellsom.hdl.registers import Register, RegisterFile, RegisterMap

BLOCK_CORE, STREAM_CORE = int.from_bytes(b"CNB1"), int.from_bytes(b"CNS1")
# The registers that decide how a cell moves.
TEMPLATE = "a", "b", "z", "shift", "boundary"


class Command(IntEnum):
    """All but STOP are ignored while the core is busy.

    Each LOAD takes a frame on `i`, and UNLOAD gives the states on `o`. LOAD_INPUT also sets the
    initial state and drops any mask and bias map; RESTART sets the initial state again. The other
    LOADs, and RUN_ONCE, follow one of those two. RUN goes on from where the last RUN ended.
    """

    STOP = 0
    LOAD_INPUT = 1
    LOAD_STATE = 2
    LOAD_MASK = 3
    LOAD_BIAS = 4
    LOAD_TARGET = 5
    RESTART = 6
    RUN = 7
    RUN_ONCE = 8
    UNLOAD = 9
    SCORE = 10


LOADS = [command for command in Command if command.name.startswith("LOAD")]


def chain_registers(config: ChainConfig) -> list[Register]:
    """What every CNN core has: its description, the frame's size, and the template."""
    bits, (width, height) = config.format.coefficient_bits, config.max_size
    code = f"times {1 << config.format.coefficient_fraction}"
    return [
        Register("core", 0x00, "const", 32, "The kind of core, and the version of this map"),
        Register("stages", 0x01, "const", 16, "Euler stages in the chain"),
        Register("radius", 0x02, "const", 16, "1 for 3×3 templates, 2 for 5×5"),
        Register("guard_bits", 0x03, "const", 16, "1.0 in a state is 255 << guard_bits"),
        Register("coefficient_bits", 0x04, "const", 16, "All but 5 of them are fraction"),
        Register("max_size", 0x05, "const", 16, "The largest frame: width, height", count=2),
        Register("width", 0x10, "rw", width.bit_length(), "The frame's width, from 1"),
        Register("height", 0x11, "rw", height.bit_length(), "The frame's height, from 1"),
        Register("shift", 0x30, "rw", 3, "The Euler step is 2^-shift"),
        Register("boundary", 0x31, "rw", 3, "What lies outside the frame", values=Boundary),
        Register("start", 0x32, "rw", 3, "The initial state", values=Start),
        Register("z", 0x33, "rw", bits, f"The bias, {code}", signed=True),
        Register("a", 0x40, "rw", bits, f"A by rows, {code}", count=config.taps, signed=True),
        Register("b", 0x60, "rw", bits, f"B by rows, {code}", count=config.taps, signed=True),
    ]


def block_registers(config: BlockConfig) -> RegisterMap:
    side = max(config.block).bit_length()
    cells = (config.max_size[0] * config.max_size[1]).bit_length()
    return RegisterMap(
        *chain_registers(config),
        Register("block", 0x07, "const", 16, "The block: width, height", count=2),
        Register("max_overlap", 0x09, "const", 16, "The largest overlap of RUN_ONCE"),
        Register("has_once", 0x0A, "const", 1, "Whether the core has RUN_ONCE"),
        Register("has_cache", 0x0B, "const", 1, "Whether it has the uniform-block cache"),
        Register("compact", 0x0C, "const", 1, "Whether it is a compact core, which cannot wrap"),
        Register("limit", 0x12, "rw", 31, "The step at which a run ends"),
        Register("until_settled", 0x13, "rw", 1, "A run also ends when it has settled"),
        Register("run_all", 0x14, "rw", 1, "Neither skip blocks nor recall them"),
        Register("once_block", 0x15, "rw", side, "The block of RUN_ONCE: width, height", count=2),
        Register("overlap", 0x17, "rw", side, "Its overlap: even, and at most half a side"),
        Register("belt", 0x18, "rw", 2, "Its belt, at most the radius"),
        Register("tolerance", 0x19, "rw", config.format.output_bits, "SCORE's largest right error"),
        Register("command", 0x1F, "rw", 4, "Writing starts it", values=Command),
        Register("busy", 0x20, "ro", 1, "A command is under way"),
        Register("settled", 0x21, "ro", 1, "The last run ended settled"),
        Register("steps", 0x22, "ro", 31, "Steps since the last LOAD or RESTART"),
        Register("blocks", 0x23, "ro", 32, "Blocks since then: run, recalled, skipped", count=3),
        Register("cycles", 0x26, "ro", 24, "Busy clocks since reset: low, high 24 bits", count=2),
        Register("wrong", 0x28, "ro", cells, "SCORE's wrong cells: black, white", count=2),
        Register("error", 0x2A, "ro", 24, "SCORE's summed error: low, high 24 bits", count=2),
    )


def stream_registers(config: ChainConfig) -> RegisterMap:
    return RegisterMap(
        *chain_registers(config),
        Register("limit", 0x12, "rw", config.stages.bit_length(), "Steps, at most the stages"),
        Register("apply", 0x1F, "rw", 1, "Writing puts the registers to use from the next frame"),
        Register("pending", 0x20, "ro", 1, "They are not in use yet: leave them alone"),
        Register("settled", 0x21, "ro", 1, "The last frame had settled before the last stage"),
        Register("frames", 0x22, "ro", 16, "Frames finished since reset"),
        Register("malformed", 0x23, "ro", 1, "A line or frame had the wrong length since apply"),
    )


def chain_constants(config: ChainConfig) -> dict[str, Any]:
    format = config.format
    return {
        "stages": config.stages,
        "radius": config.radius,
        "guard_bits": format.guard_bits,
        "coefficient_bits": format.coefficient_bits,
        "max_size": config.max_size,
    }


def block_constants(config: BlockConfig) -> dict[str, Any]:
    return {
        **chain_constants(config),
        "core": BLOCK_CORE,
        "block": config.block,
        "max_overlap": config.overlap_rows,
        "has_once": config.once,
        "has_cache": config.cache,
        "compact": config.compact,
    }


def described_chain(words: Callable[[str], list[int]]) -> ChainConfig:
    """The parameters of a core, from the `words` of its constant registers."""
    return ChainConfig(
        stages=words("stages")[0],
        radius=words("radius")[0],
        max_size=(words("max_size")[0], words("max_size")[1]),
        format=Format(words("guard_bits")[0], words("coefficient_bits")[0]),
    )


def described_block(words: Callable[[str], list[int]]) -> BlockConfig:
    if words("compact")[0]:
        return CompactConfig.of(described_chain(words))
    return BlockConfig(
        **vars(described_chain(words)),
        block=(words("block")[0], words("block")[1]),
        overlap=words("max_overlap")[0],
        once=bool(words("has_once")[0]),
        cache=bool(words("has_cache")[0]),
    )


def template_words(weights: Weights, radius: int) -> dict[str, Any]:
    """The registers that hold a template, in a core of that `radius` or more."""
    a, b = (np.pad(m, radius - weights.radius).ravel().tolist() for m in (weights.a, weights.b))
    settings = {"shift": weights.shift, "boundary": weights.boundary, "start": weights.start}
    return {**settings, "z": weights.z, "a": a, "b": b}


def drive_template(
    m: Module, registers: RegisterFile | dict[str, Any], template: Any, format: Format
) -> None:
    """Drive a `cell.template_signature` port from the registers of the same names."""
    for name in TEMPLATE:
        m.d.comb += Cat(getattr(template, name)).eq(Cat(registers[name]))
    centre = template.a[len(template.a) // 2]
    m.d.sync += template.holds.eq(centre <= 1 << format.coefficient_fraction)


def report_work(m: Module, registers: RegisterFile, busy: Any, scorer: Any) -> None:
    """Drive the registers of a block core that give its clocks and its score."""
    (low, high), carries = registers["cycles"], Signal()
    with m.If(busy):
        m.d.sync += [low.eq(low + 1), carries.eq(~low == 1), high.eq(high + carries)]
    m.d.comb += [
        registers["busy"].eq(busy),
        Cat(registers["wrong"]).eq(Cat(scorer.wrong)),
        Cat(registers["error"]).eq(scorer.error),
    ]
