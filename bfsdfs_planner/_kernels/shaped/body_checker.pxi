# Whether a convex body fits at a pose, and all along a move.
#
# Far from walls, a few discs that hold the body say how far it can go unchecked. Near them, a pose
# is checked by cutting the outline into rows of cells, each of which is one look at a table of free
# runs. A move is checked for its first contact: either a corner of the body enters a blocked cell,
# or a corner of an obstacle enters the body.
#
# Needs moves.pxi and CollisionChecker.

cdef enum:
    MOST_BODY_CORNERS = 160
    MOST_BODY_RADIUS = 150  # cells
    MOST_BODY_ROWS = 2 * MOST_BODY_RADIUS + 4
    LONGEST_STRETCH = 16  # cells of a move that are checked at once
    BAND_ROWS = 4  # of cells, whose obstacles' corners are listed together

cdef struct RowSpans:  # for each row from `first`, the least and the most x of a shape
    int first
    int count
    double low[MOST_BODY_ROWS]
    double high[MOST_BODY_ROWS]


@cython.final
cdef class Obstacles:
    """A clearance field, with the tables that bodies of any outline are checked against."""

    cdef CollisionChecker rays
    cdef uint16_t[:, ::1] runs  # the free cells from each one to the right, itself included
    cdef Line corners  # the convex ones, band by band and from left to right
    cdef int32_t[:, ::1] first_corner  # [band, column]: of those on its left side or farther right

    def __cinit__(self, const uint16_t[:, ::1] field not None):
        self.rays = CollisionChecker(field, 0)
        cdef int height = field.shape[0], width = field.shape[1], x, y, band
        self.runs = np.zeros_like(field)
        self.first_corner = np.empty((height // BAND_ROWS + 1, width + 1), dtype=np.int32)
        with nogil:
            for y in range(height):
                for x in range(width - 2, 0, -1):
                    self.runs[y, x] = min(self.runs[y, x + 1] + 1, 65535) * (field[y, x] != 0)
            for band in range(self.first_corner.shape[0]):
                for x in range(width + 1):
                    self.first_corner[band, x] = self.corners.size()
                    for y in range(max(band * BAND_ROWS, 1), min((band + 1) * BAND_ROWS, height)):
                        if 0 < x < width and self.has_corner(x, y):
                            self.corners.push_back(point(x - 0.5, y - 0.5))

    cdef inline bint has_corner(self, int x, int y) nogil:
        """Whether a blocked cell between two free ones has its tip at this cell's lower left."""
        cdef bint low_left = self.runs[y - 1, x - 1] != 0, low_right = self.runs[y - 1, x] != 0
        cdef bint high_left = self.runs[y, x - 1] != 0, high_right = self.runs[y, x] != 0
        return (low_left & high_right) != (low_right & high_left)


cdef inline void widen_span(RowSpans* spans, int row, double x) nogil:
    row -= spans.first
    spans.low[row], spans.high[row] = lesser(spans.low[row], x), greater(spans.high[row], x)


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


@cython.final
cdef class BodyChecker:
    """A convex outline, anticlockwise, and `discs` (rows of x, y, radius) that together hold it.

    Between two checks along a move, the body can cut into an obstacle by half a `stride` at most.
    """

    cdef Obstacles obstacles
    cdef const uint16_t[:, ::1] field
    cdef Line outline, disc_centres
    cdef vector[double] disc_radii
    cdef Point low, high  # the outline's bounding box
    cdef int width, height
    cdef double stride, arm, half_width

    def __cinit__(self, Obstacles obstacles not None, outline, discs, double stride):
        outline, discs = np.asarray(outline), from_poses(to_poses(discs))
        self.outline, self.disc_centres = to_line(outline), to_line(discs[:, :2])
        self.disc_radii = discs[:, 2].tolist()
        if not 3 <= self.outline.size() <= MOST_BODY_CORNERS or not stride >= 0.01:
            raise ValueError("the outline has too few or too many corners, or the stride is 0")
        self.arm, self.half_width = np.hypot(*outline.T).max(), np.abs(outline[:, 1]).max()
        if self.arm > MOST_BODY_RADIUS:
            raise ValueError("the outline is too large")
        self.low, self.high = to_line([outline.min(axis=0)])[0], to_line([outline.max(axis=0)])[0]
        self.obstacles, self.field, self.stride = obstacles, obstacles.rays.field, stride
        self.height, self.width = self.field.shape[0], self.field.shape[1]

    cdef inline int cell(self, Point p) nogil:
        """The flat index of the cell that holds p; off the map, that of a blocked cell."""
        if not (0 <= p.x < self.width - 1 and 0 <= p.y < self.height - 1):
            return 0
        return <int>(p.y + 0.5) * self.width + <int>(p.x + 0.5)

    cdef inline double room(self, BodyPose pose) nogil:
        """No obstacle is nearer to the body than this. Below 0, it tells nothing."""
        cdef double least = INFINITY, to_obstacle
        cdef size_t i
        for i in range(self.disc_centres.size()):
            to_obstacle = sqrtf(self.field_at(on_body(pose, self.disc_centres[i]))) / 2
            least = lesser(least, to_obstacle - self.disc_radii[i])
        return least - HALF_DIAGONAL

    cdef inline uint16_t field_at(self, Point p) nogil:
        return (&self.field[0, 0])[self.cell(p)]

    cdef bint find_spans(self, BodyPose pose, RowSpans* spans) nogil:
        """The rows under the body. False if those are below the map."""
        cdef Point corners[MOST_BODY_CORNERS]
        cdef double low = INFINITY, high = -INFINITY
        cdef int i, count = self.outline.size()
        pose.x, pose.y = pose.x + 0.5, pose.y + 0.5
        for i in range(count):
            corners[i] = on_body(pose, self.outline[i])
            low, high = lesser(low, corners[i].y), greater(high, corners[i].y)
        if not (0 <= low and high < 1e9 and high - low < MOST_BODY_ROWS - 2):
            return False
        spans.first = <int>low
        spans.count = <int>high - spans.first + 1
        for i in range(spans.count):
            spans.low[i], spans.high[i] = INFINITY, -INFINITY
        for i in range(count):
            trace_side(spans, corners[i], corners[i + 1 if i + 1 < count else 0])
        return True

    cdef bint is_free(self, BodyPose pose) nogil:
        cdef RowSpans spans
        cdef int i, left
        if not self.find_spans(pose, &spans) or spans.first + spans.count > self.height:
            return False
        for i in range(spans.count):
            if not (0 <= spans.low[i] and spans.high[i] < self.width):
                return False
            left = <int>spans.low[i]
            if self.obstacles.runs[spans.first + i, left] <= <int>spans.high[i] - left:
                return False
        return True

    cdef inline bint fits(self, BodyPose pose) nogil:
        return self.room(pose) > 0 or self.is_free(pose)

    cdef bint makes_contact(self, BodyPose start, BodyPose end, double farthest) nogil:
        """Between two near poses, from one to the other of which no point goes over `farthest`."""
        cdef Point a, b, low = point(INFINITY, INFINITY), high = point(-INFINITY, -INFINITY)
        cdef double ample = 4 * (farthest + HALF_DIAGONAL) * (farthest + HALF_DIAGONAL)
        cdef int i, band, left, stop
        cdef uint16_t clearance
        for i in range(<int>self.outline.size()):
            a, b = on_body(start, self.outline[i]), on_body(end, self.outline[i])
            clearance = self.field_at(b)
            if not clearance or (clearance < ample and self.crosses_wall(a, b)):
                return True
            low = point(lesser(low.x, lesser(a.x, b.x)), lesser(low.y, lesser(a.y, b.y)))
            high = point(greater(high.x, greater(a.x, b.x)), greater(high.y, greater(a.y, b.y)))

        left, stop = clamp(low.x + 1.5, self.width), clamp(high.x + 1.5, self.width)
        for band in range(
            clamp(low.y + 1.5, self.height) // BAND_ROWS,
            clamp(high.y + 0.5, self.height) // BAND_ROWS + 1,
        ):
            for i in range(
                self.obstacles.first_corner[band, left], self.obstacles.first_corner[band, stop]
            ):
                a = self.obstacles.corners[i]
                if self.is_crossed(in_frame_of(start, a), in_frame_of(end, a)):
                    return True
        return False

    cdef inline bint crosses_wall(self, Point a, Point b) nogil:
        """The box round a short line is mostly free, which is quicker to see than by a ray."""
        cdef int first = self.cell(point(lesser(a.x, b.x), a.y))
        cdef int last = self.cell(point(lesser(a.x, b.x), b.y))
        cdef int columns = clamp(greater(a.x, b.x) + 0.5, self.width)
        columns -= clamp(lesser(a.x, b.x) + 0.5, self.width)
        cdef const uint16_t* runs = &self.obstacles.runs[0, 0]
        cdef int row
        if iabs(first - last) <= 3 * self.width and first and last:
            row = min(first, last)
            while runs[row] > columns:
                if row == max(first, last):
                    return False
                row += self.width
        return self.obstacles.rays.cast_ray(a, b) < 1

    cdef inline bint is_crossed(self, Point a, Point b) nogil:
        """Whether a segment in the body's frame has any part inside the outline."""
        cdef double beside_box = greater(
            greater(lesser(a.x, b.x) - self.high.x, self.low.x - greater(a.x, b.x)),
            greater(lesser(a.y, b.y) - self.high.y, self.low.y - greater(a.y, b.y)),
        )
        if beside_box >= 0:
            return False
        cdef double enters = 0, leaves = 1, a_inside, b_inside
        cdef Point p = self.outline.back(), q
        for q in self.outline:
            a_inside, b_inside = slant(p, q, p, a), slant(p, q, p, b)
            if a_inside <= 0 and b_inside <= 0:
                return False
            if a_inside < 0:
                enters = greater(enters, a_inside / (a_inside - b_inside))
            elif b_inside < 0:
                leaves = lesser(leaves, a_inside / (a_inside - b_inside))
            p = q
        return enters < leaves

    cdef inline bint allows(self, BodyPose start, Move move) nogil:
        """Whether the body stays clear all through a move from a pose where it fits."""
        cdef BodyPose end = after_move(start, move, 1)
        return self.allows_to(start, move, end, self.room(end))

    cdef bint allows_to(self, BodyPose start, Move move, BodyPose pose, double room) nogil:
        """The same, if the pose after the move is known, and its `room` or anything less."""
        # The farthest that any point of the body goes. It is checked from the end backward.
        cdef double turn = fabs(move.turn), outer_side = fabs(move.length) + turn * self.half_width
        cdef double whole = lesser(
            fabs(move.length) + turn * self.arm,
            sqrt(outer_side * outer_side + turn * self.arm * turn * self.arm),
        )
        if room >= whole:
            return True
        if whole * turn <= 2 * self.stride and whole <= LONGEST_STRETCH:
            return not self.makes_contact(start, pose, whole)
        cdef double left = whole, step, stretch = LONGEST_STRETCH
        if turn > NEGLIGIBLE:  # such an arc bulges from its chord by a quarter of a stride
            stretch = lesser(sqrt(2 * self.stride * whole / turn), stretch)
        stretch = greater(stretch, self.stride)
        cdef BodyPose earlier
        cdef bint is_leap
        while room < left:
            is_leap = room >= lesser(stretch / 2, 2)
            step = room if is_leap else lesser(stretch, left)
            left -= step
            earlier = after_move(start, move, left / whole) if left else start
            if not is_leap and self.makes_contact(earlier, pose, step):
                return False
            if not left:
                break
            pose, room = earlier, self.room(earlier)
        return True

    cdef bint allows_slide(self, BodyPose a, BodyPose b) nogil:
        """The same while place and heading change evenly from a to b, both included.

        This judges finished paths, so it looks at whole poses and relies on nothing before them.
        """
        cdef double turn = signed_angle(b.yaw - a.yaw), done = 0, step
        cdef double whole = distance(place_of(a), place_of(b)) + fabs(turn) * self.arm
        cdef BodyPose pose = a
        cdef Point place
        while True:
            step = self.room(pose)
            if step <= 0 and not self.is_free(pose):
                return False
            if done >= whole or done + step >= whole:
                return True
            done = lesser(done + greater(step, self.stride), whole)
            place = between(place_of(a), place_of(b), done / whole)
            pose = pose_at(place.x, place.y, a.yaw + done / whole * turn)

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
