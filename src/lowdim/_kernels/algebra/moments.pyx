"""Means, scatter and projections of centred rows.

The arithmetic has the precision of each function's first argument, and rows may be of
either. They are centred a few at a time into a buffer that stays in cache, where BLAS
would need a centred copy and a second pass.
"""

from cython cimport floating
from libc.stdlib cimport free
from simd cimport LANES, dot, n_steps, real, require
from tiles cimport TALL, WIDE, aligned, tile, zeros

cdef enum:
    BUFFERED_ROWS = 96


def group_means(
    real[::1] counts, real[:, ::1] origins, real[:, ::1] offsets,
    const floating[:, ::1] rows, const Py_ssize_t[::1] groups,
):
    """Fill three arrays of zeros with each group's size and mean.

    A mean is kept in two parts: an origin, which is one of the rows, and the mean
    offset from it. Differences from the origin are exact where a large offset would
    swallow a plain sum, and a constant column has deviations of exactly 0.
    """
    cdef Py_ssize_t n = rows.shape[0], d = rows.shape[1], i, j, g
    cdef const floating* row
    cdef real* origin
    cdef real* offset
    require(groups.shape[0] == n and origins.shape[1] == offsets.shape[1] == d > 0)
    require(counts.shape[0] == origins.shape[0] == offsets.shape[0])
    for i in range(n):
        require(0 <= groups[i] < counts.shape[0])
    with nogil:
        for i in range(n):
            g = groups[i]
            row, origin, offset = &rows[i, 0], &origins[g, 0], &offsets[g, 0]
            if counts[g] == 0:
                for j in range(d):
                    origin[j] = row[j]
            counts[g] += 1
            for j in range(d):
                offset[j] += row[j] - origin[j]
        for g in range(counts.shape[0]):
            if counts[g] > 0:
                for j in range(d):
                    offsets[g, j] /= counts[g]


cpdef enum:
    DEVIATIONS  # out is (n, d), and is set
    SQUARES  # out is (1, d), and gains each column's Σt²
    PRODUCTS  # out is (d, d), and comes in as zeros


def deviations(
    real[:, ::1] out, int kind, const floating[:, ::1] rows,
    const Py_ssize_t[::1] groups, const real[:, ::1] origins,
    const real[:, ::1] offsets,
):
    """The deviations t of rows from their groups' means, or their sums of products."""
    cdef Py_ssize_t n = rows.shape[0], d = rows.shape[1], i, j, held = 0
    cdef Py_ssize_t stride = _stride(d)
    cdef const floating* row
    cdef const real* origin
    cdef const real* offset
    cdef real* target
    cdef real t
    require(groups.shape[0] == n and origins.shape[0] == offsets.shape[0])
    require(out.shape[1] == origins.shape[1] == offsets.shape[1] == d > 0)
    require(out.shape[0] == (d if kind == PRODUCTS else 1 if kind == SQUARES else n))
    for i in range(n):
        require(0 <= groups[i] < origins.shape[0])
    cdef real* memory = zeros((kind == PRODUCTS) * BUFFERED_ROWS * stride)
    cdef real* buffer = aligned(memory)
    with nogil:
        for i in range(n):
            row = &rows[i, 0]
            origin, offset = &origins[groups[i], 0], &offsets[groups[i], 0]
            if kind == SQUARES:
                target = &out[0, 0]
                for j in range(d):
                    t = (row[j] - origin[j]) - offset[j]
                    target[j] += t * t
                continue
            target = buffer + held * stride if kind == PRODUCTS else &out[i, 0]
            for j in range(d):
                target[j] = (row[j] - origin[j]) - offset[j]
            held += 1
            if kind == PRODUCTS and (held == BUFFERED_ROWS or i == n - 1):
                _add_products(buffer, held, stride, d, &out[0, 0])
                held = 0
        if kind == PRODUCTS:
            _mirror(&out[0, 0], d)
    free(memory)


