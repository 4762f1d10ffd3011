# Small changes to a whole route, each kept only if it pays.
#
# A change replaces the corners between two that stay. Its cost is length plus turning, less the
# price of the floor that only it covers. Lanes may grow, shrink or go, but they never tilt.
# A pinned step is driven as it is given, though a spur may leave it and come back.
#
# The floor is split into two sides with a seam between them, which no tool reaches across. Two
# threads can so polish one side each, and the result does not depend on their timing.
#
# Needs common.pxi, Router, CoverageCounter and Strokes.

cdef enum:  # as in model.path.Purpose
    TRAVEL = 0  # from one piece to the next
    WORK = 1  # along a wall, or out to a patch
    LANE = 2
    PINNED = 128  # a bit that may be added to any purpose

PINNED_STEP = PINNED

cdef enum Side:
    LOW, HIGH, SEAM_SIDE

cdef enum:
    MOST_SLIDES = 4  # in one direction, each longer than the last
    MOST_SKIPPED = 6  # corners that one shortcut may skip
    STEPS_TRIED = 3  # the nearest steps from which a detour to a gap is tried

# Lengths, in reaches of the tool.
cdef double LEAST_PAYOFF = 0.01  # a change must save this much
cdef double DROP_BONUS = 0.1  # a corner fewer is worth this much
cdef double SHORTEST_STEP = 0.05  # that a change may make, but no more than the next in cells
cdef double SHORTEST_STEP_CELLS = 0.3
cdef double CORNER_SLIDE = 0.05  # the first, sideways; it is twice as far along a step
cdef double STEP_SLIDE = 0.075
cdef double SLIDE_GROWTH = 3  # a factor
cdef double SHORTCUT_RANGE = 10  # a shortcut skips only corners this near
cdef double BEHIND_A_WALL = 4  # a step from which a gap is hidden counts as this much farther
cdef double SWERVES[3]
SWERVES[:] = [2, 6, 1e6]  # half the length of a swerve: short, long, and the whole step
cdef double STOP_SHORT = 0.7  # of a gap, since the tool reaches the rest of the way

cdef struct Corner:
    Point at
    int step  # what follows it
    Stroke stroke  # of that step, once it is part of the route
    double settled_to  # the price up to which no trial here wins; 0 if none was made

ctypedef vector[Corner] Corners


cdef inline Corner corner_at(Point at, int step) nogil:
    cdef Corner corner
    corner.at, corner.step, corner.settled_to = at, step, 0
    return corner


cdef inline Point moved(Point p, Point a, Point b, double by) nogil:
    """p, moved in the direction from a to b."""
    by /= distance(a, b) + 1e-12
    return point(p.x + (b.x - a.x) * by, p.y + (b.y - a.y) * by)


cdef inline Point step_between(Point a, Point b) nogil:
    return point(b.x - a.x, b.y - a.y)


cdef inline Point left_of(Point a, Point b) nogil:
    """The step from a to b, turned a quarter to the left."""
    return point(a.y - b.y, b.x - a.x)


