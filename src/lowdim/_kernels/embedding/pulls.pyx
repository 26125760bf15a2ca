"""The attraction of a neighbour embedding, Σ P · q · (y − y′), with q = 1 / (α + d²).

Places have an even number of columns, of which those past the map's axes are 0.
"""

from libc.stdint cimport int32_t
from libc.stdlib cimport free
from simd cimport (
    LANES, gather_pairs, load_some, n_steps, real, require, rough_inverse, splat,
    store_some, total, vec,
)
from tiles cimport aligned, zeros

# Places of up to this many vectors keep their running sums in registers.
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


cdef inline void _pull_wide(
    Py_ssize_t n_vectors, Py_ssize_t width, const real* places, const vec* own,
    const int32_t* others, const real* weights, Py_ssize_t count, real alpha, vec* sums,
    vec* offsets,
) noexcept nogil:
    """As `_pull`, with the axes in the lanes in place of the links."""
    cdef vec squares, force
    cdef Py_ssize_t at, v
    cdef const real* other
    for at in range(count):
        other, squares = places + others[at] * width, splat(0)
        for v in range(n_vectors):
            offsets[v] = own[v] - load_some(other + v * LANES, width - v * LANES, 0)
            squares += offsets[v] * offsets[v]
        force = splat(weights[at] / (alpha + total(squares)))
        for v in range(n_vectors):
            sums[v] += force * offsets[v]


cdef inline void _attract_wide(
    Py_ssize_t n_vectors, Py_ssize_t width, const real* places, Py_ssize_t first,
    Links links, real alpha, real* out, vec* sums,
) noexcept nogil:
    cdef vec* own = sums + n_vectors
    cdef Py_ssize_t i, v, at, row
    for i in range(links.n):
        row, at = (first + i) * width, links.starts[i]
        for v in range(n_vectors):
            sums[v] = splat(0)
            own[v] = load_some(places + row + v * LANES, width - v * LANES, 0)
        _pull_wide(n_vectors, width, places, own, links.heads + i * links.k,
                   links.weights + i * links.k, links.k, alpha, sums, own + n_vectors)
        _pull_wide(n_vectors, width, places, own, links.tails + at, links.theirs + at,
                   links.starts[i + 1] - at, alpha, sums, own + n_vectors)
        for v in range(n_vectors):
            store_some(out + row + v * LANES, width - v * LANES, sums[v])


def attract(
    const real[:, ::1] places, Py_ssize_t first, const int32_t[::1] heads,
    const real[:, ::1] weights, const int32_t[::1] starts, const int32_t[::1] tails,
    const real[::1] theirs, real alpha, real[:, ::1] out,
):
    """Set `out` to Σ P · q · (y − y′), for the points of a block from `first` on.

    `heads` and `tails` hold valid points, and go on for a vector past the last link.
    """
    cdef Py_ssize_t n = weights.shape[0], k = weights.shape[1], width = places.shape[1]
    cdef Py_ssize_t n_vectors = n_steps(width, LANES)
    cdef vec[3 * IN_REGISTERS] sums
    cdef real* memory
    require(out.shape[0] == places.shape[0] and out.shape[1] == width > 0)
    require(width % 2 == 0 and 0 <= first <= places.shape[0] - n)
    require(starts.shape[0] - 1 == n and n * k <= heads.shape[0] - LANES)
    require(theirs.shape[0] == tails.shape[0])
    require(0 <= starts[0] <= starts[n] <= tails.shape[0] - LANES)
    cdef const real* own = &weights[0, 0] if n * k else NULL
    cdef Links links = Links(n, k, &heads[0], own, &starts[0], &tails[0], &theirs[0])
    cdef const real* source = &places[0, 0]
    cdef real* target = &out[0, 0]
    memory = zeros(3 * n_vectors * LANES)
    with nogil:
        if width == 2:
            _attract(2, source, first, links, alpha, target, sums)
        elif width == 4:
            _attract(4, source, first, links, alpha, target, sums)
        elif n_vectors == 1:
            _attract_wide(1, width, source, first, links, alpha, target, sums)
        elif n_vectors == 2:
            _attract_wide(2, width, source, first, links, alpha, target, sums)
        elif n_vectors == IN_REGISTERS:
            _attract_wide(3, width, source, first, links, alpha, target, sums)
        else:
            _attract_wide(n_vectors, width, source, first, links, alpha,
                          target, <vec*>aligned(memory))
        free(memory)
