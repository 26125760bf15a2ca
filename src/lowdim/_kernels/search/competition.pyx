"""Prototypes that compete for rows, under any of the pairwise kernel's norms.

Prototypes lie in that kernel's panels, so that every inner loop runs over them.
NaN in a row is a missing value: its column neither counts in a distance nor
moves a prototype.
"""

from folds cimport CHEBYSHEV, MANHATTAN, ROOTS, SQUARES, finish, fold
from libc.math cimport INFINITY, exp, isnan
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy
from simd cimport (
    LANES, any_less, if_less, load, n_steps, real, require, splat, store, vdecay, vec,
)

cdef enum:
    PANEL = 2 * LANES
    FEW = 24  # Up to this many ranks, insertion beats a radix sort.
    FADED = 8  # A pull of exp(−FADED) times the winner's is dropped.


cdef inline void _fold_panels(
    int norm, int n_panels, const real* row, const real* panels, Py_ssize_t d, real* out
) noexcept nogil:
    cdef vec[8] totals
    cdef vec x, t
    cdef Py_ssize_t c, v
    for v in range(2 * n_panels):
        totals[v] = splat(0)
    for c in range(d):
        if not isnan(row[c]):
            x = splat(row[c])
            for v in range(2 * n_panels):
                t = x - load(panels + (v // 2 * d + c) * PANEL + v % 2 * LANES)
                totals[v] = fold(norm, totals[v], t)
    for v in range(2 * n_panels):
        store(out + v * LANES, totals[v])


cdef inline void _fold_all(
    int norm, const real* row, const real* panels, Py_ssize_t m, Py_ssize_t d, real* out
) noexcept nogil:
    cdef Py_ssize_t j = 0, n_panels = n_steps(m, PANEL)
    while j + 4 <= n_panels:
        _fold_panels(norm, 4, row, panels + j * d * PANEL, d, out + j * PANEL)
        j += 4
    while j < n_panels:
        _fold_panels(norm, 1, row, panels + j * d * PANEL, d, out + j * PANEL)
        j += 1
    for j in range(m, n_panels * PANEL):
        out[j] = INFINITY


cdef void _measure(
    int norm, const real* row, const real* panels, Py_ssize_t m, Py_ssize_t d, real* out
) noexcept nogil:
    """Totals that rise with the distance to each prototype. Padding gets infinity."""
    if norm == MANHATTAN:
        _fold_all(MANHATTAN, row, panels, m, d, out)
    elif norm == CHEBYSHEV:
        _fold_all(CHEBYSHEV, row, panels, m, d, out)
    elif norm == ROOTS:
        _fold_all(ROOTS, row, panels, m, d, out)
    else:
        _fold_all(SQUARES, row, panels, m, d, out)


cdef int _check(
    const real[:, ::1] rows, const real[:, :, ::1] panels, Py_ssize_t m
) except -1:
    require(panels.shape[1] == rows.shape[1] > 0 and panels.shape[2] == PANEL)
    return require(m > 0 and panels.shape[0] == n_steps(m, PANEL))


def partial_distances(
    const real[:, ::1] rows, const real[:, :, ::1] panels, Py_ssize_t m, int norm,
    real[:, ::1] out,
):
    """Distances over each row's known columns. `out` is as wide as the panels."""
    _check(rows, panels, m)
    require(out.shape[0] == rows.shape[0] and out.shape[1] == panels.shape[0] * PANEL)
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(rows.shape[0]):
            _measure(norm, &rows[i, 0], &panels[0, 0, 0], m, rows.shape[1], &out[i, 0])
            for j in range(out.shape[1] // LANES):
                store(&out[i, j * LANES], finish(norm, load(&out[i, j * LANES])))


cdef inline void _rank_few(
    const real* totals, Py_ssize_t m, Py_ssize_t k, Py_ssize_t* ranked
) noexcept nogil:
    cdef real[FEW] kept
    cdef Py_ssize_t step, j, at
    for at in range(k):
        kept[at], ranked[at] = INFINITY, 0
    for step in range(n_steps(m, LANES)):
        if any_less(load(totals + step * LANES), splat(kept[k - 1])):
            for j in range(step * LANES, (step + 1) * LANES):
                if totals[j] < kept[k - 1]:
                    at = k - 1
                    while at > 0 and totals[j] < kept[at - 1]:
                        kept[at], ranked[at] = kept[at - 1], ranked[at - 1]
                        at -= 1
                    kept[at], ranked[at] = totals[j], j


cdef inline int _byte(float total, int place) noexcept nogil:
    """Floats that are not negative sort as their bits do."""
    cdef uint32_t bits
    memcpy(&bits, &total, 4)
    return bits >> (8 * place) & 255


cdef void _rank_all(
    const real* totals, Py_ssize_t m, Py_ssize_t* ranked, Py_ssize_t* spare
) noexcept nogil:
    """A radix sort, in four passes that end in `ranked`."""
    cdef int32_t[257] starts
    cdef Py_ssize_t j
    cdef int place, byte
    for j in range(m):
        ranked[j] = j
    for place in range(4):
        for byte in range(257):
            starts[byte] = 0
        for j in range(m):
            starts[_byte(totals[j], place) + 1] += 1
        for byte in range(256):
            starts[byte + 1] += starts[byte]
        for j in range(m):
            byte = _byte(totals[ranked[j]], place)
            spare[starts[byte]] = ranked[j]
            starts[byte] += 1
        ranked, spare = spare, ranked


cdef inline void _pull(
    const real* row, real* panels, Py_ssize_t m, Py_ssize_t d, const real* shares
) noexcept nogil:
    """Move each prototype by its share of the way to the row."""
    cdef vec left, right, x
    cdef real* line
    cdef Py_ssize_t j, c
    for j in range(n_steps(m, PANEL)):
        left, right = load(shares + j * PANEL), load(shares + j * PANEL + LANES)
        if any_less(splat(0), left + right):
            for c in range(d):
                if not isnan(row[c]):
                    x, line = splat(row[c]), panels + (j * d + c) * PANEL
                    store(line, load(line) + left * (x - load(line)))
                    line += LANES
                    store(line, load(line) + right * (x - load(line)))


def by_rank(
    const real[:, ::1] rows, real[:, :, ::1] panels, Py_ssize_t m, int norm,
    const double[::1] rates, const double[::1] widths, real[::1] scratch,
    Py_ssize_t[:, ::1] ranks,
):
    """Neural gas: each row pulls the prototype of rank k by rate · exp(−k / width).

    With a width of 0 only the winner moves, which is competitive learning.
    """
    _check(rows, panels, m)
    require(rates.shape[0] == widths.shape[0] == rows.shape[0])
    require(scratch.shape[0] == panels.shape[0] * PANEL)
    require(ranks.shape[0] == 2 and ranks.shape[1] == m)
    cdef Py_ssize_t d = rows.shape[1], i, j, k
    cdef double share, decay
    with nogil:
        for i in range(rows.shape[0]):
            _measure(norm, &rows[i, 0], &panels[0, 0, 0], m, d, &scratch[0])
            k, decay = 1, 0
            if widths[i] > 0:
                k = <Py_ssize_t>min(<double>m, 1 + FADED * widths[i])
                decay = exp(-1 / widths[i])
            if k <= FEW:
                _rank_few(&scratch[0], m, k, &ranks[0, 0])
            else:
                _rank_all(&scratch[0], m, &ranks[0, 0], &ranks[1, 0])
            for j in range(scratch.shape[0]):
                scratch[j] = 0
            share = rates[i]
            for j in range(k):
                scratch[ranks[0, j]] = share
                share *= decay
            _pull(&rows[i, 0], &panels[0, 0, 0], m, d, &scratch[0])


def on_grid(
    const real[:, ::1] rows, real[:, :, ::1] panels, Py_ssize_t m, int norm,
    const double[::1] rates, const double[::1] widths, real[::1] scratch,
    const real[:, :, ::1] positions,
):
    """Kohonen's rule: each row pulls a unit by rate · exp(−g² / 2·width²).

    g is the distance from the winner between `positions`, which are packed too.
    """
    _check(rows, panels, m)
    require(rates.shape[0] == widths.shape[0] == rows.shape[0])
    require(scratch.shape[0] == panels.shape[0] * PANEL)
    require(positions.shape[0] == panels.shape[0] and positions.shape[2] == PANEL)
    require(0 < positions.shape[1] <= 3)
    cdef Py_ssize_t d = rows.shape[1], p = positions.shape[1], i, j, winner
    cdef real[3] place
    cdef vec exponent, share, steepness
    with nogil:
        for i in range(rows.shape[0]):
            _measure(norm, &rows[i, 0], &panels[0, 0, 0], m, d, &scratch[0])
            _rank_few(&scratch[0], m, 1, &winner)
            for j in range(p):
                place[j] = positions[winner // PANEL, j, winner % PANEL]
            _measure(SQUARES, place, &positions[0, 0, 0], m, p, &scratch[0])
            steepness = splat(0.5 / (widths[i] * widths[i]))
            for j in range(scratch.shape[0] // LANES):
                exponent, share = load(&scratch[j * LANES]) * steepness, splat(0)
                if any_less(exponent, splat(FADED)):
                    share = splat(rates[i]) * vdecay(exponent)
                    share = if_less(exponent, splat(FADED), share)
                store(&scratch[j * LANES], share)
            _pull(&rows[i, 0], &panels[0, 0, 0], m, d, &scratch[0])


def medians(
    const real[::1] values, const Py_ssize_t[::1] labels, const Py_ssize_t[::1] starts,
    const Py_ssize_t[::1] units, const double[::1] weights, double[:, ::1] scratch,
    real[::1] out,
):
    """Each unit's weighted median of ascending `values`, whose cells are `labels`.

    Cell s gives weights[e] to units[e], for starts[s] ≤ e < starts[s + 1]. As the
    values go by, a unit's running weight reaches half its total at the lower
    median, and passes it at the upper. A unit without weight keeps what `out` had.
    """
    cdef Py_ssize_t m = out.shape[0], i, e, s, unit
    require(labels.shape[0] == values.shape[0] and units.shape[0] == weights.shape[0])
    require(scratch.shape[0] == 2 and scratch.shape[1] == starts.shape[0] - 1 == m > 0)
    for s in range(m):
        require(0 <= starts[s] <= starts[s + 1] <= units.shape[0])
    for e in range(units.shape[0]):
        require(0 <= units[e] < m)
    for i in range(labels.shape[0]):
        require(0 <= labels[i] < m)
    cdef double* counts = &scratch[0, 0]
    cdef double* to_go = &scratch[1, 0]
    with nogil:
        for s in range(m):
            counts[s] = to_go[s] = 0
        for i in range(labels.shape[0]):
            counts[labels[i]] += 1
        for s in range(m):
            for e in range(starts[s], starts[s + 1]):
                to_go[units[e]] += counts[s] * weights[e] / 2
        for i in range(labels.shape[0]):
            for e in range(starts[labels[i]], starts[labels[i] + 1]):
                unit = units[e]
                if to_go[unit] > 0:
                    out[unit] = values[i]
                elif to_go[unit] == 0:
                    out[unit] += (values[i] - out[unit]) / 2
                to_go[unit] -= weights[e]
