# Which floor a tool covers. A cell is 15 sample points, held as the bits of one number.
#
# No two samples share a row or a column, so a lane's edge is measured to a fifteenth of a cell.
# The cells are the map's or, for a tool that is many of those wide, those of a coarser grid.
#
# Needs common.pxi, CollisionChecker, and is_within_any from polygons.pxi.

cdef enum:
    SAMPLES = 15
    WHOLE = 32767  # every sample's bit
    LANES = 16  # the samples and one to spare, so that they fill vectors of four
    EYES = 3  # points to each side, along a segment, from which a hidden cell is looked for

cpdef enum Marking:
    COVER  # clear the samples in reach
    TRY  # the same, noting what to put back
    ADD  # count one more pass over them
    REMOVE  # count one fewer
    PEEK  # change nothing, but count what COVER would
    LIST  # change nothing, but note all that is in reach

cdef struct Touch:  # a cell, and some of its samples
    int32_t cell
    uint32_t bits

cdef struct NearCell:  # one that a segment may reach
    int32_t x
    int32_t y

cdef struct Offset:  # from the middle of a segment
    float along
    float across
    float gap  # to the segment, squared

ctypedef vector[Touch] Touches
ctypedef shared_ptr[Touches] Stroke  # all that one segment covers

SAMPLES_PER_CELL = SAMPLES
WHOLE_CELL = WHOLE

cdef float SAMPLE_X[LANES]
cdef float SAMPLE_Y[LANES]
for _sample in range(SAMPLES):  # a lattice: each next sample is one column on, and four rows up
    SAMPLE_X[_sample] = (_sample - 7) / 15.0
    SAMPLE_Y[_sample] = ((4 * _sample + 9) % 15 - 7) / 15.0

cdef uint8_t BITS_IN_BYTE[256]
for _byte in range(256):
    BITS_IN_BYTE[_byte] = bin(_byte).count("1")


cdef inline int count_samples(uint16_t bits) nogil:
    return BITS_IN_BYTE[bits & 255] + BITS_IN_BYTE[bits >> 8]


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
                        out[y, x] |= 1 << i
    return coarse


# Which samples of a cell are in reach of a segment. The cell lies `along` and `across` from the
# segment's middle, and each sample so from the cell. It is C, as Cython has no vectors of numbers.
cdef extern from *:
    """
    typedef float Floats __attribute__((vector_size(16), aligned(4)));
    typedef int Ints __attribute__((vector_size(16)));

    static inline int samples_in_reach(
        float along, float across, const float* alongs, const float* acrosses, float half_length,
        float reach, int is_near_an_end
    ) {
        Ints found = {0, 0, 0, 0}, bits = {1, 2, 4, 8};
        for (int i = 0; i < 16; i += 4, bits <<= 4) {
            Floats aside = across + *(const Floats*)(acrosses + i), gap = aside * aside;
            if (is_near_an_end) {
                Floats ahead = along + *(const Floats*)(alongs + i);
                Floats beyond = (Floats)((Ints)ahead & 0x7FFFFFFF) - half_length;  // no sign bit
                gap += (Floats)((Ints)(beyond * beyond) & (beyond > 0));
            }
            found |= bits & (gap <= reach * reach);
        }
        return found[0] + found[1] + found[2] + found[3];
    }
    """
    int samples_in_reach(float, float, const float*, const float*, float, float, bint) nogil


# How often the tool has passed over a sample is a byte, so a cell's counts are two 64-bit numbers.
# A count of 256 runs over into the next, which does no lasting harm.
cdef uint64_t ONE_IN_BYTES[256]  # for each set of eight samples
for _byte in range(256):
    ONE_IN_BYTES[_byte] = int.from_bytes(bytes([_byte >> _bit & 1 for _bit in range(8)]), "little")


cdef inline uint16_t bytes_that_are(uint64_t counts, int count) nogil:
    """A bit for each of the eight bytes that holds this count."""
    cdef uint64_t ones = 0x0101010101010101ULL, other = counts ^ (ones * count)
    cdef uint64_t differs = (((other & 127 * ones) + 127 * ones) | other) >> 7
    return (~differs & ones) * 0x0102040810204080ULL >> 56


cdef inline uint16_t passed(const uint64_t* counts, int times) nogil:
    """The samples of a cell that have been passed over just so often."""
    return bytes_that_are(counts[0], times) | bytes_that_are(counts[1], times) << 8


