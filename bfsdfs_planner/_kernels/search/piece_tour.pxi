# An asymmetric travelling-salesman tour by iterated local search: the order and the direction in
# which to drive pieces of work, and which of them to leave out.
#
# Piece p can be driven in two versions, 2p and 2p + 1. Piece 0 is the start and piece 1 the finish.
# A link costs more one way than the other, so most moves here keep the direction of what they move.
#
# Needs common.pxi.

cdef extern from "<algorithm>" namespace "std" nogil:
    void rotate[Iterator](Iterator first, Iterator middle, Iterator last)

cdef enum:
    FINISH_VERSION = 2
    LONGEST_TURNED = 60  # pieces that are turned round together
    LONGEST_DROPPED = 40  # pieces in a row, unless only dropping more avoids an impossible link
    KICK_SPAN = 8  # pieces in each of the two runs that a kick swaps

cdef double IMPOSSIBLE = 1e7  # the cost of a link that does not exist
cdef double USUAL_EXCESS = 0.7  # manoeuvres by which a link tends to cost more than its lower bound

cdef struct PieceLink:
    float cost
    bint is_exact  # a curve or a search has shown it

cdef struct Choice:  # of a version to go on to
    int32_t version
    float cost

# The runs after `first` and after `middle`, up to `last`, swap. With no middle, one run turns.
cdef struct Reordering:
    int first
    int middle
    int last


cdef inline PieceLink link_of(double cost, bint is_exact) nogil:
    cdef PieceLink link
    link.cost, link.is_exact = lesser(cost, IMPOSSIBLE), is_exact
    return link


cdef class TourLinks:
    """The cost from the exit of one version to the entry of another.

    `manoeuvre` is by how much a cost that is not exact may be off.
    """

    cdef vector[uint8_t] exists  # for each version
    cdef double manoeuvre

    cdef PieceLink link(self, int a, int b) nogil:
        return link_of(IMPOSSIBLE, True)

    cdef inline double cost(self, int a, int b) nogil:
        return self.link(a, b).cost

    cdef double least(self, int a, int b, double limit) nogil:
        """A quick lower bound of the cost. One that has reached the limit is good enough."""
        return self.cost(a, b)

    cdef inline bint may_cost_under(self, int a, int b, double limit) nogil:
        return self.least(a, b, limit) < limit

    cdef double way_round(self, int a, int b, double limit) nogil:
        """A quick guess at the cost; or, if that is over the limit, any value over the limit."""
        return self.cost(a, b)


