# The order, and the direction, in which to drive a set of pieces.
#
# Node 0 is the start, node 1 the finish, and nodes 2p and 2p + 1 are the ends of piece p. A tour
# lists the nodes; its links join places 0-1, 2-3 and so on. It is improved by exchanges of up to
# DEPTH links, which include 2-opt and Or-opt, and perturbed by double bridges among close links.
# Each kick is made from a seed, so two threads can try different ones and pool those that gained.
#
# Needs common.pxi and Router.

cdef enum:
    DEPTH = 5
    NEAR = 6  # the links that are tried from each node
    WIDE_DEPTH = 3  # from this many links cut, only half as many are tried
    KICK_STEPS = 24  # of the random walk that looks for four close links

cdef double NO_WAY = 1e9
cdef double LANDMARK_STRETCH = 1.1  # a long way round is taken to be this much over its lower bound
cdef double LOOK_FARTHER = 1.5  # times the limit; it saves most repeats with a higher limit
cdef double LEAST_GAIN = 1e-3  # cells; an exchange that saves less is not made


cdef check_nodes(nodes, int count):
    if np.any(np.asarray(nodes).view(np.uint32) >= count):
        raise ValueError("a number is no node")


@cython.final
cdef class LinkCosts:
    """Length plus turning of the way between two nodes, each found once, when first needed."""

    cdef Router router
    cdef Line places, way
    cdef vector[double] outward  # the heading on leaving a piece by this node
    cdef CostTable known  # a negative entry is minus a lower bound
    cdef const double[:, ::1] landmarks  # [node, landmark]: the length of the way between them
    cdef double turning
    cdef double near  # a link that costs more is a long one
    cdef bint open_ended

    def __cinit__(
        self, Router router not None, places, outward, const double[:, ::1] landmarks not None,
        bint open_ended, double turning, double near,
    ):
        self.router, self.places, self.outward = router, to_line(places), outward
        self.landmarks, self.open_ended = landmarks, open_ended
        self.turning, self.near, self.known = turning, near, CostTable()
        cdef int size = self.places.size()
        if size < 2 or size % 2 or not size == len(outward) == landmarks.shape[0]:
            raise ValueError("there must be two nodes a piece, each with a heading and landmarks")
        if not (0 <= turning < 1e7 and np.all(np.abs(outward) <= M_PI)):
            raise ValueError("headings go from -pi to pi, and the cost of turning from 0 up")

    def cheapest(
        self, const int32_t[::1] nodes not None, const int32_t[:, ::1] candidates not None
    ):
        """For each node, the best of its candidates that cost under `near`, and their costs.

        Both are arrays [node, NEAR], filled up with -1 and infinity.
        """
        check_nodes(nodes, self.places.size())
        check_nodes(candidates, self.places.size())
        if candidates.shape[0] != nodes.shape[0]:
            raise ValueError("each node needs candidates")
        others = np.full((nodes.shape[0], NEAR), -1, dtype=np.int32)
        costs = np.full((nodes.shape[0], NEAR), np.inf)
        cdef int32_t[:, ::1] out = others
        cdef double[:, ::1] out_costs = costs
        cdef vector[pair[double, int]] hopeful, ranked
        cdef int row, node, other, i
        cdef double cost, bound
        with nogil:
            for row in range(nodes.shape[0]):
                node, bound = nodes[row], self.near
                hopeful.clear()
                for i in range(candidates.shape[1]):
                    other = candidates[row, i]
                    if other // 2 != node // 2 and not self.is_free(node, other):
                        hopeful.push_back(pair[double, int](self.straight_cost(node, other), other))
                sort(hopeful.begin(), hopeful.end())  # so that few ways have to be looked for

                ranked.clear()
                for i in range(<int>hopeful.size()):
                    if hopeful[i].first > bound:
                        break
                    other = hopeful[i].second
                    cost = self.cost(node, other, bound)
                    if cost <= bound:
                        ranked.push_back(pair[double, int](cost, other))
                        sort(ranked.begin(), ranked.end())
                        if ranked.size() >= NEAR:
                            bound = ranked[NEAR - 1].first
                for i in range(min(<int>ranked.size(), NEAR)):
                    out_costs[row, i], out[row, i] = ranked[i].first, ranked[i].second
        return others, costs

    cdef double along(self, int a, int b, Line& way) nogil:
        cdef double cost = 0, facing = self.outward[a], ahead, length
        cdef bint has_heading = a > 1
        cdef int i
        for i in range(<int>way.size() - 1):
            length = distance(way[i], way[i + 1])
            if length > 1e-6:
                ahead = heading(way[i], way[i + 1])
                cost += length + (self.turning * turn(facing, ahead) if has_heading else 0)
                facing, has_heading = ahead, True
        if has_heading and b > 1:
            cost += self.turning * (M_PI - turn(facing, self.outward[b]))
        return cost

    cdef double straight_cost(self, int a, int b) nogil:
        """What the link would cost if nothing were in its way."""
        self.way.assign(2, self.places[a])
        self.way[1] = self.places[b]
        return self.along(a, b, self.way)

    cdef inline bint is_free(self, int a, int b) nogil:
        """With no goal, the tour may end anywhere, so a link to the finish costs nothing."""
        return self.open_ended and (a == 1 or b == 1)

    cdef inline bint may_cost_under(self, int a, int b, double limit) nogil:
        if self.is_free(a, b):
            return True
        return distance(self.places[a], self.places[b]) < limit

    cdef double rough_length(self, int a, int b) nogil:
        """Two nodes are at least as far apart as their distances to any landmark differ."""
        cdef double length = distance(self.places[a], self.places[b])
        cdef double difference
        cdef int i
        for i in range(self.landmarks.shape[1]):
            difference = fabs(self.landmarks[a, i] - self.landmarks[b, i])
            if length < difference < NO_WAY:  # a landmark that can't reach both says nothing
                length = difference
        return length

    cdef double cost(self, int a, int b, double limit) nogil:
        """The link's cost; or, if that is over the limit, any value over the limit."""
        if a > b:
            a, b = b, a
        if self.is_free(a, b):
            return 0
        cdef double length = distance(self.places[a], self.places[b]), straight, detour
        if length > limit:
            return length
        cdef double* known = self.known.at(<uint64_t>a * self.places.size() + b)
        if known[0] > 0 or -known[0] > limit:
            return fabs(known[0])
        straight = self.straight_cost(a, b)
        if straight > limit:
            known[0] = -straight
        elif self.rough_length(a, b) > self.near:  # finding every long way would take too long
            known[0] = straight
            if not self.router.checker.drivable(self.places[a], self.places[b]):
                detour = LANDMARK_STRETCH * self.rough_length(a, b) - length
                known[0] += detour + M_PI * self.turning
        elif self.router.join(
            self.places[a], self.places[b], LOOK_FARTHER * limit - straight + length, self.way
        ):
            known[0] = self.along(a, b, self.way) + 1e-9
        elif limit < NO_WAY:
            known[0] = -min(LOOK_FARTHER * limit + 1e-6, NO_WAY)
        else:
            known[0] = NO_WAY
        return fabs(known[0])


