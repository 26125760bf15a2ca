"""Weighted stress, Σw(δ − d)², with its gradient and its sums row by row.

A pair pulls on y_j with w · (1 − δ/d) · (y_j − y_i), which is half the gradient,
and on y_i with the opposite.
"""

cimport pairs
from libc.math cimport INFINITY
from libc.stdlib cimport free, malloc
from pairs cimport least_square, pair_weights, prefetch, squared_distances
from simd cimport (
    LANES, load, load_some, n_steps, real, require, splat, store, store_some, vec,
    vrsqrt, vsqrt, vsum,
)

UNIFORM = pairs.UNIFORM
INVERSE = pairs.INVERSE
STEP = pairs.STEP
EXPONENTIAL = pairs.EXPONENTIAL

cdef enum:
    ROWS = 4  # Rows that go together share the map's loads, and hide their latency.
    MAX_PLACING_STEPS = 200


cdef struct Tile:
    # A few points, of which the r-th is paired with the first n + r of a map.
    const real* points
    const real* delta
    const real* weights  # May be NULL.
    const real* Y
    Py_ssize_t stride
    Py_ssize_t n
    real intercept  # Under uniform weighting, the target is intercept + slope · δ.
    real slope


cdef inline vec _pull(
    int weighting, Py_ssize_t p, int n_rows, Tile tile, Py_ssize_t j, bint whole,
    real* on_points, real* on_others,
) noexcept nogil:
    """Add the pulls of a vector of pairs for each row, and return their stress."""
    cdef vec[ROWS] squared, tension
    cdef vec y, gap, delta, inverse, excess, pull, total = splat(0)
    cdef Py_ssize_t r, axis, at, own
    cdef Py_ssize_t count = LANES if whole else tile.n + n_rows - 1 - j
    for r in range(n_rows):
        squared[r] = least_square()
    for axis in range(p):
        y = load_some(tile.Y + axis * tile.stride + j, count, 0)
        for r in range(n_rows):
            gap = y - splat(tile.points[r * p + axis])
            squared[r] += gap * gap
    for r in range(n_rows):
        at, own = r * tile.stride + j, LANES if whole else tile.n + r - j
        prefetch(tile.delta, at + ROWS * tile.stride if n_rows > 1 else at)
        delta, inverse = load_some(tile.delta + at, own, -1), vrsqrt(squared[r])
        excess = squared[r] * inverse - (
            splat(tile.intercept) + splat(tile.slope) * delta
            if weighting == pairs.UNIFORM else delta
        )
        pull = excess * pair_weights(weighting, delta, splat(0), 1)
        if tile.weights != NULL:
            pull *= load_some(tile.weights + at, own, 0)
        total += pull * excess
        tension[r] = pull * inverse
    for axis in range(p):
        at = axis * tile.stride + j
        y = load_some(tile.Y + at, count, 0)
        pull = load_some(on_others + at, count, 0) if on_others else splat(0)
        for r in range(n_rows):
            gap, own = y - splat(tile.points[r * p + axis]), (r * p + axis) * LANES
            store(on_points + own, load(on_points + own) - tension[r] * gap)
            pull += tension[r] * gap
        if on_others:
            store_some(on_others + at, count, pull)
    return total


cdef inline double _pull_all(
    int weighting, Py_ssize_t p, int n_rows, Tile tile, real* on_points,
    real* on_others,
) noexcept nogil:
    cdef real[3 * ROWS] held  # Copies that no store can alias stay in registers.
    cdef real[3 * ROWS * LANES] held_pulls
    cdef real* pulls = &held_pulls[0] if p <= 3 else on_points
    cdef vec total = splat(0)
    cdef Py_ssize_t k, j = 0
    if p <= 3:
        for k in range(n_rows * p):
            held[k] = tile.points[k]
        tile.points = held
    for k in range(n_rows * p):
        store(pulls + k * LANES, splat(0))
    while j + LANES <= tile.n:
        total += _pull(weighting, p, n_rows, tile, j, True, pulls, on_others)
        j += LANES
    while j < tile.n + n_rows - 1:
        total += _pull(weighting, p, n_rows, tile, j, False, pulls, on_others)
        j += LANES
    for k in range(n_rows * p):
        on_points[k] = vsum(load(pulls + k * LANES))
    return vsum(total)


