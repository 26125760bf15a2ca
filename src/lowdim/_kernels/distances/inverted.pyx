"""Distances between sparse rows, through an inverted index of the reference rows.

With t the difference in a column, Σt², Σ|t| and the count of t ≠ 0 are each
A + B − 2S. A and B are the rows' own totals, and S is a sum over only the columns
that both rows have. For each column, the index lists the reference rows that have
it. The commonest columns would make most of that work, so they are kept as dense
panels instead, where a vector of reference rows is served at once.

The subtraction loses the digits of a near pair, which is therefore measured again
by merging its two rows. Other orders have no such formula, and merge every pair.
"""

from libc.math cimport INFINITY, fabs, pow
from libc.stdint cimport int32_t
from libc.stdlib cimport free, malloc
from simd cimport (
    LANES, any_less, if_less, load, load_some, n_steps, real, require, splat, store,
    store_some, unless_less, vabs, vec, vmax, vmin,
)

cdef enum:
    VECTORS = 8
    PANEL = VECTORS * LANES
    # The reference rows whose sums a row keeps in the nearest cache.
    TILE = 2048
    STRIDE = TILE + PANEL  # No power of two, at which rows would evict each other.
    BURST = 8
    # A pair is near if A + B is this many times its total.
    CANCELLATION = 256


cdef struct Rows:
    const real* values
    const int32_t* columns
    const Py_ssize_t* starts
    Py_ssize_t n


# An entry of a row. For a common column, `at` is its place in a panel. For a rare
# one, the postings from `at` to `stop` are still to be visited.
cdef struct Entry:
    real value
    Py_ssize_t at
    Py_ssize_t stop


def panel_width():
    """How many reference rows make a panel."""
    return <Py_ssize_t>PANEL


cdef Rows _rows(tuple csr) except *:
    """Pointers into a valid CSR matrix's arrays, which the caller keeps alive."""
    cdef const real[::1] values = csr[0]
    cdef const int32_t[::1] columns = csr[1]
    cdef const Py_ssize_t[::1] starts = csr[2]
    cdef Rows rows = Rows(NULL, NULL, NULL, starts.shape[0] - 1)
    require(rows.n >= 0 and starts[0] == 0)
    require(starts[rows.n] == values.shape[0] == columns.shape[0])
    rows.starts = &starts[0]
    if values.shape[0]:
        rows.values, rows.columns = &values[0], &columns[0]
    return rows


cdef inline double _fold(double order, double total, double t) noexcept nogil:
    if order == 2:
        return total + t * t
    if order == 1:
        return total + fabs(t)
    if order == INFINITY:
        return max(total, fabs(t))
    if order == 0:
        return total + (t != 0)
    return total + pow(fabs(t), order)


cdef inline double _merged(
    double order, Rows* a, Py_ssize_t i, Rows* b, Py_ssize_t j, double unit
) noexcept nogil:
    cdef Py_ssize_t e = a.starts[i], f = b.starts[j]
    cdef Py_ssize_t e_stop = a.starts[i + 1], f_stop = b.starts[j + 1]
    cdef double total = 0, t
    cdef bint left, right
    while e < e_stop and f < f_stop:
        left, right = a.columns[e] <= b.columns[f], b.columns[f] <= a.columns[e]
        t = left * a.values[e] - right * b.values[f]
        total, e, f = _fold(order, total, t / unit), e + left, f + right
    for e in range(e, e_stop):
        total = _fold(order, total, a.values[e] / unit)
    for f in range(f, f_stop):
        total = _fold(order, total, b.values[f] / unit)
    return total


def fill_by_merging(tuple rows, tuple reference, double order, real[:, ::1] out):
    """Set out[i, j] to the Minkowski distance from row i to reference row j.

    Rows are the values, int32 columns and intp starts of canonical CSR.
    """
    cdef Rows a = _rows(rows), b = _rows(reference)
    cdef Py_ssize_t i, j
    cdef double peak
    require(out.shape[0] == a.n and out.shape[1] <= b.n and order > 0)
    with nogil:
        for i in range(a.n):
            for j in range(out.shape[1]):
                out[i, j] = peak = _merged(INFINITY, &a, i, &b, j, 1)
                if order < INFINITY and peak > 0:
                    out[i, j] *= pow(_merged(order, &a, i, &b, j, peak), 1 / order)


