"""Isotop's rule: the point nearest to a stimulus wins, and drags its graph with it.

With w the winner, y_j moves by rate · exp(−(δ_wj / width)² / 2) · (stimulus − y_j).
One pass over the points both applies a step and finds the next one's winner. Most
vectors of points lie too far along the graph to move, if neighbours have close
numbers.
"""

from libc.math cimport INFINITY
from pairs cimport squared_distances
from simd cimport (
    LANES, any_less, if_less, least, load, load_some, real, require, splat, store_some,
    vdecay, vec, vmax, vmin,
)

cdef enum:
    REACH = 4  # In widths. Beyond it, a step is under 1/2,980 of the winner's.


cdef struct Step:
    const real* stimulus
    const real* following
    const real* delta
    real rate
    real width


cdef struct Nearest:
    # For each lane, the least square so far, and where that point's vector starts.
    vec squares
    vec starts
    vec next


cdef inline vec _drag(
    Py_ssize_t p, Step step, real* Y, Py_ssize_t stride, Py_ssize_t j, Py_ssize_t count
) noexcept nogil:
    """Move a vector of points. Gives their squared distances to the next stimulus."""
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
    return squared_distances(step.following, Y + j, p, stride, count)


cdef inline Py_ssize_t _pass(
    Py_ssize_t p, Step step, real* Y, Py_ssize_t n
) noexcept nogil:
    """Apply a step to all points, and give the next winner."""
    cdef real[6] held  # Copies that no store can alias stay in registers.
    cdef real[LANES] zeros
    cdef Py_ssize_t j
    if p <= 3:
        for j in range(p):
            held[j], held[3 + j] = step.stimulus[j], step.following[j]
        step.stimulus, step.following = &held[0], &held[3]
    # Each lane keeps its own nearest point, which takes no branch.
    cdef Nearest nearest = Nearest(splat(INFINITY), splat(0), splat(0))
    for j in range(n // LANES):
        _keep(&nearest, _drag(p, step, Y, n, j * LANES, LANES))
    if n % LANES:
        for j in range(LANES):
            zeros[j] = 0
        _keep(&nearest, load_some(zeros, n % LANES, INFINITY)
              + _drag(p, step, Y, n, n - n % LANES, n % LANES))
    return _first_of(nearest)


cdef inline void _keep(Nearest* nearest, vec squares) noexcept nogil:
    cdef vec nearer = if_less(squares, nearest.squares, nearest.next)
    nearest.starts = vmax(nearest.starts, nearer)
    nearest.squares = vmin(squares, nearest.squares)
    nearest.next += splat(LANES)


cdef inline Py_ssize_t _first_of(Nearest nearest) noexcept nogil:
    cdef real[LANES] lanes
    cdef Py_ssize_t j
    for j in range(LANES):
        lanes[j] = j
    cdef vec best = splat(least(nearest.squares))
    cdef vec beaten = if_less(best, nearest.squares, splat(INFINITY))
    return <Py_ssize_t>least(nearest.starts + load(lanes) + beaten)


def stimulate(
    const real[:, ::1] delta, const real[::1] spacings, const real[:, ::1] stimuli,
    const real[::1] rates, const real[::1] widths, real[:, ::1] Y,
):
    """Apply a step for each stimulus. Widths are in units of the winner's spacing."""
    cdef Py_ssize_t p = Y.shape[0], n = Y.shape[1], count = stimuli.shape[0], t
    cdef Py_ssize_t winner = 0
    require(delta.shape[0] == delta.shape[1] == spacings.shape[0] == n > 0)
    require(n < 1 << 24)  # float32 must hold the points' numbers.
    require(stimuli.shape[1] == p > 0)
    require(rates.shape[0] == widths.shape[0] == count > 0)
    # A first step of no width moves nothing, and finds the first winner.
    cdef Step step = Step(&stimuli[0, 0], &stimuli[0, 0], &delta[0, 0], 0, 0)
    with nogil:
        for t in range(count + 1):
            if p == 2:
                winner = _pass(2, step, &Y[0, 0], n)
            elif p == 3:
                winner = _pass(3, step, &Y[0, 0], n)
            else:
                winner = _pass(p, step, &Y[0, 0], n)
            if t < count:
                step = Step(
                    &stimuli[t, 0], &stimuli[min(t + 1, count - 1), 0],
                    &delta[winner, 0], rates[t], widths[t] * spacings[winner],
                )
