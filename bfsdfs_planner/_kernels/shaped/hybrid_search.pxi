# Hybrid A*: a search over exact poses, of which it keeps the cheapest in each bin of x, y and yaw.
#
# One tree grows from the start, led by the guide. A smaller one grows backward from the goal, so
# that a goal in a tight place is worked out from the inside, and one that is enclosed is soon known
# to be so. Where the trees come close, a curve joins them exactly.
#
# Needs vehicle.pxi and guide.pxi.

cpdef enum SearchStatus:
    JOINED
    START_ENCLOSED  # the start's tree has run out of poses
    GOAL_ENCLOSED
    NODE_LIMIT  # at the limit of nodes, or on a cancel

cdef enum:
    HEADING_BINS = 64  # next to a wall
    MEETING_HEADINGS = 12
    MEETING_TRIES = 4  # at one place
    FIRST_SHOTS = 24  # the first nodes of a tree all try a curve to the other's root
    SHOT_EVERY = 8  # and later, near it, one in so many does
    MOST_FOR_PENALTIES = 20000  # nodes, in all, in search of a way round cells with penalties

cdef double STEP_BINS = 1.6  # a step's length; over the diagonal, so that it leaves its bin
cdef double SHOT_RANGE = 60  # bins
cdef double EASING = 0.3  # a turn that collides is tried again at this share

cdef struct PoseNode:
    BodyPose pose
    float cost
    int32_t parent  # -1 for a root
    int32_t root
    int32_t gear  # of the last move that went anywhere
    bint is_eased  # whether its last turn was
    uint64_t bin

cdef struct Meeting:
    int32_t nodes[2]  # of each tree, plus one
    int32_t tries


