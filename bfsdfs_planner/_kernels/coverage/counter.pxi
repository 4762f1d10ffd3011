# Which floor a tool covers. A cell is 15 sample points, held as the bits of one number.
#
# No two samples share a row or a column, so a lane's edge is measured to a fifteenth of a cell.
#
# Needs common.pxi, CollisionChecker, and is_within_any from polygons.pxi.

cdef enum:
    SAMPLES = 15
    WHOLE = 32767  # every sample's bit
    EYES = 3  # points to each side, along a segment, from which a hidden cell is looked for

cpdef enum Marking:
    COVER  # clear the samples in reach
    TRY  # the same, noting what to put back
    ADD  # count one more pass over them
    REMOVE  # count one fewer

SAMPLES_PER_CELL = SAMPLES
WHOLE_CELL = WHOLE

cdef float SAMPLE_X[16]
cdef float SAMPLE_Y[16]
cdef uint16_t SAMPLE_BIT[16]
for _sample in range(SAMPLES):  # a lattice: each next sample is one column on, and four rows up
    SAMPLE_X[_sample] = (_sample - 7) / 15.0
    SAMPLE_Y[_sample] = ((4 * _sample + 9) % 15 - 7) / 15.0
    SAMPLE_BIT[_sample] = 1 << _sample


cdef inline uint16_t samples_in_reach(
    float x, float y, float ux, float uy, float length, float reach
) nogil:
    """For the cell at x, y from the start of a segment that runs along the unit vector u."""
    cdef uint16_t bits = 0
    cdef float along, across, zero = 0
    cdef int i
    for i in range(16):
        along = (x + SAMPLE_X[i]) * ux + (y + SAMPLE_Y[i]) * uy
        across = (x + SAMPLE_X[i]) * uy - (y + SAMPLE_Y[i]) * ux
        along -= min(max(along, zero), length)
        bits |= SAMPLE_BIT[i] * (along * along + across * across <= reach * reach)
    return bits