@cython.final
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
    cdef uint64_t[:, ::1] passes  # two numbers a cell
    cdef Touches tried
    cdef vector[NearCell] near  # these three are room for the work on one segment
    cdef vector[Offset] offsets
    cdef Touches touches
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
                    remaining += count_samples(wanted[y, x])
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
            self.passes = np.zeros((self.height * self.width, 2), dtype=np.uint64)
            self.counting = True

    cdef int64_t mark_segment(self, Point start, Point end, Marking mode, double kept=0) nogil:
        """Apply `mode` to what the tool reaches on the way; return how many samples changed.

        The segment is known to keep `kept` from the walls.
        """
        if not self.may_work(start, end):
            return 0
        cdef const uint16_t* open_ = &self.wanted[0, 0]
        if mode == COVER or mode == TRY or mode == PEEK:
            open_ = &self.left[0, 0]
        cdef Point a = self.on_grid(start), b = self.on_grid(end)
        cdef int i, count = self.find_near_cells(a, b, open_)
        if not count:
            return 0
        self.find_touches(a, b, open_, count)
        cdef Touch* touches = self.touches.data()
        if kept < self.reach and not self.checker.keeps(start, end, self.reach):
            for i in range(count):
                if touches[i].bits:
                    touches[i].bits = self.samples_in_sight(
                        self.near[i].x, self.near[i].y, touches[i].bits, start, end
                    )
        return self.apply(touches, count, mode)

    cdef inline int find_near_cells(self, Point a, Point b, const uint16_t* open_) nogil:
        """Put the cells round a segment that have open samples in `near`; return how many."""
        if a.y > b.y:
            a, b = b, a
        cdef double outer = self.reach / self.scale + HALF_DIAGONAL
        cdef double left = lesser(a.x, b.x) - outer, right = greater(a.x, b.x) + outer
        cdef double slope = 0, half_width = INFINITY, middle
        if b.y - a.y > 1e-6:  # each row crosses a band along the segment's line
            slope = (b.x - a.x) / (b.y - a.y)
            half_width = outer * sqrt(1 + slope * slope)
        cdef int x, y, first, stop, count = 0
        cdef NearCell* near
        cdef const uint16_t* row
        for y in range(clamp(ceil(a.y - outer), self.height), clamp(b.y + outer + 1, self.height)):
            middle = a.x + (y - a.y) * slope
            first = clamp(ceil(greater(middle - half_width, left)), self.width)
            stop = clamp(lesser(middle + half_width, right) + 1, self.width)
            if <int>self.near.size() < count + self.width:
                self.near.resize(count + self.width)
            near, row = self.near.data(), open_ + y * self.width
            for x in range(first, stop):
                near[count].x, near[count].y = x, y
                count += row[x] != 0
        return count

    cdef inline void find_touches(self, Point a, Point b, const uint16_t* open_, int count) nogil:
        """For each of the near cells, put its open samples that are in reach in `touches`."""
        cdef double length = distance(a, b), ux = 1, uy = 0, x, y, along, across, beyond
        if length > 1e-9:
            ux, uy = (b.x - a.x) / length, (b.y - a.y) / length
        if <int>self.touches.size() < count:
            self.touches.resize(count)
            self.offsets.resize(count)
        cdef Point middle = between(a, b, 0.5)
        cdef const NearCell* near = self.near.data()
        cdef Touch* touches = self.touches.data()
        cdef Offset* offsets = self.offsets.data()
        cdef int i, width = self.width
        for i in range(count):
            x, y = near[i].x - middle.x, near[i].y - middle.y
            along, across = x * ux + y * uy, x * uy - y * ux
            beyond = greater(fabs(along) - length / 2, 0)
            offsets[i].along, offsets[i].across = along, across
            offsets[i].gap = beyond * beyond + across * across
            touches[i].cell = near[i].y * width + near[i].x
        cdef float alongs[LANES]
        cdef float acrosses[LANES]
        for i in range(LANES):
            alongs[i] = SAMPLE_X[i] * <float>ux + SAMPLE_Y[i] * <float>uy
            acrosses[i] = SAMPLE_X[i] * <float>uy - SAMPLE_Y[i] * <float>ux

        cdef float reach = self.reach / self.scale, half_length = length / 2
        cdef float middle_part = half_length - HALF_DIAGONAL
        # A cell whose centre is within `inner` is wholly in reach; beyond `outer`, wholly out.
        cdef float inner = greater(reach - HALF_DIAGONAL, 0), outer = reach + HALF_DIAGONAL
        cdef Offset at
        cdef int bits
        for i in range(count):
            at = offsets[i]
            if at.gap < inner * inner:
                bits = WHOLE
            elif fabsf(at.along) < middle_part:
                bits = samples_in_reach(0, at.across, alongs, acrosses, 0, reach, False)
            elif at.gap <= outer * outer:
                bits = samples_in_reach(
                    at.along, at.across, alongs, acrosses, half_length, reach, True
                )
            else:
                bits = 0
            touches[i].bits = bits & open_[touches[i].cell]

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
        cdef int cells[SAMPLES]  # of the map, under the samples so far
        cdef int earlier
        for i in range(SAMPLES):
            cells[i] = -1
            if bits >> i & 1:
                sample = self.on_map(x + <double>SAMPLE_X[i], y + <double>SAMPLE_Y[i])
                cells[i], earlier = self.checker.cell(sample), 0
                while cells[earlier] != cells[i]:
                    earlier += 1
                if earlier < i:
                    seen |= (seen >> earlier & 1) << i
                elif self.in_sight(self.checker.centre(cells[i]), a, b, 1):
                    seen |= 1 << i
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

    cdef int64_t apply(self, const Touch* touches, int count, Marking mode) nogil:
        cdef uint16_t* left = &self.left[0, 0]
        cdef int64_t changed = 0
        cdef int i
        if mode == ADD or mode == REMOVE:
            return self.count_pass(touches, count, mode == ADD)
        if mode == LIST:
            for i in range(count):
                if touches[i].bits:
                    self.tried.push_back(touches[i])
            return 0
        if mode == TRY:
            self.tried.resize(self.tried.size() + count)
            memcpy(&self.tried[self.tried.size() - count], touches, count * sizeof(Touch))
        for i in range(count):
            changed += count_samples(touches[i].bits)
        for i in range(count if mode != PEEK else 0):
            left[touches[i].cell] ^= touches[i].bits
        if mode == COVER:
            self.remaining -= changed
        return changed

    cdef inline int64_t count_pass(self, const Touch* touches, int count, bint is_added) nogil:
        """Count one pass more, or one fewer; return the samples that it alone covers."""
        cdef uint16_t* left = &self.left[0, 0]
        cdef uint64_t* passes = &self.passes[0, 0]
        cdef uint64_t* counts
        cdef int64_t cell, changed = 0
        cdef uint16_t bits
        cdef int i
        for i in range(count):
            cell, bits = touches[i].cell, touches[i].bits
            counts = passes + 2 * cell
            if is_added:
                counts[0] += ONE_IN_BYTES[bits & 255]
                counts[1] += ONE_IN_BYTES[bits >> 8]
                bits &= left[cell]
            else:
                counts[0] -= ONE_IN_BYTES[bits & 255]
                counts[1] -= ONE_IN_BYTES[bits >> 8]
                bits &= passed(counts, 0) & ~left[cell]
            left[cell] ^= bits
            changed += count_samples(bits)
        self.remaining += -changed if is_added else changed
        return changed

    cdef int64_t gain(self, const Point* points, int count, double kept) nogil:
        """How many missing samples a polyline would cover. It keeps `kept` from the walls."""
        cdef int64_t gained = 0
        cdef Marking mode
        cdef int i
        for i in range(1, count):
            mode = TRY if i + 1 < count else PEEK
            gained += self.mark_segment(points[i - 1], points[i], mode, kept)
        self.undo_tries()
        return gained

    cdef void undo_tries(self) nogil:
        cdef uint16_t* left = &self.left[0, 0]
        cdef Touch touch
        for touch in self.tried:
            left[touch.cell] |= touch.bits
        self.tried.clear()

    cdef Stroke stroke(self, Point a, Point b) nogil:
        """To add and remove a segment again and again, with no geometry to do each time."""
        self.mark_segment(a, b, LIST)
        return self.take_listed()

    cdef Stroke take_listed(self) nogil:
        cdef Stroke stroke = Stroke(new Touches(self.tried))
        self.tried.clear()
        return stroke

    cdef inline int64_t mark_stroke(self, Stroke& stroke, Marking mode) nogil:
        """ADD or REMOVE it."""
        return self.count_pass(stroke.get().data(), stroke.get().size(), mode == ADD)

    cdef int64_t covered_only_by(self, Stroke& stroke) nogil:
        cdef int64_t samples = 0
        cdef Touch touch
        cdef uint16_t bits
        cdef size_t i
        for i in range(stroke.get().size()):
            touch = stroke.get()[0][i]
            bits = passed(&self.passes[touch.cell, 0], 1) & touch.bits
            samples += count_samples(bits)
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