def products_about(
    real[:, ::1] out, const real[:, ::1] rows, const real[::1] origin, real[::1] sums
):
    """Fill two arrays of zeros with Σt·tᵀ and Σt, for the rows t less an origin."""
    cdef Py_ssize_t n = rows.shape[0], d = rows.shape[1], step, i, j, held
    cdef Py_ssize_t stride = _stride(d)
    cdef const real* row
    cdef real* target
    require(out.shape[0] == out.shape[1] == origin.shape[0] == sums.shape[0] == d > 0)
    cdef const real* centre = &origin[0]
    cdef real* totals = &sums[0]
    cdef real* memory = zeros(BUFFERED_ROWS * stride)
    cdef real* buffer = aligned(memory)
    with nogil:
        for step in range(n_steps(n, BUFFERED_ROWS)):
            held = min(<Py_ssize_t>BUFFERED_ROWS, n - step * BUFFERED_ROWS)
            for i in range(held):
                row, target = &rows[step * BUFFERED_ROWS + i, 0], buffer + i * stride
                for j in range(d):
                    target[j] = row[j] - centre[j]
                    totals[j] += target[j]
            _add_products(buffer, held, stride, d, &out[0, 0])
        _mirror(&out[0, 0], d)
    free(memory)


cdef inline Py_ssize_t _stride(Py_ssize_t d) noexcept nogil:
    """An odd number of cache lines, so that a column's entries use all cache sets."""
    cdef Py_ssize_t line = 64 // sizeof(real)
    return (n_steps(d, line) | 1) * line


cdef void _add_products(
    const real* rows, Py_ssize_t n, Py_ssize_t stride, Py_ssize_t d, real* out
) noexcept nogil:
    """Add rowsᵀ·rows to the upper half of the d×d `out`."""
    cdef Py_ssize_t a, b, j
    for b in range(n_steps(d, WIDE)):
        j = b * WIDE
        for a in range(n_steps(min(j + WIDE, d), TALL)):
            tile(rows + a * TALL, 1, stride, rows + j, stride, n,
                 out + a * TALL * d + j, d, d - a * TALL, d - j)


cdef void _mirror(real* matrix, Py_ssize_t d) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(d):
        for j in range(i):
            matrix[i * d + j] = matrix[j * d + i]


def project(
    real[:, ::1] out, const floating[:, ::1] rows, const real[:, ::1] mean,
    const real[:, ::1] weights, real[::1] squares=None, const real[::1] factors=None,
):
    """out += (rows − mean) @ weights, whose columns are padded to whole vectors.

    The mean is the sum of two rows, the second for what the first could not hold.
    `squares` receives each row's squared distance from the mean, with its columns
    multiplied by any `factors`. That costs little while the row is in cache.
    """
    cdef Py_ssize_t n = rows.shape[0], d = rows.shape[1], p = out.shape[1]
    cdef Py_ssize_t step, i, r, j, b
    cdef const floating* row
    require(out.shape[0] == n and mean.shape[1] == weights.shape[0] == d > 0)
    require(mean.shape[0] == 2)
    require(weights.shape[1] >= n_steps(p, LANES) * LANES)
    cdef bint measures = squares is not None, scales = factors is not None
    require(not measures or squares.shape[0] == n)
    require(not scales or factors.shape[0] == d)
    cdef const real* centre = &mean[0, 0]
    cdef const real* factor = &factors[0] if scales else NULL
    cdef real* buffer = zeros(TALL * d)
    with nogil:
        for step in range(n_steps(n, TALL)):
            i = step * TALL
            for r in range(min(TALL, n - i)):
                row = &rows[i + r, 0]
                for j in range(d):
                    buffer[r * d + j] = (row[j] - centre[j]) - centre[d + j]
            for b in range(n_steps(p, WIDE)):
                j = b * WIDE
                tile(buffer, d, 1, &weights[0, j], weights.shape[1], d, &out[i, j], p,
                     n - i, p - j)
            for r in range(min(TALL, n - i) if measures else 0):
                for j in range(d if scales else 0):
                    buffer[r * d + j] *= factor[j]
                squares[i + r] = dot(buffer + r * d, buffer + r * d, d)
    free(buffer)
