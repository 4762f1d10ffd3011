# Dijkstra and A*, on a ring of buckets in place of a heap.
#
# Costs are whole numbers. They may wrap round 32 bits, because only differences are compared and
# all open nodes lie within two steps' cost of the cheapest. A bucket is not sorted, so now and
# then a node is expanded too early; it is then reopened, which keeps the answer exact.
#
# Needs common.pxi and graphs.pxi. search/dijkstra.py and search/astar.py are the same in plain
# Python.

cdef enum:
    STRAIGHT = 80782  # 114243 / 80782 is the square root of 2 to ten places
    DIAGONAL = 114243
    BUCKETS = 4096
    WORDS = 64  # of one bit a bucket

# For each set of open sides, a bit a move: the sides, and the diagonals between two open ones.
cdef uint32_t PAST_NO_CORNER[16]
for _sides in range(16):
    PAST_NO_CORNER[_sides] = 0b1111
    for _move, _both_sides in ((4, 0b0101), (5, 0b1001), (6, 0b0110), (7, 0b1010)):
        if _sides & _both_sides == _both_sides:
            PAST_NO_CORNER[_sides] |= 1 << _move

cdef struct Entry:
    int32_t node
    int32_t next

cdef struct Ring:
    int32_t head[BUCKETS]
    uint64_t filled[WORDS]
    int shift  # a cost's bucket is cost >> shift, round the ring
    int at
    int size
    int unused  # the first entry that is free to use again, or -1
    vector[Entry]* entries

cdef struct Costs:
    const uint8_t* penalty  # 0 to 100 a node; NULL where all cost the same
    uint32_t step[2][101]  # straight and diagonal, by the penalty of the node that it enters
    double longest  # link, in cells
    bint guided  # A* if true, else Dijkstra


cdef inline double widest_gap(const Costs* costs) nogil:
    """The most by which the costs of two open nodes can differ."""
    return costs.longest * (costs.step[0][100 if costs.penalty else 0] + STRAIGHT)


cdef inline void ring_begin(Ring* ring, vector[Entry]* entries, double gap, uint32_t cost) nogil:
    ring.entries, ring.unused, ring.size, ring.shift = entries, -1, 0, 0
    memset(ring.head, -1, sizeof(ring.head))
    memset(ring.filled, 0, sizeof(ring.filled))
    while gap >= (BUCKETS - 2.0) * (1 << ring.shift):
        ring.shift += 1
    ring.at = (cost >> ring.shift) & (BUCKETS - 1)


cdef inline void ring_push(Ring* ring, uint32_t cost, int node) nogil:
    cdef int bucket = (cost >> ring.shift) & (BUCKETS - 1), slot = ring.unused
    cdef uint64_t bit = (<uint64_t>1) << (bucket & 63)
    cdef Entry entry
    entry.node, entry.next = node, ring.head[bucket]
    if slot < 0:
        slot = ring.entries.size()
        ring.entries.push_back(entry)
    else:
        ring.unused = ring.entries[0][slot].next
        ring.entries[0][slot] = entry
    ring.head[bucket] = slot
    ring.filled[bucket >> 6] |= bit
    ring.size += 1


cdef inline int ring_pop(Ring* ring) nogil:
    """The newest node of the cheapest bucket. Among equals, that leads A* straight on."""
    cdef int word = ring.at >> 6
    cdef uint64_t bits = ring.filled[word] & (~(<uint64_t>0) << (ring.at & 63))
    while not bits:
        word = (word + 1) & (WORDS - 1)
        bits = ring.filled[word]
    ring.at = word * 64 + lowest_bit(bits)
    cdef int slot = ring.head[ring.at]
    cdef Entry entry = ring.entries[0][slot]
    ring.head[ring.at] = entry.next
    cdef uint64_t is_emptied = entry.next < 0
    ring.filled[word] ^= is_emptied << (ring.at & 63)
    ring.entries[0][slot].next = ring.unused
    ring.unused = slot
    ring.size -= 1
    return entry.node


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
    Links links, const Costs* costs, int node, int move, int child
) nogil:
    cdef int level = costs.penalty[child] if costs.penalty else 0
    if Links is Table:  # rounded up, so that the estimate is never too high
        return 2 + <uint32_t>(
            distance(links.places[node], links.places[child]) * costs.step[0][level]
        )
    elif Links is Eight:
        return costs.step[move >> 2][level]
    else:
        return costs.step[0][level]


