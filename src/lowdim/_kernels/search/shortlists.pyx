"""Each row's nearest among the members of some cells, and their true distances.

A shortlist is an unsorted buffer of keys, with a limit. A candidate under the limit
is appended, and a full buffer is cut back to its best, which lowers the limit. That
costs a few nanoseconds a candidate, however long the list. A key is a score's
float32 bits above a member's slot in the panels, so keys sort as their scores do.
"""

from folds cimport (
    CHEBYSHEV, EUCLIDEAN, MANHATTAN, PRODUCTS, SQUARES, fold, fold_pair,
)
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy
from simd cimport (
    LANES, dot, lanes_less, least, load, load_some, lowest_bit, n_steps, real,
    require, splat, store, store_some, total, vec,
)

cpdef enum:
    TILE_ROWS = 6

cdef enum:
    ROWS = TILE_ROWS
    PANEL = 2 * LANES
    ABREAST = 4  # Candidates that are measured together, to hide the latency.


cdef struct Shortlists:
    uint64_t* keys
    Py_ssize_t* counts
    float* limits
    Py_ssize_t length, capacity


cdef inline uint64_t _key(float score, Py_ssize_t slot) noexcept nogil:
    cdef uint32_t bits
    score = score if score > 0 else 0
    memcpy(&bits, &score, 4)
    return <uint64_t>bits << 32 | <uint32_t>slot


cdef void _cut(const Shortlists* lists, Py_ssize_t row) noexcept nogil:
    """Keep a list's best keys, by a quickselect without branches in its loop."""
    cdef uint64_t* keys = lists.keys + row * lists.capacity
    cdef Py_ssize_t low = 0, high = lists.counts[row] - 1, last = lists.length - 1
    cdef Py_ssize_t at, below
    cdef uint64_t pivot, key
    cdef uint32_t bits
    while low < high:
        at = (low + high) // 2
        pivot, keys[at], below = keys[at], keys[high], low
        for at in range(low, high):
            key = keys[at]
            keys[at] = keys[below]
            keys[below] = key
            below += key < pivot
        keys[high] = keys[below]
        keys[below] = pivot
        if below <= last:
            low = below + 1
        if below >= last:
            high = below - 1
    lists.counts[row], bits = lists.length, keys[last] >> 32
    memcpy(lists.limits + row, &bits, 4)


cdef inline void _offer(
    const Shortlists* lists, Py_ssize_t row, const real* scores, Py_ssize_t first_slot
) noexcept nogil:
    cdef vec limit = splat(lists.limits[row])
    cdef unsigned hits = lanes_less(load(scores), limit)
    cdef uint64_t* keys = lists.keys + row * lists.capacity
    cdef Py_ssize_t count
    cdef int at
    hits |= lanes_less(load(scores + LANES), limit) << LANES
    if hits:
        count = lists.counts[row]
        while hits:
            at = lowest_bit(hits)
            keys[count] = _key(scores[at], first_slot + at)
            count, hits = count + 1, hits & (hits - 1)
        lists.counts[row] = count
        if count > lists.capacity - PANEL:
            _cut(lists, row)


cdef inline void _scan_cell(
    int norm, int n_rows, const Shortlists* lists, const Py_ssize_t* visitors,
    const real* rows, Py_ssize_t d, const real* centre, const real* panel,
    Py_ssize_t first, Py_ssize_t n_panels, real* offsets,
) noexcept nogil:
    cdef vec[ROWS] left, right
    cdef real[ROWS] own
    cdef real[ROWS * PANEL] scores
    cdef vec x
    cdef Py_ssize_t r, c, step
    cdef real* offset
    for r in range(n_rows):
        offset = offsets + r * d
        for step in range(n_steps(d, LANES)):
            c = step * LANES
            x = load_some(rows + visitors[r] * d + c, d - c, 0)
            x -= load_some(centre + c, d - c, 0)
            store_some(offset + c, d - c, x)
        own[r] = dot(offset, offset, d) if norm == PRODUCTS else 0
    for step in range(n_panels):
        for r in range(n_rows):
            left[r], right[r] = load(panel + d * PANEL), load(panel + d * PANEL + LANES)
        for c in range(d):
            for r in range(n_rows):
                x = splat(offsets[r * d + c])
                left[r] = fold_pair(norm, left[r], x, load(panel + c * PANEL))
                right[r] = fold_pair(norm, right[r], x, load(panel + c * PANEL + LANES))
        for r in range(n_rows):
            store(scores + r * PANEL, left[r] + splat(own[r]))
            store(scores + r * PANEL + LANES, right[r] + splat(own[r]))
        for r in range(n_rows):
            _offer(lists, visitors[r], scores + r * PANEL, (first + step) * PANEL)
        panel += (d + 1) * PANEL


