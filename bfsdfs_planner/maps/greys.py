"""What a map's greys show of the way that it was saved.

Map savers write black for a wall, near-white for floor, and a light grey for unexplored space.
That grey lies close to the threshold for floor, so a small change to the image or to the YAML
file would turn all unexplored space into floor.

The functions here take *shades*: greys with `negate` already applied, so that white is floor.
"""

import numpy as np
from scipy import ndimage

from ..errors import InvalidMap

WALL_GREY, UNKNOWN_GREY, FLOOR_GREY = 0, 205, 254  # as map savers write them
LIGHT_GREYS = np.arange(180, 230)  # those that are nearer to UNKNOWN_GREY than floor is
JPEG_BLOCK = 8  # pixels


class MisleadingImage(InvalidMap):
    """An image that map_server would read without complaint, but wrongly."""


def unexplored_shades(counts: np.ndarray) -> np.ndarray:
    """The shades that must not be floor, from the number of pixels of each shade.

    An editor may have shifted 205 a little. If the image has white floor and also a flat light
    grey, then that grey is unexplored space, and nothing darker is floor either.
    """
    light = counts[LIGHT_GREYS]
    has_few_greys = np.count_nonzero(light) <= 4  # so none of them is part of a gradient
    is_flat = light > (0 if has_few_greys else max(light.sum() / 5, counts.sum() / 200))
    has_white_floor = counts[LIGHT_GREYS[-1] + 1 :].any()
    if is_flat.any() and has_white_floor:
        return np.arange(max(LIGHT_GREYS[is_flat].max(), UNKNOWN_GREY) + 1)
    return np.array([UNKNOWN_GREY])


def is_saved_as_trinary(counts: np.ndarray) -> bool:
    """Whether the image holds a map saver's three greys, and apart from white nothing else."""
    saver_pixels = counts[[WALL_GREY, UNKNOWN_GREY, FLOOR_GREY]].sum()
    return bool(counts[[UNKNOWN_GREY, FLOOR_GREY]].any() and saver_pixels == counts[:255].sum())


def check_not_inverted(counts: np.ndarray, negate: bool) -> None:
    """Refuse a saver's map that is read inside out, with its walls as the floor."""
    inverted = counts[[255 - FLOOR_GREY, 255 - UNKNOWN_GREY]]
    if inverted.min() >= 100 and inverted.sum() > counts.sum() / 2:
        raise MisleadingImage(
            f"with negate {int(negate)}, the walls of its image would be floor; "
            f"set negate to {int(not negate)}"
        )


def check_not_blurred(shades: np.ndarray, counts: np.ndarray, is_jpeg: bool) -> None:
    """Refuse unexplored space that JPEG has speckled, even if it is now in another format."""
    if not is_jpeg and np.count_nonzero(counts[LIGHT_GREYS]) <= 4:
        return
    is_light_grey = (shades >= LIGHT_GREYS[0]) & (shades <= LIGHT_GREYS[-1])
    if (is_jpeg or _has_jpeg_blocks(shades, is_light_grey)) and _has_patch(is_light_grey):
        raise MisleadingImage(
            "its image has been saved as JPEG, which blurs the grey of unexplored space into "
            "floor; use the original PGM or PNG, or repaint it in plain black, white and grey 205"
        )


def _has_patch(mask: np.ndarray) -> bool:
    """Whether it holds more than the specks and thin lines that JPEG leaves beside a wall."""
    shapes = (3, 3), (2, JPEG_BLOCK), (JPEG_BLOCK, 2)
    return any(ndimage.binary_erosion(mask, np.ones(shape)).any() for shape in shapes)


def _has_jpeg_blocks(shades: np.ndarray, is_light_grey: np.ndarray) -> bool:
    """JPEG speckles whole blocks, so flat grey nearly always ends at the edge of a block."""
    for values, is_grey in ((shades, is_light_grey), (shades.T, is_light_grey.T)):
        is_same = values[:, 1:] == values[:, :-1]
        ends_flat_run = ~is_same & is_grey[:, 1:] & is_grey[:, :-1]
        for back in range(1, JPEG_BLOCK):
            ends_flat_run &= np.roll(is_same, back, axis=1)
        by_offset = np.bincount(np.nonzero(ends_flat_run)[1] % JPEG_BLOCK, minlength=JPEG_BLOCK)
        if by_offset.max() >= 20 and by_offset.max() > 0.4 * by_offset.sum():
            return True
    return False
