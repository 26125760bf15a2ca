"""The repulsion of a neighbour embedding, Σ w · q · (y − y′), and its normaliser Σ w.

With q = 1 / (α + d²), the map's kernel is w = q^α, and α is called its tail. That is
t-SNE's for α = 1, and heavier for less.
"""

from libc.math cimport pow
from libc.stdint cimport int32_t
from libc.stdlib cimport free
from simd cimport (
    LANES, if_less, load, real, require, rough_inverse, rough_rsqrt, splat, store,
    total, vabs, vdecay, vec, vlog, vmin,
)
from tiles cimport aligned, zeros

cdef enum:
    IN_REGISTERS = 3  # So many axes keep their running sums in registers.
    BATCH = 8  # Sums in memory take so many bodies between a load and a store.


cdef inline vec _kernel(real alpha, vec squares, vec mass, vec* total_w) noexcept nogil:
    """Given α + d², add mass · w to the total, and return mass · w · q."""
    cdef vec root, q, w
    if alpha == 1:
        q = rough_inverse(squares)
        w = q * mass
    elif alpha == 0.875 or alpha == 1.25:
        # Square roots are three times quicker than a power.
        root = rough_rsqrt(squares)  # q^½
        q, w = root * root, rough_rsqrt(root)  # q and q^−¼
        if alpha == 0.875:
            w = (q * mass) * w * rough_rsqrt(w)
        else:
            w = (q * mass) * w * root
    else:
        q = rough_inverse(squares)
        w = vdecay(splat(alpha) * vlog(squares * splat(1 / alpha)))
        w *= mass * splat(pow(alpha, -alpha))
    total_w[0] += w
    return w * q


cdef inline void _feel(
    Py_ssize_t p, real alpha, const real* body, vec mass, const vec* own, vec* sums
) noexcept nogil:
    """Add one body's w · q · (y − y′) to the first p sums, and its w to the next."""
    cdef vec offset, force, squares = splat(alpha)
    cdef Py_ssize_t axis
    for axis in range(p):
        offset = own[axis] - splat(body[axis])
        squares += offset * offset
    force = _kernel(alpha, squares, mass, sums + p)
    for axis in range(p):
        sums[axis] += force * (own[axis] - splat(body[axis]))


cdef inline void _feel_batch(
    Py_ssize_t p, real alpha, const real* bodies, const int32_t* listed, const vec* own,
    vec* sums,
) noexcept nogil:
    """As `_feel`, for a batch of bodies."""
    cdef const real* body[BATCH]
    cdef vec[BATCH] squares, forces
    cdef vec offset, term, total_force = splat(0), total_w = splat(0)
    cdef Py_ssize_t axis, b
    for b in range(BATCH):
        body[b], squares[b] = bodies + listed[b] * (p + 1), splat(alpha)
    for axis in range(p):
        for b in range(BATCH):
            offset = own[axis] - splat(body[b][axis])
            squares[b] += offset * offset
    for b in range(BATCH):
        forces[b] = _kernel(alpha, squares[b], splat(body[b][p]), &total_w)
        total_force += forces[b]
    sums[p] += total_w
    for axis in range(p):
        term = total_force * own[axis]
        for b in range(BATCH):
            term -= forces[b] * splat(body[b][axis])
        sums[axis] += term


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
    cdef Py_ssize_t batches = count // BATCH if p > IN_REGISTERS else 0
    for at in range(batches):
        for v in range(n_vectors):
            _feel_batch(p, alpha, bodies, listed + at * BATCH, own + v * p,
                        sums + v * (p + 1))
    for at in range(batches * BATCH, count):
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
        elif p == 2 and alpha == 1.25:
            _repel(2, 1.25, &bodies[0, 0], nodes, groups, &lists[0], starts, &order[0],
                   out, normalisers, sums)
        elif p == IN_REGISTERS:
            _repel(3, alpha, &bodies[0, 0], nodes, groups, &lists[0], starts, &order[0],
                   out, normalisers, sums)
        elif alpha == 1:
            _repel(p, 1, &bodies[0, 0], nodes, groups, &lists[0], starts, &order[0],
                   out, normalisers, <vec*>aligned(memory))
        else:
            _repel(p, alpha, &bodies[0, 0], nodes, groups, &lists[0], starts, &order[0],
                   out, normalisers, <vec*>aligned(memory))
        free(memory)
