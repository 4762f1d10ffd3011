# What every kernel shares: points, polylines, a table of costs and the cancel flag.
#
# Needs no other file.

from libc.math cimport INFINITY, M_PI, M_SQRT2, atan2, ceil, cos, fabs, sin, sqrt
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport abs as iabs
from libc.string cimport memchr, memcpy, memset
from libcpp.memory cimport shared_ptr
from libcpp.queue cimport priority_queue
from libcpp.unordered_map cimport unordered_map
from libcpp.utility cimport pair
from libcpp.vector cimport vector

cimport cython

import numpy as np

cdef extern from *:
    """
    // The order in which neighbours are tried: +y, -y, +x, -x, then the diagonals.
    static const int DX[8] = {0, 0, 1, -1, 1, -1, 1, -1};
    static const int DY[8] = {1, -1, 0, 0, 1, 1, -1, -1};
    typedef volatile int shared_flag;

    // min and max as one instruction. Left to itself, the compiler makes them branches on ARM.
    #ifdef __aarch64__
    static inline double lesser(double a, double b) { return __builtin_fmin(a, b); }
    static inline double greater(double a, double b) { return __builtin_fmax(a, b); }
    #else
    static inline double lesser(double a, double b) { return a < b ? a : b; }
    static inline double greater(double a, double b) { return a > b ? a : b; }
    #endif
    """
    const int DX[8]
    const int DY[8]
    ctypedef int shared_flag
    double lesser(double, double) nogil
    double greater(double, double) nogil
    float sqrtf(float) nogil
    float fabsf(float) nogil
    int lowest_bit "__builtin_ctzll" (uint64_t) nogil

cdef extern from "<algorithm>" namespace "std" nogil:
    void reverse[Iterator](Iterator first, Iterator last)
    void sort[Iterator](Iterator first, Iterator last)

cdef enum:
    CHECK_EVERY = 4096  # nodes between two looks at the cancel flag


cdef class Cancel:
    """Set it from any thread, and the planning that was given it stops."""

    cdef shared_flag flag

    def set(self):
        self.flag = 1

    def is_set(self):
        return self.flag != 0


cdef struct CostEntry:
    uint64_t key  # plus one, so that 0 is an empty entry
    double cost


@cython.final
cdef class CostTable:
    """A hash table with open addressing, which is several times as quick as unordered_map."""

    cdef vector[CostEntry] entries
    cdef size_t count

    def __cinit__(self):
        self.entries.resize(256)

    cdef inline CostEntry* entry(self, uint64_t key) nogil:
        cdef size_t last = self.entries.size() - 1
        cdef size_t i = (key * 0x9E3779B97F4A7C15ULL >> 32) & last
        while self.entries[i].key and self.entries[i].key != key:
            i = (i + 1) & last
        return &self.entries[i]

    cdef inline double* at(self, uint64_t key) nogil:
        """Where the key's cost is kept, until the next call. That of a new key is 0."""
        cdef CostEntry* entry = self.entry(key + 1)
        if not entry.key:
            self.count += 1
            if 2 * self.count > self.entries.size():
                self.grow()
                entry = self.entry(key + 1)
            entry.key = key + 1
        return &entry.cost

    cdef void grow(self) nogil:
        cdef vector[CostEntry] old
        cdef size_t i
        old.swap(self.entries)
        self.entries.resize(4 * old.size())
        for i in range(old.size()):
            if old[i].key:
                self.entry(old[i].key)[0] = old[i]


cdef inline int clamp(double value, int stop) nogil:
    """The value as an index from 0 to `stop`."""
    return <int>lesser(greater(value, 0), stop)


cdef struct Point:
    double x
    double y

ctypedef vector[Point] Line


cdef inline Point point(double x, double y) nogil:
    cdef Point p
    p.x, p.y = x, y
    return p


cdef inline Point between(Point a, Point b, double share) nogil:
    return point(a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share)


cdef inline double distance(Point a, Point b) nogil:
    return sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y))


cdef inline double share_along(Point p, Point a, Point b) nogil:
    """How far from a to b, 0 to 1, the segment's nearest point to p lies."""
    cdef double dx = b.x - a.x, dy = b.y - a.y
    cdef double share = ((p.x - a.x) * dx + (p.y - a.y) * dy) / (dx * dx + dy * dy + 1e-30)
    return lesser(greater(share, 0), 1)


cdef inline bint is_left(Point p, Point a, Point b) nogil:
    """Whether p lies to the left of the line from a through b."""
    return (b.x - a.x) * (p.y - a.y) > (b.y - a.y) * (p.x - a.x)


cdef inline double slant(Point a, Point b, Point p, Point q) nogil:
    """The cross product of the steps from a to b and from p to q: 0 if they are parallel."""
    return (b.x - a.x) * (q.y - p.y) - (b.y - a.y) * (q.x - p.x)


cdef inline double meeting_share(Point a, Point b, Point p, Point q) nogil:
    """How far from a to b that line meets the line through p and q."""
    return slant(a, q, p, q) / slant(a, b, p, q)


cdef inline double heading(Point a, Point b) nogil:
    return atan2(b.y - a.y, b.x - a.x)


cdef inline double turn(double before, double after) nogil:
    """The angle between two headings that are each from -pi to pi."""
    cdef double angle = fabs(after - before)
    return lesser(angle, 2 * M_PI - angle)


cdef Line to_line(points) except *:
    cdef const double[:, ::1] given = np.ascontiguousarray(points, dtype=np.float64)
    cdef Line line
    cdef Py_ssize_t i
    if given.shape[1] != 2:
        raise ValueError("points must have two columns")
    line.resize(given.shape[0])
    for i in range(given.shape[0]):
        if not (fabs(given[i, 0]) < 1e10 and fabs(given[i, 1]) < 1e10):
            raise ValueError("points must be finite")
        line[i] = point(given[i, 0], given[i, 1])
    return line


cdef from_line(Line& line):
    points = np.empty((line.size(), 2))
    cdef double[:, ::1] out = points
    if line.size():
        memcpy(&out[0, 0], line.data(), line.size() * sizeof(Point))
    return points


cdef from_ints(const int32_t* values, Py_ssize_t count):
    array = np.empty(count, dtype=np.int32)
    cdef int32_t[::1] out = array
    if count:
        memcpy(&out[0], values, count * sizeof(int32_t))
    return array


cdef check_padded(grid):
    """Loops skip bounds checks because a ring of zeros stops them."""
    grid = np.asarray(grid)
    if grid.ndim != 2 or min(grid.shape) < 3 or grid.size >= 2**30:
        raise ValueError("a grid must be at least 3 x 3, and under 2**30 cells")
    last_row, last_column = grid.shape[0] - 1, grid.shape[1] - 1
    if grid[0].any() or grid[last_row].any() or grid[:, 0].any() or grid[:, last_column].any():
        raise ValueError("a grid must be padded with a ring of zeros")
