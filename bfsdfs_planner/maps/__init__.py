"""Map files: map_server's YAML and image, GeoJSON, Moving AI's `.map`, and text grids."""

import os
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from ..errors import InvalidMap
from ..model.gridmap import GridMap
from ..support.limits import MAX_FIELD_FILE
from .bundled import NAMES, bundled_scene
from .geojson import read_geojson
from .map_server import read_map_server, save_map
from .scene import Scene
from .text_grid import read_moving_ai, read_text_grid

__all__ = ["Scene", "load_map", "load_scene", "save_map"]

IMAGES = (".pgm", ".png", ".bmp", ".jpg", ".jpeg", ".ppm", ".tif", ".tiff", ".gif")
GEOJSON = (".geojson", ".json")


def load_scene(path: str | PathLike[str], datum: Sequence[float] | None = None) -> Scene:
    """Read a map, with the start, goal and target that a text grid or a bundled map suggests."""
    file = Path(os.path.expanduser(path))
    suffix = file.suffix.lower()
    if datum is not None and suffix not in GEOJSON:
        raise InvalidMap(f"{file}: a datum is only for a .geojson map; leave it out")
    if not os.path.isfile(file) and (bundled := bundled_scene(str(path))):
        return bundled
    try:
        if suffix in IMAGES:
            raise InvalidMap("an image alone has no scale; give the map's YAML file")
        if suffix in GEOJSON and file.stat().st_size > MAX_FIELD_FILE:
            raise InvalidMap(f"it is larger than the limit of {MAX_FIELD_FILE:,} bytes")
        text = file.read_text(encoding="utf-8-sig")
        if suffix in (".yaml", ".yml"):
            return read_map_server(text, file)
        if suffix in GEOJSON:
            return Scene(read_geojson(text, datum), files=(file,))
        scene = Scene(read_moving_ai(text)) if suffix == ".map" else read_text_grid(text)
        return replace(scene, files=(file,))
    except OSError as error:
        advice = "check the path" + ("" if suffix else f", or name one of {', '.join(NAMES)}")
        raise InvalidMap(f"{file}: {error.strerror}; {advice}") from None
    except UnicodeDecodeError:
        raise InvalidMap(f"{file}: this is not UTF-8 text; save it as UTF-8") from None
    except InvalidMap as error:
        raise type(error)(f"{file}: {error}") from None


def load_map(path: str | PathLike[str], datum: Sequence[float] | None = None) -> GridMap:
    """Read a map_server YAML, GeoJSON, a Moving AI `.map`, a text grid, or a bundled map by name.

    GeoJSON needs a `datum`: the latitude and longitude of the origin of the map's frame.
    """
    return load_scene(path, datum).grid_map
