# What can be seen from where, on a map that is partly unknown.
#
# Needs: common.pxi. A grid of `cells` holds WALL_CELL, FREE_CELL or UNSEEN_CELL, and is padded
# with walls. Lengths are cells.

cpdef enum Sight:
    WALL_CELL
    FREE_CELL
    UNSEEN_CELL


cdef struct Ray:
    int cell  # the flat index of the cell that it is in
    int east, north  # what a step to the next column, or to the next row, adds to that
    double length  # how far it has come
    double to_column, to_row  # the lengths at which it enters the next column and the next row
    double per_column, per_row


cdef inline Ray ray_toward(Point eye, Point target, int width) nogil:
    cdef Ray ray
    cdef double length = distance(eye, target) + 1e-12
    cdef double dx = (target.x - eye.x) / length, dy = (target.y - eye.y) / length
    cdef int column = <int>(eye.x + 0.5), row = <int>(eye.y + 0.5)
    ray.cell, ray.length = row * width + column, 0
    ray.east = 1 if dx >= 0 else -1
    ray.north = width if dy >= 0 else -width
    ray.per_column, ray.per_row = 1 / (fabs(dx) + 1e-12), 1 / (fabs(dy) + 1e-12)
    ray.to_column = (0.5 + (column - eye.x) * ray.east) * ray.per_column
    ray.to_row = (0.5 + (row - eye.y) * (1 if dy >= 0 else -1)) * ray.per_row
    return ray


cdef inline void enter_next_cell(Ray* ray) nogil:
    if ray.to_column < ray.to_row:
        ray.cell += ray.east
        ray.length = ray.to_column
        ray.to_column += ray.per_column
    else:
        ray.cell += ray.north
        ray.length = ray.to_row
        ray.to_row += ray.per_row


cdef inline bint is_on_grid(Point p, const uint8_t[:, ::1] cells) nogil:
    return 0 <= p.x <= cells.shape[1] - 1 and 0 <= p.y <= cells.shape[0] - 1


def sight_pairs(const uint8_t[:, ::1] cells not None, eyes, targets, double reach, double beyond):
    """Which eye sees which target across free cells, within reach. Targets are sorted by row.

    Returns the eyes' indices, the targets' indices, and how far each line then goes on across
    unseen cells, until it is `beyond` long.
    """
    check_padded(cells)
    cdef Line sources = to_line(eyes), ends = to_line(targets)
    cdef const uint8_t* flat = &cells[0, 0]
    cdef vector[int32_t] seers, seen, depths
    cdef int width = cells.shape[1], count = ends.size(), first = 0, eye, target
    cdef double gap, entered
    cdef Ray ray
    with nogil:
        for eye in range(<int>sources.size()):
            if not is_on_grid(sources[eye], cells):
                continue
            while first > 0 and ends[first - 1].y >= sources[eye].y - reach:
                first -= 1
            while first < count and ends[first].y < sources[eye].y - reach:
                first += 1
            for target in range(first, count):
                if ends[target].y > sources[eye].y + reach:
                    break
                if fabs(ends[target].x - sources[eye].x) > reach:
                    continue
                gap = distance(sources[eye], ends[target])
                if gap > reach:
                    continue
                ray = ray_toward(sources[eye], ends[target], width)
                while flat[ray.cell] == FREE_CELL and ray.length < gap:
                    enter_next_cell(&ray)
                # A ragged frontier may be met a little before the target itself.
                if ray.length < gap - (2.5 if flat[ray.cell] == UNSEEN_CELL else 0):
                    continue
                entered = ray.length
                while flat[ray.cell] == UNSEEN_CELL and ray.length < beyond:
                    enter_next_cell(&ray)
                seers.push_back(eye)
                seen.push_back(target)
                depths.push_back(<int>ceil(ray.length - entered))
    return (
        from_ints(seers.data(), seers.size()),
        from_ints(seen.data(), seen.size()),
        from_ints(depths.data(), depths.size()),
    )


def mark_sight(const uint8_t[:, ::1] cells not None, uint8_t[:, ::1] marks not None, eye, ends):
    """Set `marks` on the cells along each line from the eye, as far as the first that isn't free.

    That cell is marked too: it is the one that the line hits.
    """
    if marks.shape[0] != cells.shape[0] or marks.shape[1] != cells.shape[1]:
        raise ValueError("the marks must have the shape of the cells")
    check_padded(cells)
    cdef Line line = to_line(ends)
    cdef Point source = point(eye[0], eye[1])
    cdef const uint8_t* flat = &cells[0, 0]
    cdef uint8_t* out = &marks[0, 0]
    cdef double gap
    cdef Ray ray
    cdef size_t i
    if not is_on_grid(source, cells):
        return
    with nogil:
        for i in range(line.size()):
            gap = distance(source, line[i])
            ray = ray_toward(source, line[i], cells.shape[1])
            while ray.length <= gap:
                out[ray.cell] = 1
                if flat[ray.cell] != FREE_CELL:
                    break
                enter_next_cell(&ray)
