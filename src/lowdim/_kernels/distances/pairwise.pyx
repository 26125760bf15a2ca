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
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy
from ranking cimport (
    ROUNDING_BITS, Candidate, above_ties, candidate, precedes, select_first, sort_first,
)
from simd cimport (
    LANES, any_less, lane, lanes_less, least, load, load_some, lowest_bit, n_steps,
    real, require, splat, store_some, vec, vsqrt, vsum,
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


def normalize(real[:, ::1] rows):
    """Give each row the length 1, unless it is all zero.

    It is first divided by its largest entry, so that no square overflows.
    """
    cdef Py_ssize_t d = rows.shape[1], i, step, at
    cdef vec x, peak, squares, length
    cdef real* row
    require(d > 0)
    with nogil:
        for i in range(rows.shape[0]):
            row, peak, squares = &rows[i, 0], splat(0), splat(0)
            for step in range(n_steps(d, LANES)):
                at = step * LANES
                peak = fold(CHEBYSHEV, peak, load_some(row + at, d - at, 0))
            peak = splat(-least(-peak) or 1)
            for step in range(n_steps(d, LANES)):
                at = step * LANES
                x = load_some(row + at, d - at, 0) / peak
                store_some(row + at, d - at, x)
                squares += x * x
            length = vsqrt(splat(vsum(squares) or 1))
            for step in range(n_steps(d, LANES)):
                at = step * LANES
                store_some(row + at, d - at, load_some(row + at, d - at, 0) / length)


def smallest(
    const real[:, ::1] distances, real[:, ::1] values, Py_ssize_t[:, ::1] indices
):
    """Each row's few smallest entries in ascending order, ties by column.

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


def nearest(
    const real[:, ::1] distances, const int32_t[:, ::1] numbers,
    const uint64_t[::1] keys, const uint64_t[::1] reference_keys, real[:, ::1] values,
    Py_ssize_t[:, ::1] indices,
):
    """As `smallest`, for any k, and in the order of ranking.pxd.

    Entry (i, j) is of reference row numbers[i, j], or j if `numbers` is None. Entries
    under a limit are gathered in a buffer, and a full one is cut back to its best k,
    which lowers the limit. So the time grows as m + k log k.
    """
    cdef Py_ssize_t n = distances.shape[0], m = distances.shape[1], k = values.shape[1]
    cdef Py_ssize_t i, j, step, count, number
    cdef const uint64_t* hashes = _hashes(reference_keys)
    cdef Py_ssize_t most = reference_keys.shape[0] if hashes else 1 << 31
    cdef int bits = ROUNDING_BITS if hashes else 0
    cdef bint numbered = numbers is not None, valid = True
    cdef unsigned hits
    cdef Candidate worst
    cdef vec limit
    require(values.shape[0] == indices.shape[0] == keys.shape[0] == n)
    require(0 < k <= m and indices.shape[1] == k)
    require(not numbered or numbers.shape[0] == n and numbers.shape[1] == m)
    cdef Candidate* kept = <Candidate*>malloc((2 * k + 2 * LANES) * sizeof(Candidate))
    if kept == NULL:
        raise MemoryError
    with nogil:
        for i in range(n):
            count, worst, limit = 0, Candidate(INFINITY, 0), splat(INFINITY)
            for step in range(n_steps(m, LANES)):
                j = step * LANES
                hits = lanes_less(load_some(&distances[i, j], m - j, INFINITY), limit)
                while hits:
                    j, hits = step * LANES + lowest_bit(hits), hits & (hits - 1)
                    number = numbers[i, j] if numbered else j
                    valid &= 0 <= number < most
                    if valid:
                        kept[count] = candidate(
                            distances[i, j], number, keys[i], hashes
                        )
                        count += precedes(kept[count], worst, bits)
                if count >= 2 * k:
                    select_first(kept, count, k, bits)
                    count, worst = k, kept[k - 1]
                    limit = splat(above_ties(worst.distance))
            sort_first(kept, count, k, bits)
            _write(kept, min(count, k), k, &values[i, 0], &indices[i, 0])
        free(kept)
    require(valid)


cdef inline const uint64_t* _hashes(const uint64_t[::1] keys) noexcept:
    return &keys[0] if keys.shape[0] else NULL


cdef inline void _write(
    const Candidate* kept, Py_ssize_t count, Py_ssize_t k, real* values,
    Py_ssize_t* indices,
) noexcept nogil:
    """Tied distances that differ by rounding are raised, so that the list ascends."""
    cdef Py_ssize_t at
    cdef double distance = -INFINITY
    for at in range(count):
        distance = max(distance, kept[at].distance)
        values[at], indices[at] = distance, <uint32_t>kept[at].tie
    for at in range(count, k):
        values[at], indices[at] = INFINITY, 0


cdef inline void _insert(
    real* values, int32_t* indices, Py_ssize_t k, Candidate new, uint64_t key,
    const uint64_t* keys,
) noexcept nogil:
    """Into a list in the order of ranking.pxd, unless it would be last."""
    cdef Py_ssize_t at = k
    cdef int bits = ROUNDING_BITS if keys else 0
    cdef double farther = above_ties(new.distance)
    while at > 0 and (
        values[at - 1] > farther
        or precedes(new, candidate(values[at - 1], indices[at - 1], key, keys), bits)
    ):
        if at < k:
            values[at], indices[at] = values[at - 1], indices[at - 1]
        at -= 1
    if at < k:
        values[at], indices[at] = new.distance, <int32_t>new.tie


def offer_columns(
    const real[:, ::1] distances, Py_ssize_t first_row, Py_ssize_t start,
    Py_ssize_t stop, Py_ssize_t k, const uint64_t[::1] keys, real[:, ::1] values,
    int32_t[:, ::1] indices, real[::1] limits,
):
    """Keep the smallest entries of each column j from `start` to `stop`.

    They and their row numbers are the last k of values[j] and of indices[j], in the
    order of `nearest`. Only an entry under limits[j] can be one of them.
    """
    cdef Py_ssize_t skip = values.shape[1] - k, m = limits.shape[0], i, j, step, at
    cdef const uint64_t* hashes = _hashes(keys)
    cdef const real* row
    cdef uint64_t key
    require(0 <= start < stop <= min(distances.shape[1], m))
    require(values.shape[0] == indices.shape[0] == m and keys.shape[0] in (0, m))
    require(0 < k <= values.shape[1] == indices.shape[1])
    require(0 <= first_row <= m - distances.shape[0])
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
                        key = hashes[j] if hashes else 0
                        _insert(&values[j, skip], &indices[j, skip], k,
                                candidate(row[j], first_row + i, key, hashes), key,
                                hashes)
                        limits[j] = above_ties(values[j, skip + k - 1])


cdef inline uint64_t _hash_of_cell(double value, uint64_t column) noexcept nogil:
    """0 for a zero, so that a sparse row has the hash of its dense copy."""
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    bits = 0 if value == 0 else bits if value == value else 1
    bits = (bits ^ bits >> 32) * (0x9E3779B97F4A7C15ULL * (2 * column + 1))
    bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93ULL
    return bits ^ bits >> 32


def hash_rows(const real[:, ::1] rows, uint64_t[::1] out):
    """A key for each row, which equal rows share in either precision."""
    cdef Py_ssize_t i, c
    cdef uint64_t total
    require(out.shape[0] == rows.shape[0])
    with nogil:
        for i in range(rows.shape[0]):
            total = 0
            for c in range(rows.shape[1]):
                total += _hash_of_cell(rows[i, c], c)
            out[i] = total


def hash_cells(
    const real[::1] values, const Py_ssize_t[::1] columns, uint64_t[::1] out
):
    """The terms whose sum is a key of `hash_rows`, for the cells of sparse rows."""
    cdef Py_ssize_t at
    require(out.shape[0] == values.shape[0] == columns.shape[0])
    with nogil:
        for at in range(values.shape[0]):
            out[at] = _hash_of_cell(values[at], columns[at])
