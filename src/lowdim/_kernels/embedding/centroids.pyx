"""The gradient of the stress between the centroids of a map's cells."""

from libc.stdint cimport int32_t
from simd cimport (
    LANES, dot, load_some, n_steps, real, require, splat, store_some, total, vec,
    vrsqrt,
)


cdef void _outward(
    Py_ssize_t a, const real[:, ::1] centroids, const real[::1] masses,
    const real* targets, real* ratios, real* out,
) noexcept nogil:
    """The Guttman transform of cell a: g = Σ m′·(δ / d)·(c − c′) over all cells."""
    cdef Py_ssize_t width = centroids.shape[0], m = masses.shape[0], step, at, axis
    cdef vec offset, squares, ratio, sums
    for step in range(n_steps(m, LANES)):
        at, squares = step * LANES, splat(1e-30)
        for axis in range(width):
            offset = load_some(&centroids[axis, at], m - at, 0)
            offset -= splat(centroids[axis, a])
            squares += offset * offset
        ratio = load_some(targets + at, m - at, 0) * vrsqrt(squares)
        store_some(ratios + at, m - at, ratio * load_some(&masses[at], m - at, 0))
    for axis in range(width):
        sums = splat(0)
        for step in range(n_steps(m, LANES)):
            at = step * LANES
            offset = load_some(&centroids[axis, at], m - at, 0)
            offset = splat(centroids[axis, a]) - offset
            sums += offset * load_some(ratios + at, m - at, 0)
        out[axis] = total(sums)


cdef inline void _gather(
    Py_ssize_t width, const real[:, ::1] places, const int32_t[::1] cells,
    const real[::1] weights, real[:, ::1] sums,
) noexcept nogil:
    cdef Py_ssize_t i, axis
    for i in range(places.shape[0]):
        for axis in range(width):
            sums[axis, cells[i]] += weights[i] * places[i, axis]


cdef inline void _share_out(
    Py_ssize_t width, const real[:, ::1] places, const int32_t[::1] cells,
    const real[::1] weights, const real[:, ::1] centroids, const real[:, ::1] slopes,
    real reach, real[:, ::1] out,
) noexcept nogil:
    cdef Py_ssize_t i, axis
    cdef real offset, squares, share
    for i in range(places.shape[0]):
        squares = reach
        for axis in range(width):
            offset = places[i, axis] - centroids[axis, cells[i]]
            squares += offset * offset
        share = weights[i] / squares
        for axis in range(width):
            out[i, axis] = share * slopes[cells[i], axis]


def add_up(
    const real[:, ::1] places, const int32_t[::1] cells, const real[::1] weights,
    real[:, ::1] sums,
):
    """Set each column of `sums` to one cell's weighted sum. `cells` must be valid."""
    require(places.shape[0] == cells.shape[0] == weights.shape[0])
    require(places.shape[1] == sums.shape[0])
    sums[:] = 0
    with nogil:
        if places.shape[1] == 2:
            _gather(2, places, cells, weights, sums)
        else:
            _gather(places.shape[1], places, cells, weights, sums)


def stress_slopes(
    const real[:, ::1] places, const int32_t[::1] cells, const real[::1] weights,
    const real[:, ::1] centroids, const real[::1] masses, const real[:, ::1] targets,
    real[:, ::1] slopes, real[::1] ratios, real[:, ::1] out,
):
    """Set `out` to weight · f / (1 + R² + |y − c|²) for each point.

    Its cell has the centroid c and the slope f = Σ m′·(1 − s·δ / d)·(c − c′), where δ
    is the target, and s is such that the slopes neither grow nor shrink the map. R² is
    the centroids' mean squared radius. `cells` must be valid, and `masses` sum to 1.
    `slopes` and `ratios` are scratch.
    """
    cdef Py_ssize_t n = places.shape[0], width = places.shape[1], m = masses.shape[0]
    cdef Py_ssize_t axis, a
    cdef real mean, scale, spread = 0, outward = 0
    require(n == cells.shape[0] == weights.shape[0] == out.shape[0])
    require(0 < width == out.shape[1] == centroids.shape[0] == slopes.shape[1])
    require(0 < m == targets.shape[0] == targets.shape[1] == ratios.shape[0])
    require(m == centroids.shape[1] == slopes.shape[0])
    with nogil:
        for a in range(m):
            _outward(a, centroids, masses, &targets[a, 0], &ratios[0], &slopes[a, 0])
        # f = (c − mean) − s·g, and s solves Σ m·(c − mean)·f = 0.
        for axis in range(width):
            mean = dot(&centroids[axis, 0], &masses[0], m)
            for a in range(m):
                spread += masses[a] * (centroids[axis, a] - mean) ** 2
                outward += masses[a] * (centroids[axis, a] - mean) * slopes[a, axis]
        scale = spread / outward if outward > 1e-20 else 0
        for axis in range(width):
            mean = dot(&centroids[axis, 0], &masses[0], m)
            for a in range(m):
                slopes[a, axis] = centroids[axis, a] - mean - scale * slopes[a, axis]
        if width == 2:
            _share_out(2, places, cells, weights, centroids, slopes, 1 + spread, out)
        else:
            _share_out(width, places, cells, weights, centroids, slopes, 1 + spread,
                       out)
