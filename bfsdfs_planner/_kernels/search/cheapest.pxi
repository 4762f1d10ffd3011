# Dijkstra and A*, on a ring of buckets in place of a heap.
#
# Costs are whole numbers. They may wrap round 32 bits, because only differences are compared and
# all open nodes lie within two steps' cost of the cheapest. A bucket is not sorted, so now and
# then a node is expanded too early; it is then reopened, which keeps the answer exact.
#
# Needs common.pxi, graphs.pxi and buckets.pxi. search/dijkstra.py and search/astar.py are the same
# in plain Python.

cdef enum:
    STRAIGHT = 80782  # 114243 / 80782 is the square root of 2 to ten places
    DIAGONAL = 114243
    # With penalties few costs are equal. Buckets a tenth of a step wide then hold several nodes
    # each, which is kinder to the processor's cache.
    WEIGHTED_SHIFT = 13

# For each set of open sides, a bit a move: the sides, and the diagonals between two open ones.
cdef uint32_t PAST_NO_CORNER[16]
for _sides in range(16):
    PAST_NO_CORNER[_sides] = 0b1111
    for _move, _both_sides in ((4, 0b0101), (5, 0b1001), (6, 0b0110), (7, 0b1010)):
        if _sides & _both_sides == _both_sides:
            PAST_NO_CORNER[_sides] |= 1 << _move

cdef struct Costs:
    const uint8_t* penalty  # 0 to 100 a node; NULL where all cost the same
    uint32_t step[2][101]  # straight and diagonal, by the penalty of the node that it enters
    double longest  # link, in cells
    uint32_t guide  # a mask that keeps the estimate for A*, and makes it 0 for Dijkstra

# The search is compiled once for nodes that have penalties, and once for nodes that all cost alike.
cdef struct Weighted:
    const Costs* costs

cdef struct Even:
    const Costs* costs

ctypedef fused Weighing:
    Weighted
    Even


cdef inline double widest_gap(const Costs* costs) nogil:
    """The most by which the costs of two open nodes can differ."""
    return costs.longest * (costs.step[0][100 if costs.penalty else 0] + STRAIGHT)


cdef inline uint32_t estimate(Links links, int dx, int dy) nogil:
    """The least that it can cost to go dx and dy cells."""
    dx, dy = iabs(dx), iabs(dy)
    if Links is Four:
        return <uint32_t>(dx + dy) * STRAIGHT
    elif Links is Eight:
        return <uint32_t>max(dx, dy) * STRAIGHT + <uint32_t>min(dx, dy) * (DIAGONAL - STRAIGHT)
    else:
        return <uint32_t><uint64_t>(sqrt(<double>dx * dx + <double>dy * dy) * STRAIGHT)


cdef inline int column_of(Links links, int node) nogil:
    if Links is Table:
        return <int>links.places[node].x
    else:
        return node % links.width


cdef inline int row_of(Links links, int node) nogil:
    if Links is Table:
        return <int>links.places[node].y
    else:
        return node // links.width


cdef inline uint32_t estimate_between(Links links, int node, int goal) nogil:
    cdef int dx = column_of(links, node) - column_of(links, goal)
    cdef int dy = row_of(links, node) - row_of(links, goal)
    return estimate(links, dx, dy)


cdef inline uint32_t step_cost(
    Links links, Weighing weighing, int node, int move, int child
) nogil:
    cdef const Costs* costs = weighing.costs
    cdef int level = 0
    if Weighing is Weighted:
        level = costs.penalty[child]
    if Links is Table:  # rounded up, so that the estimate is never too high
        return 2 + <uint32_t>(
            distance(links.places[node], links.places[child]) * costs.step[0][level]
        )
    elif Links is Eight:
        return costs.step[move >> 2][level]
    else:
        return costs.step[0][level]


cdef inline uint32_t open_moves(
    Links links, const uint8_t* mark, int node, int first, int count
) nogil:
    """A bit for each move that leads to an available node, and cuts no corner."""
    cdef uint32_t moves = 0
    cdef int move
    for move in range(count):
        moves |= <uint32_t>(mark[next_to(links, node, first + move)] < TAKEN) << move
    if Links is Eight:
        moves &= PAST_NO_CORNER[moves & 15]
    return moves


