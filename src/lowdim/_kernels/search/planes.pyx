"""A mosaic of planes: each row's nearest, its coordinates there, and sums by cell.

A plane has a mean c and orthonormal axes a. Its squared distance from x is
|x − c|² − Σ(a·(x − c))², which takes p + 1 affine scores. As in cells.pyx, these
suffer cancellation and only shortlist, and differences are multiplied by `zoom`.
"""

from libc.math cimport INFINITY, sqrt
from scores cimport PANEL, TILE, only_below, rounding, score, shift
from simd cimport (
    LANES, add_multiple, dot, least, load, load_some, n_steps, real, require, splat,
    store, total, vec, vmin,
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


cdef inline real _residual(
    Mosaic s, Py_ssize_t label, const real* offset, real* point
) noexcept nogil:
    """Write an offset's coordinates, and return the squared length of the rest."""
    cdef const real* axes = s.axes + label * s.p * s.d
    cdef vec rest, squares = splat(0)
    cdef Py_ssize_t k, step, at
    for k in range(s.p):
        point[k] = dot(offset, axes + k * s.d, s.d)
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
    """Find each row's nearest plane, from the arrays that `cells.lay_out` fills."""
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
            add_multiple(&sums[labels[i], 0, 0], 1, offset, d)
            for k in range(s.p):
                add_multiple(&sums[labels[i], k + 1, 0], point[k], offset, d)
    return squares


def turn(
    const real[:, ::1] means, const real[:, :, ::1] axes, real zoom,
    const Py_ssize_t[::1] counts, double[:, :, ::1] sums, real[:, ::1] new_means,
    real[:, :, ::1] new_axes,
):
    """One step of subspace iteration in each cell. It uses up `add_moments`' sums.

    The mean moves by the mean offset s. An axis a becomes the scatter about the new
    mean times a, which is Σ(a·offset)·offset − count·(a·s)·s.
    """
    cdef Mosaic s = _mosaic(new_means, means, axes, zoom)
    cdef Py_ssize_t m = s.m, p = s.p, d = s.d, j, k, c
    require(counts.shape[0] == sums.shape[0] == new_means.shape[0] == m and p <= d)
    require(sums.shape[1] == p + 1 and sums.shape[2] == new_axes.shape[2] == d)
    require(new_axes.shape[0] == m and new_axes.shape[1] == p)
    cdef double share, drift
    with nogil:
        for j in range(m):
            share = 1.0 / max(counts[j], 1)
            for c in range(d):
                new_means[j, c] = means[j, c] + sums[j, 0, c] * share / zoom
            for k in range(p):
                drift = 0
                for c in range(d):
                    drift += axes[j, k, c] * sums[j, 0, c]
                for c in range(d):
                    sums[j, k + 1, c] -= drift * share * sums[j, 0, c]
                _orthonormalize(&sums[j, 1, 0], k, d)
                for c in range(d):
                    new_axes[j, k, c] = sums[j, k + 1, c]


cdef void _orthonormalize(double* lines, Py_ssize_t k, Py_ssize_t d) noexcept nogil:
    """Gram-Schmidt on line k. If it adds no direction, a column's own axis stands in.

    A second pass that still takes much off shows that the first left only rounding.
    """
    cdef double* line = lines + k * d
    cdef Py_ssize_t column, c
    for column in range(d + 1):
        if _reject(lines, k, d) > 0 and _reject(lines, k, d) > 0.5:
            return
        for c in range(d):
            line[c] = c == column


cdef double _reject(double* lines, Py_ssize_t k, Py_ssize_t d) noexcept nogil:
    """Take the earlier lines out of line k, and divide it by the length returned."""
    cdef double* line = lines + k * d
    cdef double along, length
    cdef Py_ssize_t i, c
    for i in range(k):
        along = _inner(lines + i * d, line, d)
        for c in range(d):
            line[c] -= along * lines[i * d + c]
    length = sqrt(_inner(line, line, d))
    for c in range(d if length else 0):
        line[c] /= length
    return length


cdef inline double _inner(
    const double* a, const double* b, Py_ssize_t d
) noexcept nogil:
    cdef double tally = 0
    cdef Py_ssize_t c
    for c in range(d):
        tally += a[c] * b[c]
    return tally
