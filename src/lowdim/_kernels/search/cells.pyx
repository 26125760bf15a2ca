"""Euclidean Voronoi cells: each row's nearest prototypes, and sums by cell.

Half of |x − c|² is |x|²/2 + (|c|²/2 − x·c), so prototypes rank by the score in
brackets, at one multiply-add a column. Scores suffer cancellation, so they only
shortlist: whatever lies within rounding of the lowest is measured directly. The
winner is thus that of a brute-force search, with ties going to the lower number.

Differences are multiplied by `zoom`, a power of two that keeps their squares in
range whatever the data's units.
"""

from libc.math cimport INFINITY, NAN
from scores cimport PANEL, TILE, only_below, rounding, score, shift
from simd cimport (
    LANES, least, load, load_some, n_steps, real, require, splat, store_some, total,
    vec, vmax, vmin,
)

# For the callers, who allocate the scratch.
TILE_ROWS = TILE

cdef struct Search:
    const real* prototypes
    Py_ssize_t m, d
    real zoom
    real rounding

cdef struct Winner:
    Py_ssize_t label
    real square


cdef inline Search _search(const real[:, ::1] prototypes, real zoom) noexcept nogil:
    cdef Py_ssize_t m = prototypes.shape[0], d = prototypes.shape[1]
    return Search(&prototypes[0, 0], m, d, zoom, rounding(d))


cdef inline real _square(Search s, const real* row, Py_ssize_t label) noexcept nogil:
    cdef const real* c = s.prototypes + label * s.d
    cdef vec t, tally = splat(0), zoom = splat(s.zoom)
    cdef Py_ssize_t at = 0
    while at + LANES <= s.d:
        t = (load(row + at) - load(c + at)) * zoom
        tally += t * t
        at += LANES
    if at < s.d:
        t = (load_some(row + at, s.d - at, 0) - load_some(c + at, s.d - at, 0)) * zoom
        tally += t * t
    return total(tally)


cdef double _precise_square(Search s, const real* row, Py_ssize_t label) noexcept nogil:
    cdef double t, tally = 0
    cdef Py_ssize_t at
    for at in range(s.d):
        t = (<double>row[at] - s.prototypes[label * s.d + at]) * s.zoom
        tally += t * t
    return tally


cdef inline void _challenge(
    Search s, const real* row, Py_ssize_t label, Winner* best
) noexcept nogil:
    cdef real square = _square(s, row, label)
    cdef double lead
    if not square <= best.square * (1 + s.rounding):
        return
    if square >= best.square * (1 - s.rounding):
        lead = _precise_square(s, row, best.label) - _precise_square(s, row, label)
        if lead < 0 or (lead == 0 and best.label < label):
            return
    best[0] = Winner(label, square)


cdef inline Winner _pick(
    Search s, const real* row, real length, real* scores
) noexcept nogil:
    """The nearest prototype, whose score is then struck out. `length` is |x|²."""
    cdef vec left = splat(INFINITY), right = left
    cdef real limit
    cdef Winner best = Winner(0, INFINITY)
    cdef Py_ssize_t j, at
    for j in range(n_steps(s.m, PANEL)):
        left = vmin(left, load(scores + j * PANEL))
        right = vmin(right, load(scores + j * PANEL + LANES))
    limit = least(vmin(left, right))
    # A rival has |c| ≤ |x| + |x − c|, which bounds the terms of its score. The last
    # term covers products that underflow.
    limit += s.rounding * (4 * length + 4 * max(length + 2 * limit, 0)) + <real>1e-36
    at = only_below(scores, s.m, limit)
    if at >= 0:
        best = Winner(at, _square(s, row, at))
    else:
        for at in range(s.m):
            if scores[at] < limit:
                _challenge(s, row, at, &best)
    scores[best.label] = INFINITY
    return best