cdef inline uint32_t worthwhile_moves(
    Links links, const uint8_t* mark, const uint32_t* spent, Weighing weighing, int node, int first
) nogil:
    """A bit for each of 32 moves that finds a new node, or a cheaper way to a known one.

    The loop has no branch: the processor would guess it wrong for every other neighbour.
    """
    cdef uint32_t better = 0, cost, is_cheaper, is_new
    cdef int move, child, all_marks = 0, count = min(degree(links, node) - first, 32)
    for move in range(count):
        child = next_to(links, node, first + move)
        all_marks |= mark[child]
        cost = spent[node] + step_cost(links, weighing, node, move, child)
        is_cheaper = (cost - spent[child]) >> 31  # the sign of the difference
        is_new = mark[child] == 0
        better |= (is_cheaper | is_new) << move
    if all_marks < TAKEN:  # as on open floor
        return better
    return better & open_moves(links, mark, node, first, count)


cdef inline int push_neighbours(
    Links links, Work* work, Weighing weighing, Ring* ring, int node, int goal_x, int goal_y
) nogil:
    """Put on the ring each neighbour to which this node is the cheapest way so far."""
    cdef uint8_t* mark = work.mark
    cdef uint32_t* spent = work.spare
    cdef int dx = column_of(links, node) - goal_x, dy = row_of(links, node) - goal_y
    cdef int first, move, child, seen
    cdef uint32_t moves, so_far, to_come
    for first in range(0, degree(links, node), 32):
        moves = worthwhile_moves(links, mark, spent, weighing, node, first)
        while moves:
            move = first + lowest_bit(moves)
            moves &= moves - 1  # that bit is done
            child = next_to(links, node, move)
            if Links is Table:
                to_come = estimate(
                    links, column_of(links, child) - goal_x, row_of(links, child) - goal_y
                )
            else:
                to_come = estimate(links, dx + DX[move], dy + DY[move])
            so_far = spent[node] + step_cost(links, weighing, node, move, child)
            seen = mark[child]
            work.found[work.count] = child  # it stays in the list only if it is new
            work.count += seen == 0
            adopt(links, mark, node, move, child)
            mark[child] |= seen & EXPANDED
            spent[child] = so_far
            ring_push(ring, so_far + (weighing.costs.guide & to_come), child)
    return 0


cdef int cheapest_first(Links links, Work* given, int goal, Weighing weighing) nogil:
    # With copies, the compiler can see that a write to a mark changes none of their fields.
    cdef Work work = given[0]
    cdef Costs costs = weighing.costs[0]
    weighing.costs = &costs
    cdef int goal_x = column_of(links, goal), goal_y = row_of(links, goal)
    cdef int node = work.found[0], seen
    cdef uint32_t total = costs.guide & estimate_between(links, node, goal)
    cdef bint is_reached = False, is_stopped = False
    cdef Bucket* bucket
    cdef Ring ring
    cdef int least_shift = WEIGHTED_SHIFT if Weighing is Weighted else 0
    ring_begin(&ring, work.buckets, widest_gap(&costs), least_shift, total)
    ring_push(&ring, total, node)
    work.spare[node] = 0

    # Once the goal is reached, only what shares its bucket can still lead to a cheaper way.
    while not (is_reached or is_stopped) and ring_turn(&ring):
        bucket = &ring.buckets[ring.at]
        while not bucket.empty():
            node = bucket.back()  # the newest; among equals, that leads A* straight on
            bucket.pop_back()
            seen = work.mark[node]
            if seen & CLOSED:
                continue
            if is_reached:
                total = work.spare[node] + (costs.guide & estimate_between(links, node, goal))
                if <int32_t>(total - work.spare[goal]) >= 0:
                    continue
            work.mark[node] = seen | CLOSED | EXPANDED
            if not seen & EXPANDED and not note_expansion(&work, node):
                is_stopped = True
                break
            if node == goal:
                is_reached = True
            else:
                push_neighbours(links, &work, weighing, &ring, node, goal_x, goal_y)
        ring_empty_bucket(&ring)

    while ring_turn(&ring):
        ring_empty_bucket(&ring)
    given[0] = work
    return goal if is_reached else -1
