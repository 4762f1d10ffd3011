"""How much lanes have to overlap where no wall fixes the robot's pose."""

import numpy as np
from scipy import ndimage

from .coverage_map import SURROUNDINGS, CoverageMap, likely_gap

SPARE = 1.2  # times the likely gap, so that a small rise in the error needs no further pass
MIN_STROKES = 80  # about 8 m, by when the error has been measured
LATEST_STROKES = 20
WORTH_REPLANNING = 0.1  # of the tool's width, by which the overlap must fall short


def overlap_for(error: float, tool_width: float) -> float:
    return SPARE * float(likely_gap(error, tool_width))


def typical_error(coverage: CoverageMap) -> float:
    """That of the strokes for which no wall fixed the pose; 0 if there are none."""
    errors = coverage.strokes["error"]
    return float(np.median(errors[errors > 0])) if errors.any() else 0.0


def wider_overlap(
    coverage: CoverageMap, overlap: float, tool_width: float, scan_range: float, threshold: int
) -> float | None:
    """The overlap for all the rest of a job on open ground, if `overlap` is too little for it.

    Indoors only some places are unsure, and it is quicker to go back to those at the end.
    """
    errors = coverage.strokes["error"]
    if len(errors) < MIN_STROKES:
        return None
    needed = overlap_for(float(np.median(errors[-LATEST_STROKES:])), tool_width)
    if needed < SPARE * overlap + WORTH_REPLANNING * tool_width:
        return None
    site, missing = coverage.site, coverage.missing
    side = 2 * round(min(scan_range, SURROUNDINGS) / site.resolution) + 1
    has_wall_in_range = ndimage.maximum_filter(site.cells >= threshold, side)
    is_open_ground = missing[has_wall_in_range].sum() < missing.sum() / 2
    return needed if is_open_ground else None
