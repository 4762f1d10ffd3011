# The searches that count steps. Each returns the node that it ended on, or -1.


cdef int breadth_first(Links links, Work* work, int goal) nogil:
    """`found` is the queue. With no goal, ends on the first node found at the greatest depth."""
    cdef uint8_t* mark = work.mark
    cdef int32_t* queue = work.found
    cdef int head = 0, tail = 1, level = 0, level_end = 1, node = -1, move, child, i
    while head < tail and node != goal or head == 0:
        if head == level_end:
            level, level_end = head, tail
        node = queue[head]
        head += 1
        for move in range(degree(links, node)):
            child = neighbour(links, mark, node, move)
            if mark[child] == 0:
                adopt(links, mark, node, move, child)
                queue[tail] = child
                tail += 1
        if not head & CHECK_EVERY and work.cancelled[0]:
            break
    work.count, work.expanded = tail, head
    if work.order:
        work.order.assign(queue, queue + head)
    if goal < 0:
        return queue[level]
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
                work.found[work.count] = stack[size] = child
                work.count += 1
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
                work.found[work.count] = node = child
                work.count += 1
                if not note_expansion(work, node):
                    return -1
                break
        else:
            node = parent_of(links, mark, node)
    return node
