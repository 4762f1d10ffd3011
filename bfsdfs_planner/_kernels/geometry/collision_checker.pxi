# Questions about points and lines between the cell centres: does the robot fit, can it see?
#
# Needs common.pxi, and a field as clearance.pxi makes it.

cdef double DIP = 0.2  # cells that a line may lose of its clearance, between its ends
cdef double GRAZE = 0.15  # cells that even a robot with no size keeps from a corner
cdef double STRIDE = 0.2  # the shortest step along a line; with DIP, under a quarter cell is lost
cdef double TOLERANCE = 0.25  # cells of clearance that a safe path may lack
cdef double LEAST_LEAP = 2  # cells; nearer to a wall, a ray goes cell by cell
cdef double HALF_DIAGONAL = 0.7072  # of a cell, rounded up


@cython.final
cdef class CollisionChecker:
    """A clearance field, and the clearance in cells that the robot needs."""

    cdef const uint16_t[:, ::1] field
    cdef readonly double clearance
    cdef double line_clearance
    cdef int fitting  # the least value of the field at which the robot fits
    cdef int width, height

    def __cinit__(self, const uint16_t[:, ::1] field not None, double clearance):
        check_padded(field)
        if not 0 <= clearance <= 127:
            raise ValueError("the clearance must be from 0 to 127 cells")
        self.field, self.clearance = field, clearance
        self.line_clearance = max(clearance - DIP, GRAZE)
        self.fitting = max(<int>ceil(4 * (clearance - 1e-6) ** 2), 1)
        self.height, self.width = field.shape[0], field.shape[1]

    cdef inline bint holds(self, Point p) nogil:
        """Whether p is on the map, which ends at the ring of blocked cells."""
        return 0.5 - 1e-9 <= p.x < self.width - 1.5 and 0.5 - 1e-9 <= p.y < self.height - 1.5

    cdef inline int cell(self, Point p) nogil:
        """The flat index of the cell that holds p; off the map, that of a blocked cell."""
        if not self.holds(p):
            return 0
        return <int>(p.y + 0.5 + 1e-9) * self.width + <int>(p.x + 0.5 + 1e-9)

    cdef inline Point centre(self, int cell) nogil:
        return point(cell % self.width, cell // self.width)

    cdef inline bint is_free(self, int cell) nogil:
        return (&self.field[0, 0])[cell] != 0

    cdef inline double distance_at(self, Point p, double enough) nogil:
        """The distance from p to a blocked square: exact if under `enough`, else a lower bound."""
        return sqrt(self.squared_distance_at(p, enough))

    cdef inline double squared_distance_at(self, Point p, double enough) nogil:
        if not self.holds(p):
            return 0
        cdef int x = <int>p.x, y = <int>p.y
        cdef double u = p.x - x, v = p.y - y
        cdef const uint16_t* low = &self.field[y, x]
        cdef const uint16_t* high = low + self.width
        # Interpolating a squared distance overshoots it by u(1 - u) + v(1 - v) at most.
        cdef double below = (1 - u) * low[0] + u * low[1], above = (1 - u) * high[0] + u * high[1]
        cdef double squared = 0.25 * ((1 - v) * below + v * above)  # the field is in half cells
        cdef double bound = squared - u * (1 - u) - v * (1 - v)
        if bound >= enough * enough:
            return bound
        return self.exact_squared_distance_at(p, bound, enough)

    cdef double exact_squared_distance_at(self, Point p, double bound, double cap) nogil:
        """It looks only at the ring between the root of the lower bound and the cap."""
        cdef int x, y, side
        cdef double dx, dy, hollow, least = cap * cap
        for y in range(max(<int>(p.y - cap + 0.5), 0), min(<int>(p.y + cap + 1.5), self.height)):
            dy = greater(fabs(y - p.y) - 0.5, 0)
            hollow = sqrt(greater(bound - dy * dy, 0))
            for side in range(-1, 2, 2):
                x = clamp(p.x + side * hollow + 0.5, self.width - 1)
                dx = greater(fabs(x - p.x) - 0.5, 0)
                while dx * dx + dy * dy < least:
                    if self.field[y, x] == 0:  # at the latest, the ring round the map
                        least = dx * dx + dy * dy
                        break
                    x += side
                    dx = fabs(x - p.x) - 0.5
        return least

    cdef bint keeps(self, Point a, Point b, double need) nogil:
        """Whether the line from a to b stays on free cells and `need` away from blocked ones."""
        cdef double length = distance(a, b), along = 0, squared
        cdef double per_cell = 1 / (length + 1e-30), least = max(need - 1e-9, 0.0)
        cdef Point p
        while True:
            p = between(a, b, along * per_cell) if along < length else b
            squared = self.squared_distance_at(p, need)
            if squared < least * least:
                return False
            if squared == 0 and not self.is_free(self.cell(p)):
                return False
            if along >= length:  # with less than GRAZE, a corner could lie between two samples
                return need >= GRAZE or self.cast_ray(a, b) >= 1 - 1e-9
            # The free disc round p holds the robot's whole width for this far along the line.
            along += sqrt(greater(squared - need * need, STRIDE * STRIDE))

    cdef inline double least_room_at(self, Point p) nogil:
        """A quick lower bound of the distance from p to a blocked square."""
        return sqrtf((&self.field[0, 0])[self.cell(p)]) / 2 - HALF_DIAGONAL

    cdef bint sees(self, Point a, Point b, double room_at_b) nogil:
        """Whether no blocked cell is in between. It leaps over open floor."""
        cdef double length = distance(a, b), per_cell = 1 / (length + 1e-30), along = 0, room
        cdef Point p
        while along <= length - room_at_b:
            p = between(a, b, along * per_cell)
            room = self.least_room_at(p)
            if room < LEAST_LEAP:
                return self.cast_ray(p, b) >= 1
            along += room
        return True

    cdef bint sees_all_round(self, Point a, Point b, double radius) nogil:
        """True only if a sees the whole disc round b: the cone between them is free."""
        cdef double length = distance(a, b), along = length, room
        while along > 0:
            room = self.least_room_at(between(a, b, along / length)) - radius * along / length
            if room < 1:
                return False
            along -= room
        return length > 0

    cdef inline bint is_grid_run(self, Point a, Point b) nogil:
        """Whether the line is a run of one grid move, over and beside cells where the robot fits.

        Such a line is safe, and this is far quicker to find out than by `keeps`.
        """
        if not (self.holds(a) and self.holds(b)):
            return False
        cdef int x = <int>a.x, y = <int>a.y, dx = <int>b.x - x, dy = <int>b.y - y
        if a.x != x or a.y != y or b.x != x + dx or b.y != y + dy:
            return False
        if dx and dy and iabs(dx) != iabs(dy):
            return False
        cdef int across = (dx > 0) - (dx < 0), up = ((dy > 0) - (dy < 0)) * self.width
        cdef const uint16_t* at = &self.field[y, x]
        for _ in range(max(iabs(dx), iabs(dy))):
            if min(at[0], at[across], at[up]) < self.fitting:
                return False
            at += across + up
        return at[0] >= self.fitting

    cdef inline bint drivable(self, Point a, Point b) nogil:
        return self.keeps(a, b, self.line_clearance)

    cdef double cast_ray(self, Point a, Point b) nogil:
        """The share of the way from a to b at which a line meets a blocked cell; 1 if never."""
        cdef int cell = self.cell(a)
        if not self.is_free(cell):
            return 0
        cdef double dx = b.x - a.x, dy = b.y - a.y, share
        cdef double per_column = 1 / (fabs(dx) + 1e-30), per_row = 1 / (fabs(dy) + 1e-30)
        cdef int east = 1 if dx >= 0 else -1, north = 1 if dy >= 0 else -1
        cdef Point centre = point(<int>(a.x + 0.5 + 1e-9), <int>(a.y + 0.5 + 1e-9))
        cdef double to_column = (0.5 + (centre.x - a.x) * east) * per_column
        cdef double to_row = (0.5 + (centre.y - a.y) * north) * per_row
        while True:
            share = min(to_column, to_row)
            if not share < 1:
                return 1
            if to_column < to_row:
                cell += east
                to_column += per_column
            else:
                cell += north * self.width
                to_row += per_row
            if not self.is_free(cell):
                return max(share, 0.0)

    def clearance_at(self, double x, double y):
        """The distance to the nearest blocked square, up to the clearance."""
        return min(self.distance_at(point(x, y), self.clearance), self.clearance)

    def cells_with_room(self):
        """The cells in which the robot fits anywhere: at the centre, on a side or at a corner.

        The middle of any gap between two blocked squares is such a point.
        """
        has_room = np.asarray(self.field) >= self.fitting
        cdef uint8_t[:, ::1] out = has_room.view(np.uint8)
        cdef double need = max(self.clearance - 1e-6, 0.0), least = max(need - HALF_DIAGONAL, 0.1)
        cdef int x, y, i
        cdef Point p
        with nogil:
            for y in range(self.height):
                for x in range(self.width):
                    if not out[y, x] and self.field[y, x] >= 4 * least * least:
                        for i in range(8):
                            p = point(x + DX[i] / 2.0, y + DY[i] / 2.0)
                            if self.distance_at(p, need) >= need:
                                out[y, x] = True
                                break
        return has_room

    def is_clear(self, a, b, need=None):
        """Whether the robot can drive straight from a to b, or whether that line keeps `need`."""
        cdef double kept = self.line_clearance if need is None else need
        if not 0 <= kept <= 127:
            raise ValueError("the clearance must be from 0 to 127 cells")
        cdef Point p = point(a[0], a[1]), q = point(b[0], b[1])
        return self.holds(p) and self.holds(q) and self.keeps(p, q, kept)

    def unsafe_segments(self, points, bint strict=False, double slack=0):
        """The steps that lack over TOLERANCE plus `slack` of clearance or, if strict, over DIP."""
        if not slack >= -TOLERANCE:
            raise ValueError("no more than the whole clearance can be asked for")
        cdef double tolerated = max(self.clearance - TOLERANCE - slack, 0.0)
        cdef double need = self.line_clearance if strict else tolerated
        cdef Line line = to_line(points)
        cdef vector[int32_t] unsafe
        cdef int i
        with nogil:
            for i in range(<int>line.size() - 1):
                if not strict and self.is_grid_run(line[i], line[i + 1]):
                    continue
                if not self.keeps(line[i], line[i + 1], need):
                    unsafe.push_back(i)
        return from_ints(unsafe.data(), unsafe.size())

    def cast_rays(self, eye, ends):
        """For each end, the share of the way there at which the view is blocked; 1 if it isn't."""
        cdef Line line = to_line(ends)
        cdef Point start = point(eye[0], eye[1])
        shares = np.empty(line.size())
        cdef double[::1] out = shares
        cdef size_t i
        with nogil:
            for i in range(line.size()):
                out[i] = self.cast_ray(start, line[i])
        return shares