@cython.final
cdef class PoseTree:
    """The poses that can be reached from the roots or, if `way` is -1, that can reach them."""

    cdef Vehicle vehicle
    cdef Guide guide  # None to head straight for `target`
    cdef Cancel cancel
    cdef int way, headings
    cdef double bin_size, weight
    cdef Point core, target
    cdef vector[PoseNode] nodes
    cdef vector[int32_t] expanded
    cdef priority_queue[pair[float, int]] frontier
    cdef CostTable cheapest  # one more than the least cost in each bin; -1 once it is expanded

    cdef inline int scale_for(self, double room) nogil:
        """With more room, bins and steps are larger."""
        return 1 if room < 0.5 * self.bin_size else 2 if room < 6 * self.bin_size else 4

    cdef inline uint64_t bin_of(self, BodyPose pose, int scale, int headings, int kind) nogil:
        cdef uint64_t column = <int64_t>(pose.x / (self.bin_size * scale)) & 0xFFFFF
        cdef uint64_t row = <int64_t>(pose.y / (self.bin_size * scale)) & 0xFFFFF
        cdef uint64_t facing = <int>((signed_angle(pose.yaw) / (2 * M_PI) + 1) * headings + 0.5)
        return (((row << 20 | column) << 12 | facing % headings) << 4 | scale) << 2 | kind

    cdef double estimate(self, BodyPose pose) nogil:
        """The way that is left, and the turn onto it."""
        cdef Point core = on_body(pose, self.core), aim = self.target
        cdef double left = distance(core, aim), off
        if self.guide is not None:
            left = self.guide.cost_from(core, &aim, self.cancel)
        if left == INFINITY or left < 4 * self.bin_size:
            return left
        off = fabs(signed_angle(heading(core, aim) - pose.yaw))
        if self.way < 0:
            off = M_PI - off
        cdef double forward = left + self.vehicle.turning * off
        if not self.vehicle.may_reverse:
            return forward
        return min(forward, REVERSE_FACTOR * left + self.vehicle.turning * (M_PI - off))

    cdef void add(self, PoseNode node) nogil:
        cdef double rank = node.cost
        if self.weight:
            rank += self.weight * self.estimate(node.pose)
        if rank < INFINITY:
            self.cheapest.at(node.bin)[0] = node.cost + 1.0
            self.frontier.push(pair[float, int](-rank, self.nodes.size()))
            self.nodes.push_back(node)

    cdef void add_root(self, BodyPose pose, double cost, int root, int gear) nogil:
        cdef PoseNode node
        node.pose, node.cost, node.parent, node.root, node.gear = pose, cost, -1, root, gear
        node.is_eased = False
        node.bin = <uint64_t>root << 2 | 3  # a bin of its own
        self.add(node)

    cdef bint try_move(self, int parent, Move move, bint is_eased) nogil:
        """Add the child after a move, if it is the best in its bin. False if it collides."""
        cdef PoseNode node = self.nodes[parent]
        cdef BodyPose start = node.pose
        cdef Move driven = move_of(self.way * move.length, self.way * move.turn)
        node.pose, node.parent = after_move(start, driven, 1), parent
        node.cost += self.vehicle.move_cost(move, node.gear)
        node.cost += self.vehicle.extra_cost(start, driven)
        node.gear = gear_of(move) or node.gear
        cdef double room = self.vehicle.body.room(node.pose)
        cdef int scale = self.scale_for(room)
        # An eased turn would end in the bin of the straight move, so it has finer bins of its own.
        node.is_eased = scale == 1 and (is_eased or (node.is_eased and move.turn == 0))
        cdef int headings = 4 * self.headings if node.is_eased else self.headings // min(scale, 2)
        node.bin = self.bin_of(node.pose, scale, headings, node.is_eased)
        cdef double cheapest = self.cheapest.at(node.bin)[0]
        if cheapest and cheapest <= node.cost + 1.0:
            return True
        if not self.vehicle.body.allows_to(start, driven, node.pose, room):
            return False
        self.add(node)
        return True

    cdef int expand_next(self) nogil:
        """Expand the most promising node and return it; -1 if none is left."""
        cdef int node, gear, side
        while True:
            if self.frontier.empty():
                return -1
            node = self.frontier.top().second
            self.frontier.pop()
            if self.cheapest.at(self.nodes[node].bin)[0] == self.nodes[node].cost + 1.0:
                break
        self.cheapest.at(self.nodes[node].bin)[0] = -1
        self.expanded.push_back(node)

        cdef int scale = self.scale_for(self.vehicle.body.room(self.nodes[node].pose))
        cdef double step = STEP_BINS * self.bin_size * scale, radius = self.vehicle.radius
        cdef double gentle = 1.05 * 2 * M_PI / self.headings * min(scale, 2)
        cdef double sharp = min(step / radius, M_PI / 2) if radius else 2 * gentle
        gentle = min(gentle, sharp / 2)
        for gear in range(1, -2 if self.vehicle.may_reverse else 0, -2):
            self.try_move(node, move_of(gear * step, 0), False)
            for side in range(-1, 2, 2):
                if not self.try_move(node, move_of(gear * step, side * gentle), False):
                    self.try_move(node, move_of(gear * step, side * gentle * EASING), True)
                if radius:
                    self.try_move(node, move_of(gear * sharp * radius, side * sharp), False)
                elif gear > 0 and not self.try_move(node, move_of(0, side * sharp), False):
                    self.try_move(node, move_of(0, side * gentle), False)
        return node

    cdef inline int ancestor(self, int node, int generations) nogil:
        for _ in range(generations):
            if self.nodes[node].parent >= 0:
                node = self.nodes[node].parent
        return node

    cdef void trace_back(self, int node, Poses& path) nogil:
        """Add the poses from a node to its root."""
        while node >= 0:
            path.push_back(self.nodes[node].pose)
            node = self.nodes[node].parent

    def explored(self):
        """The poses in the order that they were expanded, and each one's parent among them."""
        cdef vector[int32_t] position = vector[int32_t](self.nodes.size() + 1, -1), parents
        cdef Poses poses
        cdef int node
        for node in self.expanded:
            position[node + 1] = poses.size()
            poses.push_back(self.nodes[node].pose)
            parents.push_back(position[self.nodes[node].parent + 1])
        return from_poses(poses), from_ints(parents.data(), parents.size())


