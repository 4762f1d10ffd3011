# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False, legacy_implicit_noexcept=True, auto_pickle=False
"""The inner loops of bfsdfs_planner. Each included file holds one of them."""

include "common.pxi"
include "clearance.pxi"
include "space.pxi"
include "polyline.pxi"
include "links.pxi"
include "unweighted.pxi"
include "cheapest.pxi"
include "searcher.pxi"
include "jump.pxi"
include "router.pxi"
include "tally.pxi"
include "edges.pxi"
include "lanes.pxi"
include "tour.pxi"
include "polish.pxi"
