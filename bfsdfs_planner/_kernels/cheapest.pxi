# Dijkstra and A*, on a ring of buckets in place of a heap.
#
# Costs are whole numbers. They may wrap round 32 bits, because only differences are compared and
# all open nodes lie within two steps' cost of the cheapest. A bucket is not sorted, so now and
# then a node is expanded too early; it is then reopened, which keeps the answer exact.

cdef enum:
    STRAIGHT = 80782  # 114243 / 80782 is the square root of 2 to ten places
    DIAGONAL = 114243
    BUCKETS = 4096
    WORDS = 64  # of one bit a bucket
    OPEN_AGAIN = 32  # a mark: the node has been expanded before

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
    uint32_t straight[101]  # a step's cost, by the penalty of the node that it enters
    uint32_t diagonal[101]
    double longest  # link, in cells
    bint guided  # A* if true, else Dijkstra


cdef inline void ring_push(Ring* ring, uint32_t cost, int node) nogil:
    cdef int bucket = (cost >> ring.shift) & (BUCKETS - 1), slot = ring.unused
    cdef uint64_t bit = (<uint64_t>1) << (bucket & 63)
    cdef Entry entry
    entry.node, entry.next = node, ring.head[bucket] if ring.filled[bucket >> 6] & bit else -1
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
    if entry.next < 0:
        ring.filled[word] ^= bits & (~bits + 1)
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


cdef int cheapest_first(Links links, Work* work, int goal, const Costs* costs) nogil:
    cdef uint8_t* mark = work.mark
    cdef uint32_t* total = work.spare  # the cost so far, plus the estimate of the rest
    cdef const uint8_t* penalty = costs.penalty
    cdef bint guided = costs.guided
    cdef vector[Entry] entries
    cdef Ring ring
    cdef int node, move, child, seen, level, dx, dy, child_dx, child_dy, goal_x, goal_y
    cdef int goal_bucket = -1
    cdef uint32_t so_far, cost
    cdef double spread = costs.longest * (costs.straight[100 if penalty else 0] + STRAIGHT)

    ring.entries, ring.unused, ring.size, ring.at, ring.shift = &entries, -1, 0, 0, 0
    for level in range(WORDS):
        ring.filled[level] = 0
    while spread >= (BUCKETS - 2.0) * (1 << ring.shift):
        ring.shift += 1
    if Links is Table:
        goal_x, goal_y = <int>links.places[goal].x, <int>links.places[goal].y
    else:
        goal_x, goal_y = goal % links.width, goal // links.width
    total[work.found[0]] = 0
    ring_push(&ring, 0, work.found[0])

    while ring.size:
        node = ring_pop(&ring)
        if goal_bucket >= 0:  # only what shares the goal's bucket can still beat it
            if ring.at != goal_bucket:
                break
            if <int32_t>(total[node] - total[goal]) >= 0:
                continue
        seen = mark[node]
        if seen & CLOSED:
            continue
        mark[node] = seen | CLOSED
        if not seen & OPEN_AGAIN and not note_expansion(work, node):
            return -1
        if node == goal:
            goal_bucket = ring.at
            continue

        if Links is Table:
            dx, dy = <int>links.places[node].x - goal_x, <int>links.places[node].y - goal_y
        else:
            dx, dy = node % links.width - goal_x, node // links.width - goal_y
        so_far = total[node] - (estimate(links, dx, dy) if guided else 0)
        for move in range(degree(links, node)):
            child = neighbour(links, mark, node, move)
            seen = mark[child]
            if seen >= TAKEN:
                continue
            level = penalty[child] if penalty else 0
            if Links is Table:
                child_dx = <int>links.places[child].x - goal_x
                child_dy = <int>links.places[child].y - goal_y
                cost = 2 + <uint32_t>(
                    distance(links.places[node], links.places[child]) * costs.straight[level]
                )
            else:
                child_dx, child_dy = dx + DX[move], dy + DY[move]
                cost = costs.straight[level] if move < 4 else costs.diagonal[level]
            cost += so_far + (estimate(links, child_dx, child_dy) if guided else 0)
            if not seen:
                work.found[work.count] = child
                work.count += 1
            elif <int32_t>(cost - total[child]) >= 0 or child == node:
                continue
            adopt(links, mark, node, move, child)
            if seen & (CLOSED | OPEN_AGAIN):
                mark[child] |= OPEN_AGAIN
            total[child] = cost
            ring_push(&ring, cost, child)
    return goal if goal_bucket >= 0 else -1
