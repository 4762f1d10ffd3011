# Whether a convex body fits at a pose, and all along a move.
#
# Far from walls, a few discs that hold the body say how far it can go unchecked. Near them, the
# outline is cut into rows of cells, and each row is one look at a table of free runs.
#
# Needs moves.pxi, and a field as clearance.pxi makes it.

cdef enum:
    MOST_BODY_CORNERS = 160
    MOST_BODY_RADIUS = 150  # cells
    LONGEST_STRETCH = 16  # cells of a straight move that are checked at once
    MOST_BODY_ROWS = 2 * MOST_BODY_RADIUS + LONGEST_STRETCH + 4

cdef struct RowSpans:  # for each row from `first`, the least and the most x of a shape
    int first
    int count
    double low[MOST_BODY_ROWS]
    double high[MOST_BODY_ROWS]


def free_runs(const uint16_t[:, ::1] field not None):
    """For each cell, how many free cells there are from it to the right, itself included."""
    check_padded(field)
    runs = np.zeros_like(field)
    cdef uint16_t[:, ::1] out = runs
    cdef int x, y
    with nogil:
        for y in range(field.shape[0]):
            for x in range(field.shape[1] - 2, 0, -1):
                out[y, x] = min(out[y, x + 1] + 1, 65535) * (field[y, x] != 0)
    return runs


cdef inline void widen_span(RowSpans* spans, int row, double x) nogil:
    row -= spans.first
    spans.low[row], spans.high[row] = min(spans.low[row], x), max(spans.high[row], x)


cdef inline void trace_side(RowSpans* spans, Point a, Point b) nogil:
    """Widen the spans to hold a line. Here a cell runs from one whole number to the next."""
    if a.y > b.y:
        a, b = b, a
    cdef double slope = (b.x - a.x) / (b.y - a.y + 1e-30), x
    cdef int row
    widen_span(spans, <int>a.y, a.x)
    widen_span(spans, <int>b.y, b.x)
    for row in range(<int>a.y + 1, <int>b.y + 1):
        x = a.x + (row - a.y) * slope
        widen_span(spans, row - 1, x)
        widen_span(spans, row, x)


