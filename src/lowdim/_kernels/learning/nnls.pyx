"""Each row's best non-negative weights for fixed parts, over its known values.

Factors and sparse rows are laid out as in ``factors.pyx``.
"""

from csr cimport check_sparse
from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc, free
from nonnegative cimport Problem, add_outer, finish, least_divergence, sweep
from simd cimport real, require


cdef class _Room:
    """Owns the arrays of one `Problem`, and `extra` more numbers."""

    cdef Problem problem
    cdef real* extra

    def __cinit__(self, Py_ssize_t p, Py_ssize_t width, Py_ssize_t extra):
        cdef Problem* q = &self.problem
        q.p, q.width = p, width
        q.gram = <real*>calloc((2 * width + 3) * width + extra, sizeof(real))
        q.used = <Py_ssize_t*>calloc(width, sizeof(Py_ssize_t))
        if q.gram == NULL or q.used == NULL:
            raise MemoryError
        q.lower = q.gram + width * width
        q.target = q.lower + width * width
        q.pull, q.trial = q.target + width, q.target + 2 * width
        self.extra = q.target + 3 * width

    def __dealloc__(self):
        free(self.problem.gram)
        free(self.problem.used)


def solve(
    real[:, ::1] weights, const real[:, ::1] targets, const real[:, ::1] gram,
    const real[:, ::1] other, const uint32_t[::1] absent,
    const Py_ssize_t[::1] absent_starts, int sweeps, bint exact,
):
    """Lower wᵀGw − 2bᵀw over w ≥ 0 in place, and return the sum of those values.

    Each row has its own G, without its `absent` columns. After the coordinate
    sweeps, `exact` goes on to the minimum.
    """
    cdef Py_ssize_t n = weights.shape[0], p = gram.shape[0], d = other.shape[0]
    cdef Py_ssize_t i, j, k, e, last
    cdef bint by_subtraction, is_shared = False
    cdef double total = 0
    check_sparse(absent, absent_starts, n, other, other.shape[1])
    require(targets.shape[0] == n and gram.shape[1] == p)
    require(0 < p <= min(weights.shape[1], targets.shape[1], other.shape[1]))
    cdef _Room room = _Room(p, other.shape[1], 0)
    cdef Problem* q = &room.problem
    with nogil:
        for i in range(n):
            e, last = absent_starts[i], absent_starts[i + 1]
            by_subtraction = 2 * (last - e) <= d
            if not (is_shared and e == last):
                for k in range(p):
                    for j in range(p):
                        q.gram[k * q.width + j] = gram[k, j] if by_subtraction else 0
            is_shared = e == last
            if by_subtraction:
                for j in range(e, last):
                    add_outer(q, -1, &other[absent[j], 0])
            else:
                for j in range(d):
                    if e < last and absent[e] == j:
                        e += 1
                    else:
                        add_outer(q, 1, &other[j, 0])
            for k in range(p):
                q.target[k] = targets[i, k]
                if q.gram[k * q.width + k] < 1e-13 * gram[k, k]:
                    q.gram[k * q.width + k] = 0
            sweep(q, &weights[i, 0], sweeps)
            if exact:
                finish(q, &weights[i, 0])
            for k in range(p):
                total -= weights[i, k] * (q.pull[k] + q.target[k])
    return total


def solve_divergence(
    real[:, ::1] weights, const real[::1] values, const uint32_t[::1] columns,
    const Py_ssize_t[::1] starts, const real[:, ::1] other, const real[:, ::1] sums,
):
    """Give each row the w ≥ 0 with the least sᵀw − Σ x·log(hᵀw).

    `sums` holds each row's s, the sum of H over its known columns. A few
    multiplicative updates from an even start come close, and Newton's method ends.
    """
    cdef Py_ssize_t n = weights.shape[0], p = weights.shape[1], i, e, longest = 0
    check_sparse(columns, starts, n, other, other.shape[1])
    require(values.shape[0] == columns.shape[0] and sums.shape[0] == n)
    require(0 < p <= min(other.shape[1], sums.shape[1]))
    for i in range(n):
        longest = max(longest, starts[i + 1] - starts[i])
    cdef _Room room = _Room(p, other.shape[1], 2 * longest + p)
    with nogil:
        for i in range(n):
            e = starts[i]
            if e < starts[i + 1]:
                least_divergence(
                    &room.problem, &weights[i, 0], &values[e], &columns[e],
                    starts[i + 1] - e, &other[0, 0], &sums[i, 0], room.extra,
                )
