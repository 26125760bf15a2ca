"""Isotop's rule: the point nearest to a stimulus wins, and drags its graph with it.

With w the winner, y_j moves by rate · exp(−(δ_wj / width)² / 2) · (stimulus − y_j).
One pass over the points both applies a step and finds the next one's winner. Most
vectors of points lie too far along the graph to move, if neighbours have close
numbers.
"""

from libc.math cimport INFINITY
from pairs cimport squared_gaps
from simd cimport (
    LANES, any_less, if_less, lane, load_some, real, require, splat, store_some,
    vdecay, vec,
)

cdef enum:
    REACH = 4  # In widths. Beyond it, a step is under 1/2,980 of the winner's.


cdef struct Step:
    const real* stimulus
    const real* following
    const real* delta
    real rate
    real width


cdef inline vec _drag(
    Py_ssize_t p, Step step, real* Y, Py_ssize_t stride, Py_ssize_t j, Py_ssize_t count
) noexcept nogil:
    """Move a vector of points, and give their squared gaps to the next stimulus."""
    cdef vec y, pull, delta = load_some(step.delta + j, count, INFINITY)
    cdef vec reach = splat(REACH * step.width)
    cdef Py_ssize_t axis
    if any_less(delta, reach):
        pull = delta * splat(1 / step.width)
        pull = splat(step.rate) * vdecay(splat(0.5) * pull * pull)
        pull = if_less(delta, reach, pull)
        for axis in range(p):
            y = load_some(Y + axis * stride + j, count, 0)
            y += pull * (splat(step.stimulus[axis]) - y)
            store_some(Y + axis * stride + j, count, y)
    return squared_gaps(step.following, Y + j, p, stride, count)


cdef inline Py_ssize_t _pass(
    Py_ssize_t p, Step step, real* Y, Py_ssize_t n
) noexcept nogil:
    """Apply a step to all points, and give the next winner."""
    cdef vec gaps, best = splat(INFINITY)
    cdef real lowest = INFINITY
    cdef Py_ssize_t j = 0, at, winner = 0
    while j < n:
        if j + LANES <= n:
            gaps = _drag(p, step, Y, n, j, LANES)
        else:
            gaps = _drag(p, step, Y, n, j, n - j)
        if any_less(gaps, best):
            for at in range(min(<Py_ssize_t>LANES, n - j)):
                if lane(gaps, at) < lowest:
                    lowest, winner = lane(gaps, at), j + at
            best = splat(lowest)
        j += LANES
    return winner


def stimulate(
    const real[:, ::1] delta, const real[::1] spacings, const real[:, ::1] stimuli,
    const real[::1] rates, const real[::1] widths, real[:, ::1] Y,
):
    """Apply a step for each stimulus. Widths are in units of the winner's spacing."""
    cdef Py_ssize_t p = Y.shape[0], n = Y.shape[1], count = stimuli.shape[0], t
    cdef Py_ssize_t winner = 0
    require(delta.shape[0] == delta.shape[1] == spacings.shape[0] == n > 0)
    require(stimuli.shape[1] == p > 0)
    require(rates.shape[0] == widths.shape[0] == count > 0)
    # A first step of no width moves nothing, and finds the first winner.
    cdef Step step = Step(&stimuli[0, 0], &stimuli[0, 0], &delta[0, 0], 0, 0)
    with nogil:
        for t in range(count + 1):
            if p == 2:
                winner = _pass(2, step, &Y[0, 0], n)
            else:
                winner = _pass(p, step, &Y[0, 0], n)
            if t < count:
                step = Step(
                    &stimuli[t, 0], &stimuli[min(t + 1, count - 1), 0],
                    &delta[winner, 0], rates[t], widths[t] * spacings[winner],
                )
