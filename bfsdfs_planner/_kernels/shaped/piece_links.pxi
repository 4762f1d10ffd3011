# What it costs a body that has to steer to get from one piece of work to another.
#
# Needs vehicle.pxi and piece_tour.pxi.

cdef double DETOUR_FACTOR = 1.1  # a way round obstacles is about this many times its lower bound


cdef inline double as_known(PieceLink link) nogil:
    """One number, which is never 0: one more than the cost, and below 0 if that is not exact."""
    return link.cost + 1.0 if link.is_exact else -link.cost - 1.0


@cython.final
cdef class PieceLinks(TourLinks):
    """The cost from the exit of one version to the entry of another, estimated until it is told.

    `from_exits` and `from_entries` hold each one's distance to a few landmarks, which is infinite
    if unknown. `manoeuvre` is the extra cost that is expected where no one curve is clear; curves
    are tried up to `near`.
    """

    cdef Vehicle vehicle
    cdef Poses entries, exits
    cdef const float[:, ::1] from_entries, from_exits
    cdef vector[double] way_in, way_out  # what a link that is not exact is expected to cost extra
    cdef CostTable known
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
        if not (0 <= manoeuvre < 1e9 and np.all(np.array([from_entries, from_exits]) >= 0)):
            raise ValueError("the costs must be from 0 up")
        self.from_entries, self.from_exits = from_entries, from_exits
        self.exists = [bool(each) for each in exists]
        self.way_in.resize(count)
        self.way_out.resize(count)
        self.known = CostTable()
        self.open_ended, self.manoeuvre, self.near = open_ended, manoeuvre, near

    cdef double least(self, int a, int b, double limit) nogil:
        if b == FINISH_VERSION:
            return 0
        cdef double rough = self.vehicle.least_cost(self.exits[a], self.entries[b])
        if rough >= limit:
            return rough
        cdef double line = distance(place_of(self.exits[a]), place_of(self.entries[b]))
        return self.way_round(a, b, limit) - line + lesser(
            self.vehicle.least_forward(self.exits[a], self.entries[b]),
            self.vehicle.least_reversing(self.exits[a], self.entries[b], 1, 1),
        )

    cdef double way_round(self, int a, int b, double limit) nogil:
        cdef double longest = distance(place_of(self.exits[a]), place_of(self.entries[b]))
        cdef int i
        for i in range(self.from_exits.shape[1] if longest < limit else 0):
            if greater(self.from_exits[a, i], self.from_entries[b, i]) < INFINITY:
                longest = greater(longest, fabs(self.from_exits[a, i] - self.from_entries[b, i]))
        return longest

    cdef PieceLink estimate(self, int a, int b) nogil:
        cdef BodyPose start = self.exits[a], end = self.entries[b]
        cdef double way = self.way_round(a, b, INFINITY)
        cdef double line = distance(place_of(start), place_of(end)), cheapest = INFINITY, cost
        cdef double reversing = self.vehicle.least_reversing(start, end, 1, 1)
        cdef Curves curves
        cdef Curve curve
        cdef int i
        if b == FINISH_VERSION:
            return link_of(0 if self.open_ended else way, True)
        if way > self.near:
            cost = DETOUR_FACTOR * way + M_PI * self.vehicle.turning + self.manoeuvre
            return link_of(cost, False)
        if reversing < INFINITY and self.vehicle.clear_curve(start, end, 1, 1, reversing, &curve):
            return link_of(curve.cost, True)  # as mostly; so the many more curves need no solving
        self.vehicle.find_curves(start, end, 1, 1, INFINITY, &curves)
        for i in range(curves.count):
            cheapest = lesser(cheapest, curves.each[i].cost)
        cost = cheapest + DETOUR_FACTOR * way - line + self.manoeuvre
        if self.vehicle.take_clear_curve(start, &curves, cost, &curve):
            return link_of(curve.cost, True)
        return link_of(cost, False)

    cdef PieceLink link(self, int a, int b) nogil:
        if not self.exists[b]:
            return link_of(IMPOSSIBLE, True)
        cdef double* known = self.known.at(<uint64_t>a * self.exits.size() + b)
        if not known[0]:
            known[0] = as_known(self.estimate(a, b))
        if known[0] > 0:
            return link_of(known[0] - 1, True)
        return link_of(-known[0] - 1 + self.way_out[a] + self.way_in[b], False)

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
        self.known.at(<uint64_t>a * self.exits.size() + b)[0] = as_known(link_of(cost, True))

    def expect_more(self, int version, bint at_entry, double cost):
        """Links to this entry, or from this exit, cost so much more than their estimates so far."""
        self.check(version)
        if not cost >= 0:
            raise ValueError("a cost must be from 0 up")
        if at_entry:
            self.way_in[version] += cost
        else:
            self.way_out[version] += cost
