# The most open way from a region to other cells, and the least open cell on that way.
#
# Needs common.pxi.

cdef struct Arrival:
    int32_t cell
    int32_t bottleneck  # the first of the least open cells on the way here

cdef enum:
    UNSEEN = 0
    SEEN = 1
    WANTED = 2


def find_bottlenecks(const uint16_t[:, ::1] openness not None, region, targets):
    """For each target, its bottleneck as (column, row); (-1, -1) if no way leads there.

    Cells of openness 0 can't be passed. The flood always goes on from its most open front.
    """
    check_padded(openness)
    cdef int height = openness.shape[0], width = openness.shape[1]
    cdef const uint16_t* level_of = &openness[0, 0]
    if np.shape(region) != (height, width):
        raise ValueError("the region must have the map's shape")
    check_padded(region)
    cdef uint8_t[::1] state = np.array(region, dtype=bool).ravel().view(np.uint8)
    cells = [np.ravel_multi_index((row, column), (height, width)) for column, row in targets]

    cdef unordered_map[int, int] found
    cdef vector[vector[Arrival]] fronts
    cdef vector[Arrival] wave
    cdef Arrival here, there
    cdef int level = np.max(openness), waiting = 0, cell, move
    cdef size_t i
    fronts.resize(level + 1)
    for cell in range(width, (height - 1) * width):
        if state[cell] and not (
            state[cell - 1] & state[cell + 1] & state[cell - width] & state[cell + width]
        ):
            here.cell = here.bottleneck = cell
            fronts[level].push_back(here)
    for cell in cells:
        found[cell] = cell if state[cell] == SEEN else -1
        if state[cell] == UNSEEN:
            state[cell] = WANTED
            waiting += 1

    with nogil:
        while waiting and level > 0:
            if fronts[level].empty():
                level -= 1
                continue
            wave.clear()
            wave.swap(fronts[level])
            for i in range(wave.size()):
                here = wave[i]
                for move in range(4):
                    cell = here.cell + DX[move] + DY[move] * width
                    if state[cell] == SEEN or not level_of[cell]:
                        continue
                    there.cell = cell
                    there.bottleneck = cell if level_of[cell] < level else here.bottleneck
                    if state[cell] == WANTED:
                        found[cell] = there.bottleneck
                        waiting -= 1
                    state[cell] = SEEN
                    fronts[min(<int>level_of[cell], level)].push_back(there)

    bottlenecks = np.full((len(cells), 2), -1)
    for index, cell in enumerate(cells):
        if found[cell] >= 0:
            bottlenecks[index] = found[cell] % width, found[cell] // width
    return bottlenecks
