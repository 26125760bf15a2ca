"""A mosaic of planes: each row's nearest, its coordinates there, and sums by cell.

A plane has a mean c and orthonormal axes a. Its squared distance from x is
|x − c|² − Σ(a·(x − c))², which takes p + 1 affine scores. As in cells.pyx, these
suffer cancellation and only shortlist, and differences are multiplied by `zoom`.
"""

from libc.math cimport INFINITY
from scores cimport PANEL, TILE, least, only_below, rounding, score, shift, total
from simd cimport (
    LANES, load, load_some, n_steps, real, require, splat, store,
    store_some, vec, vmin,
)

cdef struct Mosaic:
    const real* means
    const real* axes
    Py_ssize_t m, p, d
    real zoom


cdef Mosaic _mosaic(
    const real[:, ::1] rows, const real[:, ::1] means, const real[:, :, ::1] axes,
    real zoom,
) except *:
    cdef Py_ssize_t m = axes.shape[0], p = axes.shape[1], d = axes.shape[2]
    require(rows.shape[1] == means.shape[1] == d > 0 and means.shape[0] == m > 0 < p)
    return Mosaic(&means[0, 0], &axes[0, 0, 0], m, p, d, zoom)


cdef int _check(const Py_ssize_t[::1] labels, Py_ssize_t n, Py_ssize_t m) except -1:
    cdef Py_ssize_t i
    require(labels.shape[0] == n)
    for i in range(n):
        require(0 <= labels[i] < m)
    return 0


cdef inline real _dot(const real* a, const real* b, Py_ssize_t d) noexcept nogil:
    cdef vec products = splat(0)
    cdef Py_ssize_t step, at
    for step in range(n_steps(d, LANES)):
        at = step * LANES
        products += load_some(a + at, d - at, 0) * load_some(b + at, d - at, 0)
    return total(products)


cdef inline real _residual(
    Mosaic s, Py_ssize_t label, const real* offset, real* point
) noexcept nogil:
    """Write an offset's coordinates, and return the squared length of the rest."""
    cdef const real* axes = s.axes + label * s.p * s.d
    cdef vec rest, squares = splat(0)
    cdef Py_ssize_t k, step, at
    for k in range(s.p):
        point[k] = _dot(offset, axes + k * s.d, s.d)
    for step in range(n_steps(s.d, LANES)):
        at = step * LANES
        rest = load_some(offset + at, s.d - at, 0)
        for k in range(s.p):
            rest -= splat(point[k]) * load_some(axes + k * s.d + at, s.d - at, 0)
        squares += rest * rest
    return total(squares)


cdef inline real _cost(
    Mosaic s, const real* row, Py_ssize_t label, real* scratch
) noexcept nogil:
    """The squared distance, and a trace of that to the mean, which settles ties."""
    cdef real square = shift(row, s.means + label * s.d, s.d, s.zoom, scratch)
    cdef real trace = 1e-11 if sizeof(real) == 4 else 1e-22
    return _residual(s, label, scratch, scratch + s.d) + trace * square


