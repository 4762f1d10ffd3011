# Questions about the points that a scanner has seen. Lengths are metres.
#
# Needs: common.pxi and scan_matching.pxi.

cdef enum:
    BEARINGS = 360  # a view has one range for each degree
    HASH_SIDE = 64  # along each side of the hash grid, which wraps round


cdef inline int bearing_of(Point p, Point eye) nogil:
    return <int>(heading(eye, p) / (2 * M_PI) * BEARINGS + BEARINGS + 0.5) % BEARINGS


def bearings_of(directions):
    """The nearest whole degree to each direction, from 0 to 359."""
    cdef Line line = to_line(directions)
    bearings = np.empty(line.size(), dtype=np.intp)
    cdef Py_ssize_t[::1] out = bearings
    cdef size_t i
    for i in range(line.size()):
        out[i] = bearing_of(line[i], point(0, 0))
    return bearings


def view_along(
    pose,
    eye,
    ends,
    const double[::1] lengths not None,
    const double[::1] blind_within not None,
    double range_min,
):
    """Sort rays by their bearing in the frame in which `pose` is given. The rays are within it.

    For each degree, it returns the least of the `lengths` that are not 0, and `blind_within`.
    """
    cdef Line line = to_line(ends)
    cdef Point centre = point(eye[0], eye[1]), ray
    cdef Placement robot = placement(0, 0, pose[2])
    if not (<size_t>lengths.shape[0] == <size_t>blind_within.shape[0] == line.size()):
        raise ValueError("it takes two numbers for each ray")
    if not fabs(centre.x) + fabs(centre.y) + fabs(robot.sine) < 1e10:
        raise ValueError("the eye and the pose must be finite")
    ranges, limits = np.zeros(BEARINGS), np.empty(BEARINGS)
    cdef double[::1] least = ranges, limit = limits
    cdef int bearing
    cdef size_t i
    limit[:] = range_min
    for i in range(line.size()):
        ray = turned_by(robot, point(line[i].x - centre.x, line[i].y - centre.y))
        bearing = bearing_of(ray, point(0, 0))
        if lengths[i] > 0 and (least[bearing] == 0 or lengths[i] < least[bearing]):
            least[bearing] = lengths[i]
        if blind_within[i] > range_min:
            limit[bearing] = blind_within[i]
    return ranges, limits


def ranges_by_bearing(points, eye):
    """For each whole degree round the eye, the distance to the nearest point; 0 if none."""
    cdef Line line = to_line(points)
    cdef Point centre = point(eye[0], eye[1])
    if not (fabs(centre.x) < INFINITY and fabs(centre.y) < INFINITY):
        raise ValueError("the eye must be finite")
    ranges = np.zeros(BEARINGS)
    cdef double[::1] out = ranges
    cdef double length
    cdef int bearing
    cdef size_t i
    for i in range(line.size()):
        bearing = bearing_of(line[i], centre)
        length = distance(line[i], centre)
        if out[bearing] == 0 or length < out[bearing]:
            out[bearing] = length
    return ranges


cdef inline double range_about(const double[::1] ranges, int bearing) nogil:
    """The shortest of the three rays about a bearing; -inf without a ray."""
    cdef double least = INFINITY, length
    cdef int side
    for side in range(-1, 2):
        length = ranges[(bearing + side + BEARINGS) % BEARINGS]
        if length > 0:
            least = min(least, length)
    return least if least < INFINITY else -INFINITY


def seen_beyond(const double[::1] ranges not None, eye, points):
    """How far past each point the nearest of the three rays about it ends; -inf without a ray."""
    cdef Line line = to_line(points)
    cdef Point centre = point(eye[0], eye[1])
    if ranges.shape[0] != BEARINGS or not (fabs(centre.x) < INFINITY and fabs(centre.y) < INFINITY):
        raise ValueError("a view needs a finite eye, and a range for each degree")
    beyond = np.empty(line.size())
    cdef double[::1] out = beyond
    cdef size_t i
    for i in range(line.size()):
        out[i] = range_about(ranges, bearing_of(line[i], centre)) - distance(line[i], centre)
    return beyond


cdef inline int bucket_of(int64_t column, int64_t row) nogil:
    return (row & (HASH_SIDE - 1)) * HASH_SIDE + (column & (HASH_SIDE - 1))