def fill_chosen(
    tuple rows, const real[::1] own, tuple reference, const real[::1] totals,
    const int32_t[:, ::1] chosen, real[::1] scratch, real[:, ::1] out,
):
    """Set out[i, c] to Σt² from row i to reference row chosen[i, c].

    A row is spread out in `scratch`, which is all zero. One too wide for it is merged.
    """
    cdef Rows a = _rows(rows), b = _rows(reference)
    cdef Py_ssize_t i, c, j, e
    cdef size_t width = scratch.shape[0]
    cdef double shared
    cdef bint fits
    require(out.shape[0] == chosen.shape[0] == own.shape[0] == a.n)
    require(out.shape[1] == chosen.shape[1] and totals.shape[0] == b.n)
    for i in range(a.n):
        for c in range(chosen.shape[1]):
            require(0 <= chosen[i, c] < b.n)
    with nogil:
        for i in range(a.n):
            fits = True
            for e in range(a.starts[i], a.starts[i + 1]):
                fits = fits and <size_t>a.columns[e] < width
                if fits:
                    scratch[a.columns[e]] = a.values[e]
            for c in range(chosen.shape[1]):
                j, shared = chosen[i, c], 0
                for e in range(b.starts[j], b.starts[j + 1]):
                    if <size_t>b.columns[e] < width:
                        shared += scratch[b.columns[e]] * b.values[e]
                out[i, c] = own[i] + totals[j] - 2 * shared
                if not (fits and CANCELLATION * out[i, c] > own[i] + totals[j]):
                    out[i, c] = _merged(2, &a, i, &b, j, 1)
            for e in range(a.starts[i], a.starts[i + 1]):
                if <size_t>a.columns[e] < width:
                    scratch[a.columns[e]] = 0


cdef inline vec _shared(int order, vec a, vec b) noexcept nogil:
    """A column's part of S, for a ≠ 0."""
    cdef vec zero = splat(0), half = splat(0.5)
    if order == 2:
        return a * b
    if order == 1:  # The smaller magnitude, if the signs agree.
        return vabs(vmin(vmax(b, vmin(a, zero)), vmax(a, zero)))
    return if_less(zero, vabs(b), half) + unless_less(zero, vabs(a - b), half)


cdef inline real _shared_by_one(int order, real a, real b) noexcept nogil:
    if order == 2:
        return a * b
    if order == 1:
        return fabs(min(max(b, min(a, 0)), max(a, 0)))
    return 1 if a == b else 0.5


cdef inline void _from_panel(
    int order, Entry* entry, Entry* stop, const real* panel, real* sums
) noexcept nogil:
    cdef vec[VECTORS] totals
    cdef Py_ssize_t v
    for v in range(VECTORS):
        totals[v] = splat(0)
    while entry < stop:
        for v in range(VECTORS):
            totals[v] += _shared(
                order, splat(entry.value), load(panel + entry.at + v * LANES)
            )
        entry += 1
    for v in range(VECTORS):
        store(sums + v * LANES, totals[v])


cdef inline void _from_postings(
    int order, Entry* entry, Entry* stop, Rows* postings, Py_ssize_t first, real* sums
) noexcept nogil:
    """Add to the sums of the tile that begins at reference row `first`."""
    cdef const int32_t* holders = postings.columns
    cdef const real* values = postings.values
    cdef Py_ssize_t[BURST] places
    cdef real[BURST] added
    cdef Py_ssize_t at, end, k
    cdef real value
    while entry < stop:
        at, end, value = entry.at, entry.stop, entry.value
        # A column's holders differ, so several loads may go before their stores.
        while at + BURST <= end and holders[at + BURST - 1] - first < TILE:
            for k in range(BURST):
                places[k] = holders[at + k] - first
                added[k] = _shared_by_one(order, value, values[at + k])
                added[k] += sums[places[k]]
            for k in range(BURST):
                sums[places[k]] = added[k]
            at += BURST
        while at < end and <size_t>(holders[at] - first) < TILE:
            sums[holders[at] - first] += _shared_by_one(order, value, values[at])
            at += 1
        entry.at = at
        entry += 1


cdef inline void _finish(
    int order, Rows* a, Py_ssize_t i, real own, Rows* b, Py_ssize_t first,
    Py_ssize_t count, const real* totals, const real* sums, real* out,
) noexcept nogil:
    cdef vec both, apart
    cdef Py_ssize_t step, at, j
    for step in range(n_steps(count, LANES)):
        at = step * LANES
        both = splat(own) + load_some(totals + at, count - at, 0)
        apart = both - splat(2) * load(sums + at)
        store_some(out + at, count - at, apart)
        if any_less(splat(CANCELLATION) * apart, both):
            for j in range(at, min(at + LANES, count)):
                if CANCELLATION * out[j] < own + totals[j]:
                    out[j] = _merged(order, a, i, b, first + j, 1)