cdef class BodyChecker:
    """A convex outline on a map, and `discs` (rows of x, y, radius) that together hold it.

    Along a move, no point of the body goes farther than `stride` between two checks.
    """

    cdef const uint16_t[:, ::1] field
    cdef const uint16_t[:, ::1] runs
    cdef Line outline, disc_centres
    cdef vector[double] disc_radii
    cdef int width, height, leftmost, rightmost
    cdef double stride, arm, half_width

    def __cinit__(
        self, const uint16_t[:, ::1] field not None, const uint16_t[:, ::1] runs not None, outline,
        discs, double stride,
    ):
        check_padded(field)
        if runs.shape[0] != field.shape[0] or runs.shape[1] != field.shape[1]:
            raise ValueError("the runs must have the field's shape")
        outline, discs = np.asarray(outline), from_trail(to_trail(discs))
        self.outline, self.disc_centres = to_line(outline), to_line(discs[:, :2])
        self.disc_radii = discs[:, 2].tolist()
        if not 3 <= self.outline.size() <= MOST_BODY_CORNERS or not stride >= 0.01:
            raise ValueError("the outline has too few or too many corners, or the stride is 0")
        self.arm, self.half_width = np.hypot(*outline.T).max(), np.abs(outline[:, 1]).max()
        if self.arm > MOST_BODY_RADIUS:
            raise ValueError("the outline is too large")
        self.leftmost, self.rightmost = outline[:, 1].argmax(), outline[:, 1].argmin()
        self.field, self.runs, self.stride = field, runs, stride
        self.height, self.width = field.shape[0], field.shape[1]

    cdef inline int cell(self, Point p) nogil:
        """The flat index of the cell that holds p; off the map, that of a blocked cell."""
        if not (0 <= p.x < self.width - 1 and 0 <= p.y < self.height - 1):
            return 0
        return <int>(p.y + 0.5) * self.width + <int>(p.x + 0.5)

    cdef inline double room(self, BodyPose pose) nogil:
        """No obstacle is nearer to the body than this. Below 0, it tells nothing."""
        cdef double c = cos(pose.yaw), s = sin(pose.yaw), least = INFINITY, to_obstacle
        cdef Point disc, centre
        cdef size_t i
        for i in range(self.disc_centres.size()):
            disc = self.disc_centres[i]
            centre = point(pose.x + c * disc.x - s * disc.y, pose.y + s * disc.x + c * disc.y)
            to_obstacle = sqrt((&self.field[0, 0])[self.cell(centre)]) / 2
            least = min(least, to_obstacle - self.disc_radii[i])
        return least - HALF_DIAGONAL

    cdef bint find_spans(self, BodyPose pose, double ahead, RowSpans* spans) nogil:
        """The rows that the body passes over as it goes straight ahead. False below the map."""
        cdef Point corners[MOST_BODY_CORNERS]
        cdef double c = cos(pose.yaw), s = sin(pose.yaw), low = INFINITY, high = -INFINITY
        cdef double dx = c * ahead, dy = s * ahead
        cdef int i, count = self.outline.size()
        cdef Point a, b
        for i in range(count):
            a = self.outline[i]
            corners[i] = point(pose.x + 0.5 + c * a.x - s * a.y, pose.y + 0.5 + s * a.x + c * a.y)
            low, high = min(low, corners[i].y), max(high, corners[i].y)
        low, high = low + min(dy, 0.0), high + max(dy, 0.0)
        if not (0 <= low and high < 1e9):
            return False
        spans.first = <int>low
        spans.count = <int>high - spans.first + 1
        for i in range(spans.count):
            spans.low[i], spans.high[i] = INFINITY, -INFINITY
        for i in range(count):
            a, b = corners[i], corners[i + 1 if i + 1 < count else 0]
            trace_side(spans, a, b)
            if ahead != 0:
                trace_side(spans, point(a.x + dx, a.y + dy), point(b.x + dx, b.y + dy))
                if i == self.leftmost or i == self.rightmost:
                    trace_side(spans, a, point(a.x + dx, a.y + dy))
        return True

    cdef bint is_free_ahead(self, BodyPose pose, double ahead) nogil:
        cdef RowSpans spans
        cdef int i, left
        if not self.find_spans(pose, ahead, &spans) or spans.first + spans.count > self.height:
            return False
        for i in range(spans.count):
            if not (0 <= spans.low[i] and spans.high[i] < self.width):
                return False
            left = <int>spans.low[i]
            if self.runs[spans.first + i, left] <= <int>spans.high[i] - left:
                return False
        return True

    cdef inline bint fits(self, BodyPose pose) nogil:
        return self.room(pose) > 0 or self.is_free_ahead(pose, 0)

    cdef bint allows(self, BodyPose start, Move move) nogil:
        """Whether the body stays clear all through a move from a pose where it fits."""
        cdef bint is_straight = fabs(move.turn) <= NEGLIGIBLE
        # The farthest that any point of the body goes. It is checked from the end backward.
        cdef double whole = min(
            fabs(move.length) + fabs(move.turn) * self.arm,
            sqrt(
                (fabs(move.length) + fabs(move.turn) * self.half_width) ** 2
                + (move.turn * self.arm) ** 2
            ),
        )
        cdef double left = whole, step
        cdef BodyPose pose
        while left > 0:
            pose = after_move(start, move, left / whole)
            step = self.room(pose)
            if is_straight and step < 2:
                step = min(left, <double>LONGEST_STRETCH)
                if not self.is_free_ahead(pose, -step if move.length > 0 else step):
                    return False
            elif step <= 0 and not self.is_free_ahead(pose, 0):
                return False
            left -= max(step, self.stride)
        return True

    cdef bint allows_slide(self, BodyPose a, BodyPose b) nogil:
        """The same while place and heading change evenly from a to b, both included."""
        cdef double turn = signed_angle(b.yaw - a.yaw), done = 0, share, step
        cdef double whole = distance(place_of(a), place_of(b)) + fabs(turn) * self.arm
        cdef BodyPose pose
        while True:
            share = done / whole if done < whole else 1
            pose.x, pose.y = a.x + share * (b.x - a.x), a.y + share * (b.y - a.y)
            pose.yaw = a.yaw + share * turn
            step = self.room(pose)
            if step <= 0 and not self.is_free_ahead(pose, 0):
                return False
            if done >= whole or done + step >= whole:
                return True
            done += max(step, self.stride)

    def fitting(self, poses):
        """For each pose, whether the body fits there."""
        cdef Trail trail = to_trail(poses)
        fitting = np.empty(trail.size(), dtype=bool)
        cdef uint8_t[::1] out = fitting.view(np.uint8)
        cdef size_t i
        with nogil:
            for i in range(trail.size()):
                out[i] = self.fits(trail[i])
        return fitting

    def unsafe_segments(self, poses):
        """For each step from one pose to the next, whether the body touches anything."""
        cdef Trail trail = to_trail(poses)
        unsafe = np.empty(trail.size() - 1, dtype=bool)
        cdef uint8_t[::1] out = unsafe.view(np.uint8)
        cdef size_t i
        with nogil:
            for i in range(trail.size() - 1):
                out[i] = not self.allows_slide(trail[i], trail[i + 1])
        return unsafe
