# Shortcuts in a trail that covers floor: each must save more than the floor that it loses.
#
# Needs shortcuts.pxi, and CoverageCounter.

cdef double STROKE_TURN = 0.35  # radians; along a curve, the tool's way is a line for each so much


cdef class WorkShortcutter(Shortcutter):
    """For one pass, with a new `counter`. `price` is that of one sample that is left uncovered."""

    cdef CoverageCounter counter
    cdef Point tool
    cdef double price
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
            changed += self.mark_move(self.old[i], move_between(self.old[i], self.old[i + 1]), mode)
        return changed

    cdef int64_t mark_curve(self, BodyPose start, Curve* curve, Marking mode) nogil:
        cdef int64_t changed = 0
        cdef int i
        for i in range(curve.count):
            changed += self.mark_move(start, curve.moves[i], mode)
            start = after_move(start, curve.moves[i], 1)
        return changed

    cdef void take_shortcuts(self, int gear) nogil:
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
        cdef int64_t regained = self.mark_curve(self.old[at], curve, ADD)
        self.mark_curve(self.old[at], curve, REMOVE)
        return self.price * (self.lifted - regained)