cdef class CoverageCounter:
    """The samples that are `wanted`, and those of them still `missing` as the tool passes."""

    cdef CollisionChecker checker
    cdef double reach
    cdef const uint16_t[:, ::1] wanted
    cdef uint16_t[:, ::1] left
    cdef uint16_t[:, :, ::1] passes
    cdef vector[pair[int, uint16_t]] tried
    cdef vector[Line] zones
    cdef bint counting
    cdef readonly object missing
    cdef readonly int64_t remaining

    def __cinit__(
        self, CollisionChecker checker not None, const uint16_t[:, ::1] wanted not None,
        double reach,
    ):
        if wanted.shape[0] != checker.height or wanted.shape[1] != checker.width:
            raise ValueError("the wanted floor must have the map's shape")
        if not 0 < reach < 1e5:
            raise ValueError("the reach must be above 0")
        self.checker, self.wanted, self.reach = checker, wanted, reach
        self.left = self.missing = np.array(wanted)
        cdef int x, y
        with nogil:
            for y in range(checker.height):
                for x in range(checker.width):
                    self.remaining += count_bits(wanted[y, x])

    def add_zone(self, const double[:, ::1] corners not None):
        """From now on, the tool is off along any segment that leaves the zones added."""
        if corners.shape[0] < 3 or corners.shape[1] != 2:
            raise ValueError("a zone needs three x, y corners")
        cdef Line zone = [point(corners[i, 0], corners[i, 1]) for i in range(corners.shape[0])]
        self.zones.push_back(zone)

    cdef inline bint may_work(self, Point a, Point b) nogil:
        return self.zones.empty() or is_within_any(self.zones, a, b)

    def stays_in_zone(self, points):
        cdef Line line = to_line(points)
        return all([self.may_work(line[i], line[i + 1]) for i in range(<int>line.size() - 1)])

    cdef keep_counts(self):
        """Needed before ADD and REMOVE."""
        if not self.counting:
            self.passes = np.zeros((self.checker.height, self.checker.width, 16), dtype=np.uint16)
            self.counting = True

    cdef int64_t mark_segment(self, Point a, Point b, Marking mode) nogil:
        """Apply `mode` to what the tool reaches from a to b; return how many samples changed."""
        # A cell whose centre is within `inner` is wholly in reach; beyond `outer`, wholly out.
        cdef double length = distance(a, b), outer = self.reach + HALF_DIAGONAL
        cdef double inner = max(self.reach - HALF_DIAGONAL, 0.0)
        cdef double ux = 1, uy = 0, along, across, gap, low = 0, high = length
        if not self.may_work(a, b):
            return 0
        if length > 1e-9:
            ux, uy = (b.x - a.x) / length, (b.y - a.y) / length
        cdef bint near_walls = not (
            self.reach < self.checker.clearance and self.checker.keeps(a, b, self.reach)
        )
        cdef const uint16_t* open_ = &self.wanted[0, 0]
        if mode == COVER or mode == TRY:
            open_ = &self.left[0, 0]
        cdef int x, y, width = self.checker.width, height = self.checker.height
        cdef int first_row = clamp(ceil(min(a.y, b.y) - outer), height)
        cdef int stop_row = clamp(max(a.y, b.y) + outer + 1, height)
        cdef int first_column, stop_column
        cdef int64_t changed = 0
        cdef uint16_t bits
        for y in range(first_row, stop_row):
            if fabs(uy) > 1e-9:  # the part of the segment that can reach this row
                low = min(max((y - outer - a.y) / uy, 0.0), length)
                high = min(max((y + outer - a.y) / uy, 0.0), length)
            first_column = clamp(ceil(a.x + min(low * ux, high * ux) - outer), width)
            stop_column = clamp(a.x + max(low * ux, high * ux) + outer + 1, width)
            for x in range(first_column, stop_column):
                bits = open_[y * width + x]
                if not bits:
                    continue
                along = (x - a.x) * ux + (y - a.y) * uy
                across = (x - a.x) * uy - (y - a.y) * ux
                along -= min(max(along, 0.0), length)
                gap = along * along + across * across
                if gap > outer * outer:
                    continue
                if gap >= inner * inner:
                    bits &= samples_in_reach(x - a.x, y - a.y, ux, uy, length, self.reach)
                if bits and (not near_walls or self.in_sight(x, y, a, b, length)):
                    changed += self.apply(y * width + x, bits, mode)
        self.remaining += changed if mode == REMOVE else -changed
        return changed

    cdef bint in_sight(self, int x, int y, Point a, Point b, double length) nogil:
        """Whether the cell is seen from the segment: from its nearest point, or a few others."""
        cdef Point cell = point(x, y), eye
        cdef double share = share_along(cell, a, b), step
        cdef int i
        eye = between(a, b, share)
        cdef double gap = distance(cell, eye)
        cdef bint is_in_the_open = 4 * gap * gap < self.checker.field[y, x]  # no wall is as near
        if is_in_the_open or self.checker.cast_ray(eye, cell) >= 1:
            return True
        if length < 1 or gap >= self.reach:
            return False
        step = sqrt(self.reach * self.reach - gap * gap) / length / EYES
        for i in range(-EYES, EYES + 1):
            eye = between(a, b, min(max(share + i * step, 0.0), 1.0))
            if i and self.checker.cast_ray(eye, cell) >= 1:
                return True
        return False

    cdef inline int apply(self, int cell, uint16_t bits, Marking mode) nogil:
        cdef uint16_t* left = &self.left[0, 0] + cell
        cdef uint16_t* passes
        cdef uint16_t before = left[0], after = before & ~bits, step
        cdef int i
        if mode == TRY:
            self.tried.push_back(pair[int, uint16_t](cell, before))
        elif mode != COVER:
            passes = &self.passes[0, 0, 0] + 16 * <int64_t>cell
            step = 1 if mode == ADD else 65535  # which is -1 in 16 bits
            after = 0
            for i in range(16):
                passes[i] += step * (bits & SAMPLE_BIT[i] != 0)
                after |= SAMPLE_BIT[i] * (passes[i] == 0)
            after &= (&self.wanted[0, 0])[cell]
        left[0] = after
        return count_bits(before ^ after)

    cdef int64_t mark_line(self, const Point* points, int count, Marking mode) nogil:
        cdef int64_t changed = 0
        cdef int i
        for i in range(count - 1):
            changed += self.mark_segment(points[i], points[i + 1], mode)
        return changed

    cdef int64_t gain(self, const Point* points, int count) nogil:
        """How many missing samples a polyline would cover."""
        cdef int64_t gained = self.mark_line(points, count, TRY)
        while not self.tried.empty():
            (&self.left[0, 0])[self.tried.back().first] = self.tried.back().second
            self.tried.pop_back()
        self.remaining += gained
        return gained

    def mark(self, Marking mode, starts, ends, Cancel cancel not None):
        """Apply `mode` along each segment in turn; return the samples that each one changed."""
        cdef Line a = to_line(starts), b = to_line(ends)
        if a.size() != b.size():
            raise ValueError("each start needs an end")
        if mode != COVER:
            self.keep_counts()
        gains = np.zeros(a.size(), dtype=np.int64)
        cdef int64_t[::1] out = gains
        cdef size_t i
        with nogil:
            for i in range(a.size()):
                if cancel.flag:
                    break
                out[i] = self.mark_segment(a[i], b[i], mode)
            self.tried.clear()
        return gains
