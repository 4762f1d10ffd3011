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
    cdef const uint16_t* runs = &body.runs[0, 0]
    cdef RowSpans spans
    cdef BodyRow row
    cdef BodyPose pose
    cdef int layer, i, cell, at, cells = body.width * body.height, middle = MOST_BODY_RADIUS + 1
    for layer in range(LAYERS):
        pose.x, pose.y, pose.yaw = middle, middle, 2 * M_PI * layer / LAYERS
        body.find_spans(pose, pose, &spans)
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


def tool_places(BodyChecker body not None, starts, tool, Cancel cancel not None):
    """The cells that the tool's centre can be over, from the poses connected to any start."""
    cdef Poses poses = to_poses(starts)
    cdef Point offset = to_line([tool])[0], place
    cdef int width = body.width, cells = body.width * body.height, cell, beside, layer, i
    cdef vector[uint32_t] fitting = vector[uint32_t](cells), reached = vector[uint32_t](cells)
    cdef vector[pair[int, uint32_t]] waiting
    cdef uint32_t headings
    cdef BodyPose pose
    places = np.zeros((body.height, width), dtype=bool)
    cdef uint8_t[::1] out = places.view(np.uint8).ravel()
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
            pose.x, pose.y, pose.yaw = 0, 0, 2 * M_PI * layer / LAYERS
            place = on_body(pose, offset)
            for cell in range(cells):
                if reached[cell] >> layer & 1:
                    out[body.cell(point(cell % width + place.x, cell // width + place.y))] = True
    return places