cdef inline void _fill(
    int order, Rows* a, const real[::1] own, Entry* entries, Entry** splits, Rows* b,
    const real[::1] totals, Rows* postings, const real[:, :, ::1] panels, real* sums,
    real[:, ::1] out,
) noexcept nogil:
    cdef Py_ssize_t m = out.shape[1], tile, first, count, i, j
    for tile in range(n_steps(m, TILE)):
        first = tile * TILE
        count = min(TILE, m - first)
        for j in range(n_steps(count, PANEL)):
            for i in range(a.n):
                _from_panel(
                    order, entries + a.starts[i], splits[i],
                    &panels[first // PANEL + j, 0, 0], sums + i * STRIDE + j * PANEL,
                )
        for i in range(a.n):
            _from_postings(
                order, splits[i], entries + a.starts[i + 1], postings, first,
                sums + i * STRIDE,
            )
            _finish(
                order, a, i, own[i], b, first, count, &totals[first],
                sums + i * STRIDE, &out[i, first],
            )


cdef Entry* _sort_entries(
    Rows* a, Py_ssize_t i, const int32_t* listed_as, const int32_t* slots,
    Rows* postings, Entry* entries,
) noexcept nogil:
    """List a row's common columns and then its rare ones, whose start is returned."""
    cdef Entry* common = entries + a.starts[i]
    cdef Entry* rare = entries + a.starts[i + 1]
    cdef Py_ssize_t e, c
    for e in range(a.starts[i], a.starts[i + 1]):
        c = listed_as[e]
        if slots[c] >= 0:
            common[0] = Entry(a.values[e], slots[c] * PANEL, 0)
            common += 1
        else:
            rare -= 1
            rare[0] = Entry(a.values[e], postings.starts[c], postings.starts[c + 1])
    return rare


def fill(
    tuple rows, const real[::1] own, tuple reference, const real[::1] totals,
    const int32_t[::1] listed_as, tuple by_column, const int32_t[::1] slots,
    const real[:, :, ::1] panels, int order, real[:, ::1] out,
):
    """Set out[i, j] to Σ|t|^order from row i to reference row j, for order 0, 1 or 2.

    Rows are as in `fill_by_merging`, with no stored zeros. `own` and `totals` are
    their sums of |x|^order, and `by_column` is the reference's transpose. It may leave
    columns out, so `listed_as` has the number there of each entry's column. Where
    slots[c] ≥ 0, panels[k, slots[c], r] is column c of row k · panel_width + r.
    """
    cdef Rows a = _rows(rows), b = _rows(reference), postings = _rows(by_column)
    cdef Py_ssize_t i, n_entries = a.starts[a.n]
    require(out.shape[0] == own.shape[0] == a.n and slots.shape[0] == postings.n > 0)
    require(out.shape[1] <= totals.shape[0] == b.n <= panels.shape[0] * PANEL)
    require(panels.shape[1] > 0 and panels.shape[2] == PANEL and 0 <= order <= 2)
    require(listed_as.shape[0] == n_entries)
    for i in range(n_entries):
        require(0 <= listed_as[i] < postings.n)
        require(slots[listed_as[i]] < panels.shape[1])
    cdef const int32_t* listed = &listed_as[0] if n_entries else NULL
    cdef Entry* entries = <Entry*>malloc((n_entries + 1) * sizeof(Entry))
    cdef Entry** splits = <Entry**>malloc((a.n + 1) * sizeof(Entry*))
    cdef real* sums = <real*>malloc((a.n + 1) * STRIDE * sizeof(real))
    try:
        if entries == NULL or splits == NULL or sums == NULL:
            raise MemoryError
        with nogil:
            for i in range(a.n):
                splits[i] = _sort_entries(&a, i, listed, &slots[0], &postings, entries)
            if order == 2:
                _fill(2, &a, own, entries, splits, &b, totals, &postings, panels, sums,
                      out)
            elif order == 1:
                _fill(1, &a, own, entries, splits, &b, totals, &postings, panels, sums,
                      out)
            else:
                _fill(0, &a, own, entries, splits, &b, totals, &postings, panels, sums,
                      out)
    finally:
        free(entries)
        free(splits)
        free(sums)
