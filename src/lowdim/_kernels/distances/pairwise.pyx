"""Distances between rows, and the nearest among them.

Distances come from the differences themselves, not from |a|² + |b|² − 2ab. So
they suffer no cancellation, twins are at exactly 0, and one loop serves every
norm. The loop is tiled like a matrix product: ROWS rows meet a panel of
reference rows, with all their running totals held in registers.
"""

from folds cimport (
    CHEBYSHEV, EUCLIDEAN, MANHATTAN, PRODUCTS, ROOTS, SQUARES, finish, fold, fold_pair,
)
from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from simd cimport (
    LANES, any_less, lane, load, load_some, n_steps, real, require, splat,
    store_some, vec, vsum,
)

cdef enum:
    ROWS = 6
    PANEL = 2 * LANES
    CACHE_BYTES = 1 << 17


def panel_width(const real[:, ::1] rows):
    """How many rows of this precision make a panel."""
    return <Py_ssize_t>PANEL


cdef inline void _tile(
    int norm, int n_rows, const real* rows, const real* panel, Py_ssize_t d,
    real* out, Py_ssize_t out_stride, Py_ssize_t n_columns,
) noexcept nogil:
    cdef vec[ROWS] left, right
    cdef vec x
    cdef Py_ssize_t r, c
    for r in range(n_rows):
        left[r] = splat(0)
        right[r] = splat(0)
    for c in range(d):
        for r in range(n_rows):
            x = splat(rows[r * d + c])
            left[r] = fold_pair(norm, left[r], x, load(panel + c * PANEL))
            right[r] = fold_pair(norm, right[r], x, load(panel + c * PANEL + LANES))
    for r in range(n_rows):
        store_some(out, n_columns, finish(norm, left[r]))
        store_some(out + LANES, n_columns - LANES, finish(norm, right[r]))
        out += out_stride


cdef inline void _fill(
    int norm, const real[:, ::1] rows, const real[:, :, ::1] panels,
    real[:, ::1] out, Py_ssize_t m,
) noexcept nogil:
    cdef Py_ssize_t n = rows.shape[0], d = rows.shape[1], n_panels = n_steps(m, PANEL)
    cdef Py_ssize_t in_cache = 1 + CACHE_BYTES // (d * PANEL * sizeof(real))
    cdef Py_ssize_t batch, i, j
    cdef bint whole_tile
    for batch in range(n_steps(n_panels, in_cache)):
        i = 0
        while i < n:
            whole_tile = i + ROWS <= n
            for j in range(batch * in_cache, min((batch + 1) * in_cache, n_panels)):
                if whole_tile:
                    _tile(norm, ROWS, &rows[i, 0], &panels[j, 0, 0], d,
                          &out[i, j * PANEL], out.shape[1], m - j * PANEL)
                else:
                    _tile(norm, 1, &rows[i, 0], &panels[j, 0, 0], d,
                          &out[i, j * PANEL], out.shape[1], m - j * PANEL)
            i += ROWS if whole_tile else 1


def fill(
    const real[:, ::1] rows, const real[:, :, ::1] panels, int norm,
    real[:, ::1] out, Py_ssize_t m,
):
    """Set out[i, j] to the distance from row i to reference row j, for j < m.

    panels[a, c, b] is column c of reference row a · panel_width + b.
    """
    require(panels.shape[1] == rows.shape[1] > 0 and panels.shape[2] == PANEL)
    require(out.shape[0] == rows.shape[0])
    require(m <= out.shape[1] and m <= panels.shape[0] * PANEL)
    with nogil:
        if norm == EUCLIDEAN:
            _fill(EUCLIDEAN, rows, panels, out, m)
        elif norm == SQUARES:
            _fill(SQUARES, rows, panels, out, m)
        elif norm == MANHATTAN:
            _fill(MANHATTAN, rows, panels, out, m)
        elif norm == CHEBYSHEV:
            _fill(CHEBYSHEV, rows, panels, out, m)
        elif norm == PRODUCTS:
            _fill(PRODUCTS, rows, panels, out, m)
        else:
            _fill(ROOTS, rows, panels, out, m)


cdef inline real _distance(
    int norm, const real* a, const real* b, Py_ssize_t d
) noexcept nogil:
    cdef vec total = splat(0)
    cdef real largest = 0
    cdef Py_ssize_t c = 0
    while c < d:
        total = fold(
            norm, total, load_some(a + c, d - c, 0) - load_some(b + c, d - c, 0)
        )
        c += LANES
    if norm != CHEBYSHEV:
        return lane(finish(norm, splat(vsum(total))), 0)
    for c in range(LANES):
        largest = max(largest, lane(total, c))
    return largest


