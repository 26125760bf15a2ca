"""Shortlists of sparse rows, from the postings of their columns, in float32.

Reference rows b rank by the score |b|²/2 − a·b, and only the columns that a has add to
the product. A rare column lists the reference rows that have it. A common one is dense.
The reference rows are taken a tile at a time, so that the sums stay in the cache.
"""

from bytes cimport whole
from libc.stdint cimport int32_t
from libc.string cimport memcpy
from simd cimport (
    LANES, any_less, lanes_less, load, lowest_bit, real, require, splat, store, vec,
    vmin,
)
from sorted_lists cimport Lists, insert, read_lists, worst

# A tile has a multiple of STEP_ROWS rows.
cpdef enum:
    STEP_ROWS = 128
    MOST_TILE_ROWS = 2048

cdef enum:
    VECTORS = 8
    PANEL = VECTORS * LANES


cdef struct Entries:
    const real* values
    const int32_t* places
    Py_ssize_t count


cdef inline void _subtract_postings(
    real value, const real* weights, const int32_t* holders, Py_ssize_t* cursor,
    Py_ssize_t stop, Py_ssize_t first, size_t height, real* sums,
) noexcept nogil:
    """In the tile that begins at reference row `first`. The cursor moves past it."""
    cdef Py_ssize_t at = cursor[0]
    while at < stop and <size_t>(holders[at] - first) < height:
        sums[holders[at] - first] -= value * weights[at]
        at += 1
    cursor[0] = at


cdef inline void _offer_tile(
    Entries common, const real* dense, const real* halves, real* sums, Lists lists,
    Py_ssize_t row, Py_ssize_t first, Py_ssize_t height,
) noexcept nogil:
    """Finish a row's scores with its common columns, and reset the sums to `halves`."""
    cdef vec[VECTORS] scores
    cdef real[PANEL] found
    cdef vec lowest, limit = splat(worst(lists, row))
    cdef Py_ssize_t step, at, e, v, j
    cdef const real* column
    cdef unsigned hits
    for step in range(height // PANEL):
        at = step * PANEL
        for v in range(VECTORS):
            scores[v] = load(sums + at + v * LANES)
            store(sums + at + v * LANES, load(halves + at + v * LANES))
        for e in range(common.count):
            column = dense + common.places[e] * height + at
            for v in range(VECTORS):
                scores[v] -= splat(common.values[e]) * load(column + v * LANES)
        lowest = limit
        for v in range(VECTORS):
            lowest = vmin(scores[v], lowest)
        if not any_less(lowest, limit):
            continue
        for v in range(VECTORS):
            store(found + v * LANES, scores[v])
        for v in range(VECTORS):
            hits = lanes_less(load(found + v * LANES), limit)
            while hits:
                j, hits = v * LANES + lowest_bit(hits), hits & (hits - 1)
                insert(lists, row, found[j], first + at + j)
        limit = splat(worst(lists, row))


def scan(
    const real[::1] values, const int32_t[::1] columns, const Py_ssize_t[::1] starts,
    const real[::1] weights, const int32_t[::1] holders, const Py_ssize_t[::1] firsts,
    const real[:, :, ::1] dense, const real[:, ::1] halves, Py_ssize_t[::1] cursors,
    Py_ssize_t length, real[:, ::1] scores, whole[:, ::1] numbers,
):
    """Offer every reference row to the lists of some rows, which come as CSR.

    The common columns have the lowest numbers, and come first in a row: dense[t, c] is
    column c of tile t. The others are in the CSC arrays `weights`, `holders` and
    `firsts`. `halves` has each |b|²/2, padded with infinity, and `cursors` is scratch
    for each entry.
    """
    cdef Py_ssize_t n = starts.shape[0] - 1, n_common = dense.shape[1], tile, i, e
    cdef Py_ssize_t height = halves.shape[1]
    cdef Lists lists
    cdef Entries common
    cdef real[MOST_TILE_ROWS] sums
    read_lists(&lists, scores, numbers, n, length)
    require(dense.shape[0] == halves.shape[0] and n_common > 0)
    require(0 < dense.shape[2] == height <= MOST_TILE_ROWS and height % STEP_ROWS == 0)
    require(values.shape[0] == columns.shape[0] == cursors.shape[0] > 0)
    require(weights.shape[0] == holders.shape[0] > 0)
    for i in range(n):
        require(0 <= starts[i] <= starts[i + 1] <= columns.shape[0])
    for e in range(columns.shape[0]):
        require(0 <= columns[e] < firsts.shape[0] - 1)
        require(0 <= firsts[columns[e]] and firsts[columns[e] + 1] <= holders.shape[0])
        cursors[e] = firsts[columns[e]]
    with nogil:
        for tile in range(halves.shape[0]):
            memcpy(sums, &halves[tile, 0], height * sizeof(real))
            for i in range(n):
                common = Entries(&values[0] + starts[i], &columns[0] + starts[i], 0)
                e = starts[i]
                while e < starts[i + 1] and columns[e] < n_common:
                    common.count, e = common.count + 1, e + 1
                for e in range(e, starts[i + 1]):
                    _subtract_postings(
                        values[e], &weights[0], &holders[0], &cursors[e],
                        firsts[columns[e] + 1], tile * height, height, sums,
                    )
                _offer_tile(
                    common, &dense[tile, 0, 0], &halves[tile, 0], sums, lists, i,
                    tile * height, height,
                )
