# The cheapest way to take a tool along an edge, for a body that has to steer.
#
# The edge is a row of points with the wall on one side. Floor is lost by however far the tool
# passes from each point. A beam search weighs that against driving: from stage to stage along the
# edge it keeps the cheapest pose at each distance and heading. It may also leave the edge, lose all
# the floor there, and join it again farther on.
#
# Needs vehicle.pxi.

cdef enum:
    STAGE_POINTS = 3  # of the edge; a step is as long as so many
    EDGE_WINDOW = 12  # points ahead, among which the nearest to the tool is looked for
    GAP_CLASSES = 16
    HEADING_CLASSES = 32

cdef double[3] FOLLOWING_TURNS = [0.08, 0.3, 1]  # shares of the sharpest turn in a step
cdef double SHARPEST_STEP = 0.3  # radians, for a robot that could also turn on the spot
cdef double[3] FOLLOWING_PIVOTS = [M_PI / 10, M_PI / 4, M_PI / 2]
cdef double[5] JOINING_GAPS = [0.1, 0.4, 1, 2, 3]  # steps from the edge, at which a pass may begin

cdef struct EdgePoint:
    Point place
    double direction  # of the wall
    Point along  # the same, as a unit vector
    double slack  # the tool covers all the floor here from this far away
    double depth  # of the bare floor here, which is the most that passing farther away can lose

cdef struct Follower:
    BodyPose pose
    Move move  # that led here
    Point tool
    double cost
    int at  # the nearest point of the edge
    int parent  # for the first pose of a pass, the last one of the pass before, or -1
    int gear
    bint is_first


cdef inline Point offset_from(const EdgePoint* near, Point p) nogil:
    """How far p is along the wall from a point of the edge, and how far to the left."""
    cdef double dx = p.x - near.place.x, dy = p.y - near.place.y
    return point(dx * near.along.x + dy * near.along.y, dy * near.along.x - dx * near.along.y)


