# A body with its steering: what its moves cost, and the cheapest clear curve between two poses.
#
# Needs curves.pxi and body_checker.pxi.

cdef double REVERSE_FACTOR = 2  # a robot sees less behind it, so a cell in reverse costs this many
cdef double PIVOT_STOP = 0.1  # radians; stopping for a turn on the spot costs as much as this turn
cdef int CURVES_TRIED = 4  # of those between two poses, the cheapest few are checked for collisions


@cython.final
cdef class Vehicle:
    """Lengths and costs are in cells. `turning` is the cost of a radian, and `reversal` that of a
    change between forward and reverse. A `radius` of 0 turns on the spot.
    """

    cdef readonly BodyChecker body
    cdef readonly double radius, turning, reversal
    cdef readonly bint may_reverse
    cdef const uint8_t[:, ::1] penalty
    cdef double per_point  # the extra cost of a cell, for each point of its penalty

    def __cinit__(
        self, BodyChecker body not None, double radius, bint may_reverse, double turning,
        double reversal, const uint8_t[:, ::1] penalty=None, double weight=0,
    ):
        if not (0 <= radius < 1e9 and 0 <= turning < 1e9 and 0 <= reversal < 1e9):
            raise ValueError("the radius and the costs must be from 0 up")
        self.body, self.radius, self.may_reverse = body, radius, may_reverse
        self.turning, self.reversal = turning, reversal
        if penalty is not None and weight > 0:
            if penalty.shape[0] != body.height or penalty.shape[1] != body.width:
                raise ValueError("the penalties must have the map's shape")
            self.penalty, self.per_point = penalty, weight / 100

    cdef inline double move_cost(self, Move move, int gear_before) nogil:
        cdef int gear = gear_of(move)
        cdef double cost = fabs(move.length) * (REVERSE_FACTOR if gear < 0 else 1)
        if gear * gear_before < 0:
            cost += self.reversal
        if not gear and fabs(move.turn) > NEGLIGIBLE:
            cost += PIVOT_STOP * self.turning
        return cost + self.turning * fabs(move.turn)

    cdef inline double least_cost(self, BodyPose a, BodyPose b) nogil:
        """No way from a to b is cheaper than this."""
        return distance(place_of(a), place_of(b)) + self.turning * fabs(signed_angle(b.yaw - a.yaw))

    cdef double least_forward(self, BodyPose a, BodyPose b) nogil:
        """The same for a way without reversing. Somewhere, that faces from a toward b."""
        cdef double length = distance(place_of(a), place_of(b)), toward
        if length <= NEGLIGIBLE:
            return self.least_cost(a, b)
        toward = heading(place_of(a), place_of(b))
        return length + self.turning * (
            fabs(signed_angle(toward - a.yaw)) + fabs(signed_angle(b.yaw - toward))
        )

    cdef inline double least_reversing(
        self, BodyPose a, BodyPose b, int gear_before, int gear_after
    ) nogil:
        """The same for a way that has a move in reverse."""
        if not self.may_reverse:
            return INFINITY
        return self.least_cost(a, b) + self.reversal * ((gear_before > 0) + (gear_after > 0))

    cdef inline double extra_at(self, int cell) nogil:
        return self.per_point * (&self.penalty[0, 0])[cell] if self.per_point else 0

    cdef double extra_cost(self, BodyPose start, Move move) nogil:
        """What the cells' penalties add to a move."""
        if not self.per_point:
            return 0
        cdef int i, samples = <int>(fabs(move.length) / 2) + 1
        cdef double total = 0
        for i in range(samples):
            total += self.extra_at(
                self.body.cell(place_of(after_move(start, move, (i + 0.5) / samples)))
            )
        return total * fabs(move.length) / samples

    cdef void find_curves(
        self, BodyPose a, BodyPose b, int gear_before, int gear_after, double limit, Curves* curves
    ) nogil:
        """The curves from a to b, with their costs, less most of those that cost over the limit.

        A gear of 0 is one that does not matter.
        """
        cdef bint reversing = self.least_reversing(a, b, gear_before, gear_after) < limit
        cdef Allowance most
        cdef Curve* curve
        cdef int i, j, gear
        curves.count = 0
        if self.radius == 0:
            add_pivots(curves, a, b, 1)
            if reversing:
                add_pivots(curves, a, b, -1)
        else:
            most.cost, most.per_radian = limit / self.radius, 1 + self.turning / self.radius
            if reversing:
                add_reeds_shepp(curves, a, b, self.radius, most)
            else:
                add_dubins(curves, a, b, self.radius, most)
        for i in range(curves.count):
            curve, gear = &curves.each[i], gear_before
            curve.cost = 0
            for j in range(curve.count):
                curve.cost += self.move_cost(curve.moves[j], gear)
                gear = gear_of(curve.moves[j]) or gear
            if gear * gear_after < 0:
                curve.cost += self.reversal

    cdef bint take_clear_curve(
        self, BodyPose start, Curves* curves, double limit, Curve* best
    ) nogil:
        """Take the cheapest curve that costs under `limit` and is clear out of the list."""
        cdef Curve* cheapest
        cdef int i, tries = min(CURVES_TRIED, curves.count)
        for _ in range(tries):
            cheapest = &curves.each[0]
            for i in range(1, curves.count):
                if curves.each[i].cost < cheapest.cost:
                    cheapest = &curves.each[i]
            if not cheapest.cost < limit:
                break
            best[0] = cheapest[0]
            cheapest.cost = INFINITY
            if self.check_curve(start, best) and best.cost < limit:
                return True
        return False

    cdef bint clear_curve(
        self, BodyPose a, BodyPose b, int gear_before, int gear_after, double limit, Curve* best
    ) nogil:
        cdef Curves curves
        if self.least_cost(a, b) >= limit:
            return False
        if self.least_reversing(a, b, gear_before, gear_after) >= limit:
            if self.least_forward(a, b) >= limit:
                return False
        self.find_curves(a, b, gear_before, gear_after, limit, &curves)
        return self.take_clear_curve(a, &curves, limit, best)

    cdef bint check_curve(self, BodyPose start, Curve* curve) nogil:
        """Whether the curve is clear. If so, its cost now holds the cells' penalties too."""
        cdef int i
        for i in range(curve.count):
            if not self.body.allows(start, curve.moves[i]):
                return False
            curve.cost += self.extra_cost(start, curve.moves[i])
            start = after_move(start, curve.moves[i], 1)
        return True

    def cost(self, poses):
        """The cost of driving a path."""
        cdef Poses path = to_poses(poses)
        cdef double total = 0
        cdef int i, gear = 0
        cdef Move move
        for i in range(<int>path.size() - 1):
            move = move_between(path[i], path[i + 1])
            total += self.move_cost(move, gear) + self.extra_cost(path[i], move)
            gear = gear_of(move) or gear
        return total

    def curve(self, start, end, int gear, double limit):
        """The path of a clear curve that costs under `limit`, or None."""
        cdef Poses ends = to_poses([start, end]), path = to_poses([start])
        cdef Curve curve
        if not self.clear_curve(ends[0], ends[1], gear, gear, limit, &curve):
            return None
        extend_by_curve(path, &curve, ends[1])
        return from_poses(path)

    def can_drive(self, poses):
        """For each move of a path, whether the body stays clear."""
        cdef Poses path = to_poses(poses)
        clear = np.empty(path.size() - 1, dtype=bool)
        cdef uint8_t[::1] out = clear.view(np.uint8)
        cdef size_t i
        with nogil:
            for i in range(path.size() - 1):
                out[i] = self.can_make(path[i], move_between(path[i], path[i + 1]))
        return clear

    cdef inline bint can_make(self, BodyPose start, Move move) nogil:
        return self.body.fits(start) and self.body.allows(start, move)

    def allows(self, poses, double length, double turn):
        """For each pose, whether the body fits there, and can make that move from there."""
        cdef Poses path = to_poses(poses)
        if not (fabs(length) < 1e6 and fabs(turn) < 1e3):
            raise ValueError("the move must be finite")
        allowed = np.empty(path.size(), dtype=bool)
        cdef uint8_t[::1] out = allowed.view(np.uint8)
        cdef size_t i
        with nogil:
            for i in range(path.size()):
                out[i] = self.can_make(path[i], move_of(length, turn))
        return allowed


cdef void extend_by_curve(Poses& path, Curve* curve, BodyPose end) nogil:
    """Add a curve's moves. The last pose is set exactly, so that rounding never adds up."""
    cdef size_t before = path.size()
    cdef int i
    for i in range(curve.count):
        extend_path(path, curve.moves[i])
    if path.size() > before:
        path[path.size() - 1] = end