@cython.final
cdef class Polisher:
    """Holds a route, and adds it to the strokes' counter, which must have nothing else in it."""

    cdef Router router
    cdef CoverageCounter counter
    cdef Corners route, trial, best
    cdef Line line
    cdef double turning, price  # of a radian, and of a sample
    cdef double shortest  # step that a change may make
    cdef Side side  # on which this one works
    cdef bint splits_x  # or else y
    cdef double seam  # the x or y of its middle

    # The part of the route that is open for trials.
    cdef int first, last
    cdef double standing, least  # the cost to beat, and that of the best trial
    cdef int64_t own  # the samples that only this part covers
    cdef int64_t at_stake  # the most samples that a trial could cover
    cdef double break_even  # the least price at which a trial so far would have won
    cdef bint improved

    def __init__(self, Router router not None, Strokes strokes not None, steps, double turning):
        cdef CoverageCounter counter = strokes.counter
        cdef Line line = strokes.points
        cdef const uint8_t[::1] purposes = np.ascontiguousarray(steps, dtype=np.uint8)
        cdef int i
        if <Py_ssize_t>line.size() != len(steps) + 1 or counter.reach < 0.1:
            raise ValueError("there must be one purpose for each step, and a reach from 0.1 up")
        self.router, self.counter, self.turning = router, counter, turning
        self.shortest = min(SHORTEST_STEP * counter.reach, SHORTEST_STEP_CELLS)
        for i in range(<int>line.size()):
            if not router.checker.holds(line[i]):
                raise ValueError("a point is off the map")
            self.route.push_back(corner_at(line[i], purposes[i] if i < len(steps) else TRAVEL))
            self.route[i].stroke = strokes.strokes[i]
        corners = from_line(line)
        self.side, self.splits_x = SEAM_SIDE, corners[:, 0].std() > corners[:, 1].std()
        self.seam = np.median(corners[:, 0 if self.splits_x else 1])
        counter.keep_counts()
        with nogil:
            self.add(self.route)

    cdef void add(self, Corners& corners) nogil:
        cdef size_t i
        for i in range(corners.size() - 1):
            if not corners[i].stroke.get():
                corners[i].stroke = self.counter.stroke(corners[i].at, corners[i + 1].at)
            self.counter.mark_stroke(corners[i].stroke, ADD)

    def sides(self):
        """A polisher for each side. Give both to `take_back` before this one is used again."""
        return self.copy_for(LOW), self.copy_for(HIGH)

    cdef Polisher copy_for(self, Side side):
        cdef Polisher copy = Polisher.__new__(Polisher)
        copy.router, copy.counter, copy.route = self.router, self.counter.twin(), self.route
        copy.turning, copy.price, copy.shortest = self.turning, self.price, self.shortest
        copy.side, copy.splits_x, copy.seam = side, self.splits_x, self.seam
        return copy

    def take_back(self, Polisher low not None, Polisher high not None):
        """Take each stretch of the route from the side that it lies on. Its ends have stayed."""
        cdef size_t i = 0, j = 0, next_i, next_j
        self.counter.remaining += low.counter.remaining + high.counter.remaining
        self.route.clear()
        while i < low.route.size() and j < high.route.size():
            next_i, next_j = low.end_of_stretch(i), high.end_of_stretch(j)
            if self.side_of(low.route[i].at) == HIGH:
                self.append(high.route, j, next_j)
            else:
                self.append(low.route, i, next_i)
            i, j = next_i, next_j

    cdef void append(self, Corners& corners, size_t first, size_t stop):
        self.route.insert(self.route.end(), corners.begin() + first, corners.begin() + stop)

    cdef size_t end_of_stretch(self, size_t i):
        cdef Side side = self.side_of(self.route[i].at)
        while i < self.route.size() and self.side_of(self.route[i].at) == side:
            i += 1
        return i

    cdef inline Side side_of(self, Point p) nogil:
        cdef double offset = (p.x if self.splits_x else p.y) - self.seam
        if fabs(offset) < self.counter.reach + 2 * self.counter.scale:
            return SEAM_SIDE
        return LOW if offset < 0 else HIGH

    cdef inline bint may_touch(self, Point p) nogil:
        return self.side == SEAM_SIDE or self.side_of(p) == self.side

    cdef Side owner(self, int i) nogil:
        """The side that has all the corners that the reworking of corner i opens."""
        cdef Side side = self.side_of(self.route[i - 1].at)
        cdef int k
        for k in range(i, min(i + 3, <int>self.route.size())):
            if self.side_of(self.route[k].at) != side:
                return SEAM_SIDE
        return side

    cdef void open(self, int first, int last) nogil:
        """Lift the route between two corners off the floor. It is the trial to beat."""
        cdef int i
        self.first, self.last = first, last
        self.best.assign(self.route.begin() + first, self.route.begin() + last + 1)
        self.draw(self.best)
        self.own = 0
        for i in range(first, last):
            self.own += self.counter.mark_stroke(self.route[i].stroke, REMOVE)
        self.standing = self.effort() - self.price * self.own
        self.least = self.standing - LEAST_PAYOFF * self.counter.reach
        self.improved = False

    cdef bint close(self) nogil:
        """Lay the best trial down; return whether it is new."""
        cdef int i, more = <int>self.best.size() - (self.last + 1 - self.first)
        self.add(self.best)
        if self.improved:
            if more > 0:
                self.route.insert(self.route.begin() + self.first, <size_t>more, self.best[0])
            elif more < 0:
                i = self.first
                self.route.erase(self.route.begin() + i, self.route.begin() + i - more)
            for i in range(<int>self.best.size()):
                self.route[self.first + i] = self.best[i]
                self.route[self.first + i].settled_to = 0
        return self.improved

    cdef void draw(self, Corners& corners) nogil:
        cdef size_t i
        self.line.resize(corners.size())
        for i in range(corners.size()):
            self.line[i] = corners[i].at

    cdef double effort(self) nogil:
        """Length and turning of `line`, with the turns into it and out of it."""
        cdef double cost = 0, facing = heading(self.line[0], self.line[1]), ahead
        cdef size_t i
        if self.first:
            facing = heading(self.route[self.first - 1].at, self.line[0])
        for i in range(self.line.size() - 1):
            ahead = heading(self.line[i], self.line[i + 1])
            cost += distance(self.line[i], self.line[i + 1]) + self.turning * turn(facing, ahead)
            facing = ahead
        if self.last + 1 < <int>self.route.size():
            ahead = heading(self.line.back(), self.route[self.last + 1].at)
            cost += self.turning * turn(facing, ahead)
        return cost

    cdef void begin(self, int step) nogil:
        self.trial.assign(1, corner_at(self.route[self.first].at, step))

    cdef void via(self, Point p, int step) nogil:
        self.trial.push_back(corner_at(p, step))

    cdef double weigh(self, double bonus) nogil:
        """Finish the trial, and keep it if it is safe and the best so far. Returns its cost."""
        cdef size_t i
        self.trial.push_back(self.route[self.last])
        self.draw(self.trial)
        for i in range(1, self.line.size()):
            if distance(self.line[i - 1], self.line[i]) < self.shortest:
                return INFINITY
            if i + 1 < self.line.size():
                if not (self.may_touch(self.line[i]) and self.router.fits_at(self.line[i])):
                    return INFINITY
        cdef double cost = self.effort() - bonus
        if cost - self.price * self.at_stake >= self.least:
            return INFINITY
        for i in range(1, self.line.size()):
            if not self.router.checker.drivable(self.line[i - 1], self.line[i]):
                return INFINITY
        cdef double kept = self.router.checker.line_clearance
        cdef int64_t gain = self.counter.gain(self.line.data(), self.line.size(), kept)
        cost -= self.price * gain
        if cost < self.least:
            self.least, self.best, self.improved = cost, self.trial, True
        elif gain > self.own:
            self.break_even = min(
                self.break_even, self.price + (cost - self.least) / (gain - self.own)
            )
        return cost

    cdef double through(self, Point p, int before, int after) nogil:
        """Try one corner in place of all that are open."""
        self.begin(before)
        self.via(p, after)
        return self.weigh(0)

    cdef void slide(self, Point* directions, double by) nogil:
        """Move each open corner in its direction, or all of them back, for as long as that pays."""
        cdef double cost, before, length
        cdef int k, sign
        cdef Point at, direction
        for sign in range(-1, 2, 2):
            before, length = self.standing, sign * by * self.counter.reach
            for _ in range(MOST_SLIDES):
                self.begin(self.route[self.first].step)
                for k in range(self.first + 1, self.last):
                    at, direction = self.route[k].at, directions[k - self.first - 1]
                    self.via(moved(at, point(0, 0), direction, length), self.route[k].step)
                cost = self.weigh(0)
                if cost >= before:
                    break
                before, length = cost, length * SLIDE_GROWTH
            if before < self.standing:
                return

    cdef bint rework_corner(self, int i) nogil:
        """Drop corner i, or slide it along either of its steps, or sideways."""
        cdef Corner a = self.route[i - 1], v = self.route[i], b = self.route[i + 1]
        cdef Point direction
        if (a.step == LANE and v.step == LANE) or (a.step | v.step) & PINNED:
            return False
        self.open(i - 1, i + 1)
        if v.step != LANE:
            direction = step_between(a.at, v.at)
            self.slide(&direction, 2 * CORNER_SLIDE)
        if a.step != LANE:
            direction = step_between(b.at, v.at)
            self.slide(&direction, 2 * CORNER_SLIDE)
        if a.step != LANE and v.step != LANE:
            direction = left_of(a.at, b.at)
            self.slide(&direction, CORNER_SLIDE)
            self.begin(max(a.step, v.step))
            self.weigh(DROP_BONUS * self.counter.reach)
        return self.close()

    cdef bint rework_step(self, int i) nogil:
        """Drop the step from corner i, make its two corners one, or slide it as a whole."""
        cdef Corner a = self.route[i - 1], v = self.route[i], w = self.route[i + 1]
        cdef Point b = self.route[i + 2].at
        cdef Point directions[2]
        cdef double share
        if (a.step | v.step | w.step) & PINNED:
            return False
        if v.step == LANE and (a.step == LANE or w.step == LANE):
            return False
        self.open(i - 1, i + 2)
        if a.step != LANE and w.step != LANE:
            self.begin(max(a.step, w.step))
            self.weigh(0)
            self.through(between(v.at, w.at, 0.5), a.step, w.step)
        if fabs(slant(a.at, v.at, w.at, b)) > 1e-6:  # extend the two outer steps until they meet
            share = meeting_share(a.at, v.at, w.at, b)
            if 0 < share < 1e3:
                self.through(between(a.at, v.at, share), a.step, w.step)
        if v.step != LANE:
            directions[0], directions[1] = step_between(a.at, v.at), step_between(b, w.at)
            self.slide(directions, STEP_SLIDE)
            directions[1] = step_between(w.at, b)  # it swings about its middle
            self.slide(directions, STEP_SLIDE)
        if a.step != LANE and v.step != LANE and w.step != LANE:
            directions[0] = directions[1] = left_of(v.at, w.at)
            self.slide(directions, CORNER_SLIDE)
        return self.close()

    cdef bint cut_short(self, int i, int corners) nogil:
        """Skip several corners from i on: a loop or a spur that others have made needless."""
        cdef Point a = self.route[i - 1].at, b = self.route[i + corners].at
        cdef double near = SHORTCUT_RANGE * self.counter.reach
        cdef int k
        for k in range(i - 1, i + corners):
            if self.route[k].step == LANE or distance(a, self.route[k + 1].at) > near:
                return False
            if self.route[k].step & PINNED or not self.may_touch(self.route[k + 1].at):
                return False
        if not self.router.checker.drivable(a, b):
            return False
        self.open(i - 1, i + corners)
        self.begin(WORK)
        self.weigh(0)
        return self.close()

    def polish(self, double price):
        """Rework this side's corners. `price` is in cells of driving for a cell²."""
        cdef int i
        cdef double per_sample = price * self.counter.sample_area
        if per_sample < self.price:
            for i in range(<int>self.route.size()):
                self.route[i].settled_to = 0
        self.price = per_sample
        self.at_stake = 1 << 30  # no trial is ruled out before its floor is counted
        with nogil:
            i = 1
            while i + 1 < <int>self.route.size() and not self.router.cancel.flag:
                if self.route[i].settled_to <= per_sample and self.owner(i) == self.side:
                    self.rework(i)
                i += 1

    cdef void rework(self, int i) nogil:
        cdef int corners, left = self.route.size() - 1 - i
        self.break_even = INFINITY
        if (left > 1 and self.rework_step(i)) or self.rework_corner(i):
            return
        for corners in range(3, min(left, MOST_SKIPPED) + 1):
            if self.cut_short(i, corners):
                return
        self.route[i].settled_to = self.break_even

    def patch(self, spots, const int64_t[::1] samples not None, double price, int64_t allowed):
        """Make a detour to each spot and its missing samples, if it pays, until few are missing."""
        cdef Line goals = to_line(spots)
        cdef vector[pair[double, int]] steps
        cdef int spot, i
        if <Py_ssize_t>goals.size() != samples.shape[0]:
            raise ValueError("each spot needs a count of samples")
        self.price = price * self.counter.sample_area
        with nogil:
            for spot in range(<int>goals.size()):
                if self.router.cancel.flag or self.counter.remaining <= allowed:
                    break
                self.steps_near(goals[spot], steps)
                for i in range(min(<int>steps.size(), STEPS_TRIED)):
                    if self.detour(steps[i].second, goals[spot], samples[spot]):
                        break

    cdef void steps_near(self, Point spot, vector[pair[double, int]]& steps) nogil:
        """Steps by their distance, with those behind a wall counted as farther."""
        cdef double gap, least = INFINITY, penalty = BEHIND_A_WALL * self.counter.reach
        cdef Point a, b, foot
        cdef int i
        steps.clear()
        for i in range(<int>self.route.size() - 1):
            a, b = self.route[i].at, self.route[i + 1].at
            gap = greater(lesser(a.x, b.x) - spot.x, spot.x - greater(a.x, b.x))
            gap = greater(gap, greater(lesser(a.y, b.y) - spot.y, spot.y - greater(a.y, b.y)))
            if gap >= least + penalty:
                continue
            foot = between(a, b, share_along(spot, a, b))
            gap = distance(spot, foot)
            if gap < least + penalty:
                least = min(least, gap)
                steps.push_back(pair[double, int](gap, i))
        for i in range(<int>steps.size()):
            a, b = self.route[steps[i].second].at, self.route[steps[i].second + 1].at
            if steps[i].first > least + penalty:
                steps[i].first = INFINITY
            elif not self.router.checker.drivable(spot, between(a, b, share_along(spot, a, b))):
                steps[i].first += penalty
        sort(steps.begin(), steps.end())

    cdef bint detour(self, int i, Point spot, int64_t samples) nogil:
        """Try to reach a spot from step i: by a swerve or, failing that, by a spur."""
        cdef Corner a = self.route[i], b = self.route[i + 1]
        cdef double share = share_along(spot, a.at, b.at), length = distance(a.at, b.at), half
        cdef Point foot = between(a.at, b.at, share)
        cdef double short_of = min(STOP_SHORT * self.counter.reach, distance(spot, foot) / 2)
        cdef int k, swerves = 3
        if a.step == LANE:  # it never swerves as a whole
            swerves = 2
        elif a.step & PINNED:
            swerves = 0
        self.open(i, i + 1)
        self.at_stake = self.own + 2 * samples
        for k in range(swerves):
            half = SWERVES[k] * (self.counter.reach / length)
            self.swerve(moved(spot, spot, foot, short_of), share - half, share + half)
            self.swerve(spot, share - half, share + half)
        if not self.improved:
            half = min(self.counter.reach / length, 0.25)
            self.out_and_back(between(a.at, b.at, min(max(share, half), 1 - half)), spot, samples)
        return self.close()

    cdef void swerve(self, Point tip, double leave, double rejoin) nogil:
        """Try leaving the open step at one share of it, and rejoining it at another by the tip."""
        cdef Corner a = self.route[self.first], b = self.route[self.last]
        if leave > 0:
            self.begin(a.step)
            self.via(between(a.at, b.at, leave), WORK)
        else:
            self.begin(WORK)
        self.via(tip, WORK)
        if rejoin < 1:
            self.via(between(a.at, b.at, rejoin), a.step)
        self.weigh(0)

    cdef void out_and_back(self, Point foot, Point spot, int64_t samples) nogil:
        """Try a spur from a point of the open step to the spot, round whatever is in the way."""
        cdef int k, step = self.route[self.first].step
        cdef Line way
        if not self.router.join(foot, spot, self.price * samples, way):
            return
        cdef Point before = way[way.size() - 2]
        if not self.counter.may_work(before, spot):  # from outside a zone, only the very end works
            way.insert(way.end() - 1, moved(spot, spot, before, 1.5 * self.shortest))
        # A step too short to hold the foot, as when the robot has not moved yet, goes without it.
        cdef bint has_foot = min(
            distance(foot, self.route[self.first].at), distance(foot, self.route[self.last].at)
        ) >= self.shortest
        if step & PINNED and not has_foot:
            return
        self.begin(step if has_foot else WORK)
        if has_foot:
            self.via(way[0], WORK)
        for k in range(1, <int>way.size()):
            self.via(way[k], WORK)
        for k in range(<int>way.size() - 2, 0, -1):
            self.via(way[k], WORK)
        if has_foot:
            self.via(way[0], step)
        self.weigh(0)

    def corners(self):
        """The route as it stands: its corners, and the purpose of each step."""
        self.draw(self.route)
        steps = [self.route[i].step for i in range(<int>self.route.size() - 1)]
        return from_line(self.line), np.array(steps, dtype=np.uint8)

    def result(self, double longest, int64_t negligible, int64_t spare):
        """The route in steps of at most `longest` but for lanes, and whether each has work to do.

        A step with only `negligible` new samples is travel, while `spare` samples may be lost.
        """
        if not longest >= 0.1:
            raise ValueError("a step must be allowed at least a tenth of a cell")
        cdef int64_t gain
        cdef int i, j, parts
        cdef Point a, b, from_point
        cdef vector[int32_t] working
        self.line.assign(1, self.route[0].at)
        with nogil:
            for i in range(<int>self.route.size() - 1):
                a, b = self.route[i].at, self.route[i + 1].at
                if self.route[i].step == LANE or not self.counter.may_work(a, b):
                    self.line.push_back(b)
                    working.push_back(self.counter.may_work(a, b))
                    continue
                self.counter.mark_stroke(self.route[i].stroke, REMOVE)
                parts = <int>(distance(a, b) / longest) + 1
                for j in range(1, parts + 1):
                    from_point = self.line.back()
                    self.line.push_back(between(a, b, <double>j / parts))
                    gain = self.counter.gain(&self.line.back() - 1, 2, 0)
                    working.push_back(gain > max(min(negligible, spare), 0))
                    if working.back():
                        self.counter.mark_segment(from_point, self.line.back(), ADD)
                    else:
                        spare -= gain
        return from_line(self.line), from_ints(working.data(), working.size()) > 0
