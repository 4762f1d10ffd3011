"""Nav2 map_server's format: a YAML file that names an image."""

import io
import math
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from ..errors import InvalidMap
from ..model.gridmap import FREE, OCCUPIED, UNKNOWN, GridMap
from ..support.files import write_files
from .image import (
    FLOOR_GREY,
    UNKNOWN_GREY,
    WALL_GREY,
    MapImage,
    find_image,
    may_be_floor,
    read_image,
)
from .scene import Scene

REQUIRED = ("image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh")
MODES = ("trinary", "scale", "raw")
USUAL_VALUES = {
    "resolution": 0.05,
    "origin": 0,
    "negate": 0,
    "occupied_thresh": 0.65,
    "free_thresh": 0.196,
}


class MisleadingImage(InvalidMap):
    """An image that map_server would read without complaint, but wrongly."""


def read_map_server(text: str, file: Path) -> Scene:
    keys = _read_keys(text)
    if missing := [key for key in REQUIRED if keys.get(key, "") == ""]:
        raise InvalidMap(f"{', '.join(missing)} is missing; a map needs {', '.join(REQUIRED)}")
    if not isinstance(keys["origin"], list) or len(keys["origin"]) != 3:
        raise InvalidMap("origin must be a list of three numbers: [x, y, yaw]")
    origin = [_number("origin", value) for value in keys["origin"]]
    resolution = _number("resolution", keys["resolution"])
    image_file = find_image(_text("image", keys["image"]), file)
    cells = _cells(read_image(image_file), keys)
    return Scene(GridMap(cells[::-1], resolution, origin), files=(file, image_file))


def _cells(image: MapImage, keys: dict[str, Any]) -> np.ndarray:
    """As map_server reads them, except that a doubtful grey is unknown."""
    mode, negate = _mode(keys), _negate(keys["negate"])
    free, occupied = (_number(key, keys[key]) for key in ("free_thresh", "occupied_thresh"))
    if mode == "raw":
        return _raw_cells(image)
    shades = 255 - image.greys if negate else image.greys
    counts = _histogram(shades)
    _check_not_inverted(counts, negate)

    cells = _value_of_each_shade(mode, negate, free, occupied)[shades]
    greys_are_costs = mode == "scale" and not image.is_jpeg and not _is_saved_as_trinary(counts)
    if not greys_are_costs:
        cells[(cells != OCCUPIED) & ~may_be_floor(shades, image.is_jpeg)] = UNKNOWN
    if image.opaque is not None:
        cells[~image.opaque] = UNKNOWN
    return cells


def _raw_cells(image: MapImage) -> np.ndarray:
    if image.is_jpeg:
        raise MisleadingImage("JPEG changes the values of a raw map; use a PGM or a PNG")
    if _is_saved_as_trinary(_histogram(image.greys)):
        raise MisleadingImage(
            "with mode raw, the black walls of its image would be floor; set mode to trinary"
        )
    return np.where(image.greys <= OCCUPIED, image.greys.view(np.int8), np.int8(UNKNOWN))


def _is_saved_as_trinary(counts: np.ndarray) -> bool:
    """Whether the image holds a map saver's three greys, and apart from white nothing else."""
    saver_pixels = counts[[WALL_GREY, UNKNOWN_GREY, FLOOR_GREY]].sum()
    return bool(counts[[UNKNOWN_GREY, FLOOR_GREY]].any() and saver_pixels == counts[:255].sum())


def _check_not_inverted(counts: np.ndarray, negate: bool) -> None:
    """Refuse a saver's map that is read inside out, with its walls as the floor."""
    inverted = counts[[255 - FLOOR_GREY, 255 - UNKNOWN_GREY]]
    if inverted.min() >= 100 and inverted.sum() > counts.sum() / 2:
        raise MisleadingImage(
            f"with negate {int(negate)}, the walls of its image would be floor; "
            f"set negate to {int(not negate)}"
        )


def _histogram(shades: np.ndarray) -> np.ndarray:
    """Pillow counts in place; np.bincount would first copy each pixel to eight bytes."""
    return np.array(Image.fromarray(shades).histogram())


