# Small changes to a whole route, each kept only if it pays.
#
# A change replaces the corners between two that stay. Its cost is length plus turning, less the
# price of the floor that only it covers. Lanes may grow, shrink or go, but they never tilt.

cdef enum:  # as in model.path.Purpose
    TRAVEL = 0  # from one piece to the next
    WORK = 1  # along a wall, or out to a patch
    LANE = 2

cdef struct Corner:
    Point at
    int step  # what follows it
    bint settled

ctypedef vector[Corner] Corners


cdef inline Corner corner_at(Point at, int step) nogil:
    cdef Corner corner
    corner.at, corner.step, corner.settled = at, step, False
    return corner


cdef inline Point moved(Point p, Point a, Point b, double by) nogil:
    """p, moved in the direction from a to b."""
    by /= distance(a, b) + 1e-12
    return point(p.x + (b.x - a.x) * by, p.y + (b.y - a.y) * by)


cdef class Polisher:
    """Holds a route, and adds it to a counter that must have nothing else in it."""

    cdef Router router
    cdef CoverageCounter counter
    cdef Corners route, trial, best
    cdef Line line
    cdef double turning, price, least
    cdef double shortest  # step that a change may make
    cdef int first, last
    cdef bint improved
    cdef int64_t at_stake  # the most samples that a trial could cover

    def __cinit__(
        self, Router router not None, CoverageCounter counter not None, points, steps, double turning
    ):
        cdef Line line = to_line(points)
        cdef int i
        if line.size() != len(steps) + 1 or counter.checker is not router.checker:
            raise ValueError("there must be one kind for each step, and one map for all")
        if counter.reach < 0.1:
            raise ValueError("the reach must be at least a tenth of a cell")
        self.router, self.counter, self.turning = router, counter, turning
        self.shortest = min(0.05 * counter.reach, 0.3)
        for i in range(<int>line.size()):
            if not router.checker.holds(line[i]):
                raise ValueError("a point is off the map")
            self.route.push_back(corner_at(line[i], steps[i] if i < len(steps) else TRAVEL))
        counter.keep_counts()
        with nogil:
            counter.mark_line(line.data(), line.size(), ADD)

    cdef void open(self, int first, int last) nogil:
        """Lift the route between two corners off the floor. It is the trial to beat."""
        self.first, self.last = first, last
        self.best.assign(self.route.begin() + first, self.route.begin() + last + 1)
        self.draw(self.best)
        cdef int64_t lost = self.counter.mark_line(self.line.data(), self.line.size(), REMOVE)
        self.least = self.effort() - self.price * lost - 0.01 * self.counter.reach
        self.improved = False

    cdef bint close(self) nogil:
        """Lay the best trial down; return whether it is new."""
        cdef int i
        self.draw(self.best)
        self.counter.mark_line(self.line.data(), self.line.size(), ADD)
        if self.improved:
            self.route.erase(self.route.begin() + self.first, self.route.begin() + self.last + 1)
            self.route.insert(self.route.begin() + self.first, self.best.begin(), self.best.end())
            for i in range(self.first, self.first + <int>self.best.size()):
                self.route[i].settled = False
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

    cdef void weigh(self, double bonus) nogil:
        """Finish the trial, and keep it if it is safe and the best so far."""
        cdef size_t i
        self.trial.push_back(self.route[self.last])
        self.draw(self.trial)
        for i in range(1, self.line.size()):
            if distance(self.line[i - 1], self.line[i]) < self.shortest:
                return
            if i + 1 < self.line.size() and not self.router.fits_at(self.line[i]):
                return
        cdef double cost = self.effort() - bonus
        if cost - self.price * self.at_stake >= self.least:
            return
        for i in range(1, self.line.size()):
            if not self.router.checker.drivable(self.line[i - 1], self.line[i]):
                return
        cost -= self.price * self.counter.gain(self.line.data(), self.line.size())
        if cost < self.least:
            self.least, self.best, self.improved = cost, self.trial, True

    cdef bint rework_corner(self, int i) nogil:
        """Drop corner i, or slide it along either of its steps, or sideways."""
        cdef Corner a = self.route[i - 1], v = self.route[i], b = self.route[i + 1]
        cdef Point side = point(v.at.x - (b.at.y - a.at.y), v.at.y + (b.at.x - a.at.x))
        cdef double by
        cdef int k
        if a.step == LANE and v.step == LANE:
            return False
        self.open(i - 1, i + 1)
        if a.step != LANE and v.step != LANE:
            self.begin(max(a.step, v.step))
            self.weigh(0.1 * self.counter.reach)
        for k in range(4):
            by = self.counter.reach * (0.1 if k & 1 else 0.4) * (1 if k & 2 else -1)
            if v.step != LANE:
                self.slide(moved(v.at, a.at, v.at, 2 * by), a.step, v.step)
            if a.step != LANE:
                self.slide(moved(v.at, v.at, b.at, 2 * by), a.step, v.step)
            if a.step != LANE and v.step != LANE:
                self.slide(moved(v.at, v.at, side, by), a.step, v.step)
        return self.close()

    cdef void slide(self, Point to, int before, int after) nogil:
        self.begin(before)
        self.via(to, after)
        self.weigh(0)

    cdef bint rework_step(self, int i) nogil:
        """Drop the step from corner i, make its two corners one, or slide it as a whole."""
        cdef Corner a = self.route[i - 1], v = self.route[i], w = self.route[i + 1]
        cdef Point b = self.route[i + 2].at
        cdef double by, crossing
        cdef int k
        if v.step == LANE and (a.step == LANE or w.step == LANE):
            return False
        self.open(i - 1, i + 2)
        if a.step != LANE and w.step != LANE:
            self.begin(max(a.step, w.step))
            self.weigh(0)
            self.slide(between(v.at, w.at, 0.5), a.step, w.step)
        crossing = (v.at.x - a.at.x) * (b.y - w.at.y) - (v.at.y - a.at.y) * (b.x - w.at.x)
        if fabs(crossing) > 1e-6:
            by = ((b.x - a.at.x) * (b.y - w.at.y) - (b.y - a.at.y) * (b.x - w.at.x)) / crossing
            if 0 < by < 1e3:
                self.slide(between(a.at, v.at, by), a.step, w.step)
        for k in range(4 if v.step != LANE else 0):
            by = self.counter.reach * (0.15 if k & 1 else 0.6) * (1 if k & 2 else -1)
            self.begin(a.step)
            self.via(moved(v.at, a.at, v.at, by), v.step)
            self.via(moved(w.at, b, w.at, by), w.step)
            self.weigh(0)
        return self.close()

    cdef bint cut_short(self, int i, int corners) nogil:
        """Skip several corners from i on: a loop or a spur that others have made needless."""
        cdef Point a = self.route[i - 1].at, b = self.route[i + corners].at
        cdef double near = 10 * self.counter.reach
        cdef int k
        for k in range(i - 1, i + corners):
            if self.route[k].step == LANE or distance(a, self.route[k + 1].at) > near:
                return False
        if not self.router.checker.drivable(a, b):
            return False
        self.open(i - 1, i + corners)
        self.begin(WORK)
        self.weigh(0)
        return self.close()

    def polish(self, double price, int passes):
        """Rework the corners until none changes. `price` is in cells of driving for a cell²."""
        cdef int i, corners, left
        cdef bint changed
        self.price, self.at_stake = price / SAMPLES, 1 << 30
        with nogil:
            for i in range(<int>self.route.size()):
                self.route[i].settled = False
            for _ in range(passes):
                i = 1
                while i + 1 < <int>self.route.size() and not self.router.cancel.flag:
                    if not self.route[i].settled:
                        self.route[i].settled = True
                        left = self.route.size() - 1 - i
                        changed = left > 1 and self.rework_step(i)
                        changed = changed or self.rework_corner(i)
                        for corners in range(3, min(left, 6) + 1):
                            changed = changed or self.cut_short(i, corners)
                    i += 1

    def patch(self, spots, const int64_t[::1] samples not None, double price, int64_t allowed):
        """Make a detour to each spot and its missing samples, if it pays, until few are missing."""
        cdef Line goals = to_line(spots)
        cdef vector[pair[double, int]] steps
        cdef int spot, i
        if <Py_ssize_t>goals.size() != samples.shape[0]:
            raise ValueError("each spot needs a count of samples")
        self.price = price / SAMPLES
        with nogil:
            for spot in range(<int>goals.size()):
                if self.router.cancel.flag or self.counter.remaining <= allowed:
                    break
                self.steps_near(goals[spot], steps)
                for i in range(min(<int>steps.size(), 3)):
                    if self.detour(steps[i].second, goals[spot], samples[spot]):
                        break

    cdef void steps_near(self, Point spot, vector[pair[double, int]]& steps) nogil:
        """Steps by their distance, with those behind a wall counted as farther."""
        cdef double gap, least = INFINITY
        cdef Point a, b, foot
        cdef int i
        steps.clear()
        for i in range(<int>self.route.size() - 1):
            a, b = self.route[i].at, self.route[i + 1].at
            foot = between(a, b, share_along(spot, a, b))
            gap = distance(spot, foot)
            if gap < least + 4 * self.counter.reach:
                least = min(least, gap)
                steps.push_back(pair[double, int](gap, i))
        for i in range(<int>steps.size()):
            a, b = self.route[steps[i].second].at, self.route[steps[i].second + 1].at
            if steps[i].first > least + 4 * self.counter.reach:
                steps[i].first = INFINITY
            elif not self.router.checker.drivable(spot, between(a, b, share_along(spot, a, b))):
                steps[i].first += 4 * self.counter.reach
        sort(steps.begin(), steps.end())

    cdef bint detour(self, int i, Point spot, int64_t samples) nogil:
        cdef Corner a = self.route[i], b = self.route[i + 1]
        cdef double share = share_along(spot, a.at, b.at), length = distance(a.at, b.at), half
        cdef Point foot = between(a.at, b.at, share), tip
        cdef double short_of = min(0.7 * self.counter.reach, distance(spot, foot) / 2)
        cdef int64_t before = self.counter.remaining
        cdef int k
        self.open(i, i + 1)
        self.at_stake = self.counter.remaining - before + 2 * samples
        for k in range(6):  # a swerve: short, long or the whole step; to the spot, or part way
            tip = spot if k & 1 else moved(spot, spot, foot, short_of)
            half = 2 if k < 2 else 6 if k < 4 or a.step == LANE else 1e6
            half *= self.counter.reach / length
            self.begin(a.step if share > half else WORK)
            if share > half:
                self.via(between(a.at, b.at, share - half), WORK)
            self.via(tip, WORK)
            if share + half < 1:
                self.via(between(a.at, b.at, share + half), a.step)
            self.weigh(0)
        if not self.improved:
            half = min(self.counter.reach / length, 0.25)
            self.out_and_back(between(a.at, b.at, min(max(share, half), 1 - half)), spot, samples)
        return self.close()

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
        self.begin(step if has_foot else WORK)
        for k in range(not has_foot, <int>way.size()):
            self.via(way[k], WORK)
        for k in range(<int>way.size() - 2, -has_foot, -1):
            self.via(way[k], WORK if k else step)
        self.weigh(0)

    def corners(self):
        """The route as it stands: its corners, and the purpose of the step from each to the next."""
        self.draw(self.route)
        steps = [self.route[i].step for i in range(<int>self.route.size() - 1)]
        return from_line(self.line), np.array(steps, dtype=np.uint8)

    def result(self, int64_t spare):
        """The corners, and for each step whether the tool has work there.

        A step that finds only crumbs of new floor is travel, while `spare` samples may be lost.
        """
        cdef int64_t gain, crumb = <int64_t>(0.1 * self.counter.reach**2 * SAMPLES)
        cdef int i, j, parts
        cdef Point a, b
        cdef vector[int32_t] working
        self.line.assign(1, self.route[0].at)
        with nogil:
            for i in range(<int>self.route.size() - 1):
                a, b = self.route[i].at, self.route[i + 1].at
                if self.route[i].step == LANE or not self.counter.may_work(a, b):
                    self.line.push_back(b)
                    working.push_back(self.counter.may_work(a, b))
                    continue
                self.counter.mark_segment(a, b, REMOVE)
                parts = <int>(distance(a, b) / (4 * self.counter.reach)) + 1
                for j in range(1, parts + 1):
                    self.line.push_back(between(a, b, <double>j / parts))
                    gain = self.counter.gain(&self.line.back() - 1, 2)
                    working.push_back(gain > max(min(crumb, spare), 0))
                    if working.back():
                        self.counter.mark_line(&self.line.back() - 1, 2, ADD)
                    else:
                        spare -= gain
        return from_line(self.line), from_ints(working.data(), working.size()) > 0
