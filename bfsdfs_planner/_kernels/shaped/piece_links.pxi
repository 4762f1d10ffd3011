# What it costs a body that has to steer to get from one piece of work to another.
#
# Needs vehicle.pxi and piece_tour.pxi.

cdef double DETOUR_FACTOR = 1.1  # a way round obstacles is about this many times its lower bound


cdef class PieceLinks(TourLinks):
    """The cost from the exit of one version to the entry of another, estimated until it is told.

    `from_exits` and `from_entries` hold each one's distance to a few landmarks. `manoeuvre` is the
    extra cost that is expected where no one curve is clear; curves are tried up to `near`.
    """

    cdef Vehicle vehicle
    cdef Poses entries, exits
    cdef const float[:, ::1] from_entries, from_exits
    cdef vector[uint8_t] no_way_in, no_way_out
    cdef unordered_map[int64_t, PieceLink] known
    cdef double near
    cdef bint open_ended

    def __cinit__(
        self, Vehicle vehicle not None, entries, exits, exists,
        const float[:, ::1] from_entries not None, const float[:, ::1] from_exits not None,
        bint open_ended, double manoeuvre, double near,
    ):
        self.vehicle, self.entries, self.exits = vehicle, to_poses(entries), to_poses(exits)
        count = len(entries)
        if count < 4 or count % 2 or from_entries.shape[1] != from_exits.shape[1]:
            raise ValueError("each piece needs two versions, and each end the same landmarks")
        if not len(exits) == len(exists) == from_entries.shape[0] == from_exits.shape[0] == count:
            raise ValueError("each version needs an entry and an exit")
        if not (0 <= manoeuvre < 1e9 and np.isfinite([from_entries, from_exits]).all()):
            raise ValueError("the costs must be finite")
        self.from_entries, self.from_exits = from_entries, from_exits
        self.exists = [bool(each) for each in exists]
        self.no_way_in.resize(count)
        self.no_way_out.resize(count)
        self.open_ended, self.manoeuvre, self.near = open_ended, manoeuvre, near

    cdef double least(self, int a, int b) nogil:
        return 0 if b == FINISH_VERSION else self.vehicle.least_cost(self.exits[a], self.entries[b])

    cdef double way_round(self, int a, int b) nogil:
        cdef double longest = distance(place_of(self.exits[a]), place_of(self.entries[b]))
        cdef int i
        for i in range(self.from_exits.shape[1]):
            longest = max(longest, fabs(self.from_exits[a, i] - self.from_entries[b, i]))
        return longest

    cdef PieceLink estimate(self, int a, int b) nogil:
        cdef PieceLink link
        cdef BodyPose start = self.exits[a], end = self.entries[b]
        cdef double way = self.way_round(a, b), line = distance(place_of(start), place_of(end))
        cdef double cheapest = INFINITY
        cdef Curves curves
        cdef Curve curve
        cdef int i
        link.is_exact = b == FINISH_VERSION
        if b == FINISH_VERSION:
            link.cost = 0 if self.open_ended else way
        elif way > self.near:
            link.cost = DETOUR_FACTOR * way + M_PI * self.vehicle.turning + self.manoeuvre
        else:
            self.vehicle.find_curves(start, end, 1, 1, &curves)
            for i in range(curves.count):
                cheapest = min(cheapest, curves.each[i].cost)
            link.cost = cheapest + DETOUR_FACTOR * way - line + self.manoeuvre
            if self.vehicle.take_clear_curve(start, &curves, link.cost, &curve):
                link.cost, link.is_exact = curve.cost, True
        return link

    cdef PieceLink link(self, int a, int b) nogil:
        cdef int64_t key = <int64_t>a * self.exits.size() + b
        cdef PieceLink link
        link.cost, link.is_exact = IMPOSSIBLE, True
        if not self.exists[b]:
            return link
        if not self.known.count(key):
            self.known[key] = self.estimate(a, b)
        link = self.known[key]
        if (self.no_way_out[a] or self.no_way_in[b]) and not link.is_exact:
            link.cost = IMPOSSIBLE
        return link

    cdef check(self, int version):
        if not 0 <= version < <int>self.exits.size():
            raise IndexError("there is no such version")

    def expected(self, int a, int b):
        """A link's cost, which is infinite if it is not thought to exist."""
        self.check(a), self.check(b)
        return self.cost(a, b) if self.cost(a, b) < IMPOSSIBLE else INFINITY

    def tell(self, int a, int b, double cost):
        self.check(a), self.check(b)
        if not cost >= 0:
            raise ValueError("a cost must be from 0 up")
        cdef PieceLink link
        link.cost, link.is_exact = min(cost, IMPOSSIBLE), True
        self.known[<int64_t>a * self.exits.size() + b] = link

    def shut(self, int version, bint at_entry):
        """No link leads to this entry, or from this exit, but those that are exact."""
        self.check(version)
        if at_entry:
            self.no_way_in[version] = True
        else:
            self.no_way_out[version] = True
