# Poses, and the moves between them: straight on, along an arc, or a turn on the spot.
#
# A trail is a list of poses with one move from each to the next. No move turns half a circle, so
# two poses tell the move between them.
#
# Needs common.pxi.

from libc.math cimport acos, asin, floor

cdef struct BodyPose:
    double x
    double y
    double yaw

cdef struct Move:
    double length  # below 0 in reverse, and 0 for a turn on the spot
    double turn  # to the left

ctypedef vector[BodyPose] Trail

cdef double NEGLIGIBLE = 1e-7  # cells or radians


cdef inline double signed_angle(double angle) nogil:
    """The same angle, from -pi to pi."""
    return angle - 2 * M_PI * floor(angle / (2 * M_PI) + 0.5)


cdef inline Move move_of(double length, double turn) nogil:
    cdef Move move
    move.length, move.turn = length, turn
    return move


cdef inline int gear_of(Move move) nogil:
    """1 forward, -1 in reverse, 0 on the spot."""
    return (move.length > NEGLIGIBLE) - (move.length < -NEGLIGIBLE)


cdef inline Point place_of(BodyPose pose) nogil:
    return point(pose.x, pose.y)


cdef inline Point on_body(BodyPose pose, Point offset) nogil:
    """Where a point is that is given in the robot's frame."""
    cdef double c = cos(pose.yaw), s = sin(pose.yaw)
    return point(pose.x + c * offset.x - s * offset.y, pose.y + s * offset.x + c * offset.y)


cdef inline BodyPose after_move(BodyPose pose, Move move, double share) nogil:
    """The pose after a share of the move. A share of -1 undoes it."""
    cdef double half = share * move.turn / 2, chord = share * move.length
    if chord != 0:
        if fabs(half) > NEGLIGIBLE:
            chord *= sin(half) / half
        pose.x += chord * cos(pose.yaw + half)
        pose.y += chord * sin(pose.yaw + half)
    pose.yaw += 2 * half
    return pose


cdef inline Move move_between(BodyPose a, BodyPose b) nogil:
    cdef double half = signed_angle(b.yaw - a.yaw) / 2
    cdef double chord = (b.x - a.x) * cos(a.yaw + half) + (b.y - a.y) * sin(a.yaw + half)
    if fabs(half) <= NEGLIGIBLE:
        return move_of(chord, 0)
    return move_of(chord * half / sin(half) if fabs(chord) > NEGLIGIBLE else 0, 2 * half)


cdef void extend_trail(Trail& trail, Move move) nogil:
    """Add a move, in parts of a quarter circle at most."""
    cdef BodyPose start = trail.back()
    cdef int part, parts = <int>(fabs(move.turn) / (M_PI / 2 + NEGLIGIBLE)) + 1
    if fabs(move.length) > NEGLIGIBLE or fabs(move.turn) > NEGLIGIBLE:
        for part in range(parts):
            trail.push_back(after_move(start, move, (part + 1.0) / parts))


cdef Trail to_trail(poses) except *:
    cdef const double[:, ::1] given = np.ascontiguousarray(poses, dtype=np.float64)
    cdef Trail trail
    cdef Py_ssize_t i
    if given.shape[1] != 3 or not given.shape[0]:
        raise ValueError("poses must be one or more rows of x, y, yaw")
    trail.resize(given.shape[0])
    for i in range(given.shape[0]):
        if not (fabs(given[i, 0]) < 1e9 and fabs(given[i, 1]) < 1e9 and fabs(given[i, 2]) < 1e9):
            raise ValueError("poses must be finite")
        trail[i].x, trail[i].y, trail[i].yaw = given[i, 0], given[i, 1], given[i, 2]
    return trail


cdef from_trail(Trail& trail):
    poses = np.empty((trail.size(), 3))
    cdef double[:, ::1] out = poses
    if trail.size():
        memcpy(&out[0, 0], trail.data(), trail.size() * sizeof(BodyPose))
    return poses
