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
    LOOK_AHEAD = 4  # points, to the wall that a pose will have to turn along
    GAP_CLASSES = 16
    HEADING_CLASSES = 32
    TO_WALL = -1  # the move that ends parallel to the wall
    FIRST_POSE = -2

cdef double LEAST_DRIVE = 0.8  # of an edge's length, for a body that cuts its corners
cdef double[5] JOINING_GAPS = [0.1, 0.4, 1, 2, 3]  # steps from the edge, at which a pass may begin

cdef struct EdgePoint:
    Point place
    double direction  # of the wall
    Point along  # the same, as a unit vector
    double slack  # the tool covers all the floor here from this far away
    double at_stake  # the most that staying on the edge from here can save over leaving it
    double depth  # of the bare floor here, which is the most that passing farther away can lose

cdef struct Follower:
    BodyPose pose
    double cost
    int at  # the nearest point of the edge
    int parent  # for the first pose of a pass, the last one of the pass before, or -1
    int gear
    bint is_first

cdef struct Offer:  # a pose that may be taken; most never are, so it is not yet worked out
    double cost
    int32_t parent
    int32_t at
    int16_t move  # in `moves`; from FIRST_POSE down, in JOINING_GAPS
    int16_t gear
    uint16_t kind  # its class, by gear, gap and heading
    float lead  # by which it is better than its cost says

cdef struct FollowingMove:
    Move move
    BodyPose step
    Point tool  # after it, in the frame of the pose before


cdef inline FollowingMove following_move(double length, double turn, Point tool) nogil:
    cdef FollowingMove made
    made.move = move_of(length, turn)
    made.step = step_of(made.move, 1)
    made.tool = on_body(made.step, tool)
    return made


cdef inline Point offset_from(const EdgePoint* near, Point p) nogil:
    """How far p is along the wall from a point of the edge, and how far to the left."""
    cdef double dx = p.x - near.place.x, dy = p.y - near.place.y
    return point(dx * near.along.x + dy * near.along.y, dy * near.along.x - dx * near.along.y)


