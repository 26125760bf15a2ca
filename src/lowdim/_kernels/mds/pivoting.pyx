"""Demartines and Hérault's rule: hold one point, the pivot, and move all the others.

Around y_i, y_j moves by min(1, rate · w_ij) · (δ_ij / d_ij − 1) · (y_j − y_i), so
a full step sets d_ij to δ_ij. Given where each pivot stood, the other points are
independent of one another. `record` runs steps among the pivots themselves and notes
those places in `stands`. `replay` sends any other points through the same steps.
"""

from libc.stdlib cimport free, malloc
from libc.string cimport memcpy
from pairs cimport INVERSE, STEP, UNIFORM, least_square, pair_weights, prefetch
from simd cimport (
    LANES, load_some, n_steps, real, require, splat, store_some, vec, vmin, vrsqrt,
)

cdef enum:
    VECTORS = 4  # One vector's move is a long chain, so several go side by side.
    LINE = 16  # Reals that fill whole cache lines.


cdef struct Step:
    # One pivot against n points.
    const real* pivot
    real rate
    real reach
    const real* delta
    const real* weights  # May be NULL.
    const real* next_delta
    real* Y
    Py_ssize_t stride
    Py_ssize_t n


cdef inline void _move(
    int weighting, Py_ssize_t p, Step step, Py_ssize_t j, int n_vectors,
    Py_ssize_t count,
) noexcept nogil:
    cdef vec[VECTORS] squared, stretch
    cdef vec y, target, inverse, share
    cdef Py_ssize_t v, axis, at
    for v in range(n_vectors):
        squared[v] = least_square()
    for axis in range(p):
        for v in range(n_vectors):
            y = load_some(step.Y + axis * step.stride + j + v * LANES, count, 0)
            y -= splat(step.pivot[axis])
            squared[v] += y * y
    for v in range(n_vectors):
        at = j + v * LANES
        prefetch(step.next_delta, at)
        target, inverse = load_some(step.delta + at, count, -1), vrsqrt(squared[v])
        share = splat(step.rate) * pair_weights(
            weighting, target, squared[v] * inverse, step.reach
        )
        if step.weights != NULL:
            share *= load_some(step.weights + at, count, 0)
        stretch[v] = vmin(share, splat(1)) * (target * inverse - splat(1))
    for axis in range(p):
        for v in range(n_vectors):
            at = axis * step.stride + j + v * LANES
            y = load_some(step.Y + at, count, 0)
            y += stretch[v] * (y - splat(step.pivot[axis]))
            store_some(step.Y + at, count, y)


cdef inline void _move_all(int weighting, Py_ssize_t p, Step step) noexcept nogil:
    cdef real[3] held  # A copy that no store can alias stays in registers.
    cdef Py_ssize_t j
    if p <= 3:
        for j in range(p):
            held[j] = step.pivot[j]
        step.pivot = held
    j = 0
    while j + VECTORS * LANES <= step.n:
        _move(weighting, p, step, j, VECTORS, LANES)
        j += VECTORS * LANES
    while j < step.n:
        _move(weighting, p, step, j, 1, step.n - j)
        j += LANES


cdef inline void _step_for_any_p(int weighting, Py_ssize_t p, Step step) noexcept nogil:
    if p == 2:
        _move_all(weighting, 2, step)
    elif p == 3:
        _move_all(weighting, 3, step)
    else:
        _move_all(weighting, p, step)


cdef void _step(int weighting, Py_ssize_t p, Step step) noexcept nogil:
    """One step, by a loop compiled for its weighting and dimension."""
    if step.weights == NULL and weighting == UNIFORM:
        _step_for_any_p(UNIFORM, p, step)
    elif step.weights == NULL and weighting == INVERSE:
        _step_for_any_p(INVERSE, p, step)
    elif step.weights == NULL and weighting == STEP:
        _step_for_any_p(STEP, p, step)
    else:
        _move_all(weighting, p, step)


cdef int _run(
    const real[:, ::1] delta, const real[:, ::1] weights, int weighting,
    const Py_ssize_t[::1] pivots, const real[::1] rates, const real[::1] reaches,
    const real[:, ::1] stands, real* record_to, real[:, ::1] Y,
    Py_ssize_t start, Py_ssize_t stop,
) except -1:
    cdef Py_ssize_t p = Y.shape[0], n = Y.shape[1], t, i, axis
    cdef bint weighted = weights is not None, has_reach = reaches is not None
    cdef Step step
    require(0 <= start < stop <= n == delta.shape[1] and stands.shape[1] == p > 0)
    require(pivots.shape[0] == rates.shape[0] == stands.shape[0])
    require(not has_reach or reaches.shape[0] == rates.shape[0])
    if weighted:
        require(weights.shape[0] == delta.shape[0] and weights.shape[1] == n)
    for t in range(pivots.shape[0]):
        require(0 <= pivots[t] < delta.shape[0])
        require(record_to == NULL or start <= pivots[t] < stop)
    # Work on a copy that is aligned, and shares no cache line with another thread.
    step.n, step.stride = stop - start, n_steps(stop - start, LINE) * LINE
    cdef real* memory = <real*>malloc((p * step.stride + LINE) * sizeof(real))
    if memory == NULL:
        raise MemoryError
    step.Y = memory + LINE - <size_t>memory // sizeof(real) % LINE
    with nogil:
        for axis in range(p):
            memcpy(step.Y + axis * step.stride, &Y[axis, start], step.n * sizeof(real))
        for t in range(pivots.shape[0]):
            i = pivots[t]
            for axis in range(p if record_to else 0):
                record_to[t * p + axis] = step.Y[axis * step.stride + i - start]
            step.pivot, step.rate = &stands[t, 0], rates[t]
            step.delta = &delta[i, start]
            step.reach = reaches[t] if has_reach else 1
            step.weights = &weights[i, start] if weighted else NULL
            step.next_delta = &delta[pivots[min(t + 2, pivots.shape[0] - 1)], start]
            _step(weighting, p, step)
        for axis in range(p):
            memcpy(&Y[axis, start], step.Y + axis * step.stride, step.n * sizeof(real))
        free(memory)
    return 0


def record(
    const real[:, ::1] delta, const real[:, ::1] weights, int weighting,
    const Py_ssize_t[::1] pivots, const real[::1] rates, const real[::1] reaches,
    real[:, ::1] stands, real[:, ::1] Y, Py_ssize_t start, Py_ssize_t stop,
):
    """Take each pivot in turn among points start…stop, and note where it stands."""
    require(stands.shape[0] > 0 and stands.shape[1] > 0)
    _run(delta, weights, weighting, pivots, rates, reaches, stands, &stands[0, 0], Y,
         start, stop)


def replay(
    const real[:, ::1] delta, const real[:, ::1] weights, int weighting,
    const Py_ssize_t[::1] pivots, const real[::1] rates, const real[::1] reaches,
    const real[:, ::1] stands, real[:, ::1] Y, Py_ssize_t start, Py_ssize_t stop,
):
    """Send points start…stop through recorded steps. delta[i, j] is pivot i to j."""
    _run(delta, weights, weighting, pivots, rates, reaches, stands, NULL, Y,
         start, stop)
