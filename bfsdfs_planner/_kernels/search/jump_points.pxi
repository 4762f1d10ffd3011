# Jump point search: A* that expands only the cells where a shortest path may have to turn.
#
# A straight run must stop at a blocked cell, or where a wall beside it ends. Those stops are
# worked out once, as a bit a cell for each direction, so a run is scanned 64 cells at a time.
# Diagonal runs put nothing on the heap: they only start straight runs.
#
# Needs common.pxi.

cdef double TIE_SCALE = 1e7  # costs that agree to this many parts of a cell are equal
cdef double CLOSE_MARGIN = 32  # cells: a first try allows twice the direct way, plus this
cdef double CLOSE_SHARE = 0.25  # of the map's side; a first try is made only if it is shorter

cdef extern from *:
    ctypedef long long Ranked "__int128"  # a total and an index as one number, which compares fast

cdef struct Jump:
    int32_t x
    int32_t y
    int32_t move  # by which it was reached: 0 to 3, or -1 for the start
    int32_t parent  # its place in `jumps`
    double cost


def _stops(free):
    """The stops of a run along the rows, toward higher columns, packed as bits."""
    stop = ~free
    opens = free[:, 1:] & stop[:, : free.shape[1] - 1]
    stop[1:, 1:] |= opens[: len(free) - 1]
    stop[: len(free) - 1, 1:] |= opens[1:]
    bits = np.packbits(stop, bitorder="little")
    return np.pad(bits, (0, 8 - len(bits) % 8)).view("<u8")


cdef inline double octile(int dx, int dy) nogil:
    dx, dy = iabs(dx), iabs(dy)
    return max(dx, dy) + (M_SQRT2 - 1) * min(dx, dy)


