# How well the points of a scan lie on the walls of a map, and which way would lay them better.
#
# Needs: common.pxi. A `field` holds each cell centre's distance to the nearest wall, negative
# inside it. Lengths are cells.

# A distance grows by one a cell. A slope outside this range is a ridge or a seam of the field.
cdef double LEAST_SLOPE = 0.3
cdef double MOST_SLOPE = 1.5


cdef inline double interpolate(const float[:, ::1] field, Point p, Point* slope) nogil:
    """The field's value at p, and its gradient. Off the field, infinity and no gradient."""
    slope[0] = point(0, 0)
    if not (0 <= p.x < field.shape[1] - 1 and 0 <= p.y < field.shape[0] - 1):
        return INFINITY
    cdef int x = <int>p.x, y = <int>p.y
    cdef double u = p.x - x, v = p.y - y
    cdef double low_rise = field[y, x + 1] - field[y, x]
    cdef double high_rise = field[y + 1, x + 1] - field[y + 1, x]
    cdef double low = field[y, x] + u * low_rise
    cdef double high = field[y + 1, x] + u * high_rise
    slope[0] = point(low_rise + v * (high_rise - low_rise), high - low)
    return low + v * (high - low)


def wall_distances(const float[:, ::1] field not None, points):
    """The field's value at each point."""
    cdef Line line = to_line(points)
    distances = np.empty(line.size())
    cdef double[::1] out = distances
    cdef Point slope
    cdef size_t i
    for i in range(line.size()):
        out[i] = interpolate(field, line[i], &slope)
    return distances


def normal_equations(
    const float[:, ::1] field not None, points, pose, double depth, double tolerance
):
    """The sums for one Gauss-Newton step that moves `points`, given within `pose`, onto walls.

    A point should lie `depth` inside a wall. One that misses by much more than `tolerance` has
    next to no weight. Row and column 0 to 2 of the result belong to x, y and yaw, 3 to the
    misses, and 4 to the number one; each entry is the weighted sum of the two's products.
    """
    cdef Line line = to_line(points)
    cdef double x = pose[0], y = pose[1], cosine = cos(pose[2]), sine = sin(pose[2])
    sums = np.zeros((5, 5))
    cdef double[:, ::1] out = sums
    cdef double terms[5]
    cdef double miss, steepness, weight
    cdef Point ray, slope
    cdef size_t i
    cdef int row, column
    for i in range(line.size()):
        ray = point(cosine * line[i].x - sine * line[i].y, sine * line[i].x + cosine * line[i].y)
        miss = interpolate(field, point(x + ray.x, y + ray.y), &slope) + depth
        steepness = distance(slope, point(0, 0))
        if not LEAST_SLOPE < steepness < MOST_SLOPE:
            continue
        if slope.x * ray.x + slope.y * ray.y > 0:  # the far side of a wall can't be seen
            continue
        weight = 1 / (1 + miss * miss / (tolerance * tolerance))
        weight *= weight
        terms[0] = slope.x
        terms[1] = slope.y
        terms[2] = slope.y * ray.x - slope.x * ray.y
        terms[3] = miss
        terms[4] = 1
        for row in range(5):
            for column in range(5):
                out[row, column] += weight * terms[row] * terms[column]
    return sums