cdef class WallFollower:
    """`side` is 1 for a wall on the right, and -1 on the left. `price` is that of a cell² of
    floor, and `rejoining` the cost of leaving the edge and coming back to it.
    """

    cdef Vehicle vehicle
    cdef BodyChecker body
    cdef Cancel cancel
    cdef Point tool
    cdef double step, price, rejoining
    cdef int side, beam
    cdef vector[EdgePoint] edge
    cdef vector[vector[Follower]] offered  # for each stage
    cdef priority_queue[pair[double, int]] queue  # of those offered at this stage
    cdef vector[Follower] kept
    cdef int stage
    # For each point, the least cost up to it with the robot off the edge, and the pose it left by.
    cdef vector[double] off_cost
    cdef vector[int] off_from

    def __cinit__(
        self, Vehicle vehicle not None, tool, int side, double step, double price, double rejoining,
        int beam, Cancel cancel not None,
    ):
        if not (0.1 <= step < 1e4 and 0 <= price < 1e12 and 0 <= rejoining < 1e12):
            raise ValueError("the step must be above 0, and the costs from 0 up")
        self.vehicle, self.tool, self.cancel = vehicle, to_line([tool])[0], cancel
        self.step, self.rejoining, self.beam = step, rejoining, beam
        self.price = price * step / STAGE_POINTS  # of a cell's depth at one point
        self.body, self.side = vehicle.body, 1 if side > 0 else -1

    @property
    def spacing(self):
        """The distance that the points of an edge must have between them."""
        return self.step / STAGE_POINTS

    def follow(self, points, const double[::1] slacks not None, const double[::1] depths not None):
        """The passes, as paths, along points x, y, direction."""
        cdef Poses given = to_poses(points)
        cdef int i, count = given.size()
        if slacks.shape[0] != count or depths.shape[0] != count:
            raise ValueError("each point needs a slack and a depth")
        self.edge.resize(count)
        for i in range(count):
            self.edge[i].place, self.edge[i].direction = place_of(given[i]), given[i].yaw
            self.edge[i].along = point(cos(given[i].yaw), sin(given[i].yaw))
            self.edge[i].slack, self.edge[i].depth = slacks[i], depths[i]
        with nogil:
            self.offered.assign(count // STAGE_POINTS + 1, vector[Follower]())
            self.off_cost.assign(count, INFINITY)
            self.off_from.assign(count, -1)
            self.off_cost[0] = 0
            self.kept.clear()
            for i in range((count - 1) // STAGE_POINTS + 1):
                if not self.cancel.flag:
                    self.run_stage(i * STAGE_POINTS)
        return self.passes_up_to(self.off_from[count - 1])

    cdef passes_up_to(self, int node):
        cdef Poses path
        passes = []
        while node >= 0:
            path.push_back(self.kept[node].pose)
            if self.kept[node].is_first:
                reverse(path.begin(), path.end())
                passes.append(from_poses(path))
                path.clear()
            node = self.kept[node].parent
        return passes[::-1]

    cdef void run_stage(self, int first) nogil:
        cdef uint8_t taken[2][GAP_CLASSES][HEADING_CLASSES]
        cdef uint8_t* is_taken
        cdef vector[Follower] none
        cdef Follower node
        cdef int i, expanded = 0
        memset(taken, 0, sizeof(taken))
        self.stage = first // STAGE_POINTS
        self.pass_by(first, first + 1)
        for i in range(<int>self.offered[self.stage].size()):
            self.enqueue(i)
        if self.edge[first].depth > 0:
            self.offer_first_poses(first)
        while not self.queue.empty():
            node = self.offered[self.stage][self.queue.top().second]
            self.queue.pop()
            if expanded == self.beam or node.cost > self.off_cost[first] + 2 * self.rejoining:
                continue
            is_taken = &taken[node.gear < 0][self.gap_class(node)][self.heading_class(node)]
            if is_taken[0] or not self.is_possible(node):
                continue
            is_taken[0] = True
            expanded += 1
            self.kept.push_back(node)
            self.offer_to_leave(node)
            self.offer_moves(node)
        self.offered[self.stage].swap(none)
        self.pass_by(first + 1, first + STAGE_POINTS)

    cdef void pass_by(self, int first, int stop) nogil:
        """Carry the cost of being off the edge on to these points."""
        cdef int i
        cdef double cost
        for i in range(max(first, 1), min(stop, <int>self.edge.size())):
            cost = self.off_cost[i - 1] + self.price * self.edge[i].depth
            if cost < self.off_cost[i]:
                self.off_cost[i], self.off_from[i] = cost, self.off_from[i - 1]

    cdef inline int gap_class(self, Follower node) nogil:
        cdef Point offset = offset_from(&self.edge[node.at], node.tool)
        cdef double along = offset.x / self.step, across = self.side * offset.y / self.step
        cdef double gap = max(across + 0.1, 0.0) + max(fabs(along) - 0.3, 0.0)
        return clamp(4 * sqrt(gap), GAP_CLASSES - 1)

    cdef inline int heading_class(self, Follower node) nogil:
        """Near the wall's direction, the classes are narrow."""
        cdef double off = signed_angle(node.pose.yaw - self.edge[node.at].direction)
        cdef int size = <int>(7 * sqrt(fabs(off)))
        return HEADING_CLASSES // 2 + (size if off > 0 else -size)

    cdef bint is_possible(self, Follower node) nogil:
        """Collisions are checked only now, as most poses on offer are never taken."""
        cdef bint fits
        if node.is_first:
            fits = self.body.fits(node.pose)
            return fits and (node.gear < 0 or self.can_turn(node.pose, -1))
        return self.body.allows(self.kept[node.parent].pose, node.move)

    cdef bint can_turn(self, BodyPose pose, int way) nogil:
        """Whether there is room to turn and drive off from here or, if `way` is -1, to come so."""
        cdef Move move, away = move_of(way * self.body.arm, 0)
        cdef int side, eighths
        cdef double angle
        for side in range(-1, 2, 2):
            for eighths in range(1, 3):
                angle = eighths * M_PI / 4
                move = move_of(way * angle * self.vehicle.radius, side * angle)
                # Beside a wall, it is the tail that hits, early in the turn.
                if not self.body.fits(after_move(pose, move, 0.5)):
                    break
                if not self.body.allows(pose, move):
                    break
                if self.body.allows(after_move(pose, move, 1), away):
                    return True
        return False

    cdef void offer_to_leave(self, Follower node) nogil:
        cdef double cost = node.cost
        if node.is_first or not cost < self.off_cost[node.at]:
            return
        if not self.can_turn(node.pose, 1):
            cost += self.rejoining if self.vehicle.may_reverse else INFINITY
        if cost < self.off_cost[node.at]:
            self.off_cost[node.at], self.off_from[node.at] = cost, self.kept.size() - 1

    cdef void offer_first_poses(self, int at) nogil:
        """Parallel to the wall. Where there is no room to turn in, it takes a manoeuvre."""
        cdef Follower node
        cdef Point axle
        cdef int i, manoeuvres
        node.at, node.parent, node.is_first = at, self.off_from[at], True
        for i in range(5):
            node.pose.x, node.pose.y = self.edge[at].place.x, self.edge[at].place.y
            node.pose.yaw = self.edge[at].direction
            node.tool = on_body(node.pose, point(0, self.side * JOINING_GAPS[i] * self.step))
            node.pose.x, node.pose.y = node.tool.x, node.tool.y
            axle = on_body(node.pose, point(-self.tool.x, -self.tool.y))
            node.pose.x, node.pose.y = axle.x, axle.y
            for manoeuvres in range(1 + self.vehicle.may_reverse):
                node.cost = self.off_cost[at] + self.rejoining * (1 + 0.7 * manoeuvres)
                node.gear = -1 if manoeuvres else 1
                self.offer(node)

    cdef void offer_moves(self, Follower node) nogil:
        cdef double radius = self.vehicle.radius, step = self.step
        cdef double most = min(step / radius, 1.0) if radius else SHARPEST_STEP
        cdef int ahead = min(node.at + STAGE_POINTS, <int>self.edge.size() - 1), side, i
        cdef double to_wall = signed_angle(self.edge[ahead].direction - node.pose.yaw)
        self.offer_move(node, move_of(step, 0))
        if NEGLIGIBLE < fabs(to_wall) < most:
            self.offer_move(node, move_of(step, to_wall))
        for side in range(-1, 2, 2):
            for i in range(3):
                self.offer_move(node, move_of(step, side * most * FOLLOWING_TURNS[i]))
                if not radius:
                    self.offer_move(node, move_of(0, side * FOLLOWING_PIVOTS[i]))
        for side in range(-1, 2 if self.vehicle.may_reverse else -1):
            self.offer_move(node, move_of(-step, side * most))

    cdef void offer_move(self, Follower node, Move move) nogil:
        cdef Point before = node.tool, nearest
        cdef EdgePoint* passed
        cdef int i, last = node.at
        cdef double dx, dy, gap, least = INFINITY
        node.cost += self.vehicle.move_cost(move, node.gear)
        node.pose, node.move = after_move(node.pose, move, 1), move
        node.tool, node.gear = on_body(node.pose, self.tool), gear_of(move) or node.gear
        node.parent, node.is_first = self.kept.size() - 1, False
        for i in range(last, min(last + EDGE_WINDOW, <int>self.edge.size())):
            dx, dy = self.edge[i].place.x - node.tool.x, self.edge[i].place.y - node.tool.y
            gap = dx * dx + dy * dy
            if gap < least:
                least, node.at = gap, i
        for i in range(last + 1, node.at + 1):
            passed = &self.edge[i]
            nearest = between(before, node.tool, share_along(passed.place, before, node.tool))
            gap = distance(passed.place, nearest)
            node.cost += self.price * min(max(gap - passed.slack, 0.0), passed.depth)
        self.offer(node)

    cdef inline void offer(self, Follower node) nogil:
        cdef int stage = node.at // STAGE_POINTS
        self.offered[stage].push_back(node)
        if stage == self.stage:
            self.enqueue(self.offered[stage].size() - 1)

    cdef inline void enqueue(self, int index) nogil:
        """Poses of one stage are compared as if they had all come equally far."""
        cdef Follower* node = &self.offered[self.stage][index]
        cdef EdgePoint* near = &self.edge[node.at]
        cdef double spacing = self.step / STAGE_POINTS
        cdef double past = offset_from(near, node.tool).x
        past = node.at * spacing + min(max(past, -spacing), spacing)
        self.queue.push(pair[double, int](past - node.cost, index))