def fill_chosen(
    const real[:, ::1] rows, const real[:, ::1] reference, int norm,
    const Py_ssize_t[:, ::1] chosen, real[:, ::1] out,
):
    """Set out[i, a] to the distance from row i to reference row chosen[i, a]."""
    cdef Py_ssize_t i, a, d = rows.shape[1]
    require(reference.shape[1] == d > 0 and chosen.shape[1] == out.shape[1])
    require(rows.shape[0] == chosen.shape[0] == out.shape[0])
    for i in range(chosen.shape[0]):
        for a in range(chosen.shape[1]):
            require(0 <= chosen[i, a] < reference.shape[0])
    with nogil:
        for i in range(chosen.shape[0]):
            for a in range(chosen.shape[1]):
                out[i, a] = _distance(norm, &rows[i, 0], &reference[chosen[i, a], 0], d)


def smallest(
    const real[:, ::1] distances, real[:, ::1] values, Py_ssize_t[:, ::1] indices
):
    """Each row's smallest entries in ascending order, ties by column.

    Once a few are known, nearly every vector of entries fails one comparison with
    the largest kept. NaN is never chosen: unfilled places hold infinity.
    """
    cdef Py_ssize_t n = distances.shape[0], m = distances.shape[1]
    cdef Py_ssize_t k = values.shape[1], i, j, at, step, first
    cdef const real* row
    cdef real* kept
    require(values.shape[0] == indices.shape[0] == n)
    require(0 < k <= m and indices.shape[1] == k)
    with nogil:
        for i in range(n):
            row, kept = &distances[i, 0], &values[i, 0]
            for at in range(k):
                kept[at], indices[i, at] = INFINITY, 0
            for step in range(n_steps(m, LANES)):
                first = step * LANES
                if not any_less(
                    load_some(row + first, m - first, INFINITY), splat(kept[k - 1])
                ):
                    continue
                for j in range(first, min(first + LANES, m)):
                    if row[j] < kept[k - 1]:
                        at = k - 1
                        while at > 0 and row[j] < kept[at - 1]:
                            kept[at], indices[i, at] = kept[at - 1], indices[i, at - 1]
                            at -= 1
                        kept[at], indices[i, at] = row[j], j


cdef inline void _insert(
    real* values, int32_t* indices, Py_ssize_t k, real value, int32_t index
) noexcept nogil:
    """Into a list that ascends by value and then by index, unless it would be last."""
    cdef Py_ssize_t at = k
    while at > 0 and (
        value < values[at - 1] or value == values[at - 1] and index < indices[at - 1]
    ):
        if at < k:
            values[at], indices[at] = values[at - 1], indices[at - 1]
        at -= 1
    if at < k:
        values[at], indices[at] = value, index


def offer_columns(
    const real[:, ::1] distances, Py_ssize_t first_row, Py_ssize_t start,
    Py_ssize_t stop, Py_ssize_t k, real[:, ::1] values, int32_t[:, ::1] indices,
    real[::1] limits,
):
    """Keep the smallest entries of each column j from `start` to `stop`.

    They and their row numbers are the last k of values[j] and of indices[j], in the
    order of `smallest`. Only an entry under limits[j] can be one of them.
    """
    cdef Py_ssize_t skip = values.shape[1] - k, i, j, step, at
    cdef const real* row
    require(0 <= start < stop <= min(distances.shape[1], limits.shape[0]))
    require(values.shape[0] == indices.shape[0] == limits.shape[0])
    require(0 < k <= values.shape[1] == indices.shape[1])
    with nogil:
        for i in range(distances.shape[0]):
            row = &distances[i, 0]
            for step in range(n_steps(stop - start, LANES)):
                at = start + step * LANES
                if not any_less(
                    load_some(row + at, stop - at, INFINITY),
                    load_some(&limits[at], stop - at, 0),
                ):
                    continue
                for j in range(at, min(at + LANES, stop)):
                    if row[j] < limits[j]:
                        _insert(&values[j, skip], &indices[j, skip], k, row[j],
                                first_row + i)
                        # A little above the k-th, to let in its ties.
                        limits[j] = values[j, skip + k - 1] * 1.000001 + 1e-30
