# The guard of the kernels that multiply the arrays of a CSR matrix by a factor.

from libc.stdint cimport uint32_t
from simd cimport LANES, real, require


cdef inline int check_sparse(
    const uint32_t[::1] columns, const Py_ssize_t[::1] starts, Py_ssize_t n,
    const real[:, ::1] other, Py_ssize_t width,
) except -1:
    cdef uint32_t largest = 0
    cdef Py_ssize_t i
    cdef bint ordered = True
    require(starts.shape[0] == n + 1)
    require(starts[0] >= 0 and starts[n] <= columns.shape[0])
    require(other.shape[1] == width and width % LANES == 0)
    with nogil:
        for i in range(n):
            ordered &= starts[i] <= starts[i + 1]
        for i in range(starts[0], starts[n]):
            largest = max(largest, columns[i])
    return require(ordered and largest < other.shape[0])
