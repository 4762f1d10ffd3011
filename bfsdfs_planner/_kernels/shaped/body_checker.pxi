# Whether a convex body fits at a pose, and all along a move.
#
# Far from walls, a few discs that hold the body say how far it can go unchecked. Near them, the
# outline is cut into rows of cells, and each row is one look at a table of free runs. A stretch of
# a move is checked at once, as the rows that the body sweeps over.
#
# Needs moves.pxi, and a field as clearance.pxi makes it.

cdef enum:
    MOST_BODY_CORNERS = 160
    MOST_BODY_RADIUS = 150  # cells
    LONGEST_STRETCH = 16  # cells of a move that are checked at once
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

    Between two checks along a move, the body can cut into an obstacle by half a `stride` at most.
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
        outline, discs = np.asarray(outline), from_poses(to_poses(discs))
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

    cdef inline void place_corners(self, BodyPose pose, Point* corners) nogil:
        cdef double c = cos(pose.yaw), s = sin(pose.yaw)
        cdef Point a
        cdef size_t i
        for i in range(self.outline.size()):
            a = self.outline[i]
            corners[i] = point(pose.x + 0.5 + c * a.x - s * a.y, pose.y + 0.5 + s * a.x + c * a.y)

    cdef bint find_spans(self, BodyPose start, BodyPose end, RowSpans* spans) nogil:
        """The rows under the body at two near poses, and under the lines between their corners.

        False if those are below the map.
        """
        cdef Point a[MOST_BODY_CORNERS]
        cdef Point b[MOST_BODY_CORNERS]
        cdef bint turns = start.yaw != end.yaw
        cdef bint moves = turns or start.x != end.x or start.y != end.y
        cdef double low = INFINITY, high = -INFINITY
        cdef int i, following, count = self.outline.size()
        self.place_corners(start, a)
        if moves:
            self.place_corners(end, b)
        for i in range(count):
            low, high = min(low, a[i].y), max(high, a[i].y)
            if moves:
                low, high = min(low, b[i].y), max(high, b[i].y)
        if not (0 <= low and high < 1e9 and high - low < MOST_BODY_ROWS - 2):
            return False
        spans.first = <int>low
        spans.count = <int>high - spans.first + 1
        for i in range(spans.count):
            spans.low[i], spans.high[i] = INFINITY, -INFINITY
        for i in range(count):
            following = i + 1 if i + 1 < count else 0
            trace_side(spans, a[i], a[following])
            if moves:
                trace_side(spans, b[i], b[following])
                if turns or i == self.leftmost or i == self.rightmost:
                    trace_side(spans, a[i], b[i])
        return True

    cdef bint is_free_between(self, BodyPose start, BodyPose end) nogil:
        cdef RowSpans spans
        cdef int i, left
        if not self.find_spans(start, end, &spans) or spans.first + spans.count > self.height:
            return False
        for i in range(spans.count):
            if not (0 <= spans.low[i] and spans.high[i] < self.width):
                return False
            left = <int>spans.low[i]
            if self.runs[spans.first + i, left] <= <int>spans.high[i] - left:
                return False
        return True

    cdef inline bint fits(self, BodyPose pose) nogil:
        return self.room(pose) > 0 or self.is_free_between(pose, pose)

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
        cdef double left = whole, step, stretch = LONGEST_STRETCH
        if not is_straight:  # an arc of this length bulges from its chord by a quarter of a stride
            stretch = min(sqrt(2 * self.stride * whole / fabs(move.turn)), stretch)
        stretch = max(stretch, self.stride)
        cdef BodyPose earlier, pose = after_move(start, move, 1)
        while left > 0:
            step = self.room(pose)
            if step >= left:
                return True
            if step >= min(stretch / 2, 2.0):
                left -= step
                pose = after_move(start, move, left / whole)
                continue
            left = max(left - stretch, 0.0)
            earlier = after_move(start, move, left / whole) if left else start
            if not self.is_free_between(earlier, pose):
                return False
            pose = earlier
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
            if step <= 0 and not self.is_free_between(pose, pose):
                return False
            if done >= whole or done + step >= whole:
                return True
            done += max(step, self.stride)

    def fitting(self, poses):
        """For each pose, whether the body fits there."""
        cdef Poses path = to_poses(poses)
        fitting = np.empty(path.size(), dtype=bool)
        cdef uint8_t[::1] out = fitting.view(np.uint8)
        cdef size_t i
        with nogil:
            for i in range(path.size()):
                out[i] = self.fits(path[i])
        return fitting

    def unsafe_segments(self, poses):
        """For each step from one pose to the next, whether the body touches anything."""
        cdef Poses path = to_poses(poses)
        unsafe = np.empty(path.size() - 1, dtype=bool)
        cdef uint8_t[::1] out = unsafe.view(np.uint8)
        cdef size_t i
        with nogil:
            for i in range(path.size() - 1):
                out[i] = not self.allows_slide(path[i], path[i + 1])
        return unsafe
