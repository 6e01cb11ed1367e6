"""The CNN designs of the boards: useful updates ÷ (simulated clocks ÷ post-route clock)."""

from dataclasses import replace

import numpy as np
from cnn_host import DENSE
from fpga import Routes, routed_hz, simulated
from rows import Row, rate

from cellsom.board.pattern import PatternRun, run_pattern
from cellsom.boards import icebreaker, ulx3s
from cellsom.boards.board import Board
from cellsom.boards.cnn_cores import ulx3s_stream
from cellsom.boards.cnn_driver import BlockDriver
from cellsom.boards.ecp5_parts import DSP_BLOCKS
from cellsom.golden.cnn.job import Job
from cellsom.golden.cnn.network import Network
from cellsom.hdl.cnn.pattern import PatternCore
from cellsom.hdl.cnn.stream import StreamCore


def with_inferred_multipliers() -> Board:
    """The `stream` design with portable parts, and as many stages as there are multipliers for."""
    config = replace(ulx3s_stream().core.config, stages=DSP_BLOCKS // 9 - 1)
    design = replace(
        ulx3s.BOARD.designs["stream"],
        cores=lambda: {"stream": PatternCore(StreamCore(config))},
        mhz=102.5,
    )
    return replace(ulx3s.BOARD, designs={"inferred": design})


def pattern_runs(board: Board, name: str, *sizes: tuple[int, int]) -> list[PatternRun]:
    design = board.link(name).cores["stream"]
    with simulated(design) as port:
        runs = [run_pattern(port, DENSE, size) for size in sizes]
    for run in runs:
        assert run.crc == run.model_crc
        assert run.cycles_per_frame == design.core.frame_clocks(*run.size)
    return runs


def updates(run: PatternRun, hz: float) -> float:
    return run.size[0] * run.size[1] * run.steps * hz / run.cycles_per_frame


def stream_rows(built: Routes) -> list[Row]:
    hz, baseline = routed_hz(built(ulx3s.BOARD, "stream")), with_inferred_multipliers()
    square, video = pattern_runs(ulx3s.BOARD, "stream", (512, 512), (1920, 1080))
    ours, frames = updates(square, hz), hz / video.cycles_per_frame
    # It is given all that it was routed for, whether or not a PLL can make that.
    their_mhz = built(baseline, "inferred").fmax_mhz
    (plain,) = pattern_runs(baseline, "inferred", (512, 512))
    theirs = rate(updates(plain, their_mhz * 1e6), "updates")
    return [
        Row(
            f"`stream`, ULX3S, 512×512: {square.steps} stages at {hz / 1e6:g} MHz, "
            f"{square.cycles_per_frame:,} clocks",
            rate(ours, "updates"),
            f"inferred multipliers, {plain.steps} stages at {their_mhz:g} MHz: {theirs}",
            ours / 1e9,
            2.9,
            " G",
        ),
        Row(
            f"The same design, 1920×1080: {video.steps} steps, {video.cycles_per_frame:,} clocks",
            rate(frames, "frames"),
            "RTCNNP-v2, on a large Stratix: 60 frames/s, as published",
            frames,
            60,
            " frames/s",
        ),
    ]


def block_rate(built: Routes, board: Board, design: str, steps: int) -> tuple[str, float]:
    """On the largest frame, from the first pixel loaded to the last state unloaded."""
    hz = routed_hz(built(board, design))
    with simulated(board.link(design).cores["cnn"]) as port:
        core = BlockDriver(port)
        (width, height), stages = core.config.max_size, core.config.stages
        u = np.random.default_rng(0).integers(-255, 256, (height, width)).astype(np.int16)
        job = Job(DENSE.quantise(core.config.format), u)
        engines = core.start(job), Network(job)
        for engine in engines:
            engine.advance(steps, until_settled=False)
        assert np.array_equal(*(engine.states() for engine in engines))
        assert core.counts().skipped == core.counts().recalled == 0
        what = (
            f"`{board.name} --design {design}`, `{core.config.format}` format, {width}×{height}, "
            f"{steps} steps, loading included: {stages} stage{'s' * (stages > 1)} "
            f"at {hz / 1e6:g} MHz"
        )
        return what, u.size * steps * hz / core.cycles


def rows(built: Routes) -> list[Row]:
    stream = stream_rows(built)
    fast, fast_rate = block_rate(built, ulx3s.BOARD, "cnn-fast", 400)
    small, small_rate = block_rate(built, icebreaker.BOARD, "cnn-fast", 400)
    brief = rate(block_rate(built, icebreaker.BOARD, "cnn-fast", 50)[1], "updates")
    serial, serial_rate = block_rate(built, icebreaker.BOARD, "cnn", 50)
    share = 100 * fast_rate / (stream[0].figure * 1e9)
    return [
        *stream,
        Row(f"`block`, {fast}", rate(fast_rate, "updates"), "the `stream` core", share, 50, "%"),
        Row(
            f"`compact`, {small}",
            f"{rate(small_rate, 'updates')}; for 50 steps, {brief}",
            f"{serial}: {rate(serial_rate, 'updates')}",
            small_rate / 1e9,
            0.08,
            " G",
        ),
    ]
