# A row of a CSR matrix times a dense factor, and the guards of such a product.

from libc.stdint cimport uint32_t
from simd cimport LANES, load, n_steps, real, require, splat, store, vec


cdef inline int check_rows(
    const uint32_t[::1] columns, const Py_ssize_t[::1] starts, Py_ssize_t n,
    Py_ssize_t d,
) except -1:
    cdef uint32_t largest = 0
    cdef Py_ssize_t i
    cdef bint ordered = True
    require(starts.shape[0] == n + 1)
    require(starts[0] >= 0 and starts[n] <= columns.shape[0])
    with nogil:
        for i in range(n):
            ordered &= starts[i] <= starts[i + 1]
        for i in range(starts[0], starts[n]):
            largest = max(largest, columns[i])
    return require(ordered and largest < d)


cdef inline int check_sparse(
    const uint32_t[::1] columns, const Py_ssize_t[::1] starts, Py_ssize_t n,
    const real[:, ::1] other, Py_ssize_t width,
) except -1:
    require(other.shape[1] == width and width % LANES == 0)
    return check_rows(columns, starts, n, other.shape[0])


cdef inline void combine(
    int n_vectors, const real* weights, const uint32_t* columns, Py_ssize_t count,
    const real* other, Py_ssize_t width, real* out,
) noexcept nogil:
    """out = Σ weights[e] · other[columns[e]], in four sums to hide the latency."""
    cdef vec[4][3] sums
    cdef Py_ssize_t e = 0, u, v
    for u in range(4):
        for v in range(n_vectors):
            sums[u][v] = splat(0)
    while e + 4 <= count:
        for u in range(4):
            for v in range(n_vectors):
                sums[u][v] += splat(weights[e + u]) * load(
                    other + columns[e + u] * width + v * LANES
                )
        e += 4
    while e < count:
        for v in range(n_vectors):
            sums[0][v] += splat(weights[e]) * load(
                other + columns[e] * width + v * LANES
            )
        e += 1
    for v in range(n_vectors):
        store(out + v * LANES, (sums[0][v] + sums[1][v]) + (sums[2][v] + sums[3][v]))


cdef inline void row_times(
    const real* weights, const uint32_t* columns, Py_ssize_t count, const real* other,
    Py_ssize_t width, Py_ssize_t p, real* out,
) noexcept nogil:
    """Only the vectors that hold the first p of other's columns are not all zeros."""
    cdef Py_ssize_t k = 0
    if width == LANES:  # A constant stride turns a product into a shift.
        combine(1, weights, columns, count, other, LANES, out)
        return
    while k + 2 * LANES < p:
        combine(3, weights, columns, count, other + k, width, out + k)
        k += 3 * LANES
    if k + LANES < p:
        combine(2, weights, columns, count, other + k, width, out + k)
    elif k < p:
        combine(1, weights, columns, count, other + k, width, out + k)
    for k in range(n_steps(p, LANES), width // LANES):
        store(out + k * LANES, splat(0))
