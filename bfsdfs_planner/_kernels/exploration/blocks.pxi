# A map in square blocks of cells, for questions that need no more detail.
#
# Needs: common.pxi.


def block_samples(const uint8_t[:, ::1] mask not None, int size):
    """For each block with set cells: the column and row of the most central, and their count."""
    if size < 1:
        raise ValueError("a block must be at least one cell wide")
    cdef int height = mask.shape[0], width = mask.shape[1], across = (width + size - 1) // size
    cdef vector[int32_t] samples, counts, least, best_x, best_y
    cdef int band, x, y, block, offset
    least.resize(across)
    best_x.resize(across)
    best_y.resize(across)
    with nogil:
        for band in range((height + size - 1) // size):
            counts.assign(across, 0)
            for y in range(band * size, min((band + 1) * size, height)):
                for x in range(width):
                    if not mask[y, x]:
                        continue
                    block = x // size
                    offset = iabs(2 * (x % size) + 1 - size) + iabs(2 * (y % size) + 1 - size)
                    if counts[block] == 0 or offset < least[block]:
                        least[block], best_x[block], best_y[block] = offset, x, y
                    counts[block] += 1
            for block in range(across):
                if counts[block]:
                    samples.push_back(best_x[block])
                    samples.push_back(best_y[block])
                    samples.push_back(counts[block])
    return from_ints(samples.data(), samples.size()).reshape(-1, 3)


def step_costs(const uint8_t[:, ::1] passable not None, int column, int row):
    """The cost of getting from a cell to each other: 2 a straight step and 3 a diagonal one.

    Dijkstra's algorithm, with a bucket for each cost still pending. -1 where there is no way.
    """
    check_padded(passable)
    cdef int width = passable.shape[1]
    if not (0 < column < width - 1 and 0 < row < passable.shape[0] - 1):
        raise ValueError("the start must be on the grid")
    costs = np.full((passable.shape[0], width), -1, dtype=np.int32)
    cdef int32_t[:, ::1] out = costs
    cdef int32_t* cost_of = &out[0, 0]
    cdef const uint8_t* is_open = &passable[0, 0]
    cdef vector[vector[int32_t]] pending
    cdef int cost = 0, waiting = 1, cell, near, move, new_cost
    pending.resize(4)
    pending[0].push_back(row * width + column)
    cost_of[row * width + column] = 0
    with nogil:
        while waiting:
            while pending[cost % 4].empty():
                cost += 1
            cell = pending[cost % 4].back()
            pending[cost % 4].pop_back()
            waiting -= 1
            if cost_of[cell] != cost:
                continue
            for move in range(8):
                near = cell + DY[move] * width + DX[move]
                new_cost = cost + (2 if move < 4 else 3)
                if is_open[near] and not 0 <= cost_of[near] <= new_cost:
                    cost_of[near] = new_cost
                    pending[new_cost % 4].push_back(near)
                    waiting += 1
    return costs
