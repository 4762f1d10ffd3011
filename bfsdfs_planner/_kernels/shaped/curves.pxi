# The curves that join two poses where nothing is in the way.
#
# Dubins (1957) showed that a car's shortest way forward is one of 6 words of arcs (L, R) and
# straights (S). Reeds and Shepp (1990) did the same for a car that reverses; the formulas here are
# those of their section 8. Each solves one word for a car that turns with radius 1, from the origin
# to a goal. Mirrors in space and in time give the other words.
#
# Needs moves.pxi.

cdef enum:
    MOST_CURVES = 56

cdef struct Curve:
    int count
    Move moves[5]
    double cost

cdef struct Curves:
    int count
    Curve each[MOST_CURVES]

cdef struct Allowance:  # words that would cost more are not solved
    double cost  # a straight of the radius's length costs 1
    double per_radian  # the cost of an arc

cdef struct Word:
    const char* letters  # NULL if the word can't reach the goal
    double sizes[5]


cdef inline bint may_afford(Allowance most, double straight, double arcs) nogil:
    return fabs(straight) + most.per_radian * arcs < most.cost


cdef inline Word word_of(
    const char* letters, double a, double b, double c, double d = 0, double e = 0
) nogil:
    cdef Word word
    word.letters = letters
    word.sizes[0], word.sizes[1], word.sizes[2], word.sizes[3], word.sizes[4] = a, b, c, d, e
    return word


cdef enum:  # the words, in the order that `solve_word` has them
    WORD_LSL, WORD_LSR, WORD_LRL, WORD_LRSL, WORD_LRSR, WORD_LRLR, WORD_LRLR_2_CUSPS, WORD_LRSLR
    WORD_COUNT


cdef inline BodyPose mirrored(BodyPose goal, int gear, int side) nogil:
    """A `gear` of -1 mirrors it in time, and a `side` of -1 in space."""
    goal.x, goal.y = gear * goal.x, side * goal.y
    goal.yaw, goal.s = gear * side * goal.yaw, gear * side * goal.s
    return goal


cdef Word solve_word(int which, BodyPose goal, Allowance most) nogil:
    # From the centre of the start's left circle to that of the goal's last circle.
    cdef bint ends_left = which == WORD_LSL or which == WORD_LRL or which == WORD_LRSL
    cdef double side = 1 if ends_left else -1
    cdef double dx = goal.x - side * goal.s, dy = goal.y - 1 + side * goal.c, phi = goal.yaw
    cdef double gap = sqrt(dx * dx + dy * dy), t, u
    cdef double tangent = sqrt(greater(gap * gap - 4, 0)), quarter = M_PI / 2
    cdef bint are_apart = gap >= 2 - NEGLIGIBLE * NEGLIGIBLE
    if which == WORD_LSL and may_afford(most, gap, 0):
        t = atan2(dy, dx) if gap > NEGLIGIBLE else 0
        return word_of(b"LSL", t, gap, phi - t)
    if which == WORD_LSR and are_apart and may_afford(most, tangent, 0):
        t = atan2(dy * tangent + 2 * dx, dx * tangent - 2 * dy)
        return word_of(b"LSR", t, tangent, t - phi)
    if which == WORD_LRL and gap <= 4 and may_afford(most, 0, gap / 2):
        u = -2 * asin(gap / 4)
        t = atan2(dy, dx) + u / 2 + M_PI
        return word_of(b"LRL", t, u, phi - t + u)
    if which == WORD_LRSL and are_apart and may_afford(most, 2 - tangent, quarter):
        t = atan2(dx * tangent - 2 * dy, -2 * dx - dy * tangent)
        return word_of(b"LRSL", t, -quarter, 2 - tangent, phi - quarter - t)
    if which == WORD_LRSR and are_apart and may_afford(most, 2 - gap, quarter):
        t = atan2(dx, -dy)
        return word_of(b"LRSR", t, -quarter, 2 - gap, t + quarter - phi)
    if which == WORD_LRLR and gap <= 2:
        u = acos((2 + gap) / 4)
        if may_afford(most, 0, 2 * u):
            return four_arcs(u, -u, dx, dy, phi)
    if which == WORD_LRLR_2_CUSPS and 4 <= gap * gap <= 20:
        u = -acos((20 - gap * gap) / 16)
        if may_afford(most, 0, -2 * u):
            return four_arcs(u, u, dx, dy, phi)
    if which == WORD_LRSLR and are_apart and may_afford(most, 4 - tangent, M_PI):
        t = atan2(tangent * dx - 2 * dy, -2 * dx - tangent * dy)
        return word_of(b"LRSLR", t, -quarter, 4 - tangent, -quarter, t - phi)
    return word_of(NULL, 0, 0, 0)