cdef inline uint32_t worthwhile_moves(
    Links links, const uint8_t* mark, const uint32_t* spent, const Costs* costs, int node, int first
) nogil:
    """A bit for each of 32 moves that finds a new node, or a cheaper way to a known one.

    There is no branch here: the processor would guess it wrong for every other neighbour.
    """
    cdef uint32_t better = 0, open_ = 0, cost, is_cheaper, is_new
    cdef int move, child, seen
    for move in range(min(degree(links, node) - first, 32)):
        if Links is Table:
            child = neighbour(links, mark, node, first + move)
        else:
            child = node + DX[move] + DY[move] * links.width
        seen = mark[child]
        open_ |= <uint32_t>(seen < TAKEN) << move
        cost = spent[node] + step_cost(links, costs, node, move, child)
        is_cheaper = (cost - spent[child]) >> 31  # the sign of the difference
        is_new = seen == 0
        better |= (is_cheaper | is_new) << move
    if Links is Eight:
        better &= PAST_NO_CORNER[open_ & 15]
    return better & open_


cdef int cheapest_first(Links links, Work* work, int goal, const Costs* given) nogil:
    cdef Costs copy = given[0]  # the compiler can see that no write to a mark changes a local
    cdef const Costs* costs = &copy
    cdef int32_t* found = work.found
    cdef int count = 1
    cdef uint8_t* mark = work.mark
    cdef uint32_t* spent = work.spare
    # A mask that keeps the estimate for A*, and makes it 0 for Dijkstra.
    cdef uint32_t guide = 0xFFFFFFFFU if costs.guided else 0
    cdef uint32_t moves, cost, so_far
    cdef int goal_x = column_of(links, goal), goal_y = row_of(links, goal), goal_bucket = -1
    cdef int node = work.found[0], first, move, child, seen, dx, dy
    cdef vector[Entry] entries
    cdef Ring ring
    cost = guide & estimate_between(links, node, goal)
    ring_begin(&ring, &entries, widest_gap(costs), cost)
    ring_push(&ring, cost, node)
    spent[node] = 0

    while ring.size:
        node = ring_pop(&ring)
        dx, dy = column_of(links, node) - goal_x, row_of(links, node) - goal_y
        if goal_bucket >= 0:  # only what shares the goal's bucket can still beat it
            if ring.at != goal_bucket:
                break
            cost = spent[node] + (guide & estimate(links, dx, dy))
            if <int32_t>(cost - spent[goal]) >= 0:
                continue
        seen = mark[node]
        if seen & CLOSED:
            continue
        mark[node] = seen | CLOSED | EXPANDED
        if not seen & EXPANDED and not note_expansion(work, node):
            goal_bucket = -1
            break
        if node == goal:
            goal_bucket = ring.at
            continue

        for first in range(0, degree(links, node), 32):
            moves = worthwhile_moves(links, mark, spent, costs, node, first)
            while moves:
                move = first + lowest_bit(moves)
                moves &= moves - 1  # that bit is done
                if Links is Table:
                    child = neighbour(links, mark, node, move)
                    cost = estimate(
                        links, column_of(links, child) - goal_x, row_of(links, child) - goal_y
                    )
                else:
                    child = node + DX[move] + DY[move] * links.width
                    cost = estimate(links, dx + DX[move], dy + DY[move])
                seen = mark[child]
                found[count] = child  # it stays in the list only if it is new
                count += seen == 0
                adopt(links, mark, node, move, child)
                mark[child] |= seen & EXPANDED
                so_far = spent[node] + step_cost(links, costs, node, move, child)
                spent[child] = so_far
                ring_push(&ring, so_far + (guide & cost), child)
    work.count = count
    return goal if goal_bucket >= 0 else -1
