"""Blending the affine patches of a point's nearest anchors.

Anchor a predicts targets[a] + slopes[a] @ (point − sources[a]). With g its gap to
the point and R the gap of the first anchor left out, its weight is ((R − g) / g)².
That is infinite at the anchor and fades to 0 as it is left out, so the blend passes
through every anchor and is continuous.

Across a tear, predictions disagree. Starting from the nearest anchor's, the blend
is repeated over only those that lie near the last one, so it settles on one side.
"""

from libc.math cimport sqrt
from libc.stdlib cimport free, malloc
from simd cimport LANES, load_some, real, require, splat, vec, vsum

cdef enum:
    MAX_ANCHORS = 16
    MAX_ROUNDS = 50


cdef inline double _along(
    const real* slope, const real* a, const real* b, Py_ssize_t n
) noexcept nogil:
    """slope · (a − b)."""
    cdef vec total = splat(0)
    cdef Py_ssize_t c = 0
    while c < n:
        total += load_some(slope + c, n - c, 0) * (
            load_some(a + c, n - c, 0) - load_some(b + c, n - c, 0)
        )
        c += LANES
    return vsum(total)


cdef void _settle(
    const real* predictions, const double* weights, Py_ssize_t k, Py_ssize_t width,
    double tolerance, real* out,
) noexcept nogil:
    """A prediction counts fully within half the tolerance, and not beyond it."""
    cdef double[MAX_ANCHORS] trust
    cdef double gap, miss, total, change
    cdef Py_ssize_t a, c, _
    for a in range(k):
        trust[a] = 0
    for c in range(width):
        out[c] = predictions[c]
    for _ in range(MAX_ROUNDS):
        total = change = 0
        for a in range(k):
            miss = 0
            for c in range(width):
                gap = predictions[a * width + c] - out[c]
                miss += gap * gap
            gap = weights[a] * min(1.0, max(0.0, 2 - 2 * sqrt(miss) / tolerance))
            change += abs(gap - trust[a])
            trust[a] = gap
            total += gap
        if not change > 1e-9 * total > 0:
            return
        for c in range(width):
            out[c] = predictions[c]
        for a in range(1, k):
            gap = trust[a] / total
            for c in range(width):
                out[c] += gap * (predictions[a * width + c] - predictions[c])


def interpolate(
    const real[:, ::1] points, const real[:, ::1] distances,
    const Py_ssize_t[:, ::1] nearest, const real[:, ::1] sources,
    const real[:, ::1] targets, const real[:, :, ::1] slopes,
    const real[::1] tolerances, real[:, ::1] out,
):
    """`distances` ascend along a row up to R. `tolerances` are per unit of R."""
    cdef Py_ssize_t n = points.shape[0], d = points.shape[1], k = nearest.shape[1]
    cdef Py_ssize_t m = sources.shape[0], width = targets.shape[1], i, a, c, at
    cdef double[MAX_ANCHORS] weights
    cdef double radius, total, tolerance
    require(distances.shape[0] == nearest.shape[0] == out.shape[0] == n)
    require(0 < k <= MAX_ANCHORS and distances.shape[1] == k + 1)
    require(targets.shape[0] == slopes.shape[0] == tolerances.shape[0] == m)
    require(slopes.shape[1] == out.shape[1] == width > 0)
    require(slopes.shape[2] == sources.shape[1] == d > 0)
    for i in range(n):
        for a in range(k):
            require(0 <= nearest[i, a] < m)
    cdef real* predictions = <real*>malloc(k * width * sizeof(real))
    if predictions == NULL:
        raise MemoryError
    with nogil:
        for i in range(n):
            radius, total, tolerance = distances[i, k] * (1 + 1e-6) + 1e-30, 0, 0
            for a in range(k):
                at = nearest[i, a]
                for c in range(width):
                    predictions[a * width + c] = targets[at, c] + _along(
                        &slopes[at, c, 0], &points[i, 0], &sources[at, 0], d
                    )
                weights[a] = radius - distances[i, a]
                weights[a] /= distances[i, a] + 1e-30 * radius
                weights[a] *= weights[a]
                total += weights[a]
                tolerance += weights[a] * tolerances[at]
            _settle(
                predictions, weights, k, width, radius * tolerance / total, &out[i, 0]
            )
        free(predictions)
