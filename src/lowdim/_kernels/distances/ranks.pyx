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


# One row's ranks. `of_column` is a column's rank, or if it is tied, minus the first
# rank of its span. `stops` has, at the first rank of each span, that span's stop.
cdef struct Ranks:
    const uint64_t* keys
    int32_t* of_column
    int32_t* stops
    int32_t n
    uint64_t mask


cdef inline uint64_t _column(Ranks ranks, Py_ssize_t rank) noexcept nogil:
    return min(ranks.keys[rank] & ranks.mask, <uint64_t>ranks.n - 1)


cdef void _find_ranks(Ranks ranks) noexcept nogil:
    cdef int32_t first = 1, stop, rank
    for stop in range(2, ranks.n + 1):
        if stop < ranks.n and (ranks.keys[stop] ^ ranks.keys[stop - 1]) <= ranks.mask:
            continue
        if stop == first + 1:
            ranks.of_column[_column(ranks, first)] = first
        else:
            for rank in range(first, stop):
                ranks.of_column[_column(ranks, rank)] = -first
        ranks.stops[first] = stop
        first = stop


cdef inline double _untied(
    Tally t, Py_ssize_t own, Py_ssize_t other, bint in_data
) noexcept nogil:
    """Add what a pair without ties gives at its `own` rank on one side.

    Each side is summed in the order of its own ranks, which spares random writes.
    """
    cdef bint is_larger = own + in_data > other  # Equal ranks count on the data's side.
    t.counts[4 * own] += is_larger
    t.counts[4 * own + 1] += (own > other) * (2 * in_data - 1)
    t.counts[4 * own + 2 + in_data] += other + (own - other) * is_larger
    return t.worth[own + is_larger] - t.worth[own]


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


cdef double _by_data_rank(
    Tally t, Ranks in_data, Ranks on_map, int32_t* waiting, int32_t* shared
) noexcept nogil:
    """Add the data's side of the untied pairs, and all of the tied. Gives their worth.

    Pairs that overlap in the same two spans are added at once, or a flat map would cost
    N² a row. `waiting` lists such spans of the map, and `shared` counts their pairs.
    """
    cdef int32_t rho, r, n_waiting = 0
    cdef Span a = Span(0, 1), b
    cdef double score = 0
    for rho in range(1, in_data.n):
        if rho == a.stop:
            a = Span(rho, in_data.stops[rho])
        r = on_map.of_column[_column(in_data, rho)]
        if r > 0 and a.stop == a.first + 1:
            score += _untied(t, rho, r, True)
            continue
        r = max(r, -r)
        b = Span(r, on_map.stops[r])
        if max(a.first, b.first) >= min(a.stop, b.stop):
            score += _apart(t, a, b, 1)
        else:
            waiting[n_waiting] = r
            n_waiting += shared[r] == 0
            shared[r] += 1
        while n_waiting and rho + 1 == a.stop:
            n_waiting -= 1
            r = waiting[n_waiting]
            score += _overlapping(t, a, Span(r, on_map.stops[r]), shared[r])
            shared[r] = 0
    return score


cdef double _by_map_rank(Tally t, Ranks in_data, Ranks on_map) noexcept nogil:
    """Add the map's side of the untied pairs. Gives their worth."""
    cdef int32_t r = 1, rho
    cdef double score = 0
    while r < on_map.n:
        if on_map.stops[r] != r + 1:
            r = on_map.stops[r]
            continue
        rho = in_data.of_column[_column(on_map, r)]
        if rho > 0:
            score += _untied(t, r, rho, False)
        r += 1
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
    require(on_map.shape[0] == in_data.shape[0] == scores.shape[0])
    require(on_map.shape[1] == counts.shape[0] == n > 0 and n < 2**29)
    require(worth.shape[0] == steps.shape[0] == n + 1)
    require(counts.shape[1] == steps.shape[1] == 4)
    cdef Tally t = Tally(&counts[0, 0], &steps[0, 0], &worth[0])
    cdef int32_t* room = <int32_t*>calloc(6 * n, sizeof(int32_t))
    if room == NULL:
        raise MemoryError
    cdef uint64_t mask = _column_mask(n)
    cdef Ranks of_data = Ranks(NULL, room, room + n, <int32_t>n, mask)
    cdef Ranks of_map = Ranks(NULL, room + 2 * n, room + 3 * n, <int32_t>n, mask)
    with nogil:
        for i in range(in_data.shape[0]):
            of_data.keys, of_map.keys = &in_data[i, 0], &on_map[i, 0]
            _find_ranks(of_data)
            _find_ranks(of_map)
            scores[i] = _by_data_rank(t, of_data, of_map, room + 4 * n, room + 5 * n)
            scores[i] += _by_map_rank(t, of_data, of_map)
        free(room)