cdef class JumpPointSearch:
    """Shortest paths over eight moves of even cost. One search runs at a time."""

    cdef const uint8_t[:, ::1] traversable
    cdef const uint64_t[:, ::1] stops
    cdef uint8_t[:, ::1] closed
    cdef vector[Jump] jumps
    cdef vector[int32_t] expanded
    cdef priority_queue[Ranked] open
    cdef vector[int32_t] ties  # the newest jumps, whose total is the `least`; they skip the heap
    cdef int64_t least
    cdef int width, height, goal_x, goal_y
    cdef double limit

    def __cinit__(self, const uint8_t[:, ::1] traversable not None):
        check_padded(traversable)
        self.traversable = traversable
        self.height, self.width = traversable.shape[0], traversable.shape[1]
        self.closed = np.zeros((self.height, self.width), dtype=np.uint8)

    def __init__(self, traversable):
        free = np.asarray(self.traversable) != 0
        turned = np.ascontiguousarray(free.T)
        self.stops = np.array(
            [_stops(turned), _stops(turned[:, ::-1]), _stops(free), _stops(free[:, ::-1])]
        )

    cdef JumpPointSearch twin(self):
        """One that can search at the same time, with no need to work out the stops again."""
        cdef JumpPointSearch twin = JumpPointSearch.__new__(JumpPointSearch, self.traversable)
        twin.stops = self.stops
        return twin

    cdef inline void run_straight(self, int x, int y, int move, int parent, double cost) nogil:
        """Run from x, y to the next stop or the goal, and push that cell unless it is blocked."""
        cdef int bit, steps, to_goal
        if move < 2:
            bit = x * self.height + (y if move == 0 else self.height - 1 - y) + 1
            to_goal = (self.goal_y - y) * DY[move] if x == self.goal_x else 0
        else:
            bit = y * self.width + (x if move == 2 else self.width - 1 - x) + 1
            to_goal = (self.goal_x - x) * DX[move] if y == self.goal_y else 0
        cdef const uint64_t* word = &self.stops[move, bit >> 6]
        cdef uint64_t bits = word[0] >> (bit & 63)
        steps = 1
        if not bits:
            steps += 64 - (bit & 63)
            word += 1
            while not word[0]:
                steps += 64
                word += 1
            bits = word[0]
        steps += lowest_bit(bits)
        if 0 < to_goal < steps:
            steps = to_goal
        x, y = x + steps * DX[move], y + steps * DY[move]
        if self.traversable[y, x] and not self.closed[y, x]:
            self.push(x, y, move, parent, cost + steps)

    cdef inline void run_diagonal(
        self, int x, int y, int dx, int dy, int parent, double cost
    ) nogil:
        cdef const uint8_t* cell = &self.traversable[y, x]
        cdef int up = dy * self.width
        while cell[dx] and cell[up] and cell[up + dx]:
            cell += up + dx
            x, y, cost = x + dx, y + dy, cost + M_SQRT2
            if cost + octile(x - self.goal_x, y - self.goal_y) > self.limit:
                return
            if x == self.goal_x and y == self.goal_y:
                self.push(x, y, 0, parent, cost)
                return
            self.run_straight(x, y, 2 if dx > 0 else 3, parent, cost)
            self.run_straight(x, y, 0 if dy > 0 else 1, parent, cost)

    cdef inline void push(self, int x, int y, int move, int parent, double cost) nogil:
        cdef double total = cost + octile(x - self.goal_x, y - self.goal_y)
        cdef Jump jump
        cdef int64_t rounded
        if total <= self.limit:
            jump.x, jump.y, jump.move, jump.parent, jump.cost = x, y, move, parent, cost
            # Totals are rounded so that equal ones tie, and the newest jump then goes first.
            rounded = <int64_t>(total * TIE_SCALE + 0.5)
            if rounded == self.least:
                self.ties.push_back(self.jumps.size())
            else:
                self.open.push(-(<Ranked>rounded << 32) + <int64_t>self.jumps.size())
            self.jumps.push_back(jump)

    cdef inline int pop(self) nogil:
        cdef int index
        if self.ties.empty():
            index, self.least = <int32_t>self.open.top(), -<int64_t>(self.open.top() >> 32)
            self.open.pop()
        else:
            index = self.ties.back()
            self.ties.pop_back()
        return index

    cdef void expand(self, int index) nogil:
        cdef Jump at = self.jumps[index]
        cdef int move, dx, dy
        if at.move < 0:
            for move in range(4):
                self.run_straight(at.x, at.y, move, index, 0)
                self.run_diagonal(at.x, at.y, DX[move + 4], DY[move + 4], index, 0)
            return
        dx, dy = DX[at.move], DY[at.move]
        self.run_straight(at.x, at.y, at.move, index, at.cost)
        cdef int first_side = 2 if dy else 0
        for move in range(first_side, first_side + 2):  # to each side, if a wall just ended
            if self.traversable[at.y + DY[move], at.x + DX[move]]:
                if not self.traversable[at.y + DY[move] - dy, at.x + DX[move] - dx]:
                    self.run_straight(at.x, at.y, move, index, at.cost)
                    self.run_diagonal(at.x, at.y, dx + DX[move], dy + DY[move], index, at.cost)

    cdef void find(
        self, int start, int goal, double limit, shared_flag* cancelled, Line& path
    ) nogil:
        """Append the corners of a shortest path, unless there is none within `limit` cells."""
        cdef size_t before = path.size()
        cdef double near = CLOSE_MARGIN + 2 * octile(
            start % self.width - goal % self.width, start // self.width - goal // self.width
        )
        # A close goal is first looked for close by, or diagonal runs would cross the whole map.
        if near < min(limit, CLOSE_SHARE * max(self.width, self.height)):
            self.find_within(start, goal, near, cancelled, path)
        if path.size() == before:
            self.find_within(start, goal, limit, cancelled, path)

    cdef void find_within(
        self, int start, int goal, double limit, shared_flag* cancelled, Line& path
    ) nogil:
        cdef int index, end = -1
        cdef Jump at
        self.goal_x, self.goal_y, self.limit = goal % self.width, goal // self.width, limit
        self.jumps.clear()
        self.expanded.clear()
        self.open, self.least = priority_queue[Ranked](), -1
        self.ties.clear()
        self.push(start % self.width, start // self.width, -1, -1, 0)
        while not (self.open.empty() and self.ties.empty()) and not cancelled[0]:
            index = self.pop()
            at = self.jumps[index]
            if self.closed[at.y, at.x]:
                continue
            self.closed[at.y, at.x] = True
            self.expanded.push_back(index)
            if at.x == self.goal_x and at.y == self.goal_y:
                end = index
                break
            self.expand(index)
        for index in self.expanded:
            self.closed[self.jumps[index].y, self.jumps[index].x] = False
        self.trace_back(end, path)

    cdef void trace_back(self, int index, Line& path) nogil:
        """From a jump's parent the way runs diagonally, then straight."""
        cdef size_t first = path.size()
        cdef Jump at, parent
        cdef int dx, dy, straight
        while index >= 0:
            at = self.jumps[index]
            path.push_back(point(at.x, at.y))
            index = at.parent
            if index >= 0:
                parent = self.jumps[index]
                dx, dy = iabs(at.x - parent.x), iabs(at.y - parent.y)
                straight = iabs(dx - dy)
                if dx and dy and straight:
                    path.push_back(
                        point(at.x - straight * DX[at.move], at.y - straight * DY[at.move])
                    )
        reverse(path.begin() + first, path.end())

    def search(self, int start, int goal, Cancel cancel not None, bint trace):
        """As Searcher.search, but the path holds only the cells where it may turn."""
        cdef Line line
        cdef vector[int32_t] path, order, parents
        cdef Point p
        cdef Jump at
        cdef int index
        for index in (start, goal):
            is_on_grid = 0 <= index < self.width * self.height
            if not (is_on_grid and self.traversable[index // self.width, index % self.width]):
                raise ValueError(f"{index} is no node of this graph")
        with nogil:
            self.find(start, goal, INFINITY, &cancel.flag, line)
            for p in line:
                path.push_back(<int>p.y * self.width + <int>p.x)
        tree = None
        if trace:
            for index in self.expanded:
                at = self.jumps[index]
                order.push_back(at.y * self.width + at.x)
                parents.push_back(
                    -1 if at.parent < 0
                    else self.jumps[at.parent].y * self.width + self.jumps[at.parent].x
                )
            tree = from_ints(order.data(), order.size()), from_ints(parents.data(), parents.size())
        return from_ints(path.data(), path.size()), self.expanded.size(), tree
