"""The forces of a neighbour embedding, and a step along them.

With q = 1 / (α + d²), the map's kernel is w = q^α, and α is called its tail. That is
t-SNE's for α = 1, and heavier for less. The gradient is α times
Σ (P − w / Z) · q · (y − y′), where Z is the sum of all w. Places have an even number of
columns, of which the first p count.
"""

from libc.math cimport pow
from libc.stdint cimport int32_t
from libc.stdlib cimport free
from simd cimport (
    LANES, gather_pairs, if_less, load, load_some, n_steps, real, require,
    rough_inverse, rough_rsqrt, splat, store, store_some, total, vabs, vdecay, vec,
    vlog, vmax, vmin,
)
from tiles cimport aligned, zeros

# Small dimensions keep their running sums in registers, and others in memory.
cdef enum:
    IN_REGISTERS = 3


cdef struct Links:
    # Point i has k links of its own, and others from starts[i] up to starts[i + 1].
    Py_ssize_t n, k
    const int32_t* heads
    const real* weights
    const int32_t* starts
    const int32_t* tails
    const real* theirs


cdef inline void _pull(
    Py_ssize_t width, const real* places, const real* own, const int32_t* others,
    const real* weights, Py_ssize_t count, real alpha, vec* sums, vec* offsets,
) noexcept nogil:
    cdef vec squares, force
    cdef Py_ssize_t step, at, pair, axis
    for step in range(n_steps(count, LANES)):
        at, squares = step * LANES, splat(alpha)
        for pair in range(width // 2):
            gather_pairs(places + 2 * pair, width, others + at, offsets + 2 * pair,
                         offsets + 2 * pair + 1)
        for axis in range(width):
            offsets[axis] = splat(own[axis]) - offsets[axis]
            squares += offsets[axis] * offsets[axis]
        force = load_some(weights + at, count - at, 0) * rough_inverse(squares)
        for axis in range(width):
            sums[axis] += force * offsets[axis]


cdef inline void _attract(
    Py_ssize_t width, const real* places, Py_ssize_t first, Links links, real alpha,
    real* out, vec* sums,
) noexcept nogil:
    cdef Py_ssize_t i, axis, at
    cdef const real* own
    for i in range(links.n):
        own, at = places + (first + i) * width, links.starts[i]
        for axis in range(width):
            sums[axis] = splat(0)
        _pull(width, places, own, links.heads + i * links.k,
              links.weights + i * links.k, links.k, alpha, sums, sums + width)
        _pull(width, places, own, links.tails + at, links.theirs + at,
              links.starts[i + 1] - at, alpha, sums, sums + width)
        for axis in range(width):
            out[(first + i) * width + axis] = total(sums[axis])


def attract(
    const real[:, ::1] places, Py_ssize_t first, const int32_t[::1] heads,
    const real[:, ::1] weights, const int32_t[::1] starts, const int32_t[::1] tails,
    const real[::1] theirs, real alpha, real[:, ::1] out,
):
    """Set `out` to Σ P · q · (y − y′), for the points of a block from `first` on.

    `heads` and `tails` hold valid points, and go on for a vector past the last link.
    """
    cdef Py_ssize_t n = weights.shape[0], k = weights.shape[1], width = places.shape[1]
    cdef vec[8] sums
    cdef real* memory
    require(out.shape[0] == places.shape[0] and out.shape[1] == width > 0)
    require(width % 2 == 0 and 0 <= first <= places.shape[0] - n)
    require(starts.shape[0] - 1 == n and 0 < n * k <= heads.shape[0] - LANES)
    require(theirs.shape[0] == tails.shape[0])
    require(0 <= starts[0] <= starts[n] <= tails.shape[0] - LANES)
    cdef Links links = Links(
        n, k, &heads[0], &weights[0, 0], &starts[0], &tails[0], &theirs[0]
    )
    memory = zeros(2 * width * LANES)
    with nogil:
        if width == 2:
            _attract(2, &places[0, 0], first, links, alpha, &out[0, 0], sums)
        elif width == 4:
            _attract(4, &places[0, 0], first, links, alpha, &out[0, 0], sums)
        else:
            _attract(width, &places[0, 0], first, links, alpha, &out[0, 0],
                     <vec*>aligned(memory))
        free(memory)


cdef inline void _feel(
    Py_ssize_t p, real alpha, const real* body, vec mass, const vec* own, vec* sums
) noexcept nogil:
    """Add one body's w · q · (y − y′) to the first p sums, and its w to the next."""
    cdef vec offset, q, w, squares = splat(alpha)
    cdef Py_ssize_t axis
    for axis in range(p):
        offset = own[axis] - splat(body[axis])
        squares += offset * offset
    if alpha == 1:
        q = rough_inverse(squares)
        w = q * mass
    elif alpha == 0.875:  # Square roots are several times quicker than a power.
        w = rough_rsqrt(squares)  # q^½
        q, w = w * w, rough_rsqrt(w)  # q and q^−¼
        w = (q * mass) * w * rough_rsqrt(w)
    else:
        q = rough_inverse(squares)
        w = vdecay(splat(alpha) * vlog(squares * splat(1 / alpha)))
        w *= mass * splat(pow(alpha, -alpha))
    sums[p] += w
    for axis in range(p):
        sums[axis] += (w * q) * (own[axis] - splat(body[axis]))


cdef inline double _push(
    Py_ssize_t p, real alpha, int n_vectors, const real* bodies, Py_ssize_t start,
    Py_ssize_t stop, Py_ssize_t first, const int32_t* listed, Py_ssize_t count,
    const int32_t* order, real[:, ::1] out, vec* scratch,
) noexcept nogil:
    """Push the points from `first` on, of the group from `start` to `stop`."""
    cdef vec* own = scratch
    cdef vec* sums = scratch + 2 * p
    cdef vec[2] numbers
    cdef vec mass
    cdef real[LANES] lanes
    cdef const real* body
    cdef Py_ssize_t v, axis, at, i, point
    cdef double normaliser = 0
    for v in range(n_vectors):
        point = first + v * LANES
        for axis in range(p):
            for i in range(LANES):
                lanes[i] = bodies[min(point + i, stop - 1) * (p + 1) + axis]
            own[v * p + axis] = load(lanes)
        for axis in range(p + 1):
            sums[v * (p + 1) + axis] = splat(0)
        for i in range(LANES):
            lanes[i] = <int>(point + i - start)
        numbers[v] = load(lanes)
    for at in range(start, stop):
        for v in range(n_vectors):
            # A point has no mass for itself.
            mass = vmin(vabs(numbers[v] - splat(<int>(at - start))), splat(1))
            _feel(p, alpha, bodies + at * (p + 1), mass, own + v * p,
                  sums + v * (p + 1))
    for at in range(count):
        body = bodies + listed[at] * (p + 1)
        for v in range(n_vectors):
            _feel(p, alpha, body, splat(body[p]), own + v * p, sums + v * (p + 1))
    for v in range(n_vectors):
        point = first + v * LANES
        for axis in range(p):
            store(lanes, sums[v * (p + 1) + axis])
            for i in range(min(<Py_ssize_t>LANES, stop - point)):
                out[order[point + i], axis] = lanes[i]
        mass = if_less(numbers[v], splat(<int>(stop - start)), sums[v * (p + 1) + p])
        normaliser += total(mass)
    return normaliser


cdef inline void _repel(
    Py_ssize_t p, real alpha, const real* bodies, const int32_t[:, ::1] nodes,
    const int32_t[::1] groups, const int32_t* lists, const Py_ssize_t[::1] starts,
    const int32_t* order, real[:, ::1] out, double[::1] normalisers, vec* scratch,
) noexcept nogil:
    cdef Py_ssize_t g, start, stop, first, count
    for g in range(groups.shape[0]):
        start, stop = nodes[groups[g], 0], nodes[groups[g], 1]
        first, count, normalisers[g] = start, starts[g + 1] - starts[g], 0
        while stop - first > LANES:
            normalisers[g] += _push(p, alpha, 2, bodies, start, stop, first,
                                    lists + starts[g], count, order, out, scratch)
            first += 2 * LANES
        if first < stop:
            normalisers[g] += _push(p, alpha, 1, bodies, start, stop, first,
                                    lists + starts[g], count, order, out, scratch)


def repel(
    const real[:, ::1] bodies, const int32_t[::1] order, const int32_t[:, ::1] nodes,
    const int32_t[::1] groups, const int32_t[::1] lists, const Py_ssize_t[::1] starts,
    real alpha, real[:, ::1] out, double[::1] normalisers,
):
    """Set `out` to Σ w · q · (y − y′) for these groups' points, and each group's Σ w.

    The first six are as the functions of tree.pyx left them.
    """
    cdef Py_ssize_t p = bodies.shape[1] - 1, n_groups = groups.shape[0], g
    cdef vec[4 * IN_REGISTERS + 2] sums
    cdef real* memory
    require(alpha > 0 and 0 < p <= out.shape[1] and out.shape[0] == order.shape[0])
    require(nodes.shape[0] > 0 and nodes.shape[1] == 3 and lists.shape[0] > 0)
    require(nodes[0, 1] == order.shape[0] <= bodies.shape[0] - nodes.shape[0])
    require(starts.shape[0] - 1 == n_groups == normalisers.shape[0])
    require(starts[n_groups] <= lists.shape[0])
    for g in range(n_groups):
        require(0 <= groups[g] < nodes.shape[0] and 0 <= starts[g] <= starts[g + 1])
    memory = zeros((4 * p + 2) * LANES)
    with nogil:
        if p == 2 and alpha == 0.875:
            _repel(2, 0.875, &bodies[0, 0], nodes, groups, &lists[0], starts, &order[0],
                   out, normalisers, sums)
        elif p == 2 and alpha == 1:
            _repel(2, 1, &bodies[0, 0], nodes, groups, &lists[0], starts, &order[0],
                   out, normalisers, sums)
        elif p == IN_REGISTERS:
            _repel(3, alpha, &bodies[0, 0], nodes, groups, &lists[0], starts, &order[0],
                   out, normalisers, sums)
        else:
            _repel(p, alpha, &bodies[0, 0], nodes, groups, &lists[0], starts, &order[0],
                   out, normalisers, <vec*>aligned(memory))
        free(memory)


def add(
    real[::1] slopes, real strength, const real[::1] field, const real[::1] places
):
    """Add strength · field to the slopes, and return its product with the places.

    That is the force's virial. It is positive if the force would shrink the map.
    """
    cdef Py_ssize_t n = places.shape[0], step, at, left
    cdef vec term, virial = splat(0)
    require(n == slopes.shape[0] == field.shape[0])
    with nogil:
        for step in range(n_steps(n, LANES)):
            at = step * LANES
            left = n - at
            term = splat(strength) * load_some(&field[at], left, 0)
            virial += term * load_some(&places[at], left, 0)
            store_some(&slopes[at], left, load_some(&slopes[at], left, 0) + term)
    return total(virial)


def move(
    real[::1] places, real[::1] slopes, real[::1] velocities, real[::1] gains,
    real rate, real momentum, real longest, real zoom,
):
    """Step down the slopes, zoom, and clear the slopes.

    Each coordinate's gain rises while its direction holds, and falls when it turns,
    by the amounts that are customary for t-SNE.
    """
    cdef Py_ssize_t n = places.shape[0], step, at, left
    cdef vec place, slope, velocity, gain, zero = splat(0)
    require(n == slopes.shape[0] == velocities.shape[0] == gains.shape[0])
    with nogil:
        for step in range(n_steps(n, LANES)):
            at = step * LANES
            left = n - at
            place = load_some(&places[at], left, 0)
            slope = load_some(&slopes[at], left, 0)
            velocity = load_some(&velocities[at], left, 0)
            gain = load_some(&gains[at], left, 0)
            gain = splat(0.8) * gain + if_less(
                slope * velocity, zero, splat(0.2) * gain + splat(0.2)
            )
            gain = vmax(gain, splat(0.01))
            velocity = splat(momentum) * velocity - splat(rate) * gain * slope
            velocity = vmax(vmin(velocity, splat(longest)), splat(-longest))
            store_some(&gains[at], left, gain)
            store_some(&slopes[at], left, zero)
            store_some(&velocities[at], left, velocity)
            store_some(&places[at], left, (place + velocity) * splat(zoom))
