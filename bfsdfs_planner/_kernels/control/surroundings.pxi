# Questions about the points that a scanner has seen. Lengths are metres.
#
# Needs: common.pxi.

cdef enum:
    BEARINGS = 360  # a view has one range for each degree
    HASH_SIDE = 64  # along each side of the hash grid, which wraps round


cdef inline int bearing_of(Point p, Point eye) nogil:
    return <int>(heading(eye, p) / (2 * M_PI) * BEARINGS + BEARINGS + 0.5) % BEARINGS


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


def seen_beyond(const double[::1] ranges not None, eye, points):
    """How far past each point the nearest of the three rays about it ends; -inf without a ray."""
    cdef Line line = to_line(points)
    cdef Point centre = point(eye[0], eye[1])
    if ranges.shape[0] != BEARINGS or not (fabs(centre.x) < INFINITY and fabs(centre.y) < INFINITY):
        raise ValueError("a view needs a finite eye, and a range for each degree")
    beyond = np.full(line.size(), -INFINITY)
    cdef double[::1] out = beyond
    cdef double least, length
    cdef int bearing, side
    cdef size_t i
    for i in range(line.size()):
        bearing = bearing_of(line[i], centre)
        least = INFINITY
        for side in range(-1, 2):
            length = ranges[(bearing + side + BEARINGS) % BEARINGS]
            if length > 0:
                least = min(least, length)
        if least < INFINITY:
            out[i] = least - distance(line[i], centre)
    return beyond


cdef inline int bucket_of(Point p, double size, int right, int up) nogil:
    cdef int64_t column = <int64_t>ceil(p.x / size) + right
    cdef int64_t row = <int64_t>ceil(p.y / size) + up
    return (row & (HASH_SIDE - 1)) * HASH_SIDE + (column & (HASH_SIDE - 1))


def nearest_within(points, others, double radius):
    """For each point, the index of the nearest of the others within the radius; else -1."""
    if not radius >= 1e-4:
        raise ValueError("the radius must be at least 0.0001")
    cdef Line asked = to_line(points), known = to_line(others)
    cdef vector[int32_t] first, following, nearest
    first.resize(HASH_SIDE * HASH_SIDE, -1)
    following.resize(known.size())
    nearest.resize(asked.size(), -1)
    cdef int bucket, other, right, up
    cdef double least, gap
    cdef size_t i
    for i in range(known.size()):
        bucket = bucket_of(known[i], radius, 0, 0)
        following[i] = first[bucket]
        first[bucket] = i
    for i in range(asked.size()):
        least = radius
        for up in range(-1, 2):
            for right in range(-1, 2):
                other = first[bucket_of(asked[i], radius, right, up)]
                while other >= 0:
                    gap = distance(asked[i], known[other])
                    if gap <= least:
                        least = gap
                        nearest[i] = other
                    other = following[other]
    return from_ints(nearest.data(), nearest.size())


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
