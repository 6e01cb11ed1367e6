"""Images in and out. A value is in [−1, 1], black is +1, and grey level p is 1 − 2p/255."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from cellsom.arrays import array_header
from cellsom.files import PathLike, atomic_file, require_writable
from cellsom.golden.cnn.format import PIXEL_ONE, Format
from cellsom.golden.errors import InputError

Source: TypeAlias = PathLike | Image.Image | ArrayLike
MAX_SIDE = 16_384
MAX_FILE_BYTES = 2 << 30

# The formats that keep an image's size, with the mode that each is written in.
_WRITTEN_MODES = {
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".gif", ".pgm"], "L"),
    **{".pnm": "L", ".pbm": "1", ".ppm": "RGB", ".webp": "L"},
}
WRITTEN_SUFFIXES = *_WRITTEN_MODES, ".npy"
# Pillow recognises these, but needs another program to decode them.
_NOT_PICTURES = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
_BAND_CELLS = 1 << 14
_PILLOWS_LIMIT = threading.Lock()


def read_grey(source: Source) -> NDArray[np.float32]:
    """The values of a file, a Pillow image or an array, as a viewer shows them.

    In an array, uint8 and uint16 are grey levels, True is black, and other numbers are values.
    """
    return read_values(source, np.float32).astype(np.float32, copy=False)


def read_values(source: Source, dtype: DTypeLike) -> NDArray[Any]:
    """As `read_grey`, in `dtype`. An array of floats that is no narrower is left as it is."""
    name = source_name(source)
    with reading(name):
        if isinstance(source, Image.Image):
            return _picture_values(source, dtype)
        if not isinstance(source, str | os.PathLike):
            return _array_values(np.asarray(source), dtype)
        if Path(source).suffix.lower() == ".npy":
            return np.array(_array_values(open_npy(source), dtype))
        if Path(source).stat().st_size > MAX_FILE_BYTES:  # some decoders read a file whole
            raise ValueError(f"an image file is at most {MAX_FILE_BYTES >> 30} GiB")
        # Given a path, Pillow maps the file, and then scrambles a rotated TIFF.
        with Path(source).open("rb") as file, Image.open(file) as picture:
            return _picture_values(picture, dtype)


def open_npy(path: PathLike) -> NDArray[Any]:
    """Mapped, so that its size can be checked before anything is read."""
    with Path(path).open("rb") as file:
        array_header(file, os.fstat(file.fileno()).st_size)
    return np.lib.format.open_memmap(path, "r")


def source_name(source: Source) -> str:
    """What to call `source` in a message."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the image"


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Put our size limit in the place of Pillow's, and turn any failure into one message."""
    with _PILLOWS_LIMIT, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pillows, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_SIDE**2
        try:
            yield
        except Image.DecompressionBombError as error:
            raise InputError(f"cannot read {name}: the limit is {MAX_SIDE} a side") from error
        except UnidentifiedImageError as error:
            raise InputError(f"cannot read {name}: it is not an image, or is damaged") from error
        # Pillow's decoders raise errors of many types on a damaged file.
        except Exception as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"cannot read {name}: {cause}") from error
        finally:
            Image.MAX_IMAGE_PIXELS = pillows


def _require_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise ValueError(f"it is {width}×{height}, and a side must be from 1 to {MAX_SIDE}")


def _picture_values(picture: Image.Image, dtype: DTypeLike) -> NDArray[Any]:
    _require_size(*picture.size)
    picture.load()
    tiff_tags, eight_bits_possible = getattr(picture, "tag_v2", {}), picture.format != "PPM"
    if picture.getexif().get(Tag.Orientation, 1) != 1:
        picture = ImageOps.exif_transpose(picture)
    if picture.mode == "F":
        return _array_values(1 - 2 * _within(np.asarray(picture), 0, 1, "float levels"), dtype)
    if not picture.mode.startswith("I"):
        return _level_values(np.asarray(_flattened(picture)), dtype)
    # Pillow's own conversion clips these to 8 bits instead of scaling them.
    levels = _within(np.asarray(picture), 0, 65_535, "grey levels").astype(np.uint16)
    if picture.mode == "I" and eight_bits_possible and 0 < levels.max() < 256:
        raise ValueError("its 32-bit levels could be 8-bit or 16-bit ones: save it as one of those")
    if tiff_tags.get(Tag.PhotometricInterpretation) == 0:  # 0 is white
        levels = ~levels
    if "transparency" in picture.info:
        levels[levels == picture.info["transparency"]] = 65_535
    return _level_values(levels, dtype)


