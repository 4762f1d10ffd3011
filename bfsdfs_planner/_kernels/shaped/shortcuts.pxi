# Making a path cheaper, by putting one curve in the place of several moves.
#
# Needs vehicle.pxi, and CoverageCounter.

cdef double LEAST_SHORTCUT = 0.01  # cells that a shortcut must save
cdef double SKIP_GROWTH = 1.35  # each shortcut that is tried skips this many times as many moves
cdef double STROKE_TURN = 0.35  # radians; along a curve, the tool's way is a line for each so much


cdef void join_like_moves(Poses& path) nogil:
    """Make one move of neighbours that lie on one line or circle, or turn on one spot."""
    cdef int i, kept = 0
    cdef Move a, b
    for i in range(1, <int>path.size()):
        b = move_between(path[kept], path[i])
        if not gear_of(b) and b.turn == 0:
            continue
        if kept:
            a = move_between(path[kept - 1], path[kept])
            if gear_of(a) == gear_of(b) and fabs(a.turn + b.turn) < 0.9 * M_PI:
                if fabs(a.turn * b.length - b.turn * a.length) < NEGLIGIBLE / 100:
                    kept -= 1
        kept += 1
        path[kept] = path[i]
    path.resize(kept + 1)


cdef class Shortcutter:
    """Takes shortcuts over at most `farthest` cells of cost."""

    cdef Vehicle vehicle
    cdef Cancel cancel
    cdef double farthest
    cdef Poses old, shorter
    cdef vector[double] spent  # the cost of the old path up to each pose
    cdef vector[int] next_gear  # that of the first move from each pose on that goes anywhere

    def __init__(self, Vehicle vehicle not None, double farthest, Cancel cancel not None):
        self.vehicle, self.farthest, self.cancel = vehicle, farthest, cancel

    def shorten(self, poses, int gear=0):
        """One pass over a path. `gear` is the one before it and after it, or 0 if it is any."""
        self.old = to_poses(poses)
        if self.vehicle is None:
            raise ValueError("there is no vehicle")
        with nogil:
            self.measure(gear)
            self.take_shortcuts(gear)
            join_like_moves(self.shorter)
        return from_poses(self.shorter)

    cdef void measure(self, int end_gear) nogil:
        cdef int i, count = self.old.size()
        cdef Move move
        self.next_gear.assign(count, end_gear)
        self.spent.assign(count, 0)
        # A reversal is counted with the move before it, so that it lies within the stretch skipped.
        for i in range(count - 2, -1, -1):
            move = move_between(self.old[i], self.old[i + 1])
            self.next_gear[i] = gear_of(move) or self.next_gear[i + 1]
            self.spent[i] = self.spent[i + 1] - self.vehicle.move_cost(move, self.next_gear[i + 1])
            self.spent[i] -= self.vehicle.extra_cost(self.old[i], move)

    cdef void take_shortcuts(self, int gear) nogil:
        cdef int at = 0, to, i
        cdef Curve curve
        self.shorter.assign(1, self.old[0])
        while at + 1 < <int>self.old.size():
            to = at if self.cancel.flag else self.best_shortcut(at, gear, &curve)
            if to == at:
                gear = gear_of(move_between(self.old[at], self.old[at + 1])) or gear
                self.shorter.push_back(self.old[at + 1])
                at += 1
                continue
            extend_by_curve(self.shorter, &curve, self.old[to])
            for i in range(curve.count):
                gear = gear_of(curve.moves[i]) or gear
            at = to

    cdef int best_shortcut(self, int at, int gear, Curve* best) nogil:
        """The pose that the shortcut which saves most leads to; `at` if there is none."""
        cdef int last = self.old.size() - 1, skip = 2, to = at, best_to = at, failures = 0
        cdef double saving = LEAST_SHORTCUT, cost, gain
        cdef Curve curve
        while to < last and failures < 6:
            to = min(at + skip, last)
            skip = <int>(skip * SKIP_GROWTH) + 1
            cost = self.spent[to] - self.spent[at]
            if cost > self.farthest:
                break
            if gear * self.next_gear[at] < 0:
                cost += self.vehicle.reversal
            if self.vehicle.clear_curve(
                self.old[at], self.old[to], gear, self.next_gear[to], cost - saving, &curve
            ):
                gain = cost - curve.cost - self.loss(at, to, &curve)
                if gain > saving:
                    best[0], best_to, saving, failures = curve, to, gain, 0
                    continue
            failures += 1
        return best_to

    cdef double loss(self, int at, int to, Curve* curve) nogil:
        """The worth of whatever else is given up by the shortcut. Here, nothing is."""
        return 0


cdef class WorkShortcutter(Shortcutter):
    """For a path that covers floor: each shortcut must save more than the floor that it loses.

    It makes one pass, with a new `counter`. `price` is that of one sample that is left uncovered.
    """

    cdef CoverageCounter counter
    cdef Point tool
    cdef double price
    cdef vector[Stroke] strokes  # what each old move covers
    cdef int lifted_to  # the counter lacks the old moves from the shortcut's start to this pose
    cdef int64_t lifted  # the samples that only they cover

    def __init__(
        self, Vehicle vehicle not None, double farthest, Cancel cancel not None,
        CoverageCounter counter not None, tool, double price,
    ):
        super().__init__(vehicle, farthest, cancel)
        self.counter, self.tool, self.price = counter, to_line([tool])[0], price
        counter.keep_counts()

    cdef int64_t mark_move(self, BodyPose start, Move move, Marking mode) nogil:
        cdef int part, parts = <int>(fabs(move.turn) / STROKE_TURN) + 1
        cdef Point a = on_body(start, self.tool), b
        cdef int64_t changed = 0
        for part in range(parts):
            b = on_body(after_move(start, move, (part + 1.0) / parts), self.tool)
            changed += self.counter.mark_segment(a, b, mode)
            a = b
        return changed

    cdef int64_t mark_old(self, int first, int last, Marking mode) nogil:
        cdef int64_t changed = 0
        cdef int i
        for i in range(first, last):
            changed += self.counter.mark_stroke(self.strokes[i], mode)
        return changed

    cdef int64_t mark_curve(self, BodyPose start, Curve* curve, Marking mode) nogil:
        cdef int64_t changed = 0
        cdef int i
        for i in range(curve.count):
            changed += self.mark_move(start, curve.moves[i], mode)
            start = after_move(start, curve.moves[i], 1)
        return changed

    cdef void take_shortcuts(self, int gear) nogil:
        cdef int i
        self.strokes.clear()
        for i in range(<int>self.old.size() - 1):
            self.mark_move(self.old[i], move_between(self.old[i], self.old[i + 1]), LIST)
            self.strokes.push_back(self.counter.take_listed())
        self.mark_old(0, self.old.size() - 1, ADD)
        Shortcutter.take_shortcuts(self, gear)

    cdef int best_shortcut(self, int at, int gear, Curve* best) nogil:
        self.lifted_to, self.lifted = at, 0
        cdef int to = Shortcutter.best_shortcut(self, at, gear, best)
        self.mark_old(to, self.lifted_to, ADD)
        if to != at:
            self.mark_curve(self.old[at], best, ADD)
        return to

    cdef double loss(self, int at, int to, Curve* curve) nogil:
        """Each shortcut tried from a pose is longer than the last, so the old moves stay lifted."""
        self.lifted += self.mark_old(self.lifted_to, to, REMOVE)
        self.lifted_to = to
        cdef int64_t regained = self.mark_curve(self.old[at], curve, TRY)
        self.counter.undo_tries()
        return self.price * (self.lifted - regained)
