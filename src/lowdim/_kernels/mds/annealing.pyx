"""Stochastic gradient descent on Σw(δ − d)², a pair at a time.

A pair's two points each move along the line between them, by half of
min(1, rate · w) · (δ − d), as in Zheng, Pawar and Goodman's graph drawing.

Pairs taken in any order would not be vector code. But the pairs (i, i + k mod m),
for one shift k, are two runs of neighbouring points against two others. If the rows
are in random order, such a diagonal of the matrix is as good as m random pairs.

A diagonal is stored as its two runs, before and after i + k wraps around, each
followed by PAD entries that count as missing pairs. The map's axes have PAD spare
entries too. So every load and store is of a whole vector.
"""

from pairs cimport INVERSE, UNIFORM, least_square, pair_weights
from simd cimport LANES, load, n_steps, real, require, splat, store, vec, vmin, vrsqrt

cpdef enum:
    PAD = 16  # The most lanes of any build.

cdef enum:
    TILE = 16


def gather(
    const real[:, ::1] matrix, const Py_ssize_t[::1] shifts, real[:, ::1] out
):
    """Copy a diagonal of the matrix into each row of `out`, but for its padding."""
    cdef Py_ssize_t m = matrix.shape[0], tile, at, i, k, first, stop
    require(matrix.shape[1] == m and out.shape[1] == m + 2 * PAD)
    require(out.shape[0] == shifts.shape[0])
    for at in range(shifts.shape[0]):
        require(0 < shifts[at] < m)
    with nogil:
        # A few rows at a time stay in cache from one diagonal to the next.
        for tile in range(n_steps(m, TILE)):
            first, stop = tile * TILE, min((tile + 1) * TILE, m)
            for at in range(shifts.shape[0]):
                k = shifts[at]
                for i in range(first, min(stop, m - k)):
                    out[at, i] = matrix[i, i + k]
                for i in range(max(first, m - k), stop):
                    out[at, i + PAD] = matrix[i, i + k - m]


cdef struct Run:
    # n pairs: of the points from `one` on, with those from `other` on.
    const real* delta
    const real* weights  # May be NULL.
    const real* mobility  # By point. It goes with the weights.
    real* Y
    Py_ssize_t stride, one, other, n
    real rate


cdef inline void _move(
    int weighting, Py_ssize_t p, bint weighted, Run run
) noexcept nogil:
    cdef vec[3] held  # In up to three dimensions, the offsets stay in registers.
    cdef vec squared, offset, target, stretch, forth, back
    cdef Py_ssize_t step, j, axis, at
    cdef real* ones = run.Y + run.one
    cdef real* others = run.Y + run.other
    for step in range(n_steps(run.n, LANES)):
        j, squared = step * LANES, least_square()
        for axis in range(p):
            at = axis * run.stride + j
            offset = load(ones + at) - load(others + at)
            squared += offset * offset
            if p <= 3:
                held[axis] = offset
        target = load(run.delta + j)
        forth = splat(run.rate / 2) * pair_weights(weighting, target, splat(0), 1)
        back = forth
        if weighted:
            forth *= load(run.weights + j) * load(run.mobility + run.one + j)
            back *= load(run.weights + j) * load(run.mobility + run.other + j)
        stretch = target * vrsqrt(squared) - splat(1)
        forth = vmin(forth, splat(0.5)) * stretch
        back = vmin(back, splat(0.5)) * stretch
        for axis in range(p):
            at = axis * run.stride + j
            offset = held[axis] if p <= 3 else load(ones + at) - load(others + at)
            store(ones + at, load(ones + at) + forth * offset)
            store(others + at, load(others + at) - back * offset)


cdef void _move_for_any_p(int weighting, Py_ssize_t p, Run run) noexcept nogil:
    cdef bint weighted = run.weights != NULL
    if p == 2 and not weighted and weighting == INVERSE:
        _move(INVERSE, 2, False, run)
    elif p == 2 and not weighted:
        _move(UNIFORM, 2, False, run)
    elif p == 3:
        _move(weighting, 3, weighted, run)
    else:
        _move(weighting, p, weighted, run)


def sweep(
    const real[:, ::1] delta, const real[:, ::1] weights, const real[::1] mobility,
    int weighting, const Py_ssize_t[::1] shifts, const Py_ssize_t[::1] order,
    const double[::1] rates, real[:, ::1] Y,
):
    """Take the diagonals that `order` names in turn, each at its rate.

    If there are `weights`, each point's rate is multiplied by its `mobility`.
    """
    cdef Py_ssize_t p = Y.shape[0], m = Y.shape[1] - PAD, t, k, half, at
    cdef bint weighted = weights is not None
    require(p > 0 and delta.shape[1] == m + 2 * PAD)
    require(weighting == UNIFORM or weighting == INVERSE)
    require(delta.shape[0] == shifts.shape[0] and order.shape[0] == rates.shape[0])
    cdef Run run = Run(NULL, NULL, NULL, &Y[0, 0], m + PAD, 0, 0, 0, 0)
    if weighted:
        require(weights.shape[0] == delta.shape[0] and weights.shape[1] == m + 2 * PAD)
        require(mobility is not None and mobility.shape[0] == m + PAD)
        run.mobility = &mobility[0]
    for t in range(order.shape[0]):
        require(0 <= order[t] < shifts.shape[0] and 0 < shifts[order[t]] < m)
    with nogil:
        for t in range(order.shape[0]):
            k, run.rate = shifts[order[t]], rates[t]
            # At a shift of m / 2, the second run would repeat the first.
            for half in range(1 if 2 * k == m else 2):
                at, run.n = (m - k + PAD) * half, k if half else m - k
                run.one, run.other = (m - k) * half, 0 if half else k
                run.delta = &delta[order[t], at]
                run.weights = &weights[order[t], at] if weighted else NULL
                _move_for_any_p(weighting, p, run)