cdef inline void _scan(
    int norm, const Shortlists* lists, const real[:, ::1] rows,
    const Py_ssize_t[::1] visitors, const Py_ssize_t[::1] cells,
    const real[:, ::1] centres, const real[:, :, ::1] panels,
    const Py_ssize_t[::1] starts, real* offsets,
) noexcept nogil:
    cdef Py_ssize_t at = 0, d = rows.shape[1], n, cell, first, count
    while at < cells.shape[0]:
        cell, n = cells[at], 1
        while n < ROWS and at + n < cells.shape[0] and cells[at + n] == cell:
            n += 1
        first, count = starts[cell], starts[cell + 1] - starts[cell]
        n = ROWS if n == ROWS else 3 if n >= 3 else 1
        if n == ROWS:
            _scan_cell(norm, ROWS, lists, &visitors[at], &rows[0, 0], d,
                       &centres[cell, 0], &panels[first, 0, 0], first, count, offsets)
        elif n == 3:
            _scan_cell(norm, 3, lists, &visitors[at], &rows[0, 0], d,
                       &centres[cell, 0], &panels[first, 0, 0], first, count, offsets)
        else:
            _scan_cell(norm, 1, lists, &visitors[at], &rows[0, 0], d,
                       &centres[cell, 0], &panels[first, 0, 0], first, count, offsets)
        at += n


def lay_out(
    const real[:, ::1] rows, const int32_t[:, ::1] members, const real[:, ::1] centres,
    const Py_ssize_t[::1] cells, int norm, real[:, :, ::1] panels,
):
    """Write the members of zeroed panels, as offsets b from their cells' centres.

    A panel has a line for each column, and a last line from which the scores start.
    Under SQUARES these are −2b and |b|², so that a product completes |a − b|². Since
    a and b are offsets from a centre near both, that loses few digits. A member of −1
    is padding.
    """
    cdef Py_ssize_t n = panels.shape[0], d = rows.shape[1], i, at, c
    cdef real offset, squares, factor = -2 if norm == SQUARES else 1
    require(members.shape[0] == cells.shape[0] == n and centres.shape[1] == d)
    require(panels.shape[1] == d + 1 and panels.shape[2] == members.shape[1] == PANEL)
    for i in range(n):
        require(0 <= cells[i] < centres.shape[0])
        for at in range(PANEL):
            require(members[i, at] < rows.shape[0])
    with nogil:
        for i in range(n):
            for at in range(PANEL):
                if members[i, at] < 0:
                    panels[i, d, at] = INFINITY
                    continue
                squares = 0
                for c in range(d):
                    offset = rows[members[i, at], c] - centres[cells[i], c]
                    panels[i, c, at] = factor * offset
                    squares += offset * offset
                panels[i, d, at] = squares if norm == SQUARES else 0


