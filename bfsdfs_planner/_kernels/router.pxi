# The short, safe way between any two points where the robot can stand.


cdef class Router:
    """`stands` marks the cells that routes may use. One route is found at a time."""

    cdef readonly Space space
    cdef Jumper jumper
    cdef const uint8_t* stands
    cdef Cancel cancel
    cdef readonly int64_t expanded

    def __cinit__(self, Space space not None, stands, Cancel cancel not None):
        self.space, self.jumper, self.cancel = space, Jumper(stands), cancel
        if self.jumper.height != space.height or self.jumper.width != space.width:
            raise ValueError("the stands must have the map's shape")
        self.stands = &self.jumper.stands[0, 0]

    cdef inline bint can_stand(self, Point p) nogil:
        cdef double need = max(self.space.clearance - 1e-6, GRAZE)
        return self.stands[self.space.cell(p)] and self.space.room(p, need) >= need

    cdef bint join(self, Point a, Point b, double limit, Line& way) nogil:
        """Make `way` lead from a to b. False if there is none about as short as `limit`."""
        cdef int start = self.space.cell(a), goal = self.space.cell(b)
        cdef Weights even
        way.clear()
        way.push_back(a)
        if self.space.drivable(a, b):
            way.push_back(b)
            return True
        if not (self.stands[start] and self.stands[goal]):
            return False
        # Eight moves overstate a straight line by 8.3% at most.
        self.jumper.find(start, goal, limit * 1.083 + 2, &self.cancel.flag, way)
        self.expanded += self.jumper.expanded.size()
        if way.size() == 1:
            return False
        way.push_back(b)
        even.penalty = NULL
        pull_straight(self.space, even, way)
        return True

    def route(self, a, b):
        """The corners from a to b, both included; None if there is no way."""
        cdef Line ends = to_line([a, b]), way
        cdef bint found
        with nogil:
            found = self.join(ends[0], ends[1], INFINITY, way)
        return from_line(way) if found else None
