# A graph and the memory for searching it. A search costs what it finds, whatever the map's size.
#
# Needs common.pxi, graphs.pxi, and the searches of unweighted.pxi and cheapest.pxi.

cpdef enum Method:
    BFS, DFS, DFS_RECURSIVE, DIJKSTRA, ASTAR

cdef enum:
    CLEARED_AT_ONCE = 16  # marks in a row, which cost no more than one on its own


cdef void clear_marks(uint8_t* mark, int size, const int32_t* found, int count) nogil:
    cdef int i
    if count > size // CLEARED_AT_ONCE:
        for i in range(size):
            mark[i] &= TAKEN | BLOCKED
    else:
        for i in range(count):
            mark[found[i]] = 0


cdef int run_search(
    Links links, Work* work, Method method, int goal, Costs* costs,
    vector[int32_t]& path, vector[int32_t]& parents,
) nogil:
    """Search from `work.found[0]`, fill in the path and any trace, and clear the marks."""
    cdef int node, i
    cdef Weighted weighted
    cdef Even even
    weighted.costs = even.costs = costs
    if method == BFS:
        node = breadth_first(links, work, goal)
    elif method == DFS:
        node = depth_first(links, work, goal)
    elif method == DFS_RECURSIVE:
        node = depth_first_recursive(links, work, goal)
    else:
        costs.guide = 0xFFFFFFFFU if method == ASTAR else 0
        if costs.penalty:
            node = cheapest_first(links, work, goal, weighted)
        else:
            node = cheapest_first(links, work, goal, even)
    while node >= 0:
        path.push_back(node)
        node = parent_of(links, work.mark, node)
    reverse(path.begin(), path.end())
    if work.order:  # the trace goes on with the frontier: what was found, but not expanded
        for i in range(work.expanded):
            work.mark[work.order[0][i]] |= EXPANDED
        for i in range(work.count):
            if not work.mark[work.found[i]] & EXPANDED:
                work.order.push_back(work.found[i])
        for i in range(<int>work.order.size()):
            parents.push_back(parent_of(links, work.mark, work.order[0][i]))
    clear_marks(work.mark, work.size, work.found, work.count)
    return 0


