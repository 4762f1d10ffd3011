# The searches that count steps. Each returns the node that it ended on, or -1.
#
# Needs common.pxi and graphs.pxi. search/bfs.py and search/dfs.py are the same in plain Python.


cdef int breadth_first(Links links, Work* work, int goal) nogil:
    """`found` is the queue. With no goal, ends on the first node found at the greatest depth."""
    cdef uint8_t* mark = work.mark
    cdef int32_t* queue = work.found
    cdef int head = 0, tail = 1, node = -1, move, child
    cdef int depth_begin = 0, depth_end = 1  # the part of the queue that is at the head's depth
    while head < tail:
        if head == depth_end:
            depth_begin, depth_end = head, tail
        node = queue[head]
        head += 1
        if node == goal:
            break
        for move in range(degree(links, node)):
            child = neighbour(links, mark, node, move)
            if mark[child] == 0:
                adopt(links, mark, node, move, child)
                queue[tail] = child
                tail += 1
        if is_cancelled(work, head):
            break
    work.count, work.expanded = tail, head
    if work.order:
        work.order.assign(queue, queue + head)
    if goal < 0:
        return queue[depth_begin]
    return goal if node == goal else -1


cdef int depth_first(Links links, Work* work, int goal) nogil:
    """The same with a stack: a node is marked when it is pushed."""
    cdef uint8_t* mark = work.mark
    cdef uint32_t* stack = work.spare
    cdef int size = 1, node, move, child
    stack[0] = work.found[0]
    while size:
        size -= 1
        node = stack[size]
        if not note_expansion(work, node):
            break
        if node == goal:
            return goal
        for move in range(degree(links, node)):
            child = neighbour(links, mark, node, move)
            if mark[child] == 0:
                adopt(links, mark, node, move, child)
                note_found(work, child)
                stack[size] = child
                size += 1
    return -1


cdef int depth_first_recursive(Links links, Work* work, int goal) nogil:
    """Down the first unmarked neighbour; at a dead end, back to the parent. It needs no stack."""
    cdef uint8_t* mark = work.mark
    cdef int node = work.found[0], move, child
    note_expansion(work, node)
    while node >= 0 and node != goal:
        for move in range(degree(links, node)):
            child = neighbour(links, mark, node, move)
            if mark[child] == 0:
                adopt(links, mark, node, move, child)
                note_found(work, child)
                node = child
                if not note_expansion(work, node):
                    return -1
                break
        else:  # a dead end
            node = parent_of(links, mark, node)
    return node
