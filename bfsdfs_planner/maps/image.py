"""The image of a map, as 8-bit greys."""

import os
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..errors import InvalidMap
from ..model.gridmap import check_size
from ..support.limits import MAX_CELLS

FORMATS = ("PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF")
LUMA = np.array([299, 587, 114, 0], dtype=np.uint32)  # thousandths


class MapImage(NamedTuple):
    greys: np.ndarray  # top row first
    opaque: np.ndarray | None  # None if the image has no transparency
    is_jpeg: bool


def find_image(name: str, yaml_file: Path) -> Path:
    """The image where the YAML file says, or else the one of that name beside the YAML file.

    Map savers often write an absolute path, which is wrong once the map has been copied.
    """
    named = yaml_file.parent / os.path.expanduser(name.replace("\\", "/"))
    if os.path.isfile(named):
        return named
    for folder in (yaml_file.parent, yaml_file.resolve().parent):
        if os.path.isfile(folder / named.name):
            return folder / named.name
    beside = [file for file in sorted(yaml_file.parent.iterdir()) if file != yaml_file]
    in_other_case = [file for file in beside if file.name.lower() == named.name.lower()]
    if len(in_other_case) == 1:  # Windows and macOS ignore the case of a name
        return in_other_case[0]
    renamed = [file.name for file in beside if file.stem in (yaml_file.stem, named.stem)]
    hint = f", perhaps to {' or '.join(renamed)}" if renamed else ""
    raise InvalidMap(f"its image {named} does not exist; correct the `image` key{hint}")


def read_image(path: Path) -> MapImage:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path, formats=FORMATS)
        with image:
            check_size(*image.size)
            return MapImage(*_greys(image), is_jpeg=image.format in ("JPEG", "MPO"))
    except InvalidMap:
        raise
    except Image.DecompressionBombError:
        raise InvalidMap(f"its image {path} is past the limit of {MAX_CELLS:,} cells") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InvalidMap(
            f"its image {path} is cut off, damaged or unreadable ({error}); "
            "save it again, as a PNG or a binary PGM"
        ) from None


def _greys(image: Image.Image) -> tuple[np.ndarray, np.ndarray | None]:
    clear = image.info.get("transparency")
    if image.mode.startswith("I"):  # 16 bits, which Pillow's own conversion clips and doesn't scale
        deep = np.asarray(image)
        grey = (deep // 257).clip(0, 255).astype(np.uint8)
        return grey, None if clear is None else deep != clear
    if clear is None and image.mode in ("1", "L"):
        return np.asarray(image.convert("L")), None
    pixels = np.asarray(image.convert("RGBA"))
    grey = (np.einsum("rck,k->rc", pixels, LUMA) + 1) // 1000  # rounded as map_server rounds it
    return grey.astype(np.uint8), pixels[..., 3] == 255
