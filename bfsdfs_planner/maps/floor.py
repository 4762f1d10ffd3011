"""Which pixels of a map's image may be floor.

Map savers paint unexplored space in a light grey that lies very close to map_server's threshold
for floor. An editor, a rotation or JPEG pushes it over that threshold. So we add one rule:

    White is floor. A grey is floor only if it is lighter than unexplored space, and joined to
    white floor. Any other grey is doubtful, and is read as unknown.

The functions here take *shades*: greys with `negate` already applied, so that white is floor.
"""

import numpy as np
from scipy import ndimage

WALL_GREY, UNKNOWN_GREY, FLOOR_GREY = 0, 205, 254  # as map savers write them
WHITE = 250  # this shade and the lighter ones
LIGHTEST_UNEXPLORED = 239
MID_GREY = 128  # a darker pixel is part of a wall
SQUARE = np.ones((3, 3), dtype=bool)
FLAT_PATCH = 5  # pixels a side; a blurred edge or a gradient has no such square of one shade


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
