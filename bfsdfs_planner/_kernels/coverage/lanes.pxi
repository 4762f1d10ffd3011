# The cheapest parallel lanes over a patch of floor, in one direction.
#
# The floor is resampled in thin rows along that direction. A lane takes charge of a band of up to
# BAND rows. Along a band, one recurrence picks where the lane starts and stops; across the bands,
# another picks where the lanes lie. Both weigh driving against the price of floor left undone.
#
# Needs common.pxi, Router, and CoverageCounter and its samples from counter.pxi.

cdef enum:
    BAND = 12  # rows to the tool's width
    NOT_LOOKED_AT = 2  # in `passable`, beside False and True

cdef double LONGEST_COLUMN = 3  # of the counter's cells; for a narrow tool, it is half the reach
cdef double LEAST_SAVING = 1e-3  # cells; it keeps rounding from deciding between two bands


@cython.final
cdef class LaneLayer:
    """`turnaround` is the cost in cells of one more lane; `price`, of a cell² left uncovered."""

    cdef Router router
    cdef CoverageCounter counter  # for its reach, its zone and its grid
    cdef double turnaround, price, row_step, column_step
    cdef Point origin, along, across
    cdef int rows, columns
    cdef vector[float] below  # [row, column]: the price of the floor in that column under that row
    cdef vector[uint8_t] passable  # [row, column]: whether a lane can lie on the row's lower edge

    def __cinit__(
        self, Router router not None, CoverageCounter counter not None, double turnaround,
        double price,
    ):
        cdef double reach = counter.reach
        if not (0.1 <= reach < 1e4 and 0 <= turnaround < 1e12 and 0 <= price < 1e12):
            raise ValueError("the reach must be at least 0.1, and the costs from 0 up")
        self.router, self.counter, self.turnaround, self.price = router, counter, turnaround, price
        self.row_step = 2 * reach / BAND
        self.column_step = min(reach / 2, LONGEST_COLUMN * counter.scale)

    def lay(self, const uint16_t[:, ::1] need not None, int left, int bottom, double angle):
        """Lanes [n, 2, 2] and their cost, for the counter's samples from the cell left, bottom."""
        cdef Line ends
        cdef double cost = 0
        if not fabs(angle) < 1e3:
            raise ValueError("the angle must be finite")
        self.along, self.across = point(cos(angle), sin(angle)), point(-sin(angle), cos(angle))
        with nogil:
            if self.fit(need, left, bottom):
                self.resample(need, left, bottom)
                cost = self.choose_bands(ends)
        return from_line(ends).reshape(-1, 2, 2), cost

    cdef bint fit(self, const uint16_t[:, ::1] need, int left, int bottom) nogil:
        """Size the rows to hold the need, with a band's room below it and above."""
        cdef double u, v, v_here, u0 = INFINITY, u1 = -INFINITY, v0 = INFINITY, v1 = -INFINITY
        cdef double scale = self.counter.scale
        cdef Point p
        cdef int x, y, i
        for y in range(need.shape[0]):
            for x in range(need.shape[1]):
                if need[y, x]:
                    p = self.counter.on_map(x + left, y + bottom)
                    u = p.x * self.along.x + p.y * self.along.y
                    v = p.x * self.across.x + p.y * self.across.y
                    u0, u1, v1 = min(u0, u), max(u1, u), max(v1, v)
                    if v - HALF_DIAGONAL * scale < v0:
                        for i in range(SAMPLES):
                            v_here = SAMPLE_X[i] * self.across.x + SAMPLE_Y[i] * self.across.y
                            if need[y, x] & 1 << i:
                                v0 = min(v0, v + scale * v_here)
        if v0 == INFINITY:
            return False
        v0 -= BAND * self.row_step + 0.5 * scale / SAMPLES
        self.origin = point(
            u0 * self.along.x + v0 * self.across.x, u0 * self.along.y + v0 * self.across.y
        )
        self.rows = <int>((v1 + HALF_DIAGONAL * scale - v0) / self.row_step) + BAND + 1
        self.columns = <int>((u1 - u0) / self.column_step) + 2
        return True

    cdef inline Point place(self, double row, double column) nogil:
        cdef double u = column * self.column_step, v = row * self.row_step
        return point(
            self.origin.x + u * self.along.x + v * self.across.x,
            self.origin.y + u * self.along.y + v * self.across.y,
        )

    cdef void resample(self, const uint16_t[:, ::1] need, int left, int bottom) nogil:
        cdef int row, column, at
        cdef float price = self.price * self.row_step * self.column_step
        cdef Point first, step = point(
            self.along.x * self.column_step / self.counter.scale,
            self.along.y * self.column_step / self.counter.scale,
        )
        cdef bint is_needed
        self.below.assign((self.rows + 1) * self.columns, 0)
        self.passable.assign((self.rows + 1) * self.columns, NOT_LOOKED_AT)
        for row in range(self.rows):
            first = self.counter.on_grid(self.place(row + 0.5, 0))
            first = point(first.x - left, first.y - bottom)
            for column in range(self.columns):
                at = row * self.columns + column
                is_needed = is_set_at(
                    need, point(first.x + column * step.x, first.y + column * step.y)
                )
                self.below[at + self.columns] = self.below[at] + (price if is_needed else 0)

    cdef void keep_to_zones(self, int row) nogil:
        """No lane may lie in a column of the row that leaves the zones."""
        cdef vector[pair[double, double]] outside
        cdef pair[double, double] part
        cdef Point a = self.place(row, -0.5), b = self.place(row, self.columns - 0.5)
        cdef int column, stop
        find_parts_outside(self.counter.zones, a, b, outside)
        for part in outside:
            stop = clamp(ceil(part.second * self.columns), self.columns)
            for column in range(clamp(part.first * self.columns, self.columns), stop):
                self.passable[row * self.columns + column] = False

    cdef inline bint can_pass(self, int row, int column) nogil:
        cdef uint8_t* known = &self.passable[row * self.columns + column]
        if known[0] == NOT_LOOKED_AT:
            known[0] = self.look(row, column)
        return known[0]

    cdef bint look(self, int row, int column) nogil:
        cdef Point p = self.place(row, column)
        cdef int cell = self.router.checker.cell(p)
        cdef double ample = 2 * (self.router.checker.clearance + self.column_step / 2 + 1)
        if not self.router.traversable[cell]:
            return False
        if (&self.router.checker.field[0, 0])[cell] >= ample * ample:
            return True
        cdef Point a = self.place(row, column - 0.5), b = self.place(row, column + 0.5)
        return self.router.fits_at(p) and self.router.checker.drivable(a, b)

    cdef void price_bands(self, int top, float* costs) nogil:
        """For each height, the least cost of the band that ends under row `top`."""
        cdef float off[BAND]  # the least cost so far, if no lane runs in this column
        cdef float on[BAND]  # and if one does
        cdef float need, was_off, step, turnaround = self.turnaround
        cdef int column, k
        cdef const float* above
        cdef bint running = False
        for k in range(BAND):
            off[k], on[k] = 0, 1e30
        for column in range(self.columns):
            above = &self.below[top * self.columns + column]
            if not running and above[0] == above[-BAND * self.columns]:
                continue
            step = self.column_step if self.can_pass(top - BAND // 2, column) else 1e30
            running = False
            for k in range(BAND):
                need, was_off = above[0] - above[-(k + 1) * self.columns], off[k]
                off[k] = min(was_off, on[k]) + need
                on[k] = min(on[k], was_off + turnaround) + step
                running |= on[k] < off[k] + turnaround
        for k in range(BAND):
            costs[k] = min(off[k], on[k])

    cdef double choose_bands(self, Line& ends) nogil:
        cdef vector[double] best = vector[double](self.rows + 1)
        cdef vector[int] height = vector[int](self.rows + 1)
        cdef float costs[BAND]
        cdef int top, k
        for top in range(BAND + 1, self.rows + 1):
            if self.router.cancel.flag:
                return 0
            if not self.counter.zones.empty():
                self.keep_to_zones(top - BAND // 2)
            self.price_bands(top, costs)
            best[top] = INFINITY
            for k in range(BAND):
                if best[top - k - 1] + costs[k] < best[top] - LEAST_SAVING:
                    best[top], height[top] = best[top - k - 1] + costs[k], k + 1
        top = self.rows
        while top > BAND:
            self.trace_band(top, height[top], ends)
            top -= height[top]
        return best[self.rows]

    cdef void trace_band(self, int top, int height, Line& ends) nogil:
        """Append the ends of the lanes that give the band its least cost."""
        cdef vector[uint8_t] starts = vector[uint8_t](self.columns)
        cdef vector[uint8_t] stops = vector[uint8_t](self.columns + 1)
        cdef double off = 0, on = INFINITY, was_off
        cdef int column, last, row = top - BAND // 2
        for column in range(self.columns):
            starts[column] = off + self.turnaround < on
            stops[column] = on < off
            was_off = off
            off = min(off, on) + self.below[top * self.columns + column]
            off -= self.below[(top - height) * self.columns + column]
            on = min(on, was_off + self.turnaround) + self.column_step
            if not self.can_pass(row, column):
                on = INFINITY
        stops[self.columns] = on < off
        column = self.columns
        while column > 0:
            if stops[column]:
                column -= 1
                last = column
                while not starts[column]:
                    column -= 1
                if last > column:
                    ends.push_back(self.place(row, column))
                    ends.push_back(self.place(row, last))
            column -= 1