@cython.final
cdef class Tour:
    """`near` and `near_cost` are the links to try, as `LinkCosts.cheapest` gives them."""

    cdef LinkCosts links
    cdef int size, low, high  # the places from low to high differ from the best tour
    cdef vector[int] order, place, best, near, waiting, buffer
    cdef vector[double] near_cost, link_cost, best_cost
    cdef vector[uint8_t] is_waiting
    cdef int ends[2 * DEPTH]  # of the links to cut: 0-1, 2-3 and so on
    cdef int mate[2 * DEPTH]  # the end that each of them is to be joined to
    cdef uint64_t seed

    def __cinit__(self, LinkCosts links not None, near, near_cost):
        self.links, self.size = links, links.places.size()
        if not np.shape(near) == np.shape(near_cost) == (self.size, NEAR):
            raise ValueError("each node needs its near links")
        check_nodes(np.asarray(near, dtype=np.int32).clip(0), self.size)
        self.near, self.near_cost = np.ravel(near).tolist(), np.ravel(near_cost).tolist()

    def begin(self, bint as_given):
        """Improve a first tour: the pieces in their given order, or else by `go_to_nearest`."""
        cdef int node
        with nogil:
            self.place.assign(self.size, -1)
            self.place[0], self.place[1] = 0, self.size - 1
            self.order.assign(self.size, 1)
            self.order[0] = 0
            if as_given:
                for node in range(2, self.size):
                    self.order[node - 1], self.place[node] = node, node - 1
            else:
                self.go_to_nearest()
            self.link_cost.resize(self.size)
            self.is_waiting.assign(self.size, False)
            for node in range(self.size):
                self.link_cost[node] = self.links.cost(node, self.linked(node), INFINITY)
                self.wake(node)
            self.improve()
            self.best, self.best_cost = self.order, self.link_cost
            self.low, self.high = self.size, -1

    def try_kicks(self, vector[int32_t] seeds):
        """Kick and improve for each seed, and keep what is no worse. Returns those that gained."""
        cdef vector[int32_t] paid
        cdef double saved
        cdef int32_t seed
        if self.order.empty():
            raise ValueError("the tour has not begun")
        with nogil:
            for seed in seeds:
                if self.links.router.cancel.flag:
                    break
                self.seed = seed * 0x9E3779B97F4A7C15ULL  # it spreads the seeds over all bits
                saved = -self.kick()
                saved += self.improve()
                self.settle(saved >= -1e-6)
                if saved > LEAST_GAIN:
                    paid.push_back(seed)
        return paid

    def nodes(self):
        """In driving order."""
        return from_ints(<int32_t*>self.order.data(), self.order.size())

    cdef inline int linked(self, int node) nogil:
        """The node at the other end of this one's link."""
        return self.order[self.place[node] ^ 1]

    cdef int pick(self, int count) nogil:
        """A repeatable random number under `count`, by a linear congruential generator."""
        self.seed = self.seed * 6364136223846793005ULL + 1442695040888963407ULL
        return (self.seed >> 33) % count

    cdef int nearest_unplaced(self, int origin) nogil:
        """As the crow flies, among the nodes that are not in the tour yet."""
        cdef int node, nearest = -1
        cdef double gap, least = INFINITY
        for node in range(2, self.size):
            if self.place[node] < 0:
                gap = distance(self.links.places[origin], self.links.places[node])
                if gap < least:
                    nearest, least = node, gap
        return nearest

    cdef void go_to_nearest(self) nogil:
        """Always on to the cheapest piece not yet driven."""
        cdef int at, node, chosen, i
        for at in range(1, self.size - 1, 2):
            chosen = -1
            for i in range(NEAR - 1, -1, -1):
                node = self.near[self.order[at - 1] * NEAR + i]
                if node >= 0 and self.place[node] < 0:
                    chosen = node
            if chosen < 0:
                chosen = self.nearest_unplaced(self.order[at - 1])
            self.order[at], self.order[at + 1] = chosen, chosen ^ 1
            self.place[chosen], self.place[chosen ^ 1] = at, at + 1

    cdef void rank_ends(self, int count, int* by_place, int* rank) nogil:
        """Sort the ends by their place in the tour: `rank` is the inverse of `by_place`."""
        cdef int places[DEPTH]  # of one end of each link; the other is next to it
        cdef int i, j, before
        for i in range(count // 2):
            places[i] = self.place[self.ends[2 * i]]
        for i in range(count // 2):
            before = 0
            for j in range(count // 2):
                before += places[j] < places[i]
            rank[2 * i] = 2 * before + (places[i] & 1)
            rank[2 * i + 1] = rank[2 * i] ^ 1
            by_place[rank[2 * i]], by_place[rank[2 * i + 1]] = 2 * i, 2 * i + 1

    cdef bint rejoin(self, int count, bint for_real) nogil:
        """Whether the exchange leaves one tour. For real, make it, and wake its ends."""
        cdef int by_place[2 * DEPTH]
        cdef int rank[2 * DEPTH]
        cdef int i, at, stop, step, parts = 1, entered, left
        self.rank_ends(count, by_place, rank)
        self.buffer.clear()
        entered = rank[self.mate[by_place[0]]]
        while entered != count - 1:
            step = 1 if entered & 1 else -1
            left = entered + step
            if for_real:
                at = self.place[self.ends[by_place[entered]]]
                stop = self.place[self.ends[by_place[left]]]
                while at != stop + step:
                    self.buffer.push_back(self.order[at])
                    at += step
            entered = rank[self.mate[by_place[left]]]
            parts += 1
        if for_real:
            at = self.place[self.ends[by_place[0]]] + 1
            self.low = min(self.low, at - 1)
            self.high = max(self.high, at + <int>self.buffer.size())
            for i in range(<int>self.buffer.size()):
                self.order[at + i], self.place[self.buffer[i]] = self.buffer[i], at + i
            for i in range(count):
                self.link_cost[self.ends[i]] = self.links.cost(
                    self.ends[i], self.ends[self.mate[i]], INFINITY
                )
                self.wake(self.ends[i])
        return 2 * parts == count

    cdef inline void wake(self, int node) nogil:
        if not self.is_waiting[node]:
            self.is_waiting[node] = True
            self.waiting.push_back(node)

    cdef double extend(self, int count, double gain) nogil:
        """Add a link from the last end, cut one more, and close or go deeper; return the saving."""
        cdef int last = self.ends[count - 1], i, j, node
        cdef double kept, saved
        for i in range(NEAR if count < 2 * WIDE_DEPTH else NEAR // 2):
            node, kept = self.near[last * NEAR + i], gain - self.near_cost[last * NEAR + i]
            if kept <= 1e-6:
                break
            for j in range(count):
                if self.ends[j] == node:
                    break
            else:
                self.ends[count], self.ends[count + 1] = node, self.linked(node)
                kept += self.link_cost[node]
                self.mate[count - 1], self.mate[count] = count, count - 1
                self.mate[count + 1], self.mate[0] = 0, count + 1
                if self.links.may_cost_under(self.ends[0], self.ends[count + 1], kept):
                    if self.rejoin(count + 2, False):
                        saved = kept - self.links.cost(self.ends[0], self.ends[count + 1], kept)
                        if saved > LEAST_GAIN:
                            self.rejoin(count + 2, True)
                            return saved
                if count + 2 < 2 * DEPTH:
                    saved = self.extend(count + 2, kept)
                    if saved:
                        return saved
        return 0

    cdef double improve(self) nogil:
        cdef double saved = 0
        cdef int node
        while not self.waiting.empty() and not self.links.router.cancel.flag:
            node = self.waiting.back()
            self.waiting.pop_back()
            self.is_waiting[node] = False
            self.ends[0], self.ends[1] = node, self.linked(node)
            saved += self.extend(2, self.link_cost[node])
        return saved

    cdef double kick(self) nogil:
        """A double bridge on four links that lie close together; return what it adds."""
        cdef int by_place[2 * DEPTH]
        cdef int rank[2 * DEPTH]
        cdef int count = 0, node = self.pick(self.size), i, step, other
        cdef double added = 0
        for step in range(KICK_STEPS):
            other = self.near[node * NEAR + self.pick(NEAR)]
            if other >= 0 and step % 3 != 0:
                node = other
            else:  # along the tour, to either end of the next piece
                node = self.linked(node) ^ self.pick(2)
            if self.link_cost[node] > self.links.near or 1 in (node, self.linked(node)):
                return 0
            for i in range(count):
                if self.ends[i] == node:
                    break
            else:
                self.ends[count], self.ends[count + 1] = node, self.linked(node)
                added -= self.link_cost[node]
                count += 2
                if count == 8:
                    break
        else:
            return 0
        self.rank_ends(8, by_place, rank)
        for i in range(0, 8, 2):
            other = by_place[(i + 5) % 8]
            self.mate[by_place[i]], self.mate[other] = other, by_place[i]
        self.rejoin(8, True)
        for i in range(8):
            added += self.link_cost[self.ends[i]] / 2
        return added

    cdef void settle(self, bint keep) nogil:
        """Make the changed places the best tour, or put the best tour back."""
        cdef int at
        for at in range(self.low, self.high + 1):
            if keep:
                self.best[at] = self.order[at]
                self.best_cost[self.order[at]] = self.link_cost[self.order[at]]
            else:
                self.order[at], self.place[self.best[at]] = self.best[at], at
                self.link_cost[self.best[at]] = self.best_cost[self.best[at]]
        self.low, self.high = self.size, -1
