# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False, legacy_implicit_noexcept=True, auto_pickle=False
# cython: always_allow_keywords=True
"""The inner loops of bfsdfs_planner. Each file needs only files that come before it here."""

include "common.pxi"

include "geometry/clearance.pxi"
include "geometry/collision_checker.pxi"
include "geometry/polyline.pxi"
include "geometry/polygons.pxi"
include "geometry/regions.pxi"

include "search/buckets.pxi"
include "search/graphs.pxi"
include "search/unweighted.pxi"
include "search/cheapest.pxi"
include "search/searcher.pxi"
include "search/jump_points.pxi"
include "search/router.pxi"
include "search/bottlenecks.pxi"
include "search/piece_tour.pxi"

include "coverage/counter.pxi"
include "coverage/strokes.pxi"
include "coverage/edges.pxi"
include "coverage/lanes.pxi"
include "coverage/tour.pxi"
include "coverage/polish.pxi"

include "control/scan_matching.pxi"
include "control/surroundings.pxi"

include "shaped/moves.pxi"
include "shaped/curves.pxi"
include "shaped/body_checker.pxi"
include "shaped/vehicle.pxi"
include "shaped/guide.pxi"
include "shaped/hybrid_search.pxi"
include "shaped/shortcuts.pxi"
include "shaped/tool_places.pxi"
include "shaped/wall_follower.pxi"
include "shaped/piece_links.pxi"

include "exploration/sight.pxi"
include "exploration/blocks.pxi"
