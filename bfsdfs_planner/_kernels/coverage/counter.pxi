# Which floor a tool covers. A cell is 15 sample points, held as the bits of one number.
#
# No two samples share a row or a column, so a lane's edge is measured to a fifteenth of a cell.
# The cells are the map's or, for a tool that is many of those wide, those of a coarser grid.
#
# Needs common.pxi, CollisionChecker, and is_within_any from polygons.pxi.

cdef enum:
    SAMPLES = 15
    WHOLE = 32767  # every sample's bit
    DIGITS = 8  # of a count of passes; it wraps round, which does no lasting harm
    EYES = 3  # points to each side, along a segment, from which a hidden cell is looked for

cpdef enum Marking:
    COVER  # clear the samples in reach
    TRY  # the same, noting what to put back
    ADD  # count one more pass over them
    REMOVE  # count one fewer
    PEEK  # change nothing, but count what COVER would
    LIST  # change nothing, but note all that is in reach

ctypedef pair[int, uint16_t] Touch  # a cell, and some of its samples
ctypedef vector[Touch] Touches
ctypedef shared_ptr[Touches] Stroke  # all that one segment covers

SAMPLES_PER_CELL = SAMPLES
WHOLE_CELL = WHOLE

cdef float SAMPLE_X[16]
cdef float SAMPLE_Y[16]
cdef uint16_t SAMPLE_BIT[16]
for _sample in range(SAMPLES):  # a lattice: each next sample is one column on, and four rows up
    SAMPLE_X[_sample] = (_sample - 7) / 15.0
    SAMPLE_Y[_sample] = ((4 * _sample + 9) % 15 - 7) / 15.0
    SAMPLE_BIT[_sample] = 1 << _sample


def _nearest_sample(x, y):
    gaps = [(SAMPLE_X[i] - x) ** 2 + (SAMPLE_Y[i] - y) ** 2 for i in range(SAMPLES)]
    return gaps.index(min(gaps))


cdef uint16_t NEAREST_SAMPLE[16][16]  # its bit, for each of 16 x 16 parts of a cell
for _row in range(16):
    for _column in range(16):
        _nearest = _nearest_sample((_column - 7.5) / 16, (_row - 7.5) / 16)
        NEAREST_SAMPLE[_row][_column] = 1 << _nearest


cdef inline bint is_set_at(const uint16_t[:, ::1] samples, Point p) nogil:
    """Whether the sample that is nearest to a point is set. None is, off the grid."""
    if not (0 <= p.x + 0.5 < samples.shape[1] and 0 <= p.y + 0.5 < samples.shape[0]):
        return False
    cdef int x = <int>(16 * (p.x + 0.5)), y = <int>(16 * (p.y + 0.5))
    return samples[y >> 4, x >> 4] & NEAREST_SAMPLE[y & 15][x & 15]


