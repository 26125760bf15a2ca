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


cdef void _find_ties(
    const uint64_t* keys, int32_t n, uint64_t mask, Span* spans
) noexcept nogil:
    """The span of each rank. Ties come at random, so this has no branch on them."""
    cdef int32_t rank, first = 0, stop = n
    for rank in range(1, n):
        first += (rank - first) * ((keys[rank] ^ keys[rank - 1]) > mask)
        spans[rank].first = first
    for rank in range(n - 1, 0, -1):
        spans[rank].stop = stop
        stop += (rank - stop) * (spans[rank].first == rank)


cdef inline double _apart(Tally t, Span a, Span b, double pairs) noexcept nogil:
    """Add pairs whose spans in the data and on the map are apart. Gives their worth."""
    cdef int side = b.first > a.first
    cdef Span high = Span(max(a.first, b.first), max(a.stop, b.stop))
    cdef Span low = Span(min(a.first, b.first), min(a.stop, b.stop))
    cdef double density = pairs / (high.stop - high.first)
    cdef double mean = (high.first + high.stop - 1) * 0.5
    cdef double larger = pairs * mean / (low.stop - low.first)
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
            if share > 0 and i != j:
                score += _apart(t, x, y, share)
    return score


cdef bint _has_ties(const uint64_t* keys, int32_t n, uint64_t mask) noexcept nogil:
    cdef int32_t rank, count = 0
    for rank in range(1, n):
        count += (keys[rank] ^ keys[rank - 1]) <= mask
    return count > 0


cdef double _untied(
    Tally t, const uint64_t* in_data, const uint64_t* on_map, int32_t n, uint64_t mask,
    int32_t* map_rank,
) noexcept nogil:
    """Add one row whose ranks are all certain. Gives its worth."""
    cdef Py_ssize_t rho, r, larger
    cdef uint64_t last = n - 1
    cdef double score = 0
    for r in range(n):
        map_rank[min(on_map[r] & mask, last)] = <int32_t>r
    for rho in range(1, n):
        r = map_rank[min(in_data[rho] & mask, last)]
        larger = max(rho, r)
        t.counts[4 * larger] += 1
        t.counts[4 * larger + 1] += (rho > r) - (rho < r)
        t.counts[4 * r + 2] += larger
        t.counts[4 * rho + 3] += larger
        score += t.worth[larger + 1] - t.worth[larger]
    return score


def tally(
    const uint64_t[:, ::1] in_data, const uint64_t[:, ::1] on_map,
    const double[::1] worth, double[:, ::1] counts, double[:, ::1] steps,
    double[::1] scores,
):
    """Add rows of sorted keys to `counts`. A pair has ranks ρ and r, the larger M.

    counts[M, 0] gains 1, and counts[M, 1] the sign of ρ − r. counts[r, 2] and
    counts[ρ, 3] each gain M. A row's score is its sum of worth[M + 1] − worth[M].

    With ties, a pair adds the mean over all the ranks that it could have. Most of that
    goes to `steps`, whose running sums are the pairs with ρ = M, those with r = M, the
    M at r of the first, and the M at ρ of the second.
    """
    cdef Py_ssize_t n = in_data.shape[1], i
    cdef int32_t rank, n_waiting = 0
    cdef uint64_t mask = _column_mask(n), last = n - 1
    cdef double score
    cdef Span a, b
    cdef const uint64_t* data_keys
    cdef const uint64_t* map_keys
    require(on_map.shape[0] == in_data.shape[0] == scores.shape[0])
    require(on_map.shape[1] == counts.shape[0] == n > 0 and n < 2**29)
    require(worth.shape[0] == steps.shape[0] == n + 1)
    require(counts.shape[1] == steps.shape[1] == 4)
    cdef Tally t = Tally(&counts[0, 0], &steps[0, 0], &worth[0])
    cdef Span* by_rank = <Span*>calloc(n, 3 * sizeof(Span) + 2 * sizeof(int32_t))
    if by_rank == NULL:
        raise MemoryError
    cdef Span* by_column = by_rank + n
    # Pairs that overlap in the same two ties are added at once, or a flat map would
    # cost N² a row. These are the map's ties, and by first rank their counts.
    cdef Span* waiting = by_column + n
    cdef int32_t* shared = <int32_t*>(waiting + n)
    cdef int32_t* map_rank = shared + n
    with nogil:
        for i in range(in_data.shape[0]):
            data_keys, map_keys = &in_data[i, 0], &on_map[i, 0]
            if not (_has_ties(data_keys, n, mask) or _has_ties(map_keys, n, mask)):
                scores[i] = _untied(t, data_keys, map_keys, n, mask, map_rank)
                continue
            _find_ties(map_keys, n, mask, by_rank)
            for rank in range(n):
                by_column[min(map_keys[rank] & mask, last)] = by_rank[rank]
            _find_ties(data_keys, n, mask, by_rank)
            score = 0
            for rank in range(1, n):
                a, b = by_rank[rank], by_column[min(data_keys[rank] & mask, last)]
                if max(a.first, b.first) >= min(a.stop, b.stop):
                    score += _apart(t, a, b, 1)
                else:
                    waiting[n_waiting] = b
                    n_waiting += shared[b.first] == 0
                    shared[b.first] += 1
                while n_waiting and rank + 1 == a.stop:
                    n_waiting -= 1
                    b = waiting[n_waiting]
                    score += _overlapping(t, a, b, shared[b.first])
                    shared[b.first] = 0
            scores[i] = score
        free(by_rank)
