"""The attraction of a neighbour embedding, Σ P · q · (y − y′), with q = 1 / (α + d²).

Places have an even number of columns, of which those past the map's axes are 0. P comes
in blocks of rows, which `affinities.Block` describes.
"""

from libc.stdint cimport int32_t
from libc.stdlib cimport free
from simd cimport (
    LANES, gather_pairs, load, load_some, n_steps, real, require, rough_inverse, splat,
    store_some, total, vec, vlog, vmax,
)
from tiles cimport aligned, zeros

# Places of up to this many vectors keep their running sums in registers.
cdef enum:
    IN_REGISTERS = 3


cdef struct Links:
    Py_ssize_t first, n, k
    const int32_t* heads
    const real* weights
    const Py_ssize_t* starts
    const int32_t* tails
    const real* theirs


cdef Links _read(block, Py_ssize_t n_points) except *:
    """`heads` and `tails` must hold valid points, up to a vector past the last link."""
    cdef Py_ssize_t first
    cdef const int32_t[::1] heads, tails
    cdef const real[:, ::1] weights
    cdef const Py_ssize_t[::1] starts
    cdef const real[::1] theirs
    first, heads, weights, starts, tails, theirs = block
    cdef Py_ssize_t n = weights.shape[0], k = weights.shape[1]
    require(0 <= first <= n_points - n and starts.shape[0] - 1 == n)
    require(n * k <= heads.shape[0] - LANES and theirs.shape[0] == tails.shape[0])
    require(0 <= starts[0] <= starts[n] <= tails.shape[0] - LANES)
    cdef const real* own = &weights[0, 0] if n * k else NULL
    return Links(first, n, k, &heads[0], own, &starts[0], &tails[0], &theirs[0])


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
    Py_ssize_t width, const real* places, Links links, real alpha, real* out,
    vec* sums,
) noexcept nogil:
    cdef Py_ssize_t i, axis, at
    cdef const real* own
    for i in range(links.n):
        own, at = places + (links.first + i) * width, links.starts[i]
        for axis in range(width):
            sums[axis] = splat(0)
        _pull(width, places, own, links.heads + i * links.k,
              links.weights + i * links.k, links.k, alpha, sums, sums + width)
        _pull(width, places, own, links.tails + at, links.theirs + at,
              links.starts[i + 1] - at, alpha, sums, sums + width)
        for axis in range(width):
            out[(links.first + i) * width + axis] = total(sums[axis])


cdef inline void _pull_wide(
    Py_ssize_t n_vectors, Py_ssize_t width, const real* places, const vec* own,
    const int32_t* others, const real* weights, Py_ssize_t count, real alpha, vec* sums,
    vec* offsets,
) noexcept nogil:
    """As `_pull`, but a vector holds the axes of one link, and not several links."""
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
    Py_ssize_t n_vectors, Py_ssize_t width, const real* places, Links links,
    real alpha, real* out, vec* sums,
) noexcept nogil:
    cdef vec* own = sums + n_vectors
    cdef Py_ssize_t i, v, at, row
    for i in range(links.n):
        row, at = (links.first + i) * width, links.starts[i]
        for v in range(n_vectors):
            sums[v] = splat(0)
            own[v] = load_some(places + row + v * LANES, width - v * LANES, 0)
        _pull_wide(n_vectors, width, places, own, links.heads + i * links.k,
                   links.weights + i * links.k, links.k, alpha, sums, own + n_vectors)
        _pull_wide(n_vectors, width, places, own, links.tails + at, links.theirs + at,
                   links.starts[i + 1] - at, alpha, sums, own + n_vectors)
        for v in range(n_vectors):
            store_some(out + row + v * LANES, width - v * LANES, sums[v])


