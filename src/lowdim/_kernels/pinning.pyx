"""The pinned rule: hold one point, and move every other along its line to it.

With y_i pinned, y_j moves by min(1, rate · w_ij) · (δ_ij / d_ij − 1) · (y_j − y_i),
so a full step sets d_ij to δ_ij. Given where each pin stood, the other points are
independent of one another. `record` runs steps among the pinned points themselves
and notes those places; `replay` sends any other points through the same steps.
"""

from pairs cimport INVERSE, STEP, UNIFORM, inverse_root, pair_weights, squared_gaps
from simd cimport LANES, load_some, real, require, splat, store_some, vec, vmin


cdef inline void _move(
    int weighting, Py_ssize_t p, const real* pin, real rate, real reach,
    const real* delta, const real* weights, real* Y, Py_ssize_t stride,
    Py_ssize_t count,
) noexcept nogil:
    cdef vec target = load_some(delta, count, -1)
    cdef vec squared = squared_gaps(pin, Y, p, stride, count)
    cdef vec inverse = inverse_root(squared), y
    cdef vec step = splat(rate) * pair_weights(
        weighting, target, squared * inverse, reach
    )
    cdef Py_ssize_t axis
    if weights != NULL:
        step *= load_some(weights, count, 0)
    step = vmin(step, splat(1)) * (target * inverse - splat(1))
    for axis in range(p):
        y = load_some(Y + axis * stride, count, 0)
        store_some(Y + axis * stride, count, y + step * (y - splat(pin[axis])))


cdef inline void _move_all(
    int weighting, Py_ssize_t p, const real* pin, real rate, real reach,
    const real* delta, const real* weights, real* Y, Py_ssize_t stride, Py_ssize_t n,
) noexcept nogil:
    cdef real[3] held  # A copy that no store can alias stays in registers.
    cdef Py_ssize_t j
    if p <= 3:
        for j in range(p):
            held[j] = pin[j]
        pin = held
    j = 0
    while j + LANES <= n:
        _move(weighting, p, pin, rate, reach, delta + j,
              weights + j if weights else NULL, Y + j, stride, LANES)
        j += LANES
    if j < n:
        _move(weighting, p, pin, rate, reach, delta + j,
              weights + j if weights else NULL, Y + j, stride, n - j)


cdef inline void _step_for_any_p(
    int weighting, Py_ssize_t p, const real* pin, real rate, real reach,
    const real* delta, real* Y, Py_ssize_t stride, Py_ssize_t n,
) noexcept nogil:
    if p == 2:
        _move_all(weighting, 2, pin, rate, reach, delta, NULL, Y, stride, n)
    elif p == 3:
        _move_all(weighting, 3, pin, rate, reach, delta, NULL, Y, stride, n)
    else:
        _move_all(weighting, p, pin, rate, reach, delta, NULL, Y, stride, n)


cdef void _step(
    int weighting, Py_ssize_t p, const real* pin, real rate, real reach,
    const real* delta, const real* weights, real* Y, Py_ssize_t stride, Py_ssize_t n,
) noexcept nogil:
    """One step, by a loop compiled for its weighting and dimension."""
    if weights == NULL and weighting == UNIFORM:
        _step_for_any_p(UNIFORM, p, pin, rate, reach, delta, Y, stride, n)
    elif weights == NULL and weighting == INVERSE:
        _step_for_any_p(INVERSE, p, pin, rate, reach, delta, Y, stride, n)
    elif weights == NULL and weighting == STEP:
        _step_for_any_p(STEP, p, pin, rate, reach, delta, Y, stride, n)
    else:
        _move_all(weighting, p, pin, rate, reach, delta, weights, Y, stride, n)


cdef int _run(
    const real[:, ::1] delta, const real[:, ::1] weights, int weighting,
    const Py_ssize_t[::1] pivots, const real[::1] rates, const real[::1] reaches,
    const real[:, ::1] pins, real* pins_to_record, real[:, ::1] Y,
    Py_ssize_t start, Py_ssize_t stop,
) except -1:
    cdef Py_ssize_t p = Y.shape[0], n = Y.shape[1], t, i, axis
    cdef bint weighted = weights is not None
    require(0 <= start < stop <= n == delta.shape[1] and pins.shape[1] == p > 0)
    require(pivots.shape[0] == rates.shape[0] == reaches.shape[0] == pins.shape[0])
    if weighted:
        require(weights.shape[0] == delta.shape[0] and weights.shape[1] == n)
    for t in range(pivots.shape[0]):
        require(0 <= pivots[t] < delta.shape[0])
        require(pins_to_record == NULL or start <= pivots[t] < stop)
    with nogil:
        for t in range(pivots.shape[0]):
            i = pivots[t]
            for axis in range(p if pins_to_record else 0):
                pins_to_record[t * p + axis] = Y[axis, i]
            _step(weighting, p, &pins[t, 0], rates[t], reaches[t], &delta[i, start],
                  &weights[i, start] if weighted else NULL, &Y[0, start], n,
                  stop - start)
    return 0


def record(
    const real[:, ::1] delta, const real[:, ::1] weights, int weighting,
    const Py_ssize_t[::1] pivots, const real[::1] rates, const real[::1] reaches,
    real[:, ::1] pins, real[:, ::1] Y, Py_ssize_t start, Py_ssize_t stop,
):
    """Pin each pivot in turn among points start…stop, noting its place in `pins`."""
    require(pins.shape[0] > 0 and pins.shape[1] > 0)
    _run(delta, weights, weighting, pivots, rates, reaches, pins, &pins[0, 0], Y,
         start, stop)


def replay(
    const real[:, ::1] delta, const real[:, ::1] weights, int weighting,
    const Py_ssize_t[::1] pivots, const real[::1] rates, const real[::1] reaches,
    const real[:, ::1] pins, real[:, ::1] Y, Py_ssize_t start, Py_ssize_t stop,
):
    """Send points start…stop through recorded steps. delta[i, j] is pivot i to j."""
    _run(delta, weights, weighting, pivots, rates, reaches, pins, NULL, Y, start, stop)