def _read_keys(text: str) -> dict[str, Any]:
    """All values stay text, as in map_server: PyYAML's own guesses misread `5e-2` and `010`."""
    try:
        text = text.replace("%YAML:1.0", "")  # OpenCV's header
        text = text.replace("\t", " ").replace(":\N{NO-BREAK SPACE}", ": ")
        keys, tree = yaml.load(text, yaml.BaseLoader), yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise InvalidMap(f"this is not valid YAML{where}; write one `key: value` a line") from None
    if tree is None or not isinstance(keys, dict):
        raise InvalidMap(f"this is no map description; it needs the keys {', '.join(REQUIRED)}")
    names = [name.value for name, _ in tree.value]
    if twice := [name for name in (*REQUIRED, "mode") if names.count(name) > 1]:
        raise InvalidMap(f"{twice[0]} is given twice; keep one")
    return keys


def save_map(grid_map: GridMap, path: str | PathLike[str]) -> None:
    """Write a YAML file and, beside it, a PGM of the same name."""
    file = Path(path).expanduser()
    write_files(map_files(grid_map, file, file.with_suffix(".pgm")))


def map_files(
    grid_map: GridMap, file: Path, image: Path, extra: Mapping[str, Any] | None = None
) -> dict[Path, bytes]:
    """The image, then the YAML. Trinary where that loses nothing; else raw."""
    if file.suffix.lower() not in (".yaml", ".yml"):
        raise InvalidMap(f"cannot save a map as {file}; end its name with .yaml")
    cells = grid_map.cells[::-1]
    is_trinary = np.isin(cells, (FREE, OCCUPIED, UNKNOWN)).all()
    grey = cells.view(np.uint8)
    if is_trinary:
        by_value = np.full(256, UNKNOWN_GREY, dtype=np.uint8)
        by_value[[FREE, OCCUPIED]] = FLOOR_GREY, WALL_GREY
        grey = by_value[grey]
    pixels = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(grey)).save(pixels, "PPM")
    keys = {
        "image": image.name,
        "mode": "trinary" if is_trinary else "raw",
        "resolution": grid_map.resolution,
        "origin": list(grid_map.origin),
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
        **(extra or {}),
    }
    text = yaml.safe_dump(keys, sort_keys=False, default_flow_style=None, allow_unicode=True)
    return {image: pixels.getvalue(), file: text.encode()}


def _value_of_each_shade(
    mode: str, negate: bool, free_thresh: float, occupied_thresh: float
) -> np.ndarray:
    """The rules of map_server since Jazzy 1.3.7, in its float32 so that ties fall the same way."""
    free, occupied = np.clip([free_thresh, occupied_thresh], -1e9, 1e9).astype(np.float32)
    if not 0 <= free <= occupied <= 1 or free == 1:
        raise MisleadingImage(
            f"free_thresh {free:g} and occupied_thresh {occupied:g} would misread the walls; "
            "they must rise in that order from 0 to 1, such as 0.196 and 0.65"
        )
    brightness = np.arange(256, dtype=np.float32) / np.float32(255)
    occupancy = brightness[::-1] if negate else np.float32(1) - brightness
    values = np.full(256, UNKNOWN, dtype=np.int8)
    if mode == "scale":
        part = (free < occupancy) & (occupancy < occupied)
        values[part] = np.floor(
            (occupancy[part] - free) / (occupied - free) * np.float32(100) + 0.5
        )
    values[occupancy >= occupied] = OCCUPIED
    values[occupancy <= free] = FREE
    return values


def _mode(keys: dict[str, Any]) -> str:
    mode = _text("mode", keys.get("mode", "trinary")).lower()
    if mode not in MODES:
        raise InvalidMap(f"mode is {mode!r}; choose from {', '.join(MODES)}")
    return mode


def _negate(value: Any) -> bool:
    word = _text("negate", value).lower()
    if word in ("true", "yes", "on", "y", "false", "no", "off", "n"):
        return word in ("true", "yes", "on", "y")
    return _number("negate", word) != 0


def _text(key: str, value: Any) -> str:
    if not isinstance(value, str):
        raise InvalidMap(f"{key} must be a single value, not a list or a table")
    return value


def _number(key: str, value: Any) -> float:
    try:
        number = float(_text(key, value))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        shown = repr(value) if isinstance(value, str) else "a list or a table"
        raise InvalidMap(f"{key} holds {shown}; write a finite number, such as {USUAL_VALUES[key]}")
    return number
