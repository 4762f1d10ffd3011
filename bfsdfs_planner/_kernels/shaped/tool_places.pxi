# Where a tool can get to, on a body that may be slid and turned wherever it fits.
#
# A cell holds 32 headings, as the bits of one number.
#
# Needs body_checker.pxi.

cdef enum:
    LAYERS = 32

cdef uint32_t EVERY_HEADING = 0xFFFFFFFFU

cdef struct BodyRow:  # the cells that the body touches in one row, as offsets from its own cell
    int first
    int count


cdef void mark_fitting(BodyChecker body, uint32_t* fitting) nogil:
    cdef vector[vector[BodyRow]] rows = vector[vector[BodyRow]](LAYERS)
    cdef const uint16_t* field = &body.field[0, 0]
    cdef const uint16_t* runs = &body.obstacles.runs[0, 0]
    cdef RowSpans spans
    cdef BodyRow row
    cdef int layer, i, cell, at, cells = body.width * body.height, middle = MOST_BODY_RADIUS + 1
    for layer in range(LAYERS):
        if not body.find_spans(pose_at(middle, middle, 2 * M_PI * layer / LAYERS), &spans):
            return
        for i in range(spans.count):
            row.first = (spans.first + i - middle) * body.width + <int>spans.low[i] - middle
            row.count = <int>spans.high[i] - <int>spans.low[i] + 1
            rows[layer].push_back(row)
    for cell in range(cells):
        if field[cell] > 4 * body.arm * body.arm:
            fitting[cell] = EVERY_HEADING
        elif field[cell]:
            for layer in range(LAYERS):
                for row in rows[layer]:
                    at = cell + row.first
                    if not 0 <= at < cells or runs[at] < row.count:
                        break
                else:
                    fitting[cell] |= 1U << layer


cdef inline uint32_t turned_within(uint32_t headings, uint32_t fitting) nogil:
    """The headings that can be turned to from these, through those that fit."""
    cdef uint32_t before = 0
    headings &= fitting
    if headings and fitting == EVERY_HEADING:
        return fitting
    while headings != before:
        before = headings
        headings |= (before << 1 | before >> 31 | before >> 1 | before << 31) & fitting
    return headings


cdef void mark_row(const uint32_t* headings, int layer, uint8_t* out, int count) nogil:
    cdef int i
    for i in range(count):
        out[i] |= headings[i] >> layer & 1


def tool_places(BodyChecker body not None, starts, tool, Cancel cancel not None):
    """The cells that the tool's centre can be over, from the poses connected to any start."""
    cdef Poses poses = to_poses(starts)
    cdef Point offset = to_line([tool])[0], place
    cdef int width = body.width, height = body.height, cells = width * height
    cdef int cell, beside, layer, i, x, y, dx, dy
    cdef vector[uint32_t] fitting = vector[uint32_t](cells), reached = vector[uint32_t](cells)
    cdef vector[pair[int, uint32_t]] waiting
    cdef uint32_t headings
    cdef BodyPose pose
    places = np.zeros((height, width), dtype=bool)
    cdef uint8_t[:, ::1] out = places.view(np.uint8)
    with nogil:
        mark_fitting(body, fitting.data())
        for pose in poses:
            layer = <int>((signed_angle(pose.yaw) / (2 * M_PI) + 1) * LAYERS + 0.5) % LAYERS
            waiting.push_back(pair[int, uint32_t](body.cell(place_of(pose)), 1U << layer))
        while not waiting.empty() and not cancel.flag:
            cell = waiting.back().first
            headings = turned_within(waiting.back().second, fitting[cell]) & ~reached[cell]
            waiting.pop_back()
            reached[cell] |= headings
            for i in range(4 if headings else 0):
                beside = cell + DX[i] + DY[i] * width
                if headings & fitting[beside] & ~reached[beside]:
                    waiting.push_back(pair[int, uint32_t](beside, headings))
        for layer in range(LAYERS):
            place = on_body(pose_at(0.5, 0.5, 2 * M_PI * layer / LAYERS), offset)
            if fabs(place.x) < width - 1 and fabs(place.y) < height:
                dx, dy = <int>floor(place.x), <int>floor(place.y)
                x = max(-dx, 0)
                for y in range(max(-dy, 0), min(height - dy, height)):
                    mark_row(&reached[y * width + x], layer, &out[y + dy, x + dx], width - iabs(dx))
    return places
