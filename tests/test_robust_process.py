"""A full disk, a signal, and a cache that is cold, damaged or read-only lose nothing."""

import os
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from cellsom.golden.cache import remark_unwritable
from cellsom.golden.errors import InputError
from cellsom.golden.jit import compiled
from cellsom.images import WRITTEN_SUFFIXES, write_image
from cellsom.sim.cached import cached_build
from cellsom.som.plots import save_figure

RNG = np.random.default_rng(0)
# An oscillator, so that a run lasts until it is stopped.
BLINKER = "A = [[0,0,0],[0,-2,0],[0,0,0]]\nB = [[0,0,0],[0,0,0],[0,0,0]]\nz = 0.1\nstep = 1\n"
ENDLESS = "run in.npy -t blinker.toml --steps 2000000000 -o old.png"


def files():
    return {path: path.is_dir() or path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def inputs(cli):
    np.save("in.npy", RNG.random((32, 32)) < 0.5)
    np.savez("data.npz", x_train=RNG.random((8, 9, 9)) < 0.5, y_train=np.arange(8) % 2)
    Path("blinker.toml").write_text(BLINKER)
    for suffix in "png", "npy", "npz", "toml", "gif":
        Path(f"old.{suffix}").write_text("yesterday's")


@contextmanager
def disk_with_room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    ("line", "room", "named"),
    [
        ("run in.npy -t edge -o old.png", 100, "old.png"),
        ("run in.npy -t edge -o old.npy", 1000, "old.npy"),
        ("run in.npy -t edge -o new/deep/a.tif", 1000, "new/deep/a.tif"),
        ("run in.npy -t hole_filler -o old.png --animate old.gif", 600, "old.gif"),
        ("compare in.npy -t edge --on golden -o old.png --report new", 2000, "new/index.html"),
        ("train in.npy in.npy --generations 1 -o old.toml", 50, "old.toml"),
        ("som train data.npz --size 2 --window 16 --presentations 9 -o old.npz", 999, "old.npz"),
    ],
)
def test_a_full_disk_changes_nothing(cli, inputs, line, room, named):
    before = files()
    with disk_with_room_for(room):
        done = cli(*line.split())
    assert (done.status, done.out) == (2, "") and f"cannot write {named}: " in done.err
    assert files() == before


@pytest.mark.parametrize("suffix", [*WRITTEN_SUFFIXES, "figure.jpg", "figure.png"])
def test_a_disk_that_is_one_byte_short_is_noticed(tmp_path, suffix):
    path, values = tmp_path / f"a{suffix}", RNG.uniform(-1, 1, (32, 32))
    figure = suffix.startswith("figure")
    write = partial(save_figure, Figure((1, 1))) if figure else partial(write_image, values=values)
    write(path)
    whole = path.read_bytes()
    with disk_with_room_for(len(whole) - 1), pytest.raises(InputError, match="cannot write"):
        write(path)
    assert path.read_bytes() == whole and list(tmp_path.iterdir()) == [path]


def test_a_pipe_or_an_impossible_name_is_not_an_output(cli, inputs):
    os.mkfifo("pipe.png")
    for name, cause in ("pipe.png", "not a file"), (300 * "n" + ".png", "too long"):
        done = cli("run", "in.npy", "-t", "edge", "-o", name)
        assert done.status == 2 and cause in done.err
    assert Path("pipe.png").is_fifo()


@pytest.mark.parametrize(
    ("options", "number"),
    [
        ("", signal.SIGINT),
        ("--on float", signal.SIGTERM),
        ("--on cocotb --block 4x4 --stages 1 --max-size 32x32", signal.SIGINT),
    ],
)
def test_a_signal_leaves_nothing_behind(inputs, options, number):
    Path("tmp").mkdir()
    before, command = files(), [sys.executable, "-m", "cellsom", *f"{ENDLESS} {options}".split()]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(Path("tmp").absolute())},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            said = b""
            while b"steps/s" not in said:  # its progress bar
                said += (more := process.stderr.read1())
                assert more, said
            os.killpg(process.pid, number)  # as a terminal does
            assert process.wait(60) == 128 + number
            with pytest.raises(ProcessLookupError):
                os.killpg(process.pid, 0)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        said += process.stderr.read()
    assert said.endswith(b"cellsom: interrupted\n") and b"Traceback" not in said
    assert files() == before


@pytest.mark.parametrize(
    "interruption",
    [
        "try: stop()\n    except KeyboardInterrupt: raise ImportError('as NumPy does')",
        "type('Dropped', (), {'__del__': lambda self: stop()})(); time.sleep(60)",
    ],
)
def test_a_signal_that_a_library_hides_still_stops_the_command(interruption):
    script = f"""
import signal, sys, time, cellsom.cli.main, cellsom.__main__
signal.signal(signal.SIGINT, signal.SIG_DFL)
def stop(): signal.raise_signal(signal.SIGINT)
def command():
    {interruption}
cellsom.cli.main.main = command
sys.exit(cellsom.__main__.main())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (130, b"cellsom: interrupted\n")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CELLSOM_CACHE", str(tmp_path / "cache"))
    remark_unwritable.cache_clear()  # it speaks once a process, and an earlier test may have heard
    return tmp_path / "cache"


DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-3]),
    "altered": lambda path: path.write_bytes(path.read_bytes().replace(b"e", b"f")),
    "deleted": Path.unlink,
}


def doubled(x):
    return 2 * x


def twice(value):
    """What a new process would get, and whether it compiles."""
    kernel = compiled(doubled)
    return kernel(value), bool(kernel.stats.cache_misses)


def test_a_damaged_kernel_is_compiled_again(cache):
    assert twice(2) == (4, True)
    for damage in DAMAGE.values():
        assert twice(2) == (4, False)
        damage(*cache.glob("numba/*/*"))
        assert twice(2) == (4, True)


def test_kernels_that_are_compiled_together_keep_their_signatures(cache):
    first, second = compiled(doubled), compiled(doubled)
    assert (first(2), second(0.25)) == (4, 0.5)
    assert (twice(0.25), twice(2)) == ((0.5, False), (4, False))


def test_a_kernel_runs_though_it_cannot_be_kept(cache, capsys):
    with disk_with_room_for(100):
        assert twice(2) == (4, True)
    assert not list(cache.glob("numba/*/*")) and "set CELLSOM_CACHE" in capsys.readouterr().err


class Builder:
    builds = 0

    def __call__(self, folder):
        self.builds += 1
        (folder / "design").write_text("begun")
        time.sleep(0.02)
        (folder / "design").write_text("the design")

    def get(self, _=None):
        return (cached_build("test", ["key"], self) / "design").read_text()


def test_runs_that_share_a_cold_cache_build_once(cache):
    builder = Builder()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(builder.get, range(4))) == {"the design"}
    assert builder.builds == 1


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["design", "checksums.json"])
def test_a_damaged_build_is_made_again(cache, name, damage):
    builder = Builder()
    builder.get()
    DAMAGE[damage](*cache.glob(f"test/*/{name}"))
    assert (builder.get(), builder.get(), builder.builds) == ("the design", "the design", 2)


def test_an_interrupted_build_is_removed(cache):
    def interrupted(folder):
        (folder / "design").write_text("begun")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_build("test", ["key"], interrupted)
    assert not list(cache.rglob("design")) and Builder().get() == "the design"


def test_a_cache_that_cannot_be_written_only_costs_time(cache):
    cache.write_text("a file, where not even root can make a folder")
    builder = Builder()
    assert (builder.get(), builder.get(), builder.builds) == ("the design", "the design", 1)
    assert twice(2) == (4, True)
