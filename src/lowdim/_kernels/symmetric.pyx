"""The eigenpairs of a small symmetric matrix, on one thread.

LAPACK hands parts of even a 30×30 problem to BLAS's threads. If those are not
already on cores of their own, the waits take tens of times as long as the work.
"""

from libc.math cimport copysign, fabs, sqrt
from simd cimport (
    LANES, add_multiple, dot, load_some, n_steps, real, require, splat, store_some, vec,
)

# Beside entries of about 1, this is nothing, and its square does not underflow.
cdef real NOTHING = 1e-30


def diagonalize(
    real[:, ::1] matrix, real[::1] values, real[:, ::1] vectors, real[::1] beside
):
    """Find eigenvalues, in no order, and turn the identity into eigenvectors as rows.

    The matrix, whose largest entry should be about 1, is overwritten, and `beside`
    is room to work in. The result is False if the iteration did not converge.
    """
    cdef Py_ssize_t n = matrix.shape[0]
    cdef bint converged
    require(n == matrix.shape[1] == vectors.shape[0] == vectors.shape[1])
    require(n == values.shape[0] == beside.shape[0] > 0)
    with nogil:
        _tridiagonalize(&matrix[0, 0], &values[0], &beside[0], &vectors[0, 0], n)
        converged = _iterate(&values[0], &beside[0], &vectors[0, 0], n)
    return converged


cdef void _mix(
    real* out, const real* v, const real* rows, Py_ssize_t m, Py_ssize_t width,
    Py_ssize_t stride,
) noexcept nogil:
    """out = v @ rows, for m rows of this width."""
    cdef Py_ssize_t step, i, j
    cdef vec total
    for step in range(n_steps(width, LANES)):
        j, total = step * LANES, splat(0)
        for i in range(m):
            total += splat(v[i]) * load_some(rows + i * stride + j, width - j, 0)
        store_some(out + j, width - j, total)


cdef void _tridiagonalize(
    real* a, real* diagonal, real* beside, real* vectors, Py_ssize_t n
) noexcept nogil:
    """Householder's method: H = I − vvᵀ reflects the rest of row k onto one entry.

    With w = Av − ½(vᵀAv)·v, the block that remains is HAH = A − vwᵀ − wvᵀ.
    """
    cdef Py_ssize_t k, i, m
    cdef real length, scale
    cdef real* v
    cdef real* block
    cdef real* w = diagonal  # Free until the end.
    for k in range(n - 1):
        m, v = n - k - 1, a + k * n + k + 1
        beside[k], block = v[0], v + n
        if dot(v + 1, v + 1, m - 1) < NOTHING * NOTHING:
            continue
        length = copysign(sqrt(dot(v, v, m)), v[0])
        beside[k] = -length
        v[0] += length
        scale = 1 / sqrt(length * v[0])
        for i in range(m):
            v[i] *= scale
        _mix(w, v, block, m, m, n)
        add_multiple(w, -dot(v, w, m) / 2, v, m)
        for i in range(m):
            add_multiple(block + i * n, -v[i], w, m)
            add_multiple(block + i * n, -w[i], v, m)
        _mix(w, v, vectors + (k + 1) * n, m, n, n)
        for i in range(m):
            add_multiple(vectors + (k + 1 + i) * n, -v[i], w, n)
    for k in range(n):
        diagonal[k] = a[k * n + k]


cdef inline bint _splits(const real* d, const real* e, Py_ssize_t k) noexcept nogil:
    return fabs(e[k]) <= 1e-16 * (fabs(d[k]) + fabs(d[k + 1])) + NOTHING


cdef bint _iterate(real* d, real* e, real* vectors, Py_ssize_t n) noexcept nogil:
    """QR steps on the last unsplit block of the diagonal d, with e beside it."""
    cdef Py_ssize_t first, last = n - 1, _
    for _ in range(30 * n):
        while last > 0 and _splits(d, e, last - 1):
            last -= 1
        if last == 0:
            return True
        first = last - 1
        while first > 0 and not _splits(d, e, first - 1):
            first -= 1
        _step(d + first, e + first, last - first, vectors + first * n, n)
    return False


cdef void _step(
    real* d, real* e, Py_ssize_t last, real* vectors, Py_ssize_t n
) noexcept nogil:
    """Rotate by Wilkinson's shift, and chase the bulge that this makes off the end."""
    cdef real half = (d[last - 1] - d[last]) / 2, square = e[last - 1] * e[last - 1]
    cdef real root = copysign(sqrt(half * half + square), half)
    cdef real x = d[0] - d[last] + square / (half + root), bulge = e[0], r, c, s, t
    cdef Py_ssize_t k
    for k in range(last):
        r = sqrt(x * x + bulge * bulge)
        c, s = (x / r, bulge / r) if r > 1e-140 else (<real>1, <real>0)
        if k:
            e[k - 1] = r
        t = s * (d[k + 1] - d[k]) + 2 * c * e[k]
        d[k] += s * t
        d[k + 1] -= s * t
        x = e[k] = c * t - e[k]
        if k + 1 < last:
            bulge = s * e[k + 1]
            e[k + 1] *= c
        _rotate(vectors + k * n, vectors + (k + 1) * n, splat(c), splat(s), n)


cdef inline void _rotate(real* a, real* b, vec c, vec s, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t step, j
    cdef vec x, y
    for step in range(n_steps(n, LANES)):
        j = step * LANES
        x, y = load_some(a + j, n - j, 0), load_some(b + j, n - j, 0)
        store_some(a + j, n - j, c * x + s * y)
        store_some(b + j, n - j, c * y - s * x)
