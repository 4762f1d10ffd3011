"""The image of a map, as 8-bit greys, and which of its pixels may be floor.

Map savers paint unexplored space in a light grey that lies very close to map_server's threshold
for floor. An editor, a rotation or JPEG pushes it over that threshold. So we add one rule:

    White is floor. A grey is floor only if it is lighter than unexplored space, and joined to
    white floor. Any other grey is doubtful, and is read as unknown.

*Shades* are greys with `negate` already applied, so that white is floor.
"""

import os
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from ..errors import InvalidMap
from ..model.gridmap import check_size
from ..support.limits import MAX_CELLS

FORMATS = ("PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF")
LUMA = np.array([299, 587, 114, 0], dtype=np.uint32)  # thousandths

WALL_GREY, UNKNOWN_GREY, FLOOR_GREY = 0, 205, 254  # as map savers write them
WHITE = 250  # this shade and the lighter ones
LIGHTEST_UNEXPLORED = 239
MID_GREY = 128  # a darker pixel is part of a wall
SQUARE = np.ones((3, 3), dtype=bool)
FLAT_PATCH = 5  # pixels a side; a blurred edge or a gradient has no such square of one shade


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


def may_be_floor(shades: np.ndarray, is_jpeg: bool) -> np.ndarray:
    """The pixels that pass the rule."""
    white = min(WHITE, int(shades.max()))  # a drawing's floor may be off-white
    unexplored = _unexplored_shade(shades, white)
    if is_jpeg:
        return _floor_among_ripples(shades, unexplored)
    is_light = shades > unexplored
    is_white = is_light & (shades >= white)
    if np.array_equal(is_light, is_white):  # as in a saver's map, where no grey is in doubt
        return is_white
    return ndimage.binary_propagation(is_white, mask=is_light)


def _unexplored_shade(shades: np.ndarray, white: int) -> int:
    """Grey 205, or the lightest grey above it that fills a flat patch. Some tools use 230."""
    is_candidate = (shades > UNKNOWN_GREY) & (shades <= LIGHTEST_UNEXPLORED) & (shades < white)
    if not is_candidate.any():
        return UNKNOWN_GREY
    lightest_around = ndimage.maximum_filter(shades, FLAT_PATCH)
    darkest_around = ndimage.minimum_filter(shades, FLAT_PATCH)
    is_flat = lightest_around == darkest_around
    return int(shades[is_candidate & is_flat].max(initial=UNKNOWN_GREY))


def _floor_among_ripples(shades: np.ndarray, unexplored: int) -> np.ndarray:
    """JPEG ripples beside every edge, so that single pixels prove nothing, not even white ones.

    The ripples cancel out in the mean of a pixel and its neighbours. Floor is a solid patch of
    light pixels that touches no place where that mean is nearer to unexplored space than to white.
    """
    contrast = FLOOR_GREY - unexplored
    is_open = shades >= MID_GREY
    above_halfway = shades.astype(np.int16) - (unexplored + contrast // 2)
    sums = ndimage.convolve(above_halfway * is_open, SQUARE)  # walls count for nothing
    is_near_unexplored = ndimage.binary_dilation(is_open & (sums <= 0), SQUARE)
    is_light = shades > unexplored + contrast // 4
    return ndimage.binary_opening(is_light & ~is_near_unexplored, SQUARE)
