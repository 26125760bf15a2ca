# The order of a row's neighbours: by distance, and among tied ones by a hash of the
# two rows. So a tie favours no row, and falls the same way however the rows are sorted.
# Without keys, a tie goes to the lower number.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    # Distances are tied if they differ only in so many last bits: by about 1e-12.
    ROUNDING_BITS = 12
    # Insertion sorts so many candidates quicker than partitioning does.
    SHORT_RUN = 24


cdef struct Candidate:
    double distance
    uint64_t tie  # The pair's hash, above the candidate's number.


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """A bijection that keeps 0, and lets each bit change all the others."""
    x = (x ^ x >> 32) * 0xD6E8FEB86659FD93ULL
    x = (x ^ x >> 32) * 0xD6E8FEB86659FD93ULL
    return x ^ x >> 32


cdef inline Candidate candidate(
    double distance, int32_t number, uint64_t key, const uint64_t* keys
) noexcept nogil:
    """Of the row with this `key`. An equal row wins a tie, or else any by lot."""
    cdef uint64_t draw = scramble(key ^ keys[number]) >> 32 if keys != NULL else 0
    return Candidate(distance, draw << 32 | <uint32_t>number)


cdef inline int64_t _rounded(double distance, int bits) noexcept nogil:
    cdef int64_t pattern
    memcpy(&pattern, &distance, 8)
    return (pattern + (1 << bits >> 1)) >> bits


cdef inline bint precedes(Candidate a, Candidate b, int bits) noexcept nogil:
    cdef int64_t left = _rounded(a.distance, bits), right = _rounded(b.distance, bits)
    return (left < right) | ((left == right) & (a.tie < b.tie))


cdef inline double above_ties(double distance) noexcept nogil:
    """Above all that are tied with this distance, even once it is a float32."""
    return distance + 1e-6 * abs(distance) + 1e-37


cdef inline Py_ssize_t _partition(
    Candidate* run, Py_ssize_t n, int bits
) noexcept nogil:
    """Around the middle one, whose new place is returned. The loop has no branch."""
    cdef Candidate pivot = run[n // 2], moved
    cdef Py_ssize_t at, below = 0
    run[n // 2] = run[n - 1]
    for at in range(n - 1):
        moved = run[at]
        run[at] = run[below]
        run[below] = moved
        below += precedes(moved, pivot, bits)
    run[n - 1] = run[below]
    run[below] = pivot
    return below


cdef inline void select_first(
    Candidate* run, Py_ssize_t n, Py_ssize_t k, int bits
) noexcept nogil:
    """Bring the first k of n to the front, with the k-th last."""
    cdef Py_ssize_t middle
    while n > 1 and k > 0:
        middle = _partition(run, n, bits)
        if middle < k:
            run, n, k = run + middle + 1, n - middle - 1, k - middle - 1
        else:
            n = middle


cdef inline void sort_first(
    Candidate* run, Py_ssize_t n, Py_ssize_t k, int bits
) noexcept nogil:
    """Bring the first k of n to the front, in order."""
    cdef Py_ssize_t[64] starts, stops
    cdef Py_ssize_t start, stop, middle, depth = 1
    starts[0], stops[0] = 0, n
    while depth:
        depth -= 1
        start, stop = starts[depth], stops[depth]
        while start < k and stop - start > SHORT_RUN:
            middle = start + _partition(run + start, stop - start, bits)
            # The longer side waits, which bounds the depth.
            if middle - start < stop - middle:
                starts[depth], stops[depth], stop = middle + 1, stop, middle
            else:
                starts[depth], stops[depth], start = start, middle, middle + 1
            depth += 1
        if start < k:
            _sort_short(run + start, stop - start, bits)


cdef inline void _sort_short(Candidate* run, Py_ssize_t n, int bits) noexcept nogil:
    cdef Py_ssize_t i, at
    cdef Candidate moved
    for i in range(1, n):
        moved, at = run[i], i
        while at > 0 and precedes(moved, run[at - 1], bits):
            run[at] = run[at - 1]
            at -= 1
        run[at] = moved
