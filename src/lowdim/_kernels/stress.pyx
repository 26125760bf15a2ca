"""Weighted stress, Σw(δ − d)², with its gradient and its sums row by row.

A pair pulls on y_j with w · (1 − δ/d) · (y_j − y_i), which is half the gradient,
and on y_i with the opposite.
"""

cimport pairs
from libc.math cimport INFINITY
from libc.stdlib cimport free, malloc
from pairs cimport inverse_root, pair_weights, squared_gaps
from simd cimport (
    LANES, load, load_some, n_steps, real, require, splat, store, store_some, vec,
    vsqrt, vsum,
)

UNIFORM = pairs.UNIFORM
INVERSE = pairs.INVERSE
STEP = pairs.STEP
EXPONENTIAL = pairs.EXPONENTIAL

cdef enum:
    MAX_PLACING_STEPS = 200


cdef struct Row:
    # One point's pairs with the first n points of a map.
    const real* point
    const real* delta
    const real* weights  # May be NULL.
    const real* Y
    Py_ssize_t stride
    Py_ssize_t n
    real intercept  # Under uniform weighting, the target is intercept + slope · δ.
    real slope


cdef inline vec _pull(
    int weighting, Py_ssize_t p, Row row, Py_ssize_t j, Py_ssize_t count,
    real* on_point, real* on_others,
) noexcept nogil:
    """Add the pulls of a vector of pairs, and return their stress."""
    cdef vec delta = load_some(row.delta + j, count, -1), target = delta
    if weighting == pairs.UNIFORM:
        target = splat(row.intercept) + splat(row.slope) * delta
    cdef vec squared = squared_gaps(row.point, row.Y + j, p, row.stride, count)
    cdef vec inverse = inverse_root(squared), pull
    cdef vec excess = squared * inverse - target
    cdef vec tension = excess * pair_weights(weighting, delta, splat(0), 1)
    cdef Py_ssize_t axis, at
    if row.weights != NULL:
        tension *= load_some(row.weights + j, count, 0)
    for axis in range(p):
        at = axis * row.stride + j
        pull = tension * inverse * (
            load_some(row.Y + at, count, 0) - splat(row.point[axis])
        )
        store(on_point + axis * LANES, load(on_point + axis * LANES) - pull)
        if on_others != NULL:
            pull += load_some(on_others + at, count, 0)
            store_some(on_others + at, count, pull)
    return tension * excess


cdef inline double _pull_all(
    int weighting, Py_ssize_t p, Row row, real* on_point, real* on_others
) noexcept nogil:
    cdef real[3] held  # Copies that no store can alias stay in registers.
    cdef real[3 * LANES] held_pulls
    cdef real* pulls = &held_pulls[0] if p <= 3 else on_point
    cdef vec total = splat(0)
    cdef Py_ssize_t axis, j = 0
    if p <= 3:
        for axis in range(p):
            held[axis] = row.point[axis]
        row.point = held
    for axis in range(p):
        store(pulls + axis * LANES, splat(0))
    while j + LANES <= row.n:
        total += _pull(weighting, p, row, j, LANES, pulls, on_others)
        j += LANES
    if j < row.n:
        total += _pull(weighting, p, row, j, row.n - j, pulls, on_others)
    for axis in range(p):
        on_point[axis] = vsum(load(pulls + axis * LANES))
    return vsum(total)


cdef inline double _pull_for_any_p(
    int weighting, Py_ssize_t p, Row row, real* on_point, real* on_others
) noexcept nogil:
    if p == 2:
        return _pull_all(weighting, 2, row, on_point, on_others)
    if p == 3:
        return _pull_all(weighting, 3, row, on_point, on_others)
    return _pull_all(weighting, p, row, on_point, on_others)


cdef double _row_stress(
    int weighting, Py_ssize_t p, Row row, real* on_point, real* on_others
) noexcept nogil:
    """A row's stress. Sets on_point[:p] to its pull, using p · LANES of scratch."""
    if weighting == pairs.INVERSE:
        return _pull_for_any_p(pairs.INVERSE, p, row, on_point, on_others)
    return _pull_for_any_p(pairs.UNIFORM, p, row, on_point, on_others)


cdef real* _scratch(Py_ssize_t count) except NULL:
    cdef real* memory = <real*>malloc(count * sizeof(real))
    if memory == NULL:
        raise MemoryError
    return memory


cdef int _require_pairs(
    const real[:, ::1] delta, const real[:, ::1] weights, const real[:, ::1] Y
) except -1:
    require(delta.shape[1] == Y.shape[1] > 0 and Y.shape[0] > 0)
    return require(weights is None or (
        weights.shape[0] == delta.shape[0] and weights.shape[1] == delta.shape[1]
    ))


