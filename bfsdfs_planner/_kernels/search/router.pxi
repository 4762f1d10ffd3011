# The short, safe way between any two points where the robot can stand.
#
# Needs common.pxi, CollisionChecker, pull_straight from polyline.pxi, and JumpPointSearch.

cdef double GRID_STRETCH = 1.083  # the most by which eight moves overstate a straight line
cdef double TO_CENTRES = 2  # cells, for a grid path's running between centres and not exact ends


cdef class Router:
    """`traversable` marks the cells that routes may use. One route is found at a time."""

    cdef readonly CollisionChecker checker
    cdef JumpPointSearch jump_search
    cdef const uint8_t[::1] traversable
    cdef Cancel cancel
    cdef readonly int64_t expanded

    def __cinit__(
        self, CollisionChecker checker not None, traversable, Cancel cancel not None,
        Router larger=None,
    ):
        """`larger` saves the preparation. Its cells must be these, and regions apart from them."""
        check_padded(traversable)
        self.checker, self.cancel, self.traversable = checker, cancel, np.ravel(traversable)
        self.jump_search = larger.jump_search.twin() if larger else JumpPointSearch(traversable)
        shape = self.jump_search.height, self.jump_search.width
        if not np.shape(traversable) == shape == (checker.height, checker.width):
            raise ValueError("the traversable cells must have the map's shape")

    cdef inline bint fits_at(self, Point p) nogil:
        cdef double need = max(self.checker.clearance - 1e-6, GRAZE)
        return self.traversable[self.checker.cell(p)] and self.checker.distance_at(p, need) >= need

    cdef bint join(self, Point a, Point b, double limit, Line& way) nogil:
        """Make `way` lead from a to b. False if there is none about as short as `limit`."""
        cdef int start = self.checker.cell(a), goal = self.checker.cell(b)
        cdef Weights even
        way.clear()
        way.push_back(a)
        if self.checker.drivable(a, b):
            way.push_back(b)
            return True
        if not (self.traversable[start] and self.traversable[goal]):
            return False
        limit = limit * GRID_STRETCH + TO_CENTRES
        self.jump_search.find(start, goal, limit, &self.cancel.flag, way)
        self.expanded += self.jump_search.expanded.size()
        if way.size() == 1:
            return False
        way.push_back(b)
        even.penalty = NULL
        pull_straight(self.checker, even, way)
        return True

    def route(self, a, b):
        """The corners from a to b, both included; None if there is no way."""
        cdef Line ends = to_line([a, b]), way
        cdef bint found
        with nogil:
            found = self.join(ends[0], ends[1], INFINITY, way)
        return from_line(way) if found else None