def coarsened(const uint16_t[:, ::1] samples not None, double scale):
    """The same floor in cells that are `scale` times as wide. The first cells share a centre."""
    if not 1 <= scale < 1e5:
        raise ValueError("the scale must be from 1 up")
    shape = <int>(samples.shape[0] / scale) + 2, <int>(samples.shape[1] / scale) + 2
    coarse = np.zeros(shape, dtype=np.uint16)
    cdef uint16_t[:, ::1] out = coarse
    cdef int x, y, i
    cdef Point p
    with nogil:
        for y in range(out.shape[0]):
            for x in range(out.shape[1]):
                for i in range(SAMPLES):
                    p = point(scale * (x + <double>SAMPLE_X[i]), scale * (y + <double>SAMPLE_Y[i]))
                    if is_set_at(samples, p):
                        out[y, x] |= SAMPLE_BIT[i]
    return coarse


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
    """The samples that are `wanted`, and those of them still `missing` as the tool passes.

    Points and lengths are in the map's cells. The grids' own cells are `scale` of those wide, and
    the centre of the first is at `origin`.
    """

    cdef CollisionChecker checker
    cdef double reach, scale
    cdef Point origin
    cdef int width, height
    cdef const uint16_t[:, ::1] wanted
    cdef uint16_t[:, ::1] left
    cdef uint16_t[:, :, ::1] passes  # [row, column, digit]: one binary digit of each sample's count
    cdef Touches tried
    cdef vector[Line] zones
    cdef bint counting
    cdef readonly object missing
    cdef readonly int64_t remaining
    cdef readonly double sample_area

    def __init__(
        self, CollisionChecker checker not None, const uint16_t[:, ::1] wanted not None,
        double reach, origin=(0, 0), double scale=1,
    ):
        if not (0 < reach < 1e5 and 1 <= scale < 1e5 and 0 < wanted.size < 2**30):
            raise ValueError("there must be a cell, a reach above 0 and a scale from 1 up")
        self.checker, self.wanted, self.reach, self.scale = checker, wanted, reach, scale
        self.origin, self.sample_area = to_line([origin])[0], scale * scale / SAMPLES
        self.height, self.width = wanted.shape[0], wanted.shape[1]
        self.left = self.missing = np.array(wanted)
        cdef int x, y
        cdef int64_t remaining = 0
        with nogil:
            for y in range(self.height):
                for x in range(self.width):
                    if wanted[y, x]:
                        remaining += count_bits(wanted[y, x])
        self.remaining = remaining

    cdef CoverageCounter twin(self):
        """One on the same grids, for another thread. The two must keep to different cells."""
        cdef CoverageCounter twin = CoverageCounter.__new__(CoverageCounter)
        self.keep_counts()
        twin.checker, twin.reach, twin.zones = self.checker, self.reach, self.zones
        twin.scale, twin.origin, twin.sample_area = self.scale, self.origin, self.sample_area
        twin.width, twin.height, twin.wanted = self.width, self.height, self.wanted
        twin.left, twin.passes, twin.counting = self.left, self.passes, True
        return twin

    cdef inline Point on_grid(self, Point p) nogil:
        return point((p.x - self.origin.x) / self.scale, (p.y - self.origin.y) / self.scale)

    cdef inline Point on_map(self, double x, double y) nogil:
        return point(self.origin.x + x * self.scale, self.origin.y + y * self.scale)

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
            self.passes = np.zeros((self.height, self.width, DIGITS), dtype=np.uint16)
            self.counting = True

    cdef int64_t mark_segment(self, Point start, Point end, Marking mode) nogil:
        """Apply `mode` to what the tool reaches on the way; return how many samples changed."""
        if not self.may_work(start, end):
            return 0
        cdef bint near_walls = not (
            self.reach < self.checker.clearance and self.checker.keeps(start, end, self.reach)
        )
        cdef Point a = self.on_grid(start), b = self.on_grid(end)
        cdef double length = distance(a, b), reach = self.reach / self.scale
        # A cell whose centre is within `inner` is wholly in reach; beyond `outer`, wholly out.
        cdef double inner = max(reach - HALF_DIAGONAL, 0.0), outer = reach + HALF_DIAGONAL
        cdef double ux = 1, uy = 0, along, across, gap, low = 0, high = length
        if length > 1e-9:
            ux, uy = (b.x - a.x) / length, (b.y - a.y) / length
        cdef const uint16_t* open_ = &self.wanted[0, 0]
        if mode == COVER or mode == TRY or mode == PEEK:
            open_ = &self.left[0, 0]
        cdef int x, y, width = self.width
        cdef int first_row = clamp(ceil(min(a.y, b.y) - outer), self.height)
        cdef int stop_row = clamp(max(a.y, b.y) + outer + 1, self.height)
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
                    bits &= samples_in_reach(x - a.x, y - a.y, ux, uy, length, reach)
                if bits and near_walls:
                    bits = self.samples_in_sight(x, y, bits, start, end)
                if bits:
                    changed += self.apply(y * width + x, bits, mode)
        if mode != TRY and mode != PEEK:
            self.remaining += changed if mode == REMOVE else -changed
        return changed

    cdef uint16_t samples_in_sight(self, int x, int y, uint16_t bits, Point a, Point b) nogil:
        """A map cell is seen or hidden as a whole. A coarse one may have a wall across it."""
        cdef Point centre = self.on_map(x, y), eye, sample
        if self.scale == 1:
            return bits if self.in_sight(centre, a, b, EYES) else 0
        cdef double radius = HALF_DIAGONAL * self.scale
        cdef uint16_t seen = 0
        cdef int i
        if self.checker.least_room_at(centre) > radius:
            eye = between(a, b, share_along(centre, a, b))
            if self.checker.sees_all_round(eye, centre, radius):
                return bits
            if not self.in_sight(centre, a, b, 1):
                return 0
        while bits:
            i = lowest_bit(bits)
            bits &= bits - 1
            sample = self.on_map(x + <double>SAMPLE_X[i], y + <double>SAMPLE_Y[i])
            if self.in_sight(sample, a, b, 1):
                seen |= SAMPLE_BIT[i]
        return seen

    cdef bint in_sight(self, Point p, Point a, Point b, int eyes) nogil:
        """Whether p is seen from the segment's nearest point, or from so many to each side."""
        cdef double share = share_along(p, a, b), length, step
        cdef Point eye = between(a, b, share), other
        cdef double gap = distance(p, eye)
        cdef int i
        cdef double room = max(self.checker.least_room_at(p), 0.0)
        if self.checker.sees(eye, p, room):
            return True
        length = distance(a, b)
        if length < 1 or gap >= self.reach or not eyes:
            return False
        step = sqrt(self.reach * self.reach - gap * gap) / length / eyes
        for i in range(-eyes, eyes + 1):
            other = between(a, b, min(max(share + i * step, 0.0), 1.0))
            if (other.x != eye.x or other.y != eye.y) and self.checker.sees(other, p, room):
                return True
        return False

    cdef inline int apply(self, int cell, uint16_t bits, Marking mode) nogil:
        cdef uint16_t* left = &self.left[0, 0] + cell
        if mode == ADD:
            return self.add_pass(cell, bits)
        if mode == REMOVE:
            return self.remove_pass(cell, bits)
        if mode == LIST:
            self.tried.push_back(Touch(cell, bits))
            return 0
        if mode == TRY:
            self.tried.push_back(Touch(cell, left[0]))
        if mode != PEEK:
            left[0] &= ~bits
        return count_bits(bits)

    cdef inline int add_pass(self, int cell, uint16_t bits) nogil:
        """Add one in binary, for all the samples at once."""
        cdef uint16_t* digits = &self.passes[0, 0, 0] + DIGITS * <int64_t>cell
        cdef uint16_t* left = &self.left[0, 0] + cell
        cdef uint16_t covered = left[0] & bits, carry = bits
        cdef int i
        for i in range(DIGITS):
            digits[i] ^= carry
            carry &= ~digits[i]
            if i and not carry:
                break
        left[0] ^= covered
        return count_bits(covered)

    cdef inline int remove_pass(self, int cell, uint16_t bits) nogil:
        cdef uint16_t* digits = &self.passes[0, 0, 0] + DIGITS * <int64_t>cell
        cdef uint16_t* left = &self.left[0, 0] + cell
        cdef uint16_t bared = self.passed_once(cell) & bits & ~left[0], borrow = bits
        cdef int i
        for i in range(DIGITS):
            digits[i] ^= borrow
            borrow &= digits[i]
            if i and not borrow:
                break
        left[0] |= bared
        return count_bits(bared)

    cdef inline uint16_t passed_once(self, int cell) nogil:
        cdef uint16_t* digits = &self.passes[0, 0, 0] + DIGITS * <int64_t>cell
        cdef uint16_t more_often = 0
        cdef int i
        for i in range(1, DIGITS):
            more_often |= digits[i]
        return digits[0] & ~more_often

    cdef int64_t mark_line(self, const Point* points, int count, Marking mode) nogil:
        cdef int64_t changed = 0
        cdef int i
        for i in range(count - 1):
            changed += self.mark_segment(points[i], points[i + 1], mode)
        return changed

    cdef int64_t gain(self, const Point* points, int count) nogil:
        """How many missing samples a polyline would cover."""
        cdef int64_t gained = self.mark_line(points, count - 1, TRY)
        gained += self.mark_segment(points[count - 2], points[count - 1], PEEK)
        self.undo_tries()
        return gained

    cdef void undo_tries(self) nogil:
        while not self.tried.empty():
            (&self.left[0, 0])[self.tried.back().first] = self.tried.back().second
            self.tried.pop_back()

    cdef Stroke stroke(self, Point a, Point b) nogil:
        """To add and remove a segment again and again, with no geometry to do each time."""
        self.mark_segment(a, b, LIST)
        return self.take_listed()

    cdef Stroke take_listed(self) nogil:
        cdef Stroke stroke = Stroke(new Touches(self.tried))
        self.tried.clear()
        return stroke

    cdef int64_t mark_stroke(self, Stroke& stroke, Marking mode) nogil:
        cdef Touches* touches = stroke.get()
        cdef int64_t changed = 0
        cdef size_t i
        for i in range(touches.size()):
            changed += self.apply(touches[0][i].first, touches[0][i].second, mode)
        self.remaining += changed if mode == REMOVE else -changed
        return changed

    cdef int64_t covered_only_by(self, Stroke& stroke) nogil:
        cdef Touches* touches = stroke.get()
        cdef int64_t samples = 0
        cdef size_t i
        for i in range(touches.size()):
            samples += count_bits(self.passed_once(touches[0][i].first) & touches[0][i].second)
        return samples

    def mark(self, Marking mode, starts, ends, Cancel cancel not None):
        """Apply `mode` along each segment in turn; return the samples that each one changed.

        What is only tried is put back at the end.
        """
        cdef Line a = to_line(starts), b = to_line(ends)
        if a.size() != b.size():
            raise ValueError("each start needs an end")
        if mode == ADD or mode == REMOVE:
            self.keep_counts()
        gains = np.zeros(a.size(), dtype=np.int64)
        cdef int64_t[::1] out = gains
        cdef size_t i
        with nogil:
            for i in range(a.size()):
                if cancel.flag:
                    break
                out[i] = self.mark_segment(a[i], b[i], mode)
            if mode == TRY:
                self.undo_tries()
            self.tried.clear()
        return gains
