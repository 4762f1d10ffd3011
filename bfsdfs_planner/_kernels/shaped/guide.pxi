# The distance to a goal round the obstacles, whatever the heading: the hybrid search's estimate.
#
# It is an A* from the goal toward the start on coarse cells, which goes on whenever it is asked
# about a cell that it has not yet settled.
#
# Needs moves.pxi.

cdef int AIM_AHEAD = 6  # coarse cells along the way, to the point that gives its direction

cdef struct GuideCell:
    float cost
    int32_t parent
    uint32_t stamp  # of the query that reached it; one more once it is settled


@cython.final
cdef class Guide:
    """`weights` has the cost of crossing each cell of `size` x `size`; 0 where it is blocked."""

    cdef const float[:, ::1] weights
    cdef vector[GuideCell] cells
    cdef priority_queue[pair[float, int]] frontier
    cdef int size, width, height, toward
    cdef uint32_t stamp

    def __cinit__(self, const float[:, ::1] weights not None, int size):
        check_padded(weights)
        if size < 1:
            raise ValueError("a coarse cell must be at least one cell wide")
        self.weights, self.size = weights, size
        self.height, self.width = weights.shape[0], weights.shape[1]
        self.cells.resize(self.width * self.height)

    cdef inline int cell(self, Point p) nogil:
        cdef int column = clamp((p.x + 0.5) / self.size + 1, self.width - 1)
        return clamp((p.y + 0.5) / self.size + 1, self.height - 1) * self.width + column

    cdef inline Point centre(self, int cell) nogil:
        cdef double column = cell % self.width - 0.5, row = cell // self.width - 0.5
        return point(column * self.size - 0.5, row * self.size - 0.5)

    cdef void begin(self, Point start) nogil:
        cdef priority_queue[pair[float, int]] empty
        self.frontier = empty
        self.stamp += 2
        self.toward = self.cell(start)

    cdef void add_goal(self, Point goal) nogil:
        if (&self.weights[0, 0])[self.cell(goal)]:
            self.reach(self.cell(goal), self.cell(goal), 0)

    cdef inline void reach(self, int cell, int parent, float cost) nogil:
        cdef GuideCell* known = &self.cells[cell]
        if known.stamp > self.stamp or (known.stamp == self.stamp and known.cost <= cost):
            return
        known.cost, known.parent, known.stamp = cost, parent, self.stamp
        cdef int dx = iabs(cell % self.width - self.toward % self.width)
        cdef int dy = iabs(cell // self.width - self.toward // self.width)
        cost += max(dx, dy) + (M_SQRT2 - 1) * min(dx, dy)
        self.frontier.push(pair[float, int](-cost, cell))

    cdef bint settle(self, int wanted, Cancel cancel) nogil:
        cdef const float* weights = &self.weights[0, 0]
        cdef int cell, beside, i
        cdef float weight, step
        if not weights[wanted]:
            return False
        while self.cells[wanted].stamp <= self.stamp:
            if self.frontier.empty() or cancel.flag:
                return False
            cell = self.frontier.top().second
            self.frontier.pop()
            if self.cells[cell].stamp > self.stamp:
                continue
            self.cells[cell].stamp = self.stamp + 1
            # A way pays for each cell that it enters, but for the goal's.
            weight = weights[cell] if self.cells[cell].parent != cell else 1
            for i in range(8):
                beside = cell + DX[i] + DY[i] * self.width
                if weights[beside]:
                    step = weight * (1 if i < 4 else M_SQRT2)
                    self.reach(beside, cell, self.cells[cell].cost + step)
        return True

    cdef double cost_from(self, Point p, Point* aim, Cancel cancel) nogil:
        """The cost from p to a goal, and a point some way along; infinite if there is no way."""
        cdef int cell = self.cell(p)
        if not self.settle(cell, cancel):
            return INFINITY
        cdef double cost = self.cells[cell].cost * self.size
        cdef Point centre = self.centre(cell)
        for _ in range(AIM_AHEAD):
            cell = self.cells[cell].parent
        aim[0] = self.centre(cell)
        return cost + distance(p, aim[0]) - distance(centre, aim[0])