cdef Word four_arcs(double u, double v, double dx, double dy, double phi) nogil:
    """The word LRLR whose middle arcs are u and v."""
    cdef double a = sin(u) - sin(u - v), b = cos(u) - cos(u - v) - 1
    cdef double t = atan2(dy * a - dx * b, dx * a + dy * b)
    if 2 * (cos(u - v) - cos(v) - cos(u)) + 3 < 0:
        t += M_PI
    return word_of(b"LRLR", t, u, v, t - u + v - phi)


cdef Curve* add_word(
    Curves* curves, Word word, double radius, int gear, int side, bint forward_only
) nogil:
    """Add a word as moves, mirrored as its goal was."""
    cdef Curve* curve = &curves.each[curves.count]
    cdef double size
    cdef int bend
    curves.count += 1
    curve.count = 0
    while word.letters[curve.count]:
        bend = (word.letters[curve.count] == c"L") - (word.letters[curve.count] == c"R")
        size = signed_angle(word.sizes[curve.count]) if bend else word.sizes[curve.count]
        if forward_only and size < -NEGLIGIBLE / 100:
            size += 2 * M_PI
        curve.moves[curve.count] = move_of(gear * size * radius, gear * size * bend * side)
        curve.count += 1
    return curve


cdef inline BodyPose seen_from(BodyPose a, BodyPose b, double unit) nogil:
    cdef Point place = in_frame_of(a, place_of(b))
    b.x, b.y, b.yaw = place.x / unit, place.y / unit, b.yaw - a.yaw
    b.c, b.s = a.c * b.c + a.s * b.s, a.c * b.s - a.s * b.c
    return b


cdef void add_dubins(Curves* curves, BodyPose a, BodyPose b, double radius, Allowance most) nogil:
    cdef BodyPose goal = seen_from(a, b, radius)
    cdef Word word
    cdef int which, side
    for which in range(WORD_LRL + 1):
        for side in range(-1, 2, 2):
            word = solve_word(which, mirrored(goal, 1, side), most)
            if word.letters:
                add_word(curves, word, radius, 1, side, True)


cdef void add_reeds_shepp(
    Curves* curves, BodyPose a, BodyPose b, double radius, Allowance most
) nogil:
    cdef BodyPose goal = seen_from(a, b, radius)
    # A word that leads to this pose leads to the goal when it is read from its end.
    cdef BodyPose back = goal
    back.x, back.y = goal.x * goal.c + goal.y * goal.s, goal.x * goal.s - goal.y * goal.c
    cdef Word word
    cdef Curve* curve
    cdef int which, gear, side
    for which in range(WORD_COUNT):
        for gear in range(-1, 2, 2):
            for side in range(-1, 2, 2):
                word = solve_word(which, mirrored(goal, gear, side), most)
                if word.letters:
                    add_word(curves, word, radius, gear, side, False)
                if which != WORD_LRSL and which != WORD_LRSR and which != WORD_LRL:
                    continue  # the others read the same from either end
                word = solve_word(which, mirrored(back, gear, side), most)
                if word.letters:
                    curve = add_word(curves, word, radius, gear, side, False)
                    reverse(&curve.moves[0], &curve.moves[0] + curve.count)


cdef void add_pivots(Curves* curves, BodyPose a, BodyPose b, int gear) nogil:
    """Turn on the spot, drive straight, and turn again. A large turn may go either way round."""
    cdef double length = distance(place_of(a), place_of(b)), facing = a.yaw
    if length > NEGLIGIBLE:
        facing = atan2(gear * (b.y - a.y), gear * (b.x - a.x))
    cdef double first = signed_angle(facing - a.yaw), last = signed_angle(b.yaw - facing)
    cdef Curve* curve
    cdef int first_way, last_way
    for first_way in range(1 + (fabs(first) > 1)):
        for last_way in range(1 + (fabs(last) > 1)):
            curve = &curves.each[curves.count]
            curves.count += 1
            curve.count = 3
            curve.moves[0] = move_of(0, the_long_way(first) if first_way else first)
            curve.moves[1] = move_of(gear * length, 0)
            curve.moves[2] = move_of(0, the_long_way(last) if last_way else last)


cdef inline double the_long_way(double angle) nogil:
    return angle - 2 * M_PI if angle > 0 else angle + 2 * M_PI


def car_curves(start, goal, double radius, bint may_reverse):
    """Every Dubins or Reeds-Shepp curve from one pose to another, as rows of length and turn."""
    cdef Poses ends = to_poses([start, goal])
    cdef Curves curves
    cdef int i, j
    if not 1e-6 <= radius < 1e9:
        raise ValueError("the radius must be above 0")
    cdef Allowance any_cost
    any_cost.cost, any_cost.per_radian = INFINITY, 1
    curves.count = 0
    if may_reverse:
        add_reeds_shepp(&curves, ends[0], ends[1], radius, any_cost)
    else:
        add_dubins(&curves, ends[0], ends[1], radius, any_cost)
    found = []
    for i in range(curves.count):
        found.append(np.empty((curves.each[i].count, 2)))
        for j in range(curves.each[i].count):
            found[i][j] = curves.each[i].moves[j].length, curves.each[i].moves[j].turn
    return found
