"""Neighbour ranks in two spaces, tallied without the N×N co-ranking matrix."""

from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport calloc, free
from simd cimport require


cdef uint64_t _column_mask(Py_ssize_t n) noexcept nogil:
    cdef uint64_t mask = (1 << 20) - 1
    while mask < <uint64_t>n:
        mask = 2 * mask + 1
    return mask


def make_keys(uint64_t[:, ::1] distances, const Py_ssize_t[::1] own):
    """Turn the bits of float64 distances into keys that sort as ranks, in place.

    The bits of a non-negative float sort as the float does. The last 20 or so give
    way to the column number, so distances that differ only by rounding are tied.
    Column own[i] sorts first in row i.
    """
    cdef Py_ssize_t n = distances.shape[1], i, j
    cdef uint64_t mask = _column_mask(n), rounding = mask + mask // 2 + 2
    cdef uint64_t kept = ~mask & ~(<uint64_t>1 << 63)  # −0.0 is 0.0.
    require(own.shape[0] == distances.shape[0])
    for i in range(own.shape[0]):
        require(0 <= own[i] < n)
    with nogil:
        for i in range(distances.shape[0]):
            for j in range(n):
                distances[i, j] = (distances[i, j] + rounding) & kept | <uint64_t>j
            distances[i, own[i]] = own[i]


# The ranks from `first` up to, but not including, `stop`. Tied rows share them.
cdef struct Span:
    int32_t first, stop

cdef struct Tally:
    # By rank, as in `tally`: four sums, and four differences from the rank before.
    double* counts
    double* steps
    # The sums of the worth of the ranks before each.
    const double* worth


cdef inline int32_t _end_of_tie(
    const uint64_t* keys, int32_t first, int32_t n, uint64_t mask
) noexcept nogil:
    cdef int32_t stop = first + 1
    while stop < n and (keys[stop] ^ keys[first]) <= mask:
        stop += 1
    return stop


cdef inline double _spread(
    Tally t, Span high, Span low, bint data_is_high, double pairs
) noexcept nogil:
    """Add pairs whose rank on one side is sure to be the larger. Gives their worth."""
    cdef double density = pairs / (high.stop - high.first)
    cdef double mean = (high.first + high.stop - 1) / 2.0
    cdef double larger = pairs * mean / (low.stop - low.first)
    cdef int side = not data_is_high
    t.steps[4 * high.first + side] += density
    t.steps[4 * high.stop + side] -= density
    t.steps[4 * low.first + 2 + side] += larger
    t.steps[4 * low.stop + 2 + side] -= larger
    return density * (t.worth[high.stop] - t.worth[high.first])


cdef double _within(Tally t, Span both, double each) noexcept nogil:
    """Add `each` of every pair of ranks in a span. Gives their worth."""
    cdef double score = 0, below, larger
    cdef Py_ssize_t rank
    for rank in range(both.first, both.stop):
        below = rank - both.first
        larger = rank * (below + 1) + (both.stop - 1.0 - rank) * (both.stop + rank) / 2
        t.counts[4 * rank] += each * (2 * below + 1)
        t.counts[4 * rank + 2] += each * larger
        t.counts[4 * rank + 3] += each * larger
        score += each * (2 * below + 1) * (t.worth[rank + 1] - t.worth[rank])
    return score


cdef double _overlapping(Tally t, Span a, Span b, double pairs) noexcept nogil:
    """Cut the spans in the data and on the map where they overlap, and add up."""
    cdef Span both = Span(max(a.first, b.first), min(a.stop, b.stop)), x, y
    cdef int32_t[4] cuts_a = [a.first, both.first, both.stop, a.stop]
    cdef int32_t[4] cuts_b = [b.first, both.first, both.stop, b.stop]
    cdef double each = pairs / (a.stop - a.first) / (b.stop - b.first), share
    cdef double score = _within(t, both, each)
    cdef int i, j
    for i in range(3):
        for j in range(3):
            x, y = Span(cuts_a[i], cuts_a[i + 1]), Span(cuts_b[j], cuts_b[j + 1])
            share = each * (x.stop - x.first) * (y.stop - y.first)
            if share > 0 and i > j:
                score += _spread(t, x, y, True, share)
            elif share > 0 and i < j:
                score += _spread(t, y, x, False, share)
    return score