cdef inline Py_ssize_t _pick(
    Mosaic s, const real* row, real length, real* scores, const real* halves,
    Py_ssize_t width, real* scratch,
) noexcept nogil:
    """`length` is |x|², and `halves` has each |c|²/2. Scores become lower bounds."""
    cdef real doubt = (4 + 2 * s.p) * rounding(s.d), limit, cost, lowest = INFINITY
    cdef vec half, along, slack, ceiling = splat(INFINITY)
    cdef Py_ssize_t j, k, at, best
    for j in range(width // LANES):
        at = j * LANES
        half = load(scores + at)
        for k in range(1, s.p + 1):
            along = load(scores + k * width + at)
            half -= splat(0.5) * along * along
        slack = splat(doubt) * (splat(length / 2) + load(halves + at))
        ceiling = vmin(half + slack, ceiling)
        store(scores + at, half - slack)
    limit = least(ceiling) + <real>1e-36
    best = only_below(scores, s.m, limit)
    if best >= 0:
        return best
    for at in range(s.m):
        if scores[at] < limit:
            cost = _cost(s, row, at, scratch)
            if cost < lowest:
                best, lowest = at, cost
    return max(best, 0)


def nearest(
    const real[:, ::1] rows, const real[:, ::1] means, const real[:, :, ::1] axes,
    real zoom, const real[::1] centre, const real[:, :, ::1] panels,
    const real[::1] halves, real[::1] scratch, Py_ssize_t[::1] labels,
):
    """Find each row's nearest plane.

    With x and c measured from `centre` and zoomed, the panels give p + 1 runs of
    scores, each as long as `halves`: |c|²/2 − x·c, which is infinite for padding,
    and then a·(x − c) for each axis.
    """
    cdef Mosaic s = _mosaic(rows, means, axes, zoom)
    cdef Py_ssize_t n = rows.shape[0], d = s.d, width = halves.shape[0]
    cdef Py_ssize_t stride = panels.shape[0] * PANEL, tile, first, count, r
    require(labels.shape[0] == n and centre.shape[0] == d)
    require(width >= s.m and width % LANES == 0 and stride >= (s.p + 1) * width)
    require(panels.shape[1] == d + 1 and panels.shape[2] == PANEL)
    require(scratch.shape[0] >= TILE * (stride + d + s.p))
    cdef real* scores = &scratch[0]
    cdef real* shifted = scores + TILE * stride
    cdef real[TILE] lengths
    with nogil:
        for tile in range(n_steps(n, TILE)):
            first = tile * TILE
            count = min(TILE, n - first)
            for r in range(count):
                lengths[r] = shift(
                    &rows[first + r, 0], &centre[0], d, zoom, shifted + r * d
                )
            score(count, shifted, d, &panels[0, 0, 0], stride, scores)
            for r in range(count):
                labels[first + r] = _pick(
                    s, &rows[first + r, 0], lengths[r], scores + r * stride,
                    &halves[0], width, shifted,
                )


def project(
    const real[:, ::1] rows, const real[:, ::1] means, const real[:, :, ::1] axes,
    real zoom, const Py_ssize_t[::1] labels, real[::1] scratch, real[:, ::1] points,
    double[::1] squares,
):
    """Each row's zoomed coordinates on its plane, and squared distance from it."""
    cdef Mosaic s = _mosaic(rows, means, axes, zoom)
    cdef Py_ssize_t n = rows.shape[0], i
    _check(labels, n, s.m)
    require(points.shape[0] == squares.shape[0] == n and points.shape[1] == s.p)
    require(scratch.shape[0] >= s.d)
    with nogil:
        for i in range(n):
            shift(&rows[i, 0], &means[labels[i], 0], s.d, zoom, &scratch[0])
            squares[i] = _residual(s, labels[i], &scratch[0], &points[i, 0])


def add_moments(
    const real[:, ::1] rows, const real[:, ::1] means, const real[:, :, ::1] axes,
    real zoom, const Py_ssize_t[::1] labels, real[::1] scratch, real[:, :, ::1] sums,
):
    """Add (1, point) ⊗ offset to each row's cell, and total the squared distances."""
    cdef Mosaic s = _mosaic(rows, means, axes, zoom)
    cdef Py_ssize_t n = rows.shape[0], d = s.d, i, k
    _check(labels, n, s.m)
    require(sums.shape[0] == s.m and sums.shape[1] == s.p + 1 and sums.shape[2] == d)
    require(scratch.shape[0] >= d + s.p)
    cdef real* offset = &scratch[0]
    cdef real* point = offset + d
    cdef double squares = 0
    with nogil:
        for i in range(n):
            shift(&rows[i, 0], &means[labels[i], 0], d, zoom, offset)
            squares += _residual(s, labels[i], offset, point)
            for k in range(s.p + 1):
                _add(&sums[labels[i], k, 0], point[k - 1] if k else 1, offset, d)
    return squares


cdef inline void _add(
    real* line, real weight, const real* offset, Py_ssize_t d
) noexcept nogil:
    cdef vec term
    cdef Py_ssize_t step, at
    for step in range(n_steps(d, LANES)):
        at = step * LANES
        term = splat(weight) * load_some(offset + at, d - at, 0)
        store_some(line + at, d - at, load_some(line + at, d - at, 0) + term)