def scan(
    const real[:, ::1] rows, const Py_ssize_t[::1] visitors,
    const Py_ssize_t[::1] cells, int norm, const real[:, ::1] centres,
    const real[:, :, ::1] panels, const Py_ssize_t[::1] starts, Py_ssize_t length,
    uint64_t[:, ::1] keys, Py_ssize_t[::1] counts, float[::1] limits,
    real[:, ::1] scratch,
):
    """Offer the members of cells[a] to the shortlist of row visitors[a].

    Visits to the same cell should be consecutive. Cell c has the panels from
    starts[c] to starts[c + 1], which must not be none. On return, no list is longer
    than `length`, and the limit of a full one is its worst score.
    """
    cdef Py_ssize_t n = rows.shape[0], d = rows.shape[1], at
    require(n == keys.shape[0] == counts.shape[0] == limits.shape[0] > 0)
    require(0 < length <= keys.shape[1] - PANEL and scratch.shape[0] >= ROWS)
    require(d == centres.shape[1] == panels.shape[1] - 1 == scratch.shape[1] > 0)
    require(panels.shape[2] == PANEL and cells.shape[0] == visitors.shape[0])
    require(starts.shape[0] == centres.shape[0] + 1)
    for at in range(n):
        require(0 <= counts[at] <= length)
    for at in range(cells.shape[0]):
        require(0 <= visitors[at] < n and 0 <= cells[at] < centres.shape[0])
        require(0 <= starts[cells[at]] < starts[cells[at] + 1] <= panels.shape[0])
    cdef Shortlists lists = Shortlists(
        &keys[0, 0], &counts[0], &limits[0], length, keys.shape[1]
    )
    with nogil:
        if norm == MANHATTAN:
            _scan(MANHATTAN, &lists, rows, visitors, cells, centres, panels, starts,
                  &scratch[0, 0])
        elif norm == CHEBYSHEV:
            _scan(CHEBYSHEV, &lists, rows, visitors, cells, centres, panels, starts,
                  &scratch[0, 0])
        else:
            _scan(PRODUCTS, &lists, rows, visitors, cells, centres, panels, starts,
                  &scratch[0, 0])
        for at in range(n):
            if counts[at] >= length:
                _cut(&lists, at)


cdef inline void _measure(
    int norm, const real* row, const real** others, Py_ssize_t d, real* out
) noexcept nogil:
    cdef vec[ABREAST] totals
    cdef vec x
    cdef Py_ssize_t a, step, c = d - d % LANES
    for a in range(ABREAST):
        x = load_some(row + c, d - c, 0) - load_some(others[a] + c, d - c, 0)
        totals[a] = fold(norm, splat(0), x)
    for step in range(d // LANES):
        x = load(row + step * LANES)
        for a in range(ABREAST):
            totals[a] = fold(norm, totals[a], x - load(others[a] + step * LANES))
    for a in range(ABREAST):
        out[a] = -least(-totals[a]) if norm == CHEBYSHEV else total(totals[a])


def measure(
    const real[:, ::1] rows, const real[:, ::1] reference, int norm,
    const int32_t[:, ::1] candidates, real[:, ::1] out,
):
    """Set out[i, a] to the distance from row i to reference row candidates[i, a]."""
    cdef Py_ssize_t n = rows.shape[0], d = rows.shape[1], count = candidates.shape[1]
    cdef Py_ssize_t i, a, step, first
    cdef (const real*)[ABREAST] others
    cdef real[ABREAST] found
    require(n == candidates.shape[0] == out.shape[0] and count == out.shape[1])
    require(reference.shape[1] == d > 0)
    for i in range(n):
        for a in range(count):
            require(0 <= candidates[i, a] < reference.shape[0])
    with nogil:
        for i in range(n):
            for step in range(n_steps(count, ABREAST)):
                first = step * ABREAST
                for a in range(ABREAST):
                    others[a] = &reference[candidates[i, min(first + a, count - 1)], 0]
                if norm == MANHATTAN:
                    _measure(MANHATTAN, &rows[i, 0], others, d, found)
                elif norm == CHEBYSHEV:
                    _measure(CHEBYSHEV, &rows[i, 0], others, d, found)
                else:
                    _measure(SQUARES, &rows[i, 0], others, d, found)
                for a in range(min(<Py_ssize_t>ABREAST, count - first)):
                    if norm == EUCLIDEAN:
                        found[a] = sqrt(found[a])
                    out[i, first + a] = found[a]
