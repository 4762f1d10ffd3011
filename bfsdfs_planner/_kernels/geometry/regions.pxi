# The connected parts of a mask. Whole runs of cells along a row are joined, not single cells.
#
# Needs common.pxi.

cdef struct Run:
    int32_t first  # flat indices; the padding keeps a run within its row
    int32_t stop
    int32_t label  # while runs are being joined: an earlier run of the same part, or itself

ctypedef fused Label:
    uint8_t
    uint16_t
    uint32_t


def label_regions(mask):
    """As scipy.ndimage.label: parts are numbered from 1, but in the smallest type that fits."""
    check_padded(mask)
    cdef const uint8_t[:, ::1] cells = np.ascontiguousarray(mask, dtype=bool).view(np.uint8)
    cdef vector[Run] runs
    cdef int count
    with nogil:
        find_runs(&cells[0, 0], cells.shape[0] * cells.shape[1], runs)
        count = join_runs(runs, cells.shape[1])
    labels = np.zeros(mask.shape, dtype=np.min_scalar_type(count))
    cdef uint8_t[:, ::1] out = labels.view(np.uint8)
    if labels.itemsize == 1:
        paint_runs(runs, &out[0, 0])
    elif labels.itemsize == 2:
        paint_runs(runs, <uint16_t*>&out[0, 0])
    else:
        paint_runs(runs, <uint32_t*>&out[0, 0])
    return labels


cdef void find_runs(const uint8_t* cells, int size, vector[Run]& runs) nogil:
    cdef Run run
    cdef const uint8_t* found = <const uint8_t*>memchr(cells, 1, size)
    while found:
        run.first, run.label = found - cells, runs.size()
        run.stop = <const uint8_t*>memchr(found, 0, size - run.first) - cells
        runs.push_back(run)
        found = <const uint8_t*>memchr(cells + run.stop, 1, size - run.stop)


cdef inline int first_of_part(vector[Run]& runs, int run) nogil:
    while runs[run].label != run:
        runs[run].label = runs[runs[run].label].label  # it halves the way for the next time
        run = runs[run].label
    return run


cdef int join_runs(vector[Run]& runs, int width) nogil:
    """Union-find over the runs that touch from one row to the next. Returns the count of parts."""
    cdef int run, other, a, b, below = 0, count = 0
    for run in range(<int>runs.size()):
        while runs[below].stop + width <= runs[run].first:
            below += 1
        other = below
        while runs[other].first + width < runs[run].stop:
            a, b = first_of_part(runs, run), first_of_part(runs, other)
            runs[max(a, b)].label = min(a, b)
            other += 1
    for run in range(<int>runs.size()):
        if runs[run].label == run:
            count += 1
            runs[run].label = count
        else:
            runs[run].label = runs[runs[run].label].label
    return count


cdef void paint_runs(vector[Run]& runs, Label* labels) nogil:
    cdef Run run
    cdef int cell
    for run in runs:
        for cell in range(run.first, run.stop):
            labels[cell] = run.label
