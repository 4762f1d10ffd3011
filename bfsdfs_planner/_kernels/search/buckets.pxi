# A priority queue for costs that only rise, and never lie far apart: a ring of buckets.
#
# Needs common.pxi.

cdef enum:
    BUCKETS = 4096
    WORDS = 64  # of one bit a bucket
    KEPT_ROOM = 256  # nodes; a bucket that has grown larger gives its memory back once it is empty

ctypedef vector[int32_t] Bucket

cdef struct Ring:
    Bucket* buckets
    uint64_t filled[WORDS]
    int shift  # a cost's bucket is cost >> shift, round the ring
    int at  # the cheapest bucket


cdef inline void ring_begin(
    Ring* ring, Bucket* buckets, double gap, int least_shift, uint32_t cost
) nogil:
    """The buckets must be empty. No cost on the ring may exceed the least by more than `gap`."""
    ring.buckets, ring.shift = buckets, least_shift
    memset(ring.filled, 0, sizeof(ring.filled))
    while gap >= (BUCKETS - 2.0) * (1 << ring.shift):
        ring.shift += 1
    ring.at = (cost >> ring.shift) & (BUCKETS - 1)


cdef inline void ring_push(Ring* ring, uint32_t cost, int32_t node) nogil:
    cdef int bucket = (cost >> ring.shift) & (BUCKETS - 1)
    ring.buckets[bucket].push_back(node)
    ring.filled[bucket >> 6] |= (<uint64_t>1) << (bucket & 63)


cdef inline bint ring_turn(Ring* ring) nogil:
    """Move `at` on to the cheapest bucket that is filled. False if none is."""
    cdef int word = ring.at >> 6
    cdef uint64_t bits = ring.filled[word] & (~(<uint64_t>0) << (ring.at & 63))
    for _ in range(WORDS + 1):
        if bits:
            ring.at = word * 64 + lowest_bit(bits)
            return True
        word = (word + 1) & (WORDS - 1)
        bits = ring.filled[word]
    return False


cdef inline void ring_empty_bucket(Ring* ring) nogil:
    cdef Bucket* bucket = &ring.buckets[ring.at]
    cdef Bucket unused
    bucket.clear()
    if bucket.capacity() > KEPT_ROOM:
        bucket.swap(unused)
    ring.filled[ring.at >> 6] &= ~((<uint64_t>1) << (ring.at & 63))