@cython.final
cdef class WallFollower:
    """`side` is 1 for a wall on the right, and -1 on the left. `moves` are rows of length and turn,
    about a `step` long. `price` is that of a cell² of floor, and `rejoining` the cost of leaving
    the edge and coming back to it.
    """

    cdef Vehicle vehicle
    cdef BodyChecker body
    cdef Cancel cancel
    cdef Point tool
    cdef double step, price, rejoining
    cdef int side, beam
    cdef vector[EdgePoint] edge
    cdef vector[FollowingMove] moves
    cdef double sharpest  # turn in one step
    cdef vector[vector[Offer]] offered  # for each stage
    cdef uint8_t is_taken[2 * GAP_CLASSES * HEADING_CLASSES]  # each class, at this stage
    cdef priority_queue[pair[float, int]] queue  # of those offered at this stage
    cdef vector[Follower] kept
    cdef int stage
    cdef double base_cost  # the queue's ranks count from this, as they have few digits
    # For each point, the least cost up to it with the robot off the edge, and the pose it left by.
    cdef vector[double] off_cost
    cdef vector[int] off_from

    def __cinit__(
        self, Vehicle vehicle not None, tool, int side, double step, moves, double price,
        double rejoining, int beam, Cancel cancel not None,
    ):
        cdef Point move
        if not (0.1 <= step < 1e4 and 0 <= price < 1e12 and 0 <= rejoining < 1e12):
            raise ValueError("the step must be above 0, and the costs from 0 up")
        if len(moves) > 100 or not np.abs(moves).max() < 1e4:
            raise ValueError("there are too many moves, or one is too long")
        self.vehicle, self.tool, self.cancel = vehicle, to_line([tool])[0], cancel
        self.step, self.rejoining, self.beam = step, rejoining, beam
        self.price = price * step / STAGE_POINTS  # of a cell's depth at one point
        self.body, self.side = vehicle.body, 1 if side > 0 else -1
        for move in to_line(moves):
            self.moves.push_back(following_move(move.x, move.y, self.tool))
            if move.x > 0:
                self.sharpest = greater(self.sharpest, fabs(move.y))

    @property
    def spacing(self):
        """The distance that the points of an edge must have between them."""
        return self.step / STAGE_POINTS

    def follow(self, points, const double[::1] slacks not None, const double[::1] depths not None):
        """The passes, as paths, along points x, y, direction."""
        cdef Poses given = to_poses(points)
        cdef int i, count = given.size()
        cdef double saving, spacing = self.spacing
        if slacks.shape[0] != count or depths.shape[0] != count:
            raise ValueError("each point needs a slack and a depth")
        self.edge.resize(count)
        for i in range(count):
            self.edge[i].place, self.edge[i].direction = place_of(given[i]), given[i].yaw
            self.edge[i].along = point(cos(given[i].yaw), sin(given[i].yaw))
            self.edge[i].slack, self.edge[i].depth = slacks[i], depths[i]
        with nogil:
            self.edge[count - 1].at_stake = 0
            for i in range(count - 1, 0, -1):
                saving = self.price * self.edge[i].depth - LEAST_DRIVE * spacing
                self.edge[i - 1].at_stake = greater(self.edge[i].at_stake + saving, 0)
            self.offered.assign(count // STAGE_POINTS + 1, vector[Offer]())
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
        cdef priority_queue[pair[float, int]] empty
        cdef vector[Offer] none
        cdef Offer offer
        cdef Follower node
        cdef int i, expanded = 0
        memset(self.is_taken, 0, sizeof(self.is_taken))
        self.stage, self.queue = first // STAGE_POINTS, empty
        self.pass_by(first, first + 1)
        self.base_cost = self.off_cost[first]
        for i in range(<int>self.offered[self.stage].size()):
            self.enqueue(i)
        if self.edge[first].depth > 0 and self.edge[first].at_stake > self.rejoining:
            self.offer_first_poses(first)
        cdef double most_behind = lesser(self.edge[first].at_stake + self.step, 2 * self.rejoining)
        while expanded < self.beam and not self.queue.empty():
            offer = self.offered[self.stage][self.queue.top().second]
            self.queue.pop()
            if self.is_taken[offer.kind] or offer.cost > self.off_cost[first] + most_behind:
                continue
            if self.take(offer, &node):
                self.is_taken[offer.kind] = True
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

    cdef bint take(self, Offer offer, Follower* node) nogil:
        """Work out the pose. Collisions are checked only now, and the result is False if any."""
        node.cost, node.at, node.parent, node.gear = offer.cost, offer.at, offer.parent, offer.gear
        node.is_first = offer.move <= FIRST_POSE
        if node.is_first:
            node.pose = self.first_pose(offer.at, FIRST_POSE - offer.move)
            return self.body.fits(node.pose) and (node.gear < 0 or self.can_turn(node.pose, -1))
        cdef Follower* parent = &self.kept[offer.parent]
        cdef FollowingMove move
        move = self.to_wall(parent) if offer.move == TO_WALL else self.moves[offer.move]
        node.pose = after_step(parent.pose, move.step)
        return self.body.allows_to(parent.pose, move.move, node.pose, 0)

    cdef BodyPose first_pose(self, int at, int gap) nogil:
        """Parallel to the wall, with the tool beside a point of the edge."""
        cdef EdgePoint* near = &self.edge[at]
        cdef BodyPose pose = pose_at(near.place.x, near.place.y, near.direction)
        cdef Point axle = on_body(
            pose, point(-self.tool.x, self.side * JOINING_GAPS[gap] * self.step - self.tool.y)
        )
        pose.x, pose.y = axle.x, axle.y
        return pose

    cdef inline FollowingMove to_wall(self, Follower* node) nogil:
        cdef int ahead = min(node.at + STAGE_POINTS, <int>self.edge.size() - 1)
        cdef double angle = signed_angle(self.edge[ahead].direction - node.pose.yaw)
        return following_move(self.step, angle if fabs(angle) < self.sharpest else 0, self.tool)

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
        """Where there is no room to turn in, it takes a manoeuvre."""
        cdef Offer offer
        cdef BodyPose pose
        cdef int gap, manoeuvres
        offer.at, offer.parent = at, self.off_from[at]
        for gap in range(5):
            pose, offer.move = self.first_pose(at, gap), FIRST_POSE - gap
            for manoeuvres in range(1 + self.vehicle.may_reverse):
                offer.cost = self.off_cost[at] + self.rejoining * (1 + 0.7 * manoeuvres)
                offer.gear = -1 if manoeuvres else 1
                self.add_offer(offer, on_body(pose, self.tool), pose.yaw)

    cdef void offer_moves(self, Follower node) nogil:
        cdef FollowingMove to_wall = self.to_wall(&node)
        cdef Point tool = on_body(node.pose, self.tool)
        cdef int i
        if fabs(to_wall.move.turn) > NEGLIGIBLE:
            self.offer_move(&node, tool, &to_wall, TO_WALL)
        for i in range(<int>self.moves.size()):
            self.offer_move(&node, tool, &self.moves[i], i)

    cdef inline void offer_move(
        self, Follower* node, Point before, FollowingMove* move, int number
    ) nogil:
        cdef Point tool = on_body(node.pose, move.tool), nearest
        cdef const EdgePoint* edge = self.edge.data()
        cdef Offer offer
        cdef int i, at = node.at
        cdef double dx, dy, gap, least = INFINITY
        for i in range(node.at, min(node.at + EDGE_WINDOW, <int>self.edge.size())):
            dx, dy = edge[i].place.x - tool.x, edge[i].place.y - tool.y
            gap = dx * dx + dy * dy
            at = i if gap < least else at
            least = lesser(least, gap)
        offer.cost = node.cost + self.vehicle.move_cost(move.move, node.gear)
        for i in range(node.at + 1, at + 1):
            nearest = between(before, tool, share_along(edge[i].place, before, tool))
            gap = distance(edge[i].place, nearest) - edge[i].slack
            offer.cost += self.price * lesser(greater(gap, 0), edge[i].depth)
        offer.at, offer.parent, offer.move = at, self.kept.size() - 1, number
        offer.gear = gear_of(move.move) or node.gear
        self.add_offer(offer, tool, node.pose.yaw + move.move.turn)

    cdef inline void add_offer(self, Offer offer, Point tool, double yaw) nogil:
        """Near the wall and its direction, the classes are narrow."""
        cdef EdgePoint* near = &self.edge[offer.at]
        cdef Point offset = offset_from(near, tool)
        cdef double along = offset.x / self.step, across = self.side * offset.y / self.step
        cdef double gap = greater(across + 0.1, 0) + greater(fabs(along) - 0.3, 0)
        cdef double askew = signed_angle(yaw - near.direction)
        cdef int gap_class = clamp(4 * sqrtf(gap), GAP_CLASSES - 1)
        cdef int heading_class = clamp(7 * sqrtf(fabs(askew)), HEADING_CLASSES // 2 - 1)
        heading_class = HEADING_CLASSES // 2 + (heading_class if askew > 0 else -heading_class)
        offer.kind = ((offer.gear < 0) * GAP_CLASSES + gap_class) * HEADING_CLASSES + heading_class
        offer.lead = self.lead(offer.at, offset, yaw)
        cdef int stage = offer.at // STAGE_POINTS
        if stage != self.stage:
            self.offered[stage].push_back(offer)
        elif not self.is_taken[offer.kind]:
            self.offered[stage].push_back(offer)
            self.enqueue(self.offered[stage].size() - 1)

    cdef inline double lead(self, int at, Point offset, double yaw) nogil:
        """How far a pose is into its stage, less what its heading and its gap will soon cost."""
        cdef EdgePoint* near = &self.edge[at]
        cdef EdgePoint* ahead = &self.edge[min(at + LOOK_AHEAD, <int>self.edge.size() - 1)]
        cdef double spacing = self.step / STAGE_POINTS
        cdef double past = lesser(greater(offset.x, -spacing), spacing)
        past += at % STAGE_POINTS * spacing
        cdef double lost = lesser(greater(self.side * offset.y - near.slack, 0), near.depth)
        cdef double askew = fabs(signed_angle(yaw - ahead.direction))
        return past - STAGE_POINTS * self.price * lost - self.vehicle.turning * askew / 2

    cdef inline void enqueue(self, int index) nogil:
        cdef Offer* offer = &self.offered[self.stage][index]
        self.queue.push(pair[float, int](offer.lead - (offer.cost - self.base_cost), index))
