# The exact distance from each cell's centre to the nearest blocked square, up to a cap.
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
