# Loops over polylines: finding the corners, pulling straight, and spacing the poses.
#
# Needs common.pxi, and CollisionChecker from collision_checker.pxi.


cdef inline bint is_corner(Point a, Point b, Point c) nogil:
    cdef double ux = b.x - a.x, uy = b.y - a.y, vx = c.x - b.x, vy = c.y - b.y
    return fabs(ux * vy - uy * vx) >= 1e-9 * (ux * vx + uy * vy)


def corners(points, const uint8_t[::1] purposes not None):
    """Drop repeated points and those in line. A point where the purpose changes is kept."""
    cdef Line line = to_line(points), kept
    cdef int i, last = -1
    if <Py_ssize_t>line.size() != purposes.shape[0] + 1:
        raise ValueError("there must be one purpose for each step")
    kept_purposes = np.empty(purposes.shape[0], dtype=np.uint8)
    cdef uint8_t[::1] out = kept_purposes
    with nogil:
        kept.push_back(line[0])
        for i in range(purposes.shape[0]):
            if distance(kept.back(), line[i + 1]) < 1e-6:
                continue
            if last >= 0 and out[last] == purposes[i]:
                if not is_corner(kept[last], kept[last + 1], line[i + 1]):
                    kept[last + 1] = line[i + 1]
                    continue
            last += 1
            out[last] = purposes[i]
            kept.push_back(line[i + 1])
    return from_line(kept), kept_purposes[: last + 1]


def spaced_poses(points, double spacing, int64_t limit):
    """Poses x, y, yaw at most `spacing` apart, and the parts that each step was cut into.

    The poses are None if there would be over `limit` of them.
    """
    cdef Line line = to_line(points)
    if line.empty() or not spacing > 0:
        raise ValueError("spacing needs a point and a gap above 0")
    cdef int steps = line.size() - 1, i, j
    cdef double count = 1, cuts, yaw = 0
    parts = np.empty(steps, dtype=np.intc)
    cdef int[::1] cut = parts
    for i in range(steps):
        cuts = max(ceil(distance(line[i], line[i + 1]) / spacing - 1e-6), 1.0)
        count += cuts
        if count > min(limit, 2**31 - 1):
            return None, parts
        cut[i] = <int>cuts
    poses = np.empty((<int>count, 3))
    cdef double[:, ::1] view = poses
    cdef double* out = &view[0, 0]
    cdef Point p
    with nogil:
        for i in range(steps):
            yaw = heading(line[i], line[i + 1])
            for j in range(cut[i]):
                p = between(line[i], line[i + 1], <double>j / cut[i])
                out[0], out[1], out[2] = p.x, p.y, yaw
                out += 3
        out[0], out[1], out[2] = line[steps].x, line[steps].y, yaw
    return poses, parts


cdef double SHORTCUT_COST = 1.01  # the most that a shortcut may cost, over the way that it skips

cdef struct Weights:
    const uint8_t* penalty  # NULL where every cell costs the same
    double per_point


cdef double weighted_length(CollisionChecker checker, Weights weights, Point a, Point b) nogil:
    cdef double length = distance(a, b), total = 0
    cdef int i, samples = <int>length + 1
    for i in range(samples):
        total += weights.penalty[checker.cell(between(a, b, (i + 0.5) / samples))]
    return length * (1 + weights.per_point * total / samples)


cdef void pull_straight(CollisionChecker checker, Weights weights, Line& line) nogil:
    """From each point kept, skip as far ahead as a safe line that costs no more can go."""
    cdef int count = line.size(), kept = 0, at = 0, good, bad, ahead, i
    cdef vector[double] spent
    cdef double cost
    cdef bint is_shortcut
    if weights.penalty:
        spent.push_back(0)
        for i in range(count - 1):
            spent.push_back(spent[i] + weighted_length(checker, weights, line[i], line[i + 1]))
    while at < count - 1:
        good, bad = at + 1, count
        while bad - good > 1:  # double the jump until one fails, then bisect
            ahead = min(2 * good - at, count - 1) if bad == count else (good + bad) // 2
            is_shortcut = checker.drivable(line[at], line[ahead])
            if is_shortcut and weights.penalty:
                cost = weighted_length(checker, weights, line[at], line[ahead])
                is_shortcut = cost <= SHORTCUT_COST * (spent[ahead] - spent[at])
            if is_shortcut:
                good = ahead
            else:
                bad = ahead
        at = good
        kept += 1
        line[kept] = line[at]
    line.resize(min(kept + 1, count))


def straighten(
    CollisionChecker checker not None, points, const uint8_t[:, ::1] penalty, double wall_cost
):
    """A safe polyline with fewer corners. `penalty`, 0 to 100 a cell, may be None."""
    cdef Line line = to_line(points)
    cdef Weights weights
    cdef size_t i
    weights.penalty = NULL
    weights.per_point = wall_cost / 100
    if penalty is not None:
        if penalty.shape[0] != checker.height or penalty.shape[1] != checker.width:
            raise ValueError("the penalties must have the map's shape")
        weights.penalty = &penalty[0, 0]
    for i in range(line.size()):
        if not (0 <= line[i].x < checker.width and 0 <= line[i].y < checker.height):
            raise ValueError("a point is off the map")
    with nogil:
        pull_straight(checker, weights, line)
        pull_straight(checker, weights, line)  # the first pass can bring more corners into view
    return from_line(line)