cdef inline double _pull_for_any_p(
    int weighting, Py_ssize_t p, int n_rows, Tile tile, real* on_points,
    real* on_others,
) noexcept nogil:
    if p == 2:
        return _pull_all(weighting, 2, n_rows, tile, on_points, on_others)
    if p == 3:
        return _pull_all(weighting, 3, n_rows, tile, on_points, on_others)
    return _pull_all(weighting, p, n_rows, tile, on_points, on_others)


cdef double _tile_stress(
    int weighting, Py_ssize_t p, int n_rows, Tile tile, real* on_points,
    real* on_others,
) noexcept nogil:
    """The stress of ROWS rows or of one, by a loop compiled for the case.

    Their pulls go to the start of `on_points`, which has LANES times their room.
    """
    if weighting == pairs.INVERSE and n_rows == ROWS:
        return _pull_for_any_p(pairs.INVERSE, p, ROWS, tile, on_points, on_others)
    if weighting == pairs.INVERSE:
        return _pull_for_any_p(pairs.INVERSE, p, 1, tile, on_points, on_others)
    if n_rows == ROWS:
        return _pull_for_any_p(pairs.UNIFORM, p, ROWS, tile, on_points, on_others)
    return _pull_for_any_p(pairs.UNIFORM, p, 1, tile, on_points, on_others)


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
    cdef Py_ssize_t p = Y.shape[0], n = Y.shape[1], i, r, axis, n_rows
    cdef bint weighted = weights is not None
    cdef double total = 0
    _require_pairs(delta, weights, Y)
    require(0 <= start and stop <= n == delta.shape[0])
    require(pulls.shape[0] == p and pulls.shape[1] == n)
    cdef real* points = _scratch(ROWS * p * (1 + LANES))
    cdef real* on_points = points + ROWS * p
    cdef Tile tile = Tile(points, NULL, NULL, &Y[0, 0], n, 0, intercept, slope)
    with nogil:
        for axis in range(p):
            for i in range(n):
                pulls[axis, i] = 0
        i = start
        while i < stop:
            n_rows = ROWS if i + ROWS <= stop else 1
            for r in range(n_rows):
                for axis in range(p):
                    points[r * p + axis] = Y[axis, i + r]
            tile.delta, tile.n = &delta[i, 0], i
            tile.weights = &weights[i, 0] if weighted else NULL
            total += _tile_stress(weighting, p, n_rows, tile, on_points, &pulls[0, 0])
            for r in range(n_rows):
                for axis in range(p):
                    pulls[axis, i + r] += on_points[r * p + axis]
            i += n_rows
        free(points)
    return total


cdef inline void _add_up(
    int weighting, Py_ssize_t p, Tile row, real reach, double* out
) noexcept nogil:
    cdef Py_ssize_t step, j, term
    cdef vec target, d, w
    cdef vec[6] sums
    for term in range(6):
        sums[term] = splat(0)
    for step in range(n_steps(row.n, LANES)):
        j = step * LANES
        prefetch(row.delta, j + row.n)
        target = load_some(row.delta + j, row.n - j, -1)
        d = vsqrt(squared_distances(row.points, row.Y + j, p, row.n, row.n - j))
        w = pair_weights(weighting, target, d, reach)
        if row.weights != NULL:
            w *= load_some(row.weights + j, row.n - j, 0)
        sums[0] += w * (target - d) * (target - d)
        sums[1] += w * target * target
        sums[2] += w * d * d
        sums[3] += w * target
        sums[4] += w * d
        sums[5] += w
    for term in range(6):
        out[term] = vsum(sums[term])


