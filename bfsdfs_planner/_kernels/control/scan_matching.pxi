# The points of a scan: where they lie, how well they fit a map's walls, and what would fit better.
#
# Needs: common.pxi. A `field` holds each cell centre's distance to the nearest wall in cells,
# negative inside it. Other lengths are metres.

# A distance grows by one a cell. A slope outside this range is a ridge or a seam of the field.
cdef double LEAST_SLOPE = 0.3
cdef double MOST_SLOPE = 1.5


cdef struct Placement:
    # Takes points from a pose's own frame into the frame in which that pose is given.
    Point origin
    double cosine
    double sine


cdef inline Placement placement(double x, double y, double yaw) nogil:
    cdef Placement made
    made.origin, made.cosine, made.sine = point(x, y), cos(yaw), sin(yaw)
    return made


cdef inline Point turned_by(Placement frame, Point p) nogil:
    return point(frame.cosine * p.x - frame.sine * p.y, frame.sine * p.x + frame.cosine * p.y)


cdef inline Point placed_by(Placement frame, Point p) nogil:
    p = turned_by(frame, p)
    return point(frame.origin.x + p.x, frame.origin.y + p.y)


def placed_along(points, const double[::1] shares not None, const double[:, ::1] poses not None):
    """Place each point by the pose that lies its share, 0 to 1, along evenly spaced poses."""
    cdef Line line = to_line(points)
    if <size_t>shares.shape[0] != line.size() or poses.shape[0] < 2 or poses.shape[1] != 3:
        raise ValueError("it takes a share for each point, and two or more poses")
    cdef int steps = poses.shape[0] - 1, step, axis
    cdef double pose[3]
    cdef double along
    cdef size_t i
    for i in range(line.size()):
        if not 0 <= shares[i] <= 1:
            raise ValueError("a share must be from 0 to 1")
        step = min(<int>(shares[i] * steps), steps - 1)
        along = shares[i] * steps - step
        for axis in range(3):
            pose[axis] = poses[step, axis] + along * (poses[step + 1, axis] - poses[step, axis])
        line[i] = placed_by(placement(pose[0], pose[1], pose[2]), line[i])
    return from_line(line)


def spaced_indices(points, is_wanted, double spacing):
    """The indices of those wanted points that are `spacing` apart along the line through them."""
    cdef Line line = to_line(points)
    cdef const uint8_t[::1] wanted = np.ascontiguousarray(is_wanted, dtype=np.uint8)
    if <size_t>wanted.shape[0] != line.size() or not spacing > 0:
        raise ValueError("it takes a flag for each point, and a spacing above 0")
    cdef vector[int32_t] kept
    cdef double along = 0, next_at = 0
    cdef int i, last = -1
    for i in range(wanted.shape[0]):
        if not wanted[i]:
            continue
        if last >= 0:
            along += distance(line[last], line[i])
        last = i
        if along >= next_at or kept.size() < 2:
            kept.push_back(i)
            next_at = spacing * ceil(along / spacing + 1e-12)
    return from_ints(kept.data(), kept.size())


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


def wall_distances(const float[:, ::1] field not None, points, pose, double resolution):
    """How far each point lies from a wall. The points are given within `pose`, which is in cells."""
    cdef Placement robot = placement(pose[0], pose[1], pose[2])
    cdef Line line = to_line(points)
    distances = np.empty(line.size())
    cdef double[::1] out = distances
    cdef Point ray, slope
    cdef size_t i
    for i in range(line.size()):
        ray = point(line[i].x / resolution, line[i].y / resolution)
        out[i] = resolution * interpolate(field, placed_by(robot, ray), &slope)
    return distances


def normal_equations(
    const float[:, ::1] field not None,
    points,
    pose,
    double resolution,
    double field_yaw,
    double depth,
    double tolerance,
):
    """The sums for one Gauss-Newton step that moves `points`, given as above, onto walls.

    A point should lie `depth` inside a wall. One that misses by much more than `tolerance` has
    next to no weight. Row and column 0 to 2 of the result belong to x, y and yaw, 3 to the
    misses, and 4 to the number one; each entry is the weighted sum of the two's products.
    x and y are those of the map, on which the field is turned by `field_yaw`.
    """
    cdef Line line = to_line(points)
    cdef Placement robot = placement(pose[0], pose[1], pose[2]), on_map = placement(0, 0, field_yaw)
    sums = np.zeros((5, 5))
    cdef double[:, ::1] out = sums
    cdef double terms[5]
    cdef double miss, steepness, weight
    cdef Point ray, end, slope
    cdef size_t i
    cdef int row, column
    for i in range(line.size()):
        ray = turned_by(robot, line[i])
        end = point(robot.origin.x + ray.x / resolution, robot.origin.y + ray.y / resolution)
        miss = resolution * interpolate(field, end, &slope) + depth
        steepness = distance(slope, point(0, 0))
        if not LEAST_SLOPE < steepness < MOST_SLOPE:
            continue
        if slope.x * ray.x + slope.y * ray.y > 0:  # the far side of a wall can't be seen
            continue
        weight = 1 / (1 + miss * miss / (tolerance * tolerance))
        weight *= weight
        terms[0] = turned_by(on_map, slope).x
        terms[1] = turned_by(on_map, slope).y
        terms[2] = slope.y * ray.x - slope.x * ray.y
        terms[3] = miss
        terms[4] = 1
        for row in range(5):
            for column in range(5):
                out[row, column] += weight * terms[row] * terms[column]
    return sums