cdef inline double _tied(
    Tally t, Span a, const uint64_t* keys, const Span* span_of, int32_t* shared,
    uint64_t mask, uint64_t last,
) noexcept nogil:
    """Add the pairs of one tie of the data. Gives their worth."""
    cdef double score = 0
    cdef bint overlaps = False
    cdef int32_t rank
    cdef Span b
    for rank in range(a.first, a.stop):
        b = span_of[min(keys[rank] & mask, last)]
        if b.stop <= a.first:
            score += _spread(t, a, b, True, 1)
        elif a.stop <= b.first:
            score += _spread(t, b, a, False, 1)
        else:
            shared[b.first] += 1
            overlaps = True
    # Those in the same two ties are added at once, or a flat map would cost N² a row.
    for rank in range(a.first, a.stop if overlaps else a.first):
        b = span_of[min(keys[rank] & mask, last)]
        if shared[b.first]:
            score += _overlapping(t, a, b, shared[b.first])
            shared[b.first] = 0
    return score


def tally(
    const uint64_t[:, ::1] in_data, const uint64_t[:, ::1] on_map,
    const double[::1] worth, double[:, ::1] counts, double[:, ::1] steps,
    double[::1] scores,
):
    """Add rows of sorted keys to `counts`. A pair has ranks ρ and r, the larger M.

    counts[M, 0] gains 1, and counts[M, 1] the sign of ρ − r. counts[r, 2] and
    counts[ρ, 3] each gain M. A row's score is its sum of worth[M + 1] − worth[M].

    A tied pair adds the mean over all the ranks that it could have on either side.
    Most of that goes to `steps`, whose running sums are the pairs with ρ = M, those
    with r = M, the M at r of the first, and the M at ρ of the second.
    """
    cdef Py_ssize_t n = in_data.shape[1], i
    cdef int32_t rank, larger
    cdef uint64_t mask = _column_mask(n), last = n - 1
    cdef double score
    cdef Span a, b
    require(on_map.shape[0] == in_data.shape[0] == scores.shape[0])
    require(on_map.shape[1] == counts.shape[0] == n > 0 and n < 2**29)
    require(worth.shape[0] == steps.shape[0] == n + 1)
    require(counts.shape[1] == steps.shape[1] == 4)
    cdef Tally t = Tally(&counts[0, 0], &steps[0, 0], &worth[0])
    cdef Span* span_of = <Span*>calloc(n, sizeof(Span) + sizeof(int32_t))
    if span_of == NULL:
        raise MemoryError
    # By its first rank, how many of a tie on the map are in the data's current tie.
    cdef int32_t* shared = <int32_t*>(span_of + n)
    with nogil:
        for i in range(in_data.shape[0]):
            b.stop = 0
            for rank in range(n):
                if rank == b.stop:
                    b = Span(rank, _end_of_tie(&on_map[i, 0], rank, n, mask))
                span_of[min(on_map[i, rank] & mask, last)] = b
            score, a.stop = 0, 1
            while a.stop < n:
                a = Span(a.stop, _end_of_tie(&in_data[i, 0], a.stop, n, mask))
                b = span_of[min(in_data[i, a.first] & mask, last)]
                if a.stop - a.first == 1 and b.stop - b.first == 1:
                    larger = max(a.first, b.first)
                    counts[larger, 0] += 1
                    counts[larger, 1] += (a.first > b.first) - (a.first < b.first)
                    counts[b.first, 2] += larger
                    counts[a.first, 3] += larger
                    score += worth[larger + 1] - worth[larger]
                else:
                    score += _tied(t, a, &in_data[i, 0], span_of, shared, mask, last)
            scores[i] = score
        free(span_of)