cdef PoseTree new_tree(
    Vehicle vehicle, int way, double bin_size, int fineness, double weight, Cancel cancel
):
    """A `fineness` of 2 halves the bins, in place and in heading."""
    cdef PoseTree tree = PoseTree()
    if not (0.2 <= bin_size < 1e6 and 1 <= fineness <= 8 and way in (1, -1)):
        raise ValueError("a bin must be at least 0.2 cells, the fineness 1 to 8, the way 1 or -1")
    tree.vehicle, tree.way, tree.weight, tree.cancel = vehicle, way, weight, cancel
    tree.cheapest = CostTable()
    tree.bin_size, tree.headings = bin_size / fineness, HEADING_BINS * fineness
    return tree


@cython.final
cdef class HybridSearch:
    """One search, from any of `starts` to any of `goals`. Each has a cost, and the best is first.

    `core` is the point of the body that the guide's cells are about. `gear` is the one that the
    robot arrives at the start in, and must leave the goal in; 0 if that does not matter. The
    estimate counts `weight` times: more is quicker, and finds a worse path.
    """

    cdef Vehicle vehicle
    cdef Cancel cancel
    cdef readonly PoseTree forward, backward
    cdef unordered_map[uint64_t, Meeting] meetings
    cdef int joined[2]  # the nodes at the ends of the best curve
    cdef Curve curve
    cdef readonly double cost

    def __cinit__(
        self, Vehicle vehicle not None, Guide guide not None, core, double bin_size, int fineness,
        starts, const double[::1] start_costs not None, goals,
        const double[::1] goal_costs not None, int gear, double weight, Cancel cancel not None,
    ):
        cdef Poses first = to_poses(starts), last = to_poses(goals)
        cdef int i
        if start_costs.shape[0] != len(starts) or goal_costs.shape[0] != len(goals):
            raise ValueError("each start and each goal needs a cost")
        if not 0 <= weight < 1e6:
            raise ValueError("the weight must be from 0 up")
        self.vehicle, self.cancel, self.cost = vehicle, cancel, INFINITY
        self.forward = new_tree(vehicle, 1, bin_size, fineness, weight, cancel)
        self.backward = new_tree(vehicle, -1, bin_size, fineness, 1, cancel)
        self.forward.guide = guide
        self.forward.core = self.backward.core = to_line([core])[0]
        self.backward.target = on_body(first[0], self.forward.core)
        with nogil:
            guide.begin(self.backward.target)
            for i in range(<int>last.size()):
                guide.add_goal(on_body(last[i], self.forward.core))
                self.backward.add_root(last[i], goal_costs[i], i, gear)
            for i in range(<int>first.size()):
                self.forward.add_root(first[i], start_costs[i], i, gear)

    def run(self, int most_nodes):
        """Search until the trees are joined and a little longer, for a cheaper joint."""
        cdef int count = 0, limit = most_nodes, side, node
        cdef SearchStatus status = NODE_LIMIT
        with nogil:
            while count < limit and not self.cancel.flag:
                side = count % 2 if count < 8 * FIRST_SHOTS else <int>(count % 4 == 3)
                node = self.backward.expand_next() if side else self.forward.expand_next()
                if node < 0:
                    status = GOAL_ENCLOSED if side else START_ENCLOSED
                    break
                self.look_for_joint(side, node)
                count += 1
                if self.cost < INFINITY and limit == most_nodes:
                    limit = min(count + count // 8 + FIRST_SHOTS, most_nodes - 1)
                if count == limit and count < min(MOST_FOR_PENALTIES, most_nodes - 2):
                    limit += self.may_avoid_penalties()
        return JOINED if self.cost < INFINITY else status

    cdef bint may_avoid_penalties(self) nogil:
        """Whether the guide still promises less than the best path, which may cross penalties."""
        if not self.vehicle.per_point or self.forward.frontier.empty():
            return False
        return -self.forward.frontier.top().first < self.cost

    cdef void look_for_joint(self, int side, int node) nogil:
        cdef PoseNode* nodes = self.backward.nodes.data() if side else self.forward.nodes.data()
        cdef int count = self.backward.expanded.size() if side else self.forward.expanded.size()
        cdef BodyPose pose = nodes[node].pose
        cdef BodyPose far = self.forward.nodes[0].pose if side else self.backward.nodes[0].pose
        cdef double gap = distance(place_of(pose), place_of(far))
        cdef bint is_near = gap < SHOT_RANGE * self.forward.bin_size
        if count == 1 or (is_near and (count <= FIRST_SHOTS or count % SHOT_EVERY == 0)):
            self.try_joint(0 if side else node, node if side else 0)

        cdef Meeting* meeting = &self.meetings[self.forward.bin_of(pose, 4, MEETING_HEADINGS, 0)]
        meeting.nodes[side] = node + 1
        if not meeting.nodes[1 - side] or meeting.tries == MEETING_TRIES:
            return
        meeting.tries += 1
        # Between poses this close, a car has no room to steer. So the curve begins farther back.
        cdef int ahead = meeting.nodes[0] - 1, behind = meeting.nodes[1] - 1
        self.try_joint(self.forward.ancestor(ahead, 2), self.backward.ancestor(behind, 2))
        self.try_joint(self.forward.ancestor(ahead, 5), behind)
        self.try_joint(ahead, self.backward.ancestor(behind, 5))

    cdef void try_joint(self, int ahead, int behind) nogil:
        cdef PoseNode a = self.forward.nodes[ahead], b = self.backward.nodes[behind]
        cdef Curve curve
        cdef double limit = self.cost - a.cost - b.cost
        if self.vehicle.clear_curve(a.pose, b.pose, a.gear, b.gear, limit, &curve):
            self.curve, self.cost = curve, a.cost + curve.cost + b.cost
            self.joined[0], self.joined[1] = ahead, behind

    @property
    def expanded(self):
        return self.forward.expanded.size() + self.backward.expanded.size()

    def result(self):
        """The path, and which start and which goal it joins."""
        cdef Poses path
        if self.cost == INFINITY:
            raise ValueError("the search has found no path")
        cdef PoseNode a = self.forward.nodes[self.joined[0]]
        cdef PoseNode b = self.backward.nodes[self.joined[1]]
        self.forward.trace_back(self.joined[0], path)
        reverse(path.begin(), path.end())
        extend_by_curve(path, &self.curve, b.pose)
        self.backward.trace_back(b.parent, path)
        return from_poses(path), a.root, b.root


def ways_to_room(
    Vehicle vehicle not None, BodyChecker roomy not None, starts, int way, double bin_size,
    int fineness, double farthest, int most_ways, int most_nodes, Cancel cancel not None,
):
    """The cheapest paths from any start to poses where `roomy` fits, none over `farthest` long.

    If `way` is -1, they are paths for the robot to drive from their ends to the start.
    """
    cdef PoseTree tree = new_tree(vehicle, way, bin_size, fineness, 0, cancel)
    cdef Poses roots = to_poses(starts), path
    cdef vector[int] ends
    cdef int node, parent
    with nogil:
        for node in range(<int>roots.size()):
            tree.add_root(roots[node], 0, node, 0)
        while <int>ends.size() < most_ways and <int>tree.expanded.size() < most_nodes:
            node = tree.expand_next()
            if node < 0 or cancel.flag or tree.nodes[node].cost > farthest:
                break
            if roomy.fits(tree.nodes[node].pose):
                parent = tree.nodes[node].parent
                while parent >= 0 and not roomy.fits(tree.nodes[parent].pose):
                    parent = tree.nodes[parent].parent
                if parent < 0:
                    ends.push_back(node)
    paths = []
    for node in ends:
        path.clear()
        tree.trace_back(node, path)
        reverse(path.begin(), path.end())
        paths.append(from_poses(path))
    return paths
