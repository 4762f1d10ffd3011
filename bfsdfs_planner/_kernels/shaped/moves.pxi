# Poses, and the moves between them: straight on, along an arc, or a turn on the spot.
#
# A path is a list of poses with one move from each to the next. No move turns half a circle, so
# two poses tell the move between them.
#
# Needs common.pxi.

from libc.math cimport acos, asin, floor

cdef struct BodyPose:
    double x
    double y
    double yaw
    double c  # the cosine of the yaw, and its sine
    double s

cdef struct Move:
    double length  # below 0 in reverse, and 0 for a turn on the spot
    double turn  # to the left

ctypedef vector[BodyPose] Poses

cdef double NEGLIGIBLE = 1e-7  # cells or radians


cdef inline double signed_angle(double angle) nogil:
    """The same angle, from -pi to pi."""
    return angle - 2 * M_PI * floor(angle / (2 * M_PI) + 0.5)


cdef inline BodyPose pose_at(double x, double y, double yaw) nogil:
    cdef BodyPose pose
    pose.x, pose.y, pose.yaw, pose.c, pose.s = x, y, yaw, cos(yaw), sin(yaw)
    return pose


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
    return point(
        pose.x + pose.c * offset.x - pose.s * offset.y,
        pose.y + pose.s * offset.x + pose.c * offset.y,
    )


cdef inline Point in_frame_of(BodyPose pose, Point p) nogil:
    """The inverse of `on_body`."""
    cdef double dx = p.x - pose.x, dy = p.y - pose.y
    return point(pose.c * dx + pose.s * dy, pose.c * dy - pose.s * dx)


cdef inline double sinc(double angle) nogil:
    """sin(angle) / angle. Most angles are small, and for those its series is exact and quick."""
    cdef double a = angle * angle
    if a > 0.1:
        return sin(angle) / angle
    return 1 + a * (
        -1.0 / 6 + a * (1.0 / 120 + a * (-1.0 / 5040 + a * (1.0 / 362880 - a * (1.0 / 39916800))))
    )


cdef inline BodyPose step_of(Move move, double share) nogil:
    """The pose after a share of the move, in the frame of the pose before it."""
    cdef double half = share * move.turn / 2, shortening = sinc(half), s = shortening * half
    cdef double c = sqrt(1 - s * s) if fabs(half) < 1 else cos(half)
    cdef double chord = share * move.length * shortening
    cdef BodyPose step
    step.x, step.y = chord * c, chord * s
    step.yaw, step.c, step.s = 2 * half, 1 - 2 * s * s, 2 * s * c
    return step


cdef inline BodyPose after_step(BodyPose pose, BodyPose step) nogil:
    cdef Point place = on_body(pose, place_of(step))
    pose.x, pose.y, pose.yaw = place.x, place.y, pose.yaw + step.yaw
    pose.c, pose.s = pose.c * step.c - pose.s * step.s, pose.s * step.c + pose.c * step.s
    return pose


cdef inline BodyPose after_move(BodyPose pose, Move move, double share) nogil:
    """The pose after a share of the move. A share of -1 undoes it."""
    return after_step(pose, step_of(move, share))


cdef inline Move move_between(BodyPose a, BodyPose b) nogil:
    cdef double half = signed_angle(b.yaw - a.yaw) / 2
    cdef Point ahead = in_frame_of(a, place_of(b))
    if fabs(half) <= NEGLIGIBLE:
        return move_of(ahead.x, 0)
    cdef double chord = ahead.x * cos(half) + ahead.y * sin(half)
    return move_of(chord / sinc(half) if fabs(chord) > NEGLIGIBLE else 0, 2 * half)


cdef void extend_path(Poses& path, Move move) nogil:
    """Add a move, in parts of a quarter circle at most."""
    cdef BodyPose start = path.back()
    cdef int part, parts = <int>(fabs(move.turn) / (M_PI / 2 + NEGLIGIBLE)) + 1
    if fabs(move.length) > NEGLIGIBLE or fabs(move.turn) > NEGLIGIBLE:
        for part in range(parts):
            path.push_back(after_move(start, move, (part + 1.0) / parts))


cdef Poses to_poses(poses) except *:
    cdef const double[:, ::1] given = np.ascontiguousarray(poses, dtype=np.float64)
    cdef Poses path
    cdef Py_ssize_t i
    if given.shape[1] != 3 or not given.shape[0]:
        raise ValueError("poses must be one or more rows of x, y, yaw")
    path.resize(given.shape[0])
    for i in range(given.shape[0]):
        if not (fabs(given[i, 0]) < 1e9 and fabs(given[i, 1]) < 1e9 and fabs(given[i, 2]) < 1e9):
            raise ValueError("poses must be finite")
        path[i] = pose_at(given[i, 0], given[i, 1], given[i, 2])
    return path


cdef from_poses(Poses& path):
    poses = np.empty((path.size(), 3))
    cdef double[:, ::1] out = poses
    cdef size_t i
    for i in range(path.size()):
        out[i, 0], out[i, 1], out[i, 2] = path[i].x, path[i].y, path[i].yaw
    return poses


cdef inline double bend_between(BodyPose a, BodyPose b) nogil:
    """The turn from a to b if an arc joins them; 0 if it is a line with a corner at its end."""
    cdef double turn = signed_angle(b.yaw - a.yaw), middle = a.yaw + turn / 2
    if fabs(turn) <= NEGLIGIBLE:
        return 0
    cdef double sideways = (b.y - a.y) * cos(middle) - (b.x - a.x) * sin(middle)
    return turn if fabs(sideways) < distance(place_of(a), place_of(b)) * fabs(turn) / 4 else 0


def subdivided_poses(
    poses, double spacing, double max_turn, double arc_spacing, bint along_arcs, int limit
):
    """Poses within those limits of each other, and the old segment that each new one is part of.

    None if there would be `limit` or more.
    """
    if not (spacing > 0 and max_turn > 0 and arc_spacing > 0):
        raise ValueError("the limits must be above 0")
    cdef Poses given = to_poses(poses), close
    cdef vector[int32_t] segments
    cdef BodyPose a, b
    cdef double turn, bend, length, parts, share, scale, swing, x, y
    cdef int i, part
    for i in range(<int>given.size() - 1):
        a, b = given[i], given[i + 1]
        turn, bend = signed_angle(b.yaw - a.yaw), bend_between(a, b) if along_arcs else 0
        length = distance(place_of(a), place_of(b)) / sinc(bend / 2)
        parts = length / (min(spacing, arc_spacing) if bend else spacing)
        parts = max(ceil(max(parts, fabs(turn) / max_turn) - 1e-6), 1.0)
        if close.size() + parts >= limit:
            return None
        for part in range(<int>parts):
            # The chord to a point of an arc is the whole chord, made shorter and swung round.
            share = part / parts
            scale, swing = share * sinc(share * bend / 2) / sinc(bend / 2), (share - 1) * bend / 2
            x = a.x + scale * ((b.x - a.x) * cos(swing) - (b.y - a.y) * sin(swing))
            y = a.y + scale * ((b.x - a.x) * sin(swing) + (b.y - a.y) * cos(swing))
            close.push_back(pose_at(x, y, a.yaw + share * turn))
            segments.push_back(i)
    close.push_back(given.back())
    return from_poses(close), from_ints(segments.data(), segments.size())