def lay_out(
    const real[:, ::1] points, const real[:, :, ::1] axes, real zoom, real[::1] centre,
    real[:, :, ::1] panels, real[::1] halves,
):
    """Choose a centre, and fill zeroed panels with runs of scores as long as `halves`.

    With x and each point c measured from the centre and zoomed, the first run scores
    |c|²/2 − x·c, and its padding infinity. Each of c's axes a, if it has any, adds a
    run that scores a·(x − c). `halves` gets each |c|²/2.
    """
    cdef Py_ssize_t m = axes.shape[0], p = axes.shape[1], d = axes.shape[2]
    cdef Py_ssize_t width = halves.shape[0], j, k, c
    require(0 < m == points.shape[0] <= width and points.shape[1] == d > 0)
    require(centre.shape[0] == d and panels.shape[0] * PANEL >= (p + 1) * width)
    require(panels.shape[1] == d + 1 and panels.shape[2] == PANEL)
    cdef real* line
    cdef real back, weight, bias
    with nogil:
        _middle(&points[0, 0], m, d, &centre[0])
        for j in range(m):
            for k in range(p + 1):
                line = &panels[(k * width + j) // PANEL, 0, (k * width + j) % PANEL]
                bias = 0
                for c in range(d):
                    back = (centre[c] - points[j, c]) * zoom
                    line[c * PANEL] = weight = axes[j, k - 1, c] if k else back
                    bias += weight * back
                if k == 0:
                    halves[j] = bias = bias / 2
                line[d * PANEL] = bias
        for j in range(m, width):
            panels[j // PANEL, d, j % PANEL] = INFINITY


cdef void _middle(
    const real* points, Py_ssize_t m, Py_ssize_t d, real* out
) noexcept nogil:
    """Where scores are most precise: a median of a few, which no outlier drags off."""
    cdef Py_ssize_t count = min(m, 9), step, at, i, j
    cdef vec[9] kept
    cdef vec new
    for step in range(n_steps(d, LANES)):
        at = step * LANES
        for i in range(count):
            new = load_some(points + i * m // count * d + at, d - at, 0)
            for j in range(i):
                kept[j], new = vmin(kept[j], new), vmax(kept[j], new)
            kept[i] = new
        store_some(out + at, d - at, kept[count // 2])


def nearest(
    const real[:, ::1] rows, const real[:, ::1] prototypes, const real[::1] centre,
    real zoom, const real[:, :, ::1] panels, real[::1] scratch,
    Py_ssize_t[:, ::1] labels, double[:, ::1] squares,
):
    """Find the nearest prototypes, and their zoomed squared distances, in order.

    Only rows whose first label is negative are searched. One that holds NaN, or
    overflows, gets a square that is not finite. `centre` and `panels` are those of
    `lay_out`.
    """
    cdef Py_ssize_t n = rows.shape[0], d = rows.shape[1], m = prototypes.shape[0]
    cdef Py_ssize_t k = labels.shape[1], stride = panels.shape[0] * PANEL
    require(prototypes.shape[1] == centre.shape[0] == d > 0 and 0 < k <= m <= stride)
    require(panels.shape[1] == d + 1 and panels.shape[2] == PANEL)
    require(labels.shape[0] == squares.shape[0] == n and squares.shape[1] == k)
    require(scratch.shape[0] >= TILE * (stride + d))
    cdef Search s = _search(prototypes, zoom)
    cdef real* scores = &scratch[0]
    cdef real* shifted = scores + TILE * stride
    cdef Py_ssize_t[TILE] waiting
    cdef real[TILE] lengths
    cdef Py_ssize_t i, r, place, count = 0
    cdef Winner best
    with nogil:
        for i in range(n):
            if labels[i, 0] < 0:
                lengths[count] = shift(
                    &rows[i, 0], &centre[0], d, zoom, shifted + count * d
                )
                if lengths[count] < 1e30:
                    waiting[count] = i
                    count += 1
                else:
                    for place in range(k):
                        labels[i, place], squares[i, place] = 0, NAN
            if count < TILE and i < n - 1:
                continue
            score(count, shifted, d, &panels[0, 0, 0], stride, scores)
            for r in range(count):
                for place in range(k):
                    best = _pick(
                        s, &rows[waiting[r], 0], lengths[r], scores + r * stride
                    )
                    labels[waiting[r], place] = best.label
                    squares[waiting[r], place] = best.square
            count = 0


def nearest_from_hints(
    const real[:, ::1] rows, const real[:, ::1] prototypes, real zoom,
    const Py_ssize_t[:, ::1] neighbours, const real[:, ::1] separations,
    Py_ssize_t[:, ::1] labels, double[:, ::1] squares,
):
    """Turn a guess at each row's label into the true one, or into −1 if that is dear.

    By the triangle inequality, a prototype that beats the guess g lies within
    2|x − g| of g. So only g's first few `neighbours` need measuring: `separations` has
    their zoomed squared distances from g, ascending.
    """
    cdef Py_ssize_t n = rows.shape[0], m = prototypes.shape[0], k = separations.shape[1]
    cdef Py_ssize_t i, at, guess
    require(prototypes.shape[1] == rows.shape[1] > 0 and m > 0)
    require(neighbours.shape[0] == separations.shape[0] == m)
    require(neighbours.shape[1] == k > 0)
    require(labels.shape[0] == squares.shape[0] == n)
    require(labels.shape[1] == squares.shape[1] == 1)
    cdef Search s = _search(prototypes, zoom)
    cdef Winner best
    cdef real reach
    with nogil:
        for i in range(n):
            guess, labels[i, 0] = labels[i, 0], -1
            if not 0 <= guess < m:
                continue
            best = Winner(guess, _square(s, &rows[i, 0], guess))
            reach = 4 * best.square * (1 + 4 * s.rounding)
            if not reach < separations[guess, k - 1]:
                continue
            for at in range(k):
                if separations[guess, at] > reach:
                    break
                if neighbours[guess, at] != guess and 0 <= neighbours[guess, at] < m:
                    _challenge(s, &rows[i, 0], neighbours[guess, at], &best)
            labels[i, 0], squares[i, 0] = best.label, best.square


def add_offsets(
    const real[:, ::1] rows, const real[:, ::1] origins, const Py_ssize_t[::1] labels,
    double[:, ::1] sums,
):
    """Add rows[i] − origins[c] to sums[c], where c = labels[i]."""
    cdef Py_ssize_t n = rows.shape[0], d = rows.shape[1], m = sums.shape[0], i, at
    cdef const real* row
    cdef const real* origin
    cdef double* tally
    require(origins.shape[0] == m and origins.shape[1] == sums.shape[1] == d > 0)
    require(labels.shape[0] == n)
    for i in range(n):
        require(0 <= labels[i] < m)
    with nogil:
        for i in range(n):
            row, origin = &rows[i, 0], &origins[labels[i], 0]
            tally = &sums[labels[i], 0]
            for at in range(d):
                tally[at] += <double>row[at] - origin[at]


def blur(const real[:, :, ::1] values, const real[::1] taps, real[:, :, ::1] out):
    """out[i, j] = Σ taps[|t|] · values[i, j + t], with nothing beyond the ends."""
    cdef Py_ssize_t side = values.shape[1], width = values.shape[2]
    cdef Py_ssize_t reach = taps.shape[0] - 1, i, j, other, step, at
    require(out.shape[0] == values.shape[0] and out.shape[1] == side)
    require(out.shape[2] == width)
    cdef vec tally, line
    with nogil:
        for i in range(values.shape[0]):
            for j in range(side):
                for step in range(n_steps(width, LANES)):
                    at, tally = step * LANES, splat(0)
                    for other in range(max(0, j - reach), min(side, j + reach + 1)):
                        line = load_some(&values[i, other, at], width - at, 0)
                        tally += splat(taps[max(other - j, j - other)]) * line
                    store_some(&out[i, j, at], width - at, tally)
