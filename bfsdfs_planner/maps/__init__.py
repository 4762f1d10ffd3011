"""Map files: map_server's YAML and image, Moving AI's `.map`, and text grids."""

import os
from dataclasses import replace
from os import PathLike
from pathlib import Path

from ..errors import InvalidMap
from ..model.gridmap import GridMap
from .bundled import NAMES, bundled_scene
from .map_server import read_map_server, save_map
from .moving_ai import read_moving_ai
from .scene import Scene
from .text_grid import read_text_grid

__all__ = ["Scene", "load_map", "load_scene", "save_map"]

IMAGES = (".pgm", ".png", ".bmp", ".jpg", ".jpeg", ".ppm", ".tif", ".tiff", ".gif")


def load_scene(path: str | PathLike[str]) -> Scene:
    """Read a map, with the start, goal and target that a text grid or a bundled map suggests."""
    file = Path(os.path.expanduser(path))
    if not os.path.isfile(file) and (bundled := bundled_scene(str(path))):
        return bundled
    suffix = file.suffix.lower()
    try:
        if suffix in IMAGES:
            raise InvalidMap("an image alone has no scale; give the map's YAML file")
        text = file.read_text(encoding="utf-8-sig")
        if suffix in (".yaml", ".yml"):
            return read_map_server(text, file)
        scene = Scene(read_moving_ai(text)) if suffix == ".map" else read_text_grid(text)
        return replace(scene, files=(file,))
    except OSError as error:
        advice = "check the path" + ("" if suffix else f", or name one of {', '.join(NAMES)}")
        raise InvalidMap(f"{file}: {error.strerror}; {advice}") from None
    except UnicodeDecodeError:
        raise InvalidMap(f"{file}: this is not UTF-8 text; save it as UTF-8") from None
    except InvalidMap as error:
        raise type(error)(f"{file}: {error}") from None


def load_map(path: str | PathLike[str]) -> GridMap:
    """Read a map_server YAML, a Moving AI `.map`, a text grid, or a bundled map by name."""
    return load_scene(path).grid_map
