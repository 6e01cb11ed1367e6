"""What a board holds: its design, and the template or map that was loaded into it."""

import shlex
import struct
import zipfile
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cellsom.board.line import Line
from cellsom.boards.board import BOARDS
from cellsom.boards.cnn_driver import BlockDriver
from cellsom.boards.link.session import Session
from cellsom.boards.pipeline_driver import PipelineDriver
from cellsom.boards.som_driver import SomDriver, read_config
from cellsom.cnn.templates import TemplateSource, as_template
from cellsom.golden.cnn.format import FORMATS, Format
from cellsom.golden.cnn.template import Boundary, Start, Template, Weights
from cellsom.golden.errors import InputError, ToolError
from cellsom.golden.som.map import Map
from cellsom.hdl.link.protocol import VERSION

if TYPE_CHECKING:
    from cellsom.som.som import Som
    from cellsom.som.trained import Trained

# A note is its tag, the format, shift, boundary, start, steps or -1, z, and then A and B.
_TAG, _HEAD = b"T1", struct.Struct("<2s5Bih")


def _note(weights: Weights, steps: int | None) -> bytes:
    format = weights.format.guard_bits, weights.format.coefficient_bits
    settings = weights.shift, weights.boundary, weights.start, -1 if steps is None else steps
    matrices = np.array([weights.a, weights.b], "<i2").tobytes()
    return _HEAD.pack(_TAG, *format, *settings, weights.z) + matrices


def _noted(note: bytes) -> Template | None:
    if not note.startswith(_TAG):
        return None
    _, guard_bits, coefficient_bits, shift, boundary, start, steps, z = _HEAD.unpack_from(note)
    codes = np.frombuffer(note, "<i2", offset=_HEAD.size)
    a, b = codes.reshape(2, -1, round((len(codes) / 2) ** 0.5))
    format = Format(guard_bits, coefficient_bits)
    weights = Weights(a, b, z, shift, Boundary(boundary), Start(start), format)
    return replace(weights.as_template(), steps=None if steps < 0 else steps)


def loaded_template(line: Line) -> Template:
    """The template that `load` last put on the board. Runs of others since then do not count."""
    with line.open() as session:
        session.port("cnn")
        if template := _noted(session.note):
            return template
    raise InputError(f"the board on {line.port} holds no template: give -t, or cellsom load one")


def open_som(session: Session, map: Map) -> SomDriver:
    """Load `map`, or say how to train one that fits."""
    port, board = session.port("som"), session.description.board
    try:
        return SomDriver(port, map)
    except InputError as error:
        how = (
            f"--fit {board}"
            if board in BOARDS
            else f"--on board --port {shlex.quote(session.name)}"
        )
        raise InputError(
            f"{error}. This trains one that fits: cellsom som train DATA -o MAP {how}"
        ) from error


def open_switch(session: Session, trained: "Trained") -> PipelineDriver:
    """Load a map, and its templates into the pipeline."""
    switch, cnn, som = session.port("pipeline"), session.port("cnn"), open_som(session, trained.map)
    return PipelineDriver(switch, cnn, som, trained.templates, trained.cut)


def _load_template(session: Session, template: Template) -> bool:
    driver = BlockDriver(session.port("cnn"))
    weights = template.quantise(driver.config.format)
    driver.set_template(weights)
    session.note = note = _note(weights, template.steps)
    return driver.holds(weights) and session.note == note


def _load_map(session: Session, trained: "Trained") -> bool:
    map = trained.map
    if trained.templates and "pipeline" in session.description.cores:
        pipeline = open_switch(session, trained)
        if not pipeline.holds_program():
            return False
        fetched = pipeline.som.fetch()
    else:
        fetched = open_som(session, map).fetch()
    return np.array_equal(fetched.memory, map.memory) and fetched.random == map.random


def load(source: "TemplateSource | Som", port: str, baud: int | None = None) -> str:
    """Put a template or a map on the board at `port`, and read it back. Says which it was."""
    from cellsom.som.som import Som

    if not isinstance(source, Som | Template) and _is_map(source):
        source = Som.load(source)
    content = source.trained if isinstance(source, Som) else as_template(source)
    with Line(port, baud).open() as session:
        if isinstance(content, Template):
            kind, same = "template", _load_template(session, content)
        else:
            kind, same = "map", _load_map(session, content)
    if not same:
        raise ToolError(
            f"the {kind} read back from {port} is not the one sent: the board is faulty"
        )
    return kind


def _is_map(path: Any) -> bool:
    return str(path).lower().endswith(".npz") or zipfile.is_zipfile(path)


def info(port: str, baud: int | None = None) -> dict[str, Any]:
    """What the board at `port` says that it is. `cores` gives the parameters of each."""
    with Line(port, baud).open() as session:
        told = session.description
        cores: dict[str, dict[str, Any]] = {name: {} for name in told.cores}
        if "cnn" in cores:
            config = BlockDriver(session.port("cnn")).config
            names = (name for name, format in FORMATS.items() if format == config.format)
            cores["cnn"] = asdict(config) | {"format": next(names, str(config.format))}
            cores["cnn"]["wrap"] = config.applies(Boundary.WRAP)
        if "som" in cores:
            som = read_config(session.port("som"))
            cores["som"] = asdict(som) | {"best_map": str(som.best_shape())}
        return {
            "protocol": VERSION,
            "board": told.board,
            "design": told.design,
            "clock_mhz": told.clock_hz / 1e6,
            "baud": told.baud,
            "cores": cores,
            "template_loaded": _noted(session.note) is not None,
        }
