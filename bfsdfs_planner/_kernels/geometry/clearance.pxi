# The exact distance from each cell's centre to the nearest blocked square, up to a cap; and which
# blocked cell is the nearest.
#
# Needs common.pxi.


def clearance_field(const uint8_t[:, ::1] free, int cap):
    """Distances in half cells, squared, so that they are whole numbers; 0 where blocked.

    The squared distance is a sum of a part along the column and a part along the row, so each is
    a pass of its own. The cap, in cells, bounds the work and keeps the loops to plain SIMD.
    """
    check_padded(free)
    if not 1 <= cap <= 127:
        raise ValueError("the cap must be from 1 to 127 cells")
    cdef int height = free.shape[0], width = free.shape[1], y
    field = np.zeros((height, width), dtype=np.uint16)
    cdef uint16_t[:, ::1] out = field
    cdef vector[uint16_t] upward, row
    upward.resize(width)
    row.resize(width)
    with nogil:
        for y in range(1, height):
            count_free_rows(&free[y, 0], &out[y - 1, 0], &out[y, 0], width, cap)
        for y in range(height - 2, 0, -1):
            column_part(&out[y, 0], upward.data(), row.data(), width)
            row_part(row.data(), &out[y, 0], width, cap)
    return field


cdef void count_free_rows(
    const uint8_t* free, const uint16_t* below, uint16_t* out, int width, uint16_t cap
) nogil:
    cdef int x
    for x in range(width):
        out[x] = min(<uint16_t>(below[x] + 1), cap) * (free[x] != 0)


cdef void column_part(const uint16_t* downward, uint16_t* upward, uint16_t* out, int width) nogil:
    cdef int x
    cdef uint16_t rows, halves
    for x in range(width):
        rows = min(downward[x], <uint16_t>(upward[x] + 1))
        upward[x] = rows
        halves = 2 * rows - (rows != 0)
        out[x] = halves * halves


cdef void row_part(const uint16_t* column, uint16_t* out, int width, int cap) nogil:
    cdef int x, shift
    cdef uint16_t part, headroom
    memcpy(out, column, width * sizeof(uint16_t))
    for shift in range(1, min(cap, width)):
        part = (2 * shift - 1) * (2 * shift - 1)
        headroom = 65535 - part
        for x in range(width - shift):
            out[x] = min(out[x], <uint16_t>(min(column[x + shift], headroom) + part))
        for x in range(width - shift):
            out[x + shift] = min(out[x + shift], <uint16_t>(min(column[x], headroom) + part))


def nearest_blocked(const uint8_t[:, ::1] free not None):
    """The distance from each cell to the nearest that is not free, and that one's row and column.

    It is SciPy's distance_transform_edt, by the quicker method of Felzenszwalb and Huttenlocher:
    the nearest in each column first, then the lower envelope of their parabolas along each row.
    """
    cdef int height = free.shape[0], width = free.shape[1], x, y, first, column
    if np.all(free) or max(height, width) > 2**24:
        raise ValueError("a cell must be blocked, and no side over 2**24 cells")
    distances, indices = np.empty((height, width)), np.empty((2, height, width), dtype=np.int32)
    cdef double[:, ::1] out = distances
    cdef int32_t[:, ::1] rows = indices[0], columns = indices[1]
    cdef int far = height + width
    cdef vector[int] nearest_row = vector[int](width, -far), lowest = vector[int](width)
    cdef vector[double] squares = vector[double](width), begins = vector[double](width + 1)
    with nogil:
        for y in range(height):
            for x in range(width):
                nearest_row[x] = nearest_row[x] if free[y, x] else y
                rows[y, x] = nearest_row[x]
        for y in range(height - 1, -1, -1):
            for x in range(width):
                if iabs(rows[y, x] - y) <= iabs(nearest_row[x] - y):
                    nearest_row[x] = rows[y, x]
                squares[x] = <double>(nearest_row[x] - y) * (nearest_row[x] - y)
            lower_envelope(squares, lowest, begins)
            first = 0
            for x in range(width):
                while begins[first + 1] < x:
                    first += 1
                column = lowest[first]
                rows[y, x], columns[y, x] = nearest_row[column], column
                out[y, x] = sqrt(squares[column] + <double>(x - column) * (x - column))
    return distances, indices


cdef void lower_envelope(
    vector[double]& heights, vector[int]& lowest, vector[double]& begins
) nogil:
    """Those of the parabolas heights[i] + (x - i)² that are ever lowest, and from which x on."""
    cdef int i, other, last = 0
    cdef double crossing
    lowest[0], begins[0] = 0, -INFINITY
    for i in range(1, <int>heights.size()):
        while True:
            other = lowest[last]
            crossing = ((heights[i] - heights[other]) / (i - other) + i + other) / 2
            if crossing > begins[last]:
                break
            last -= 1
        last += 1
        lowest[last], begins[last] = i, crossing
    begins[last + 1] = INFINITY