def _flattened(picture: Image.Image) -> Image.Image:
    """Luminance, over white."""
    if picture.mode == "LAB":
        return picture.getchannel("L")
    if not picture.has_transparency_data:
        return picture.convert("L")
    colours, page = picture.convert("RGBA"), Image.new("L", picture.size, "white")
    page.paste(colours.convert("L"), mask=colours.getchannel("A"))
    return page


def _level_values(levels: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    white = np.iinfo(levels.dtype).max
    table = (1 - 2 * np.arange(white + 1) / white).astype(dtype)
    return np.asarray(table[levels])


def _array_values(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if array.ndim == 3 and array.shape[2] <= 4 and array.dtype == np.uint8:
        _require_size(array.shape[1], array.shape[0])
        return _picture_values(Image.fromarray(array), dtype)
    if array.dtype.kind not in "buif":
        raise ValueError(f"it must hold real numbers, not {array.dtype}")
    if array.ndim != 2:
        raise ValueError(f"it must be 2-D, or uint8 colour, not {array.dtype} of {array.shape}")
    _require_size(array.shape[1], array.shape[0])
    if array.dtype == bool:
        return np.where(array, np.array(1, dtype), np.array(-1, dtype))
    if array.dtype.kind == "u" and array.dtype.itemsize <= 2:
        return _level_values(array, dtype)
    exact = np.promote_types(array.dtype, dtype) if array.dtype.kind == "f" else dtype
    return np.asarray(_within(array, -1, 1, "values"), exact)


def _within(array: NDArray[Any], low: int, high: int, what: str) -> NDArray[Any]:
    least, most = array.min(), array.max()
    if np.isnan(least):
        raise ValueError("it holds a NaN")
    if least < low or most > high:
        raise ValueError(f"its {what} run from {least} to {most}, outside [{low}, {high}]")
    return array


def _rounded(values: NDArray[Any], scale: float, offset: float, dtype: DTypeLike) -> NDArray[Any]:
    """scale·values + offset to the nearest, a band at a time, so that no large copy is made."""
    result = np.empty(values.shape, dtype)
    rows = max(_BAND_CELLS // values[0].size, 1)
    for top in range(0, len(values), rows):
        band = np.multiply(values[top : top + rows], scale, dtype=np.float64)
        band += offset
        result[top : top + rows] = np.rint(band, out=band)
    return result


def to_pixels(values: NDArray[Any]) -> NDArray[np.int16]:
    """Values as the model's inputs: whole numbers of 1/255."""
    return _rounded(values, PIXEL_ONE, 0, np.int16)


def to_states(values: NDArray[Any], format: Format) -> NDArray[np.int32]:
    """Values as the model's states."""
    return _rounded(values, format.one, 0, np.int32)


def to_picture(values: NDArray[Any]) -> Image.Image:
    """Values as 8-bit grey levels."""
    return Image.fromarray(_rounded(values, -127.5, 127.5, np.uint8))


def require_image_path(path: PathLike) -> None:
    """Refuse now a path that `write_image` would refuse after the run."""
    require_writable(path)
    if Path(path).suffix.lower() not in WRITTEN_SUFFIXES:
        suffixes = ", ".join(WRITTEN_SUFFIXES)
        raise InputError(f"cannot write {path}: its name must end in one of {suffixes}")


def write_image(path: PathLike, values: NDArray[Any]) -> None:
    """Write values, whole or not at all: themselves in .npy, their signs in .pbm, else as grey."""
    require_image_path(path)
    suffix = Path(path).suffix.lower()
    with atomic_file(path) as file:
        if suffix == ".npy":
            np.save(file, values)
            return
        picture = to_picture(values).convert(_WRITTEN_MODES[suffix], dither=Image.Dither.NONE)
        options: dict[str, dict[str, Any]] = {
            ".jpg": {"quality": 95},
            ".jpeg": {"quality": 95},
            ".webp": {"lossless": True},
        }
        try:
            picture.save(file, **options.get(suffix, {}))
        except ValueError as error:
            raise InputError(f"cannot write {path}: {error}") from error


def image_files(folder: PathLike) -> list[Path]:
    """The images directly in `folder`, by name. Hidden files and other kinds are passed over."""
    suffixes = {".npy"} | {
        suffix
        for suffix, format in Image.registered_extensions().items()
        # MPO is JPEG with more frames, and has no reader of its own.
        if (format in Image.OPEN or format == "MPO") and format not in _NOT_PICTURES
    }
    try:
        return sorted(
            path
            for path in Path(folder).iterdir()
            if path.suffix.lower() in suffixes and path.name[0] != "." and not path.is_dir()
        )
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from error