cdef class MatrixLinks(TourLinks):
    """Known costs from stop to stop. A stop is a piece whose two versions are the same."""

    cdef const double[:, ::1] costs

    def __cinit__(self, const double[:, ::1] costs not None):
        if costs.shape[0] != costs.shape[1] or costs.shape[0] < 2 or not np.min(costs) >= 0:
            raise ValueError("the costs must be a square of at least two stops, from 0 up")
        self.costs = costs
        self.exists.assign(2 * costs.shape[0], True)
        self.exists[1] = self.exists[FINISH_VERSION + 1] = False

    cdef PieceLink link(self, int a, int b) nogil:
        return link_of(self.costs[a // 2, b // 2], True)


@cython.final
cdef class PieceTour:
    """`nearby` has, for each version, others whose entries are near its exit. The moves try
    the links to the cheapest `choices` of those. `profits` has, for each piece, the worth of its
    floor less the cost of driving it.
    """

    cdef TourLinks links
    cdef Cancel cancel
    cdef vector[double] profits
    cdef vector[vector[Choice]] choices
    cdef vector[float] onward  # for each piece, the cost of its link to the next
    cdef vector[int32_t] order  # of versions, from the start to the finish
    cdef vector[int] position  # of each piece in the order; -1 if it is left out
    cdef vector[int] waiting  # pieces near which a move may now gain
    cdef vector[uint8_t] is_waiting
    cdef vector[Reordering] done  # since the last kick
    cdef uint64_t random_state

    def __cinit__(
        self, TourLinks links not None, const int32_t[:, ::1] nearby not None, profits,
        int choices, Cancel cancel not None,
    ):
        cdef int count = links.exists.size()
        if count < 4 or nearby.shape[0] != count or 2 * len(profits) != count:
            raise ValueError("each version needs its neighbours, and each piece a profit")
        if not (np.min(nearby) >= 0 and np.max(nearby) < count):
            raise ValueError("a neighbour is no version")
        self.links, self.profits, self.cancel = links, list(profits), cancel
        self.random_state = 1
        self.position.assign(count // 2, -1)
        self.is_waiting.resize(count // 2)
        self.onward.resize(count // 2)
        with nogil:
            self.find_choices(nearby, choices)
            self.take_nearest_first()

    cdef void find_choices(self, const int32_t[:, ::1] nearby, int count) nogil:
        """The links are costed from the least lower bound on, until no other is likely to win."""
        cdef vector[pair[double, int]] bounds, ranked
        cdef double doubt = USUAL_EXCESS * self.links.manoeuvre
        cdef Choice choice
        cdef int a, b, i
        self.choices.resize(nearby.shape[0])
        for a in range(nearby.shape[0] if count > 0 else 0):
            bounds.clear()
            ranked.clear()
            for i in range(nearby.shape[1] if self.links.exists[a] and not self.cancel.flag else 0):
                b = nearby[a, i]
                if b // 2 >= 2 and b // 2 != a // 2 and self.links.exists[b]:
                    bounds.push_back(pair[double, int](self.links.least(a, b, INFINITY), b))
            sort(bounds.begin(), bounds.end())
            for i in range(<int>bounds.size()):
                if i >= count and bounds[i].first + doubt > ranked[count - 1].first:
                    break
                b = bounds[i].second
                ranked.push_back(pair[double, int](self.links.cost(a, b), b))
                sort(ranked.begin(), ranked.end())
            for i in range(min(<int>ranked.size(), count)):
                choice.cost, choice.version = ranked[i].first, ranked[i].second
                self.choices[a].push_back(choice)

    cdef void take_nearest_first(self) nogil:
        cdef int here = 0, best, other
        cdef double least, way
        cdef Choice choice
        while here >= 0 and not self.cancel.flag:
            self.position[here // 2] = self.order.size()
            self.order.push_back(here)
            best, least = -1, INFINITY
            for choice in self.choices[here]:
                if best < 0 and self.position[choice.version // 2] < 0:
                    best = choice.version
            for other in range(4, <int>self.choices.size() if best < 0 else 0):
                if self.position[other // 2] < 0 and self.links.exists[other]:
                    way = self.links.way_round(here, other, least)
                    if way < least:
                        best, least = other, way
            here = best
        self.position[FINISH_VERSION // 2] = self.order.size()
        self.order.push_back(FINISH_VERSION)

    def improve(self, int kicks):
        """Make every move that gains, then kick the order and keep whatever gains after that."""
        cdef int at
        with nogil:
            for at in range(<int>self.order.size() - 1):  # the links may have learnt new costs
                self.note_link(at)
                self.note_choices(self.order[at])
                self.note_choices(self.order[at] ^ 1)
                self.wake(self.order[at])
            self.settle()
            for _ in range(kicks if self.order.size() > 4 else 0):
                if not self.cancel.flag:
                    self.kick()
        return from_ints(self.order.data(), self.order.size())

    def profitable(self, bint drop_the_rest):
        """The pieces that, in their present order, give the most profit for the least cost."""
        cdef int at, count = self.order.size()
        cdef vector[double] least = vector[double](count)  # the net cost up to each piece
        cdef vector[int] before = vector[int](count)  # and the piece that is then before it
        cdef vector[int32_t] kept
        with nogil:
            before[0] = -1
            for at in range(1, count):
                least[at] = self.cheapest_way_to(at, least, &before[at])
                least[at] -= self.profits[self.order[at] // 2]
            at = count - 1
            while at >= 0:
                kept.push_back(self.order[at])
                at = before[at]
            reverse(kept.begin(), kept.end())
            if drop_the_rest:
                self.order = kept
                self.position.assign(self.position.size(), -1)
                self.note_positions(0, kept.size())
        return from_ints(kept.data(), kept.size())

    cdef double cheapest_way_to(self, int at, vector[double]& least, int* before) nogil:
        """Infinite if no link leads there. One that skips pieces and is only an estimate has to
        gain by a margin.
        """
        cdef double best = INFINITY, cost
        cdef PieceLink link
        cdef int other
        for other in range(at - 1, -1, -1):
            if other <= at - LONGEST_DROPPED and best < INFINITY:
                break
            if self.links.may_cost_under(self.order[other], self.order[at], best - least[other]):
                link = self.links.link(self.order[other], self.order[at])
                cost = least[other] + link.cost
                if other < at - 1:
                    cost += 1e-3 if link.is_exact else self.links.manoeuvre
                if cost < best and link.cost < IMPOSSIBLE:
                    best, before[0] = cost, other
        return best

    cdef inline double cost_after(self, int at) nogil:
        return self.onward[self.order[at] // 2]

    cdef inline void note_link(self, int at) nogil:
        self.onward[self.order[at] // 2] = self.links.cost(self.order[at], self.order[at + 1])

    cdef void note_choices(self, int version) nogil:
        cdef Choice* choices = self.choices[version].data()
        cdef size_t i
        for i in range(self.choices[version].size()):
            choices[i].cost = self.links.cost(version, choices[i].version)

    cdef inline void wake(self, int version) nogil:
        if not self.is_waiting[version // 2] and version != FINISH_VERSION:
            self.is_waiting[version // 2] = True
            self.waiting.push_back(version // 2)

    cdef double settle(self) nogil:
        """Make moves until none gains; return the gain."""
        cdef double total = 0, gain
        cdef int piece
        while not self.waiting.empty():
            piece = self.waiting.back()
            self.waiting.pop_back()
            self.is_waiting[piece] = False
            if not self.cancel.flag:
                gain = self.relink(self.position[piece])
                total += gain if gain else self.relocate(self.position[piece])
        return total

    cdef double relink(self, int at) nogil:
        """Give the piece at a position a cheaper link to go on by, if the whole gains by that."""
        cdef int here = self.order[at], to, other
        cdef double old = self.cost_after(at), gain
        cdef Choice choice
        for choice in self.choices[here]:
            other = choice.version
            gain, to = old - choice.cost, self.position[other // 2]
            if gain <= 0 or to < 0:
                continue
            if self.order[to] == other:
                gain = self.swap_runs(at, to - 1, gain + self.cost_after(to - 1))
            elif at < to <= at + LONGEST_TURNED:
                gain = self.turn_run(at, to, gain + self.cost_after(to))
            else:
                continue
            if gain:
                return gain
        return 0

    cdef double swap_runs(self, int a, int b, double gained) nogil:
        """The links after a and b are cut, and a leads to what followed b. Find the third cut."""
        cdef int other, c, first, last, loose = self.order[a + 1]
        cdef double gain
        cdef Choice choice
        for choice in self.choices[self.order[b]]:
            other = choice.version
            c = self.position[other // 2] - 1
            if c < 0 or self.order[c + 1] != other or not (a < b < c or b < c < a or c < a < b):
                continue
            gain = gained - choice.cost + self.cost_after(c)
            if self.links.may_cost_under(self.order[c], loose, gain):
                gain -= self.links.cost(self.order[c], loose)
                if gain > 1e-3:
                    first, last = min(a, b, c), max(a, b, c)
                    self.reorder(first, a + b + c - first - last, last)
                    return gain
        return 0

    cdef double turn_run(self, int before, int last, double gain) nogil:
        """Drive the pieces after `before`, up to `last`, in the other order and direction."""
        cdef int i, first = self.order[before + 1] ^ 1
        if not self.links.exists[first]:
            return 0
        if not self.links.may_cost_under(first, self.order[last + 1], gain):
            return 0
        gain -= self.links.cost(first, self.order[last + 1])
        for i in range(before + 1, last):
            if gain < -self.links.manoeuvre:
                return 0
            gain += self.cost_after(i) - self.links.cost(self.order[i + 1] ^ 1, self.order[i] ^ 1)
        if not gain > 1e-3:
            return 0
        self.reorder(before, -1, last)
        return gain

    cdef double relocate(self, int at) nogil:
        """Move one piece, in either version, to before one that it has a cheap link to."""
        if at == 0:
            return 0
        cdef int version, other, to, best_to = -1, best_version = 0, side
        cdef double gain, best = 1e-3, freed = self.cost_after(at - 1) + self.cost_after(at)
        cdef Choice choice
        if not self.links.may_cost_under(self.order[at - 1], self.order[at + 1], freed):
            return 0
        freed -= self.links.cost(self.order[at - 1], self.order[at + 1])
        for side in range(2):
            version = self.order[at] ^ side
            for choice in self.choices[version]:
                other = choice.version
                to = self.position[other // 2]
                if to < 0 or self.order[to] != other or to == at + 1:
                    continue
                gain = freed + self.cost_after(to - 1) - choice.cost
                if self.links.may_cost_under(self.order[to - 1], version, gain - best):
                    gain -= self.links.cost(self.order[to - 1], version)
                    if gain > best:
                        best, best_to, best_version = gain, to, version
        if best_to < 0:
            return 0
        if best_version != self.order[at]:
            self.reorder(at - 1, -1, at)
        if best_to > at:
            self.reorder(at - 1, at, best_to - 1)
        else:
            self.reorder(best_to - 1, at - 1, at)
        return best

    cdef void kick(self) nogil:
        """Swap two short runs at random and settle. Undo it all unless that gains."""
        cdef int last = self.order.size() - 2
        cdef int a = self.random_under(last - 1)
        cdef int b = min(a + 1 + self.random_under(KICK_SPAN), last - 1)
        cdef int c = min(b + 1 + self.random_under(KICK_SPAN), last)
        cdef double gain = self.cost_after(a) + self.cost_after(b) + self.cost_after(c)
        cdef Reordering step
        self.done.clear()
        self.reorder(a, b, c)
        gain -= self.cost_after(a) + self.cost_after(a + c - b) + self.cost_after(c)
        if gain + self.settle() > 0:
            return
        while not self.done.empty():
            step = self.done.back()
            self.done.pop_back()
            if step.middle >= 0:
                step.middle = step.first + step.last - step.middle
            self.apply(step)

    cdef inline int random_under(self, int stop) nogil:
        self.random_state = self.random_state * 6364136223846793005ULL + 1442695040888963407ULL
        return (self.random_state >> 33) % stop

    cdef void reorder(self, int first, int middle, int last) nogil:
        cdef Reordering step
        cdef int side
        step.first, step.middle, step.last = first, middle, last
        for side in range(2):
            self.wake(self.order[first + side])
            self.wake(self.order[max(middle, first) + side])
            self.wake(self.order[last + side])
        self.done.push_back(step)
        self.apply(step)

    cdef void apply(self, Reordering step) nogil:
        cdef int32_t* versions = self.order.data() + 1
        cdef int i
        if step.middle >= 0:
            rotate(versions + step.first, versions + step.middle, versions + step.last)
            self.note_link(step.first + step.last - step.middle)
        else:
            reverse(versions + step.first, versions + step.last)
            for i in range(step.first, step.last):
                versions[i] ^= 1
            for i in range(step.first + 1, step.last):
                self.note_link(i)
        self.note_link(step.first)
        self.note_link(step.last)
        self.note_positions(step.first + 1, step.last + 1)

    cdef inline void note_positions(self, int first, int stop) nogil:
        cdef int i
        for i in range(first, stop):
            self.position[self.order[i] // 2] = i