cdef class Searcher:
    """Made by `on_grid` or `on_table`. One search runs at a time."""

    cdef uint8_t[::1] mark
    cdef int32_t[::1] found, parent
    cdef uint32_t[::1] spare
    cdef const int32_t[::1] first, to
    cdef const uint8_t[::1] penalty
    cdef Line places
    cdef vector[Bucket] buckets
    cdef Costs costs
    cdef readonly int size
    cdef int width
    cdef int moves  # 4 or 8 on a grid; 0 on a table

    @staticmethod
    def on_grid(const uint8_t[:, ::1] traversable not None, int moves):
        """The nodes are the grid's cells, numbered row by row."""
        check_padded(traversable)
        cdef Searcher self = Searcher()
        is_blocked = np.asarray(traversable).ravel() == 0
        self.allocate(is_blocked.view(np.uint8) * np.uint8(BLOCKED))
        self.moves = 8 if moves == 8 else 4
        self.width = traversable.shape[1]
        self.costs.longest = M_SQRT2
        return self

    @staticmethod
    def on_table(const int32_t[::1] first not None, const int32_t[::1] to not None, places):
        """Node n stands on the cell places[n], and links to to[first[n]:first[n + 1]]."""
        cdef Searcher self = Searcher()
        self.places = to_line(places)
        cdef int count = self.places.size()
        degrees, places = np.diff(first), np.asarray(places)
        if not count or len(degrees) != count or first[0] or first[count] != to.shape[0]:
            raise ValueError("the table's rows do not fit its nodes and links")
        if degrees.min() < 0 or np.any(np.asarray(to).view(np.uint32) >= count):
            raise ValueError("the table links to a node that it lacks")
        if np.any(places % 1) or places.min() < 0 or places.max() >= 2**16:
            raise ValueError("nodes must stand on cells")
        self.allocate(np.zeros(count, dtype=np.uint8))
        self.first, self.to, self.parent = first.copy(), to.copy(), np.empty(count, dtype=np.int32)
        links = np.repeat(places, degrees, axis=0) - places[np.asarray(to)]
        self.costs.longest = np.hypot(links[:, 0], links[:, 1]).max(initial=0) + 1
        return self

    cdef allocate(self, mark):
        self.mark, self.size = mark, len(mark)
        self.found = np.empty(self.size + 1, dtype=np.int32)
        self.spare = np.empty(self.size, dtype=np.uint32)
        self.costs.step[0][0], self.costs.step[1][0] = STRAIGHT, DIAGONAL

    def weigh(self, const uint8_t[::1] penalty not None, double wall_cost):
        """Make a step onto a node cost its length times 1 + wall_cost * penalty / 100."""
        cdef int level
        if penalty.shape[0] != self.size or np.max(penalty) > 100 or not 0 <= wall_cost <= 100:
            raise ValueError("there must be a penalty a node; it and wall_cost go up to 100")
        self.penalty, self.costs.penalty = penalty, &penalty[0]
        for level in range(101):
            self.costs.step[0][level] = <uint32_t>(STRAIGHT * (1 + wall_cost * level / 100) + 0.5)
            self.costs.step[1][level] = <uint32_t>(DIAGONAL * (1 + wall_cost * level / 100) + 0.5)

    cdef check(self, int node):
        if not 0 <= node < self.size or self.mark[node] & BLOCKED:
            raise ValueError(f"{node} is no node of this graph")

    cdef Table as_table(self):
        cdef Table table
        table.first, table.to = &self.first[0], &self.to[0]
        table.places, table.parent = self.places.data(), &self.parent[0]
        return table

    def search(self, Method method, int start, int goal, Cancel cancel not None, bint trace):
        """Return the path, the count of nodes expanded and, if traced, nodes and their parents.

        The trace has the nodes expanded, in order, then those left on the frontier. The path is
        empty if there is none. BFS to goal -1 goes to the farthest node.
        """
        self.check(start)
        if goal != -1 or method != BFS:
            self.check(goal)
        if self.mark[start]:
            raise ValueError("the start is taken")
        if method >= DIJKSTRA and widest_gap(&self.costs) >= 2.0**30:
            raise OverflowError("the links are too long for these weights")
        cdef vector[int32_t] path, order, parents
        cdef Work work
        cdef Four four
        cdef Eight eight
        cdef Table table
        work.mark, work.found, work.spare = &self.mark[0], &self.found[0], &self.spare[0]
        if method >= DIJKSTRA:
            self.buckets.resize(BUCKETS)
        work.buckets, work.size = self.buckets.data(), self.size
        work.order = &order if trace else NULL
        work.cancelled = &cancel.flag
        work.count = work.expanded = 0
        work.mark[start] = ROOT
        note_found(&work, start)
        four.width = eight.width = self.width
        if not self.moves:
            table = self.as_table()
        with nogil:
            if self.moves == 4:
                run_search(four, &work, method, goal, &self.costs, path, parents)
            elif self.moves == 8:
                run_search(eight, &work, method, goal, &self.costs, path, parents)
            else:
                run_search(table, &work, method, goal, &self.costs, path, parents)
        tree = None
        if trace:
            tree = from_ints(order.data(), order.size()), from_ints(parents.data(), parents.size())
        return from_ints(path.data(), path.size()), work.expanded, tree

    def neighbours(self, int node):
        """The nodes one move away that are not taken, in the order that searches try them."""
        self.check(node)
        cdef Eight eight
        cdef int move, child
        eight.width = self.width
        if self.moves:
            near = [neighbour(eight, &self.mark[0], node, move) for move in range(self.moves)]
        else:
            near = [self.to[move] for move in range(self.first[node], self.first[node + 1])]
        return [child for child in near if child != node and self.mark[child] < TAKEN]

    def cost(self, int node, int child):
        """The cost of the move from a node to a neighbour, in the units of the searches here."""
        self.check(node)
        self.check(child)
        cdef Weighted weighted
        cdef Even even
        weighted.costs = even.costs = &self.costs
        if not self.moves and self.costs.penalty:
            return step_cost(self.as_table(), weighted, node, 0, child)
        if not self.moves:
            return step_cost(self.as_table(), even, node, 0, child)
        is_diagonal = iabs(node - child) not in (1, self.width)
        level = self.penalty[child] if self.costs.penalty else 0
        return self.costs.step[<int>is_diagonal][<int>level]

    def estimate(self, int node, int goal):
        """The least that it can cost to get from the node to the goal, in the same units."""
        self.check(node)
        self.check(goal)
        cdef Four four
        cdef Eight eight
        four.width = eight.width = self.width
        if self.moves == 4:
            return estimate_between(four, node, goal)
        if self.moves == 8:
            return estimate_between(eight, node, goal)
        return estimate_between(self.as_table(), node, goal)

    def take(self, nodes):
        """Keep all later searches off these nodes."""
        cdef int node
        for node in nodes:
            self.check(node)
            self.mark[node] = TAKEN

    def is_available(self, int node):
        self.check(node)
        return not self.mark[node]


def tile_anchors(const int32_t[:, ::1] labels not None, int count, int columns, int rows):
    """For each label from 1 to count, its cell that is nearest to the middle of its tile."""
    if columns < 1 or rows < 1 or count < 0:
        raise ValueError("a tile has at least one cell")
    anchors = np.zeros((count, 2))
    cdef double[:, ::1] out = anchors
    cdef vector[double] least = vector[double](count, INFINITY)
    cdef int x, y, node
    cdef double dx, dy
    with nogil:
        for y in range(1, labels.shape[0]):
            dy = (y - 1) % rows - (rows - 1) // 2
            for x in range(1, labels.shape[1]):
                node = labels[y, x] - 1
                if 0 <= node < count:
                    dx = (x - 1) % columns - (columns - 1) // 2
                    if dx * dx + dy * dy < least[node]:
                        least[node], out[node, 0], out[node, 1] = dx * dx + dy * dy, x, y
    return anchors