def gradient(
    const real[:, ::1] delta, const real[:, ::1] weights, int weighting,
    const real[:, ::1] Y, real[:, ::1] pulls, Py_ssize_t start, Py_ssize_t stop,
    double intercept=0, double slope=1,
):
    """The stress of the pairs j < i, start ≤ i < stop. Sets `pulls` to their pulls."""
    cdef Py_ssize_t p = Y.shape[0], n = Y.shape[1], i, axis
    cdef bint weighted = weights is not None
    cdef double total = 0
    _require_pairs(delta, weights, Y)
    require(0 <= start and stop <= n == delta.shape[0])
    require(pulls.shape[0] == p and pulls.shape[1] == n)
    cdef real* point = _scratch(p + p * LANES)
    cdef Row row = Row(point, NULL, NULL, &Y[0, 0], n, 0, intercept, slope)
    with nogil:
        for axis in range(p):
            for i in range(n):
                pulls[axis, i] = 0
        for i in range(start, stop):
            for axis in range(p):
                point[axis] = Y[axis, i]
            row.delta, row.n = &delta[i, 0], i
            row.weights = &weights[i, 0] if weighted else NULL
            total += _row_stress(weighting, p, row, point + p, &pulls[0, 0])
            for axis in range(p):
                pulls[axis, i] += point[p + axis]
        free(point)
    return total


def row_sums(
    const real[:, ::1] delta, const real[:, ::1] weights, int weighting, double reach,
    const real[:, ::1] points, const real[:, ::1] Y, double[:, ::1] out,
):
    """For each of `points` against the map: Σw(δ − d)², Σwδ², Σwd², Σwδ, Σwd, Σw."""
    cdef Py_ssize_t p = Y.shape[0], m = Y.shape[1], i, j, step, term
    cdef bint weighted = weights is not None
    cdef vec target, d, w
    cdef vec[6] sums
    _require_pairs(delta, weights, Y)
    require(points.shape[0] == out.shape[0] == delta.shape[0])
    require(points.shape[1] == p and out.shape[1] == 6)
    with nogil:
        for i in range(delta.shape[0]):
            for term in range(6):
                sums[term] = splat(0)
            for step in range(n_steps(m, LANES)):
                j = step * LANES
                target = load_some(&delta[i, j], m - j, -1)
                d = vsqrt(squared_gaps(&points[i, 0], &Y[0, j], p, m, m - j))
                w = pair_weights(weighting, target, d, reach)
                if weighted:
                    w *= load_some(&weights[i, j], m - j, 0)
                sums[0] += w * (target - d) * (target - d)
                sums[1] += w * target * target
                sums[2] += w * d * d
                sums[3] += w * target
                sums[4] += w * d
                sums[5] += w
            for term in range(6):
                out[i, term] = vsum(sums[term])


cdef void _descend(
    Row row, Py_ssize_t p, double safe_step, real* best, real* scratch
) noexcept nogil:
    """Minimise one point's own stress from `best`, by Barzilai-Borwein steps.

    A step of 1/Σw is the majorisation step and never raises the stress, so it is
    the fallback whenever a longer one does.
    """
    cdef real* trial = scratch
    cdef real* best_pull = scratch + p
    cdef real* pull = scratch + 2 * p
    cdef double value, lowest = INFINITY, step = 0, moved, bend, shift, steepness
    cdef double resolution = 1e-12 if sizeof(real) == 4 else 1e-20
    cdef Py_ssize_t axis, _
    row.point = trial
    for axis in range(p):
        best_pull[axis] = 0
    for _ in range(MAX_PLACING_STEPS):
        for axis in range(p):
            trial[axis] = best[axis] - step * best_pull[axis]
        value = _row_stress(pairs.UNIFORM, p, row, pull, NULL)
        if not value < lowest:
            if step <= safe_step:
                return
            step = max(safe_step, step / 4)
            continue
        moved = bend = steepness = 0
        for axis in range(p):
            shift = trial[axis] - best[axis]
            moved += shift * shift
            bend += shift * (pull[axis] - best_pull[axis])
            steepness += pull[axis] * pull[axis]
            best[axis], best_pull[axis] = trial[axis], pull[axis]
        lowest = value
        step = max(safe_step, moved / bend if bend > 0 else 2 * step)
        if step * steepness <= resolution * value:
            return


def place(
    const real[:, ::1] delta, int weighting, double reach, const real[:, ::1] Y,
    real[:, ::1] points,
):
    """Move each of `points` to the minimum of its own stress against the map.

    Weights that depend on d are fixed where the point starts, so that it is not
    drawn across a tear.
    """
    cdef Py_ssize_t p = Y.shape[0], m = Y.shape[1], i, j, step
    cdef vec target, w, d, total
    _require_pairs(delta, None, Y)
    require(points.shape[0] == delta.shape[0] and points.shape[1] == p)
    cdef real* weights = _scratch(m + 2 * p + p * LANES)
    cdef Row row = Row(NULL, NULL, weights, &Y[0, 0], m, m, 0, 1)
    with nogil:
        for i in range(delta.shape[0]):
            row.delta, total = &delta[i, 0], splat(0)
            for step in range(n_steps(m, LANES)):
                j = step * LANES
                d = vsqrt(squared_gaps(&points[i, 0], &Y[0, j], p, m, m - j))
                target = load_some(row.delta + j, m - j, -1)
                w = pair_weights(weighting, target, d, reach)
                store_some(weights + j, m - j, w)
                total += w
            if vsum(total) > 0:
                _descend(row, p, 1 / vsum(total), &points[i, 0], weights + m)
        free(weights)
