# Whether a segment stays inside a set of polygons, which may touch or overlap.
#
# Needs common.pxi.

cdef double SEAM = 1e-6  # cells; two polygons that lie this close count as joined


cdef inline bint crosses(Point a, Point b, Point p, Point q) nogil:
    """Whether the segment from a to b crosses the one from p to q."""
    return is_left(a, p, q) != is_left(b, p, q) and is_left(p, a, b) != is_left(q, a, b)


cdef bint is_within(Line& polygon, Point a, Point b) nogil:
    """Whether the segment begins inside the polygon, and crosses none of its sides."""
    cdef bint inside = False
    cdef double low = lesser(a.y, b.y), high = greater(a.y, b.y)
    cdef Point p, q = polygon.back()
    cdef size_t i
    for i in range(polygon.size()):
        p = polygon[i]
        if greater(p.y, q.y) >= low and lesser(p.y, q.y) <= high:
            if crosses(a, b, p, q):
                return False
            if (p.y <= a.y) != (q.y <= a.y) and is_left(a, p, q) == (q.y > p.y):
                inside = not inside  # a ray from a toward +x passes this side
        q = p
    return inside


cdef bint any_holds(vector[Line]& polygons, Point a, Point b) nogil:
    cdef size_t i
    for i in range(polygons.size()):
        if is_within(polygons[i], a, b):
            return True
    return False


cdef void find_parts_outside(
    vector[Line]& polygons, Point a, Point b, vector[pair[double, double]]& parts
) nogil:
    """The parts of a segment that no polygon holds, each from one share of the way to another."""
    # Cut the segment at each side that it crosses, and look at the middle of each part.
    cdef vector[double] cuts
    cdef double share, length = distance(a, b)
    cdef Point p, q, middle
    cdef size_t i, j
    for i in range(polygons.size()):
        q = polygons[i].back()
        for j in range(polygons[i].size()):
            p = polygons[i][j]
            if crosses(a, b, p, q):
                share = meeting_share(a, b, p, q)
                if 0 <= share <= 1:
                    cuts.push_back(share)
            q = p
    cuts.push_back(0)
    cuts.push_back(1)
    sort(cuts.begin(), cuts.end())
    for i in range(cuts.size() - 1):
        middle = between(a, b, (cuts[i] + cuts[i + 1]) / 2)
        if cuts.size() == 2 or (cuts[i + 1] - cuts[i]) * length > SEAM:
            if not any_holds(polygons, middle, middle):
                parts.push_back(pair[double, double](cuts[i], cuts[i + 1]))


cdef bint is_within_any(vector[Line]& polygons, Point a, Point b) nogil:
    """Whether each part of the segment is inside one of the polygons."""
    cdef vector[pair[double, double]] outside
    if any_holds(polygons, a, b):
        return True
    if polygons.size() == 1:
        return False
    find_parts_outside(polygons, a, b, outside)
    return outside.empty()