def row_sums(
    const real[:, ::1] delta, const real[:, ::1] weights, int weighting, double reach,
    const real[:, ::1] points, const real[:, ::1] Y, double[:, ::1] out,
):
    """For each of `points` against the map: Σw(δ − d)², Σwδ², Σwd², Σwδ, Σwd, Σw."""
    cdef Py_ssize_t p = Y.shape[0], m = Y.shape[1], i
    cdef bint weighted = weights is not None
    _require_pairs(delta, weights, Y)
    require(points.shape[0] == out.shape[0] == delta.shape[0])
    require(points.shape[1] == p and out.shape[1] == 6)
    cdef Tile row = Tile(NULL, NULL, NULL, &Y[0, 0], m, m, 0, 1)
    with nogil:
        for i in range(delta.shape[0]):
            row.points, row.delta = &points[i, 0], &delta[i, 0]
            row.weights = &weights[i, 0] if weighted else NULL
            if p == 2:
                _add_up(weighting, 2, row, reach, &out[i, 0])
            else:
                _add_up(weighting, p, row, reach, &out[i, 0])


def column_sums(
    const real[:, ::1] delta, int weighting, const real[:, ::1] points,
    const real[:, ::1] Y, real[:, ::1] out,
):
    """For each point of the map against all `points`: Σw(δ − d)², Σwδ² and Σwd²."""
    cdef Py_ssize_t p = Y.shape[0], n = Y.shape[1], i, j, step, term
    cdef vec target, d, w
    cdef vec[3] sums
    _require_pairs(delta, None, Y)
    require(points.shape[0] == delta.shape[0] and points.shape[1] == p)
    require(out.shape[0] == 3 and out.shape[1] == n)
    with nogil:
        for step in range(n_steps(n, LANES)):
            j = step * LANES
            for term in range(3):
                sums[term] = splat(0)
            for i in range(delta.shape[0]):
                target = load_some(&delta[i, j], n - j, -1)
                d = vsqrt(squared_distances(&points[i, 0], &Y[0, j], p, n, n - j))
                w = pair_weights(weighting, target, d, 1)
                sums[0] += w * (target - d) * (target - d)
                sums[1] += w * target * target
                sums[2] += w * d * d
            for term in range(3):
                store_some(&out[term, j], n - j, sums[term])


cdef void _descend(
    Tile row, Py_ssize_t p, double safe_step, double tol, real* best, real* scratch
) noexcept nogil:
    """Minimise one point's own stress from `best`, by Barzilai-Borwein steps.

    A step of 1/Σw is the majorisation step and never raises the stress, so it is
    the fallback whenever a longer one does.
    """
    cdef real* trial = scratch
    cdef real* best_pull = scratch + p
    cdef real* pull = scratch + 2 * p
    cdef double value, lowest = INFINITY, step = 0, moved, bend, shift, steepness
    cdef Py_ssize_t axis, _
    row.points = trial
    for axis in range(p):
        best_pull[axis] = 0
    for _ in range(MAX_PLACING_STEPS):
        for axis in range(p):
            trial[axis] = best[axis] - step * best_pull[axis]
        value = _tile_stress(pairs.UNIFORM, p, 1, row, pull, NULL)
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
        if step * steepness <= tol * value:
            return


def place(
    const real[:, ::1] delta, const real[:, ::1] weights, int weighting,
    const real[:, ::1] Y, real[:, ::1] points, double tol,
):
    """Move each of `points` downhill on its own stress against the map.

    It stops once a step promises less than a share `tol` of that stress.
    """
    cdef Py_ssize_t p = Y.shape[0], m = Y.shape[1], i, j, step
    cdef bint weighted = weights is not None
    cdef vec w, total
    _require_pairs(delta, weights, Y)
    require(points.shape[0] == delta.shape[0] and points.shape[1] == p)
    cdef real* own = _scratch(m + 2 * p + p * LANES)
    cdef Tile row = Tile(NULL, NULL, own, &Y[0, 0], m, m, 0, 1)
    with nogil:
        for i in range(delta.shape[0]):
            row.delta, total = &delta[i, 0], splat(0)
            for step in range(n_steps(m, LANES)):
                j = step * LANES
                w = pair_weights(
                    weighting, load_some(row.delta + j, m - j, -1), splat(0), 1
                )
                if weighted:
                    w *= load_some(&weights[i, j], m - j, 0)
                store_some(own + j, m - j, w)
                total += w
            if vsum(total) > 0:
                _descend(row, p, 1 / vsum(total), tol, &points[i, 0], own + m)
        free(own)