cdef vector[int32_t] nearest_of(Line& asked, Line& known, double radius) nogil:
    """A bucket is two radii wide, so four buckets hold all that is near a point."""
    cdef vector[int32_t] first, following, nearest
    first.resize(HASH_SIDE * HASH_SIDE, -1)
    following.resize(known.size())
    nearest.resize(asked.size(), -1)
    cdef double per_metre = 0.5 / radius, least, dx, dy
    cdef int64_t column, row
    cdef int bucket, other, corner
    cdef size_t i
    for i in range(known.size()):
        column, row = <int64_t>ceil(known[i].x * per_metre), <int64_t>ceil(known[i].y * per_metre)
        bucket = bucket_of(column, row)
        following[i] = first[bucket]
        first[bucket] = i
    for i in range(asked.size()):
        least = radius * radius
        column = <int64_t>ceil(asked[i].x * per_metre - 0.5)
        row = <int64_t>ceil(asked[i].y * per_metre - 0.5)
        for corner in range(4):
            other = first[bucket_of(column + corner % 2, row + corner // 2)]
            while other >= 0:
                dx, dy = asked[i].x - known[other].x, asked[i].y - known[other].y
                if dx * dx + dy * dy <= least:
                    least = dx * dx + dy * dy
                    nearest[i] = other
                other = following[other]
    return nearest


def nearest_within(points, others, double radius):
    """For each point, the index of the nearest of the others within the radius; else -1."""
    if not radius >= 1e-4:
        raise ValueError("the radius must be at least 0.0001")
    cdef Line asked = to_line(points), known = to_line(others)
    cdef vector[int32_t] nearest = nearest_of(asked, known, radius)
    return from_ints(nearest.data(), nearest.size())


cdef double SAME_ECHO = 0.03  # metres between two scans' points on the same thing
cdef double MARK_LIFETIME = 5.0  # seconds for which a hidden mark is kept
cdef double UNSEEN_LIFETIME = 60.0  # the same, for one that the scanner would not see if it were there

# A mark's evidence rises with each scan that hits it, and falls with each that misses it.
# Sunlight gives stray points in ever new places, so they never count as obstacles.
cdef enum:
    HIT_EVIDENCE = 1
    MISS_EVIDENCE = 2
    OBSTACLE_EVIDENCE = 3
    MOST_EVIDENCE = 5


cdef struct EchoMark:
    Point at
    double seen
    int evidence
    bint is_mapped


cdef class EchoMarks:
    """The places from which echoes have lately come."""

    cdef vector[EchoMark] marks
    cdef size_t newest  # how many of the first marks are from the last scan

    def update(self, view, echoes, on_surface, is_mapped, double hidden):
        """A scan's echoes replace the marks that its `View` shows. Other marks stay a while.

        A ray that ends `hidden` short of a mark says nothing about it.
        """
        cdef Line new = to_line(echoes), old, eyes = to_line([view.eye])
        cdef const uint8_t[::1] surface = np.ascontiguousarray(on_surface, dtype=np.uint8)
        cdef const uint8_t[::1] mapped = np.ascontiguousarray(is_mapped, dtype=np.uint8)
        cdef const double[::1] ranges = view.ranges, blind_within = view.blind_within
        if not (<size_t>surface.shape[0] == <size_t>mapped.shape[0] == new.size()):
            raise ValueError("it takes two flags for each echo")
        if not ranges.shape[0] == blind_within.shape[0] == BEARINGS:
            raise ValueError("a view needs two ranges for each degree")
        cdef double now = view.time, length, lifetime
        cdef vector[EchoMark] marks
        cdef EchoMark mark
        cdef int bearing
        cdef size_t i
        for i in range(self.marks.size()):
            old.push_back(self.marks[i].at)

        cdef vector[int32_t] nearest = nearest_of(new, old, SAME_ECHO)
        for i in range(new.size()):
            mark.at, mark.seen, mark.is_mapped, mark.evidence = new[i], now, mapped[i], HIT_EVIDENCE
            if nearest[i] >= 0:
                mark.evidence = min(self.marks[nearest[i]].evidence + HIT_EVIDENCE, <int>MOST_EVIDENCE)
            if surface[i]:
                mark.evidence = max(mark.evidence, <int>OBSTACLE_EVIDENCE)
            marks.push_back(mark)

        nearest = nearest_of(old, new, SAME_ECHO)
        for i in range(old.size()):
            if nearest[i] >= 0:
                continue
            mark, lifetime = self.marks[i], MARK_LIFETIME
            bearing, length = bearing_of(mark.at, eyes[0]), distance(mark.at, eyes[0])
            if length < blind_within[bearing]:
                lifetime = UNSEEN_LIFETIME
            elif range_about(ranges, bearing) > length - hidden:
                # A thin leg can slip between two rays, but a wall can't.
                mark.evidence -= MOST_EVIDENCE if mark.is_mapped else MISS_EVIDENCE
            if mark.evidence > 0 and fabs(now - mark.seen) < lifetime:
                marks.push_back(mark)
        self.marks, self.newest = marks, new.size()

    def obstacles(self):
        """The marks with enough evidence; those of them on no wall; and the last scan's of those."""
        cdef Line sure, unmapped, newly_unmapped
        cdef size_t i
        for i in range(self.marks.size()):
            if self.marks[i].evidence >= OBSTACLE_EVIDENCE:
                sure.push_back(self.marks[i].at)
                if not self.marks[i].is_mapped:
                    unmapped.push_back(self.marks[i].at)
                    if i < self.newest:
                        newly_unmapped.push_back(self.marks[i].at)
        return from_line(sure), from_line(unmapped), from_line(newly_unmapped)

    def forget(self, points):
        """Drop the marks that are at these very points."""
        cdef Line unwanted = to_line(points), places
        cdef vector[EchoMark] kept
        cdef size_t i
        for i in range(self.marks.size()):
            places.push_back(self.marks[i].at)
        cdef vector[int32_t] nearest = nearest_of(places, unwanted, 1e-4)
        for i in range(places.size()):
            if nearest[i] < 0:
                kept.push_back(self.marks[i])
        self.marks, self.newest = kept, 0


def free_run(const double[:, ::1] points not None, pose, double radius):
    """How far a circle can go from a pose x, y, yaw, straight on, before it touches a point."""
    if points.shape[1] != 2:
        raise ValueError("points must have two columns")
    cdef double x = pose[0], y = pose[1], cosine = cos(pose[2]), sine = sin(pose[2])
    cdef double ahead, aside, least = INFINITY
    cdef Py_ssize_t i
    for i in range(points.shape[0]):
        ahead = (points[i, 0] - x) * cosine + (points[i, 1] - y) * sine
        aside = (points[i, 1] - y) * cosine - (points[i, 0] - x) * sine
        if ahead > 0 and fabs(aside) < radius:
            least = min(least, ahead - sqrt(radius * radius - aside * aside))
    return least
