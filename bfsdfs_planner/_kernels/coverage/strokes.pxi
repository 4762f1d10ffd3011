# What each step of a route covers. That is worked out once, and by two threads if need be.
#
# Needs common.pxi and CoverageCounter.


cdef class Strokes:
    """The strokes of the steps between some points, on the grid of one counter."""

    cdef CoverageCounter counter
    cdef Line points
    cdef vector[Stroke] strokes

    def __cinit__(self, CoverageCounter counter not None, points):
        self.counter, self.points = counter, to_line(points)
        self.strokes.resize(self.points.size())

    def work_out(self, steps):
        """Threads may do this at the same time, each for steps of its own."""
        cdef CoverageCounter twin = self.counter.twin()
        cdef vector[int] wanted = self.checked(steps)
        cdef int step
        with nogil:
            for step in wanted:
                self.strokes[step] = twin.stroke(self.points[step], self.points[step + 1])

    cdef list checked(self, steps):
        steps = np.ravel(steps)
        if np.any((steps < 0) | (steps + 1 >= self.points.size())):
            raise ValueError("a number is no step of the route")
        return steps.tolist()

    cdef int64_t mark(self, int first, int last, Marking mode) nogil:
        """Add or remove the steps from one point to another."""
        cdef int64_t changed = 0
        cdef int step
        for step in range(first, last):
            if not self.strokes[step].get():
                self.strokes[step] = self.counter.stroke(self.points[step], self.points[step + 1])
            changed += self.counter.mark_stroke(self.strokes[step], mode)
        return changed

    def needed_pieces(
        self, bounds, const double[::1] worthless not None, const double[::1] cheap not None,
        int64_t may_miss,
    ):
        """Add all pieces, then remove in turn those that cover too little. Returns which stay.

        A piece is a first point and a last. It goes if the area that it alone covers is
        `worthless`, or if that is `cheap` and leaves no more than `may_miss` samples missing.
        """
        if not np.shape(bounds) == (len(worthless), 2) == (len(cheap), 2):
            raise ValueError("each piece needs a first point, a last one and two areas")
        cdef vector[int] first = self.checked(bounds[:, 0])
        cdef vector[int] last_step = self.checked(bounds[:, 1] - 1)
        cdef vector[int32_t] stays
        cdef int i, step
        cdef int64_t own, spare
        cdef double needed, sure, area = self.counter.sample_area
        self.counter.keep_counts()
        with nogil:
            for i in range(cheap.shape[0]):
                self.mark(first[i], last_step[i] + 1, ADD)
            spare = may_miss - self.counter.remaining
            for i in range(cheap.shape[0]):
                sure, own = worthless[i] / area, 0
                needed = max(sure, min(cheap[i] / area, <double>spare))
                for step in range(first[i], last_step[i] + 1):
                    own += self.counter.covered_only_by(self.strokes[step])
                if own <= needed:  # that left out the floor which two of its steps share
                    own = self.mark(first[i], last_step[i] + 1, REMOVE)
                    if own > needed:
                        self.mark(first[i], last_step[i] + 1, ADD)
                    elif own > sure:
                        spare -= own
                stays.push_back(own > needed)
        return from_ints(stays.data(), stays.size()) > 0