def attract(const real[:, ::1] places, block, real alpha, real[:, ::1] out):
    """Set `out` to Σ P · q · (y − y′), for the points of a block."""
    cdef Py_ssize_t width = places.shape[1], n_vectors = n_steps(width, LANES)
    cdef vec[3 * IN_REGISTERS] sums
    cdef Links links = _read(block, places.shape[0])
    require(out.shape[0] == places.shape[0] and out.shape[1] == width > 0)
    require(width % 2 == 0)
    cdef const real* source = &places[0, 0]
    cdef real* target = &out[0, 0]
    cdef real* memory = zeros(3 * n_vectors * LANES)
    with nogil:
        if width == 2:
            _attract(2, source, links, alpha, target, sums)
        elif width == 4:
            _attract(4, source, links, alpha, target, sums)
        elif n_vectors == 1:
            _attract_wide(1, width, source, links, alpha, target, sums)
        elif n_vectors == 2:
            _attract_wide(2, width, source, links, alpha, target, sums)
        elif n_vectors == IN_REGISTERS:
            _attract_wide(3, width, source, links, alpha, target, sums)
        else:
            _attract_wide(n_vectors, width, source, links, alpha, target,
                          <vec*>aligned(memory))
        free(memory)


cdef struct Run:
    # Some consecutive links of one point.
    const int32_t* others
    const real* weights
    Py_ssize_t count


cdef inline real _divergence_of(
    Run run, const real[:, ::1] places, Py_ssize_t point, const real* merged,
    real alpha, real log_z,
) noexcept nogil:
    cdef Py_ssize_t width = places.shape[1], step, at, pair, i
    cdef real[LANES] lanes
    cdef vec x, y, squares, logs, sums = splat(0)
    for step in range(n_steps(run.count, LANES)):
        at, squares = step * LANES, splat(alpha)
        for pair in range(width // 2):
            gather_pairs(&places[0, 2 * pair], width, run.others + at, &x, &y)
            x -= splat(places[point, 2 * pair])
            y -= splat(places[point, 2 * pair + 1])
            squares += x * x + y * y
        for i in range(LANES):
            lanes[i] = merged[run.others[at + i]]
        logs = vlog(vmax(load(lanes), splat(1e-30))) + splat(alpha) * vlog(squares)
        sums += load_some(run.weights + at, run.count - at, 0) * (logs + splat(log_z))
    return total(sums)


def divergence(
    const real[:, ::1] places, blocks, real alpha, real log_z, real[::1] merged
):
    """Σ P · log(P / Q) over some rows of P, where Q = q^α / Z.

    Those rows are the sum of one or two blocks. A pair of points may have several
    links, so each row is first added up in `merged`, which holds N zeros between rows.
    """
    cdef Py_ssize_t n_kinds = len(blocks), kind, i, r, at
    cdef Links[2] kinds
    cdef Run[4] runs
    cdef Links links
    cdef double result = 0
    require(1 <= n_kinds <= 2 and merged.shape[0] == places.shape[0])
    require(places.shape[1] % 2 == 0)
    for kind in range(n_kinds):
        kinds[kind] = _read(blocks[kind], places.shape[0])
        require(kinds[kind].first == kinds[0].first and kinds[kind].n == kinds[0].n)
    with nogil:
        for i in range(kinds[0].n):
            for kind in range(n_kinds):
                links = kinds[kind]
                at = i * links.k
                runs[2 * kind] = Run(links.heads + at, links.weights + at, links.k)
                at = links.starts[i]
                runs[2 * kind + 1] = Run(
                    links.tails + at, links.theirs + at, links.starts[i + 1] - at
                )
            for r in range(2 * n_kinds):
                for at in range(runs[r].count):
                    merged[runs[r].others[at]] += runs[r].weights[at]
            for r in range(2 * n_kinds):
                result += _divergence_of(
                    runs[r], places, links.first + i, &merged[0], alpha, log_z
                )
            for r in range(2 * n_kinds):
                for at in range(runs[r].count):
                    merged[runs[r].others[at]] = 0
    return result
