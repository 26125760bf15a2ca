"""Neighbour ranks in two spaces, tallied without the N×N co-ranking matrix."""

from libc.stdint cimport int32_t, int64_t, uint64_t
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
    way to the column number, so distances that differ only by rounding are tied,
    and ties go by column in both spaces alike. Column own[i] sorts first in row i.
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


def tally(
    const uint64_t[:, ::1] in_data, const uint64_t[:, ::1] on_map,
    const double[::1] worth, int64_t[:, ::1] counts, double[::1] scores,
):
    """Add rows of sorted keys to `counts`. A pair has ranks ρ and r, the larger M.

    counts[M, 0] gains 1, and counts[M, 1] the sign of ρ − r. counts[r, 2] and
    counts[ρ, 3] each gain M. A row's score is its sum of worth[M].
    """
    cdef Py_ssize_t n = in_data.shape[1], i, rho, r, larger
    cdef uint64_t mask = _column_mask(n), last = n - 1
    cdef double score
    require(on_map.shape[0] == in_data.shape[0] == scores.shape[0])
    require(on_map.shape[1] == worth.shape[0] == counts.shape[0] == n > 0)
    require(counts.shape[1] == 4 and n < 2**31)
    cdef int32_t* map_rank = <int32_t*>calloc(n, sizeof(int32_t))
    if map_rank == NULL:
        raise MemoryError
    with nogil:
        for i in range(in_data.shape[0]):
            for r in range(n):
                map_rank[min(on_map[i, r] & mask, last)] = <int32_t>r
            score = 0
            for rho in range(1, n):
                r = map_rank[min(in_data[i, rho] & mask, last)]
                larger = max(rho, r)
                counts[larger, 0] += 1
                counts[larger, 1] += (rho > r) - (rho < r)
                counts[r, 2] += larger
                counts[rho, 3] += larger
                score += worth[larger]
            scores[i] = score
        free(map_rank)
