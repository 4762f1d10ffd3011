# The three shapes of graph. Each search is written once, and compiled for each shape.
#
# Needs common.pxi and buckets.pxi.

# A node's mark. 0 is available; 1 to 8 is the move by which a search reached it.
cdef enum:
    MOVE = 15  # the bits that hold the move
    ROOT = 15  # in place of a move: the start
    CLOSED = 16
    EXPANDED = 32  # stays when a closed node is reopened
    TAKEN = 64  # by a branching walk
    BLOCKED = 128

cdef struct Four:
    int width

cdef struct Eight:
    int width

cdef struct Table:  # node n links to to[first[n]] ... to[first[n + 1] - 1]
    const int32_t* first
    const int32_t* to
    const Point* places
    int32_t* parent

ctypedef fused Links:
    Four
    Eight
    Table

# One search's memory. Only the nodes in `found` are ever touched, so only they need clearing.
cdef struct Work:
    uint8_t* mark
    int32_t* found
    uint32_t* spare  # a number a node: the stack of a depth-first search, the costs of A*
    Bucket* buckets  # the frontier of A*
    vector[int32_t]* order  # the nodes as they are expanded; NULL if nobody asked
    shared_flag* cancelled
    int size  # of the graph
    int count
    int expanded


cdef inline int degree(Links links, int node) nogil:
    if Links is Table:
        return links.first[node + 1] - links.first[node]
    elif Links is Eight:
        return 8
    else:
        return 4


cdef inline int next_to(Links links, int node, int move) nogil:
    if Links is Table:
        return links.to[links.first[node] + move]
    else:
        return node + DX[move] + DY[move] * links.width


cdef inline int neighbour(Links links, const uint8_t* mark, int node, int move) nogil:
    """Where the move leads. One that would cut a corner leads back to the node itself."""
    if Links is Eight:
        if move >= 4:  # a diagonal needs both cells beside it
            if (mark[node + DX[move]] | mark[node + DY[move] * links.width]) & BLOCKED:
                return node
    return next_to(links, node, move)


cdef inline void adopt(Links links, uint8_t* mark, int node, int move, int child) nogil:
    if Links is Table:
        mark[child] = 1
        links.parent[child] = node
    else:
        mark[child] = move + 1


cdef inline int parent_of(Links links, const uint8_t* mark, int node) nogil:
    cdef int move = (mark[node] & MOVE) - 1
    if move == ROOT - 1:
        return -1
    if Links is Table:
        return links.parent[node]
    else:
        return node - DX[move] - DY[move] * links.width


cdef inline bint is_cancelled(Work* work, int expanded) nogil:
    return expanded % CHECK_EVERY == 0 and work.cancelled[0]


cdef inline void note_found(Work* work, int node) nogil:
    work.found[work.count] = node
    work.count += 1


cdef inline bint note_expansion(Work* work, int node) nogil:
    """Count a node as expanded. False once the search has been cancelled."""
    work.expanded += 1
    if work.order:
        work.order.push_back(node)
    return not is_cancelled(work, work.expanded)
