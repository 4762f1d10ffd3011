# The edges of the area where the robot fits: tracing them, and straightening them.
#
# Needs common.pxi, is_corner from polyline.pxi, and Router.

cdef enum:
    LOOK_BACK = 40  # corners that one straight line may replace

cdef double MOST_INSIDE = 1.5  # cells that a line may run on the wall's side of the chain
cdef double SHORTEST_LINE = 0.5  # cells
# Longer lines are not tried once one loses floor worth this much turning, and its length so often.
cdef double HOPELESS_TURNING = 4 * M_PI
cdef double HOPELESS_LENGTHS = 4


def trace_edges(const uint8_t[:, ::1] traversable not None):
    """Each edge as a closed chain of cells, with the wall on the right."""
    check_padded(traversable)
    cdef uint8_t[:, ::1] traced = np.zeros_like(traversable)
    cdef int x, y
    cdef Line chain
    chains = []
    for y in range(1, traversable.shape[0] - 1):
        for x in range(1, traversable.shape[1] - 1):
            if traversable[y, x] and not traversable[y - 1, x] and not traced[y, x]:
                with nogil:
                    follow_edge(traversable, traced, x, y, chain)
                chains.append(from_line(chain))
    return chains


cdef void follow_edge(
    const uint8_t[:, ::1] traversable, uint8_t[:, ::1] traced, int x, int y, Line& chain
) nogil:
    """Walk with the right hand on the wall, until a cell is passed eastward a second time."""
    cdef int dx = 1, dy = 0
    chain.clear()
    chain.push_back(point(x, y))
    while not (dx == 1 and traced[y, x]):
        if dx == 1:
            traced[y, x] = True
        if not traversable[y + dy, x + dx]:  # blocked ahead: turn left
            dx, dy = -dy, dx
            continue
        x, y = x + dx, y + dy
        chain.push_back(point(x, y))
        if traversable[y - dx, x + dy]:  # the wall has ended: turn right, round it
            dx, dy = dy, -dx
            x, y = x + dx, y + dy
            chain.push_back(point(x, y))


cdef double floor_given_up(Line& chain, int first, int last, double reach) nogil:
    """The area lost by driving straight from one cell of the chain to a later one."""
    cdef Point a = chain[first], b = chain[last], p
    cdef double lost = 0, gap, share
    cdef int i
    for i in range(first + 1, last):
        p = chain[i]
        share = share_along(p, a, b)
        gap = distance(p, between(a, b, share))
        if 0 < share < 1 and is_left(p, a, b):
            if gap > MOST_INSIDE:
                return INFINITY
        else:
            lost += min(gap, 2 * reach)
    return lost


def straighten_edge(Router router not None, points, double reach, double turning, double price):
    """The corners of a chain that give the least length, turning and price of lost floor."""
    cdef Line chain = to_line(points), result
    cdef vector[int] corner, choice
    cdef vector[double] best, facing
    cdef int i, j, k, back, state, count = chain.size()
    cdef double step, cost
    if count < 2 or not (turning >= 0 and price >= 0 and reach > 0):
        raise ValueError("an edge needs two points, and costs from 0 up")
    with nogil:
        for i in range(count):
            if i == 0 or i == count - 1 or is_corner(chain[i - 1], chain[i], chain[i + 1]):
                corner.push_back(i)
        # State j * LOOK_BACK + back: the last line runs from corner j - 1 - back to corner j.
        count = corner.size()
        best.assign(count * LOOK_BACK, INFINITY)
        facing.resize(count * LOOK_BACK)
        choice.resize(count * LOOK_BACK)
        for j in range(1, count):
            for back in range(min(j, LOOK_BACK)):
                i, state = j - 1 - back, j * LOOK_BACK + back
                step = distance(chain[corner[i]], chain[corner[j]])
                if back:
                    cost = floor_given_up(chain, corner[i], corner[j], reach)
                    if cost * price > HOPELESS_TURNING * turning + HOPELESS_LENGTHS * step:
                        break
                    if step < SHORTEST_LINE:
                        continue
                    if not router.checker.drivable(chain[corner[i]], chain[corner[j]]):
                        continue
                    step += price * cost
                facing[state] = heading(chain[corner[i]], chain[corner[j]])
                if i == 0:
                    best[state] = step
                for k in range(i * LOOK_BACK, i * LOOK_BACK + min(i, LOOK_BACK)):
                    cost = best[k] + step + turning * turn(facing[k], facing[state])
                    if cost < best[state]:
                        best[state], choice[state] = cost, k
        state = (count - 1) * LOOK_BACK
        for k in range(state, count * LOOK_BACK):
            if best[k] < best[state]:
                state = k
        while state:
            result.push_back(chain[corner[state // LOOK_BACK]])
            state = choice[state]
        result.push_back(chain[0])
        reverse(result.begin(), result.end())
    return from_line(result)
