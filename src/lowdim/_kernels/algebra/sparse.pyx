"""Sums and products over the rows of a CSR matrix.

The dense factor has a row for each column of the matrix, padded with zeros to a
multiple of PAD entries. So each stored entry meets whole vectors.
"""

from csr cimport check_rows, check_sparse, combine, row_times
from libc.stdint cimport uint32_t
from pairs cimport prefetch
from simd cimport LANES, load, real, require, splat, store, vec

cpdef enum:
    PAD = 16  # Whole vectors, in every build.

cdef enum:
    PARTS = PAD // LANES
    # Vectors that outgrow the cache are fetched this many entries ahead.
    CACHE_BYTES = 1 << 19
    AHEAD = 24


def multiply(
    real[:, ::1] out, const real[::1] values, const uint32_t[::1] columns,
    const Py_ssize_t[::1] starts, const real[:, ::1] other, Py_ssize_t p,
):
    """out = X @ other, whose columns beyond the first p are padding."""
    cdef Py_ssize_t n = out.shape[0], width = out.shape[1], i, e
    check_sparse(columns, starts, n, other, width)
    require(values.shape[0] == columns.shape[0] and 0 < p <= width)
    cdef const real* x = &values[0] if values.shape[0] else NULL
    cdef const uint32_t* at = &columns[0] if values.shape[0] else NULL
    with nogil:
        for i in range(n):
            e = starts[i]
            row_times(x + e, at + e, starts[i + 1] - e, &other[0, 0], width, p,
                      &out[i, 0])


def add_scatter_product(
    real[:, ::1] sums, const real[::1] values, const uint32_t[::1] columns,
    const Py_ssize_t[::1] starts, const real[::1] weights, const real[:, ::1] vectors,
):
    """sums += Aᵀ·diag(weights)·A·vectors, where A is X with a last column of ones.

    A row's entries are summed against the vectors, and that sum is scattered back to
    the same columns, so X is read once. The ones let the caller subtract a mean.
    """
    cdef Py_ssize_t n = weights.shape[0], d = vectors.shape[0] - 1, i, e, v
    cdef Py_ssize_t first, count, line
    cdef bint is_large = d * PAD * sizeof(real) > CACHE_BYTES
    cdef real[PAD] products
    cdef vec[PARTS] scores
    check_sparse(columns, starts, n, vectors, PAD)
    require(values.shape[0] == columns.shape[0] and d >= 0)
    require(sums.shape[0] == d + 1 and sums.shape[1] == PAD)
    cdef const real* x = &values[0] if values.shape[0] else NULL
    cdef const uint32_t* at = &columns[0] if values.shape[0] else NULL
    cdef const real* source = &vectors[0, 0]
    cdef real* out = &sums[0, 0]
    with nogil:
        for i in range(n):
            first, count = starts[i], starts[i + 1] - starts[i]
            if is_large and first + count + AHEAD <= starts[n]:
                for e in range(first + AHEAD, first + count + AHEAD):
                    for v in range(PAD * sizeof(real) // 64):
                        line = <Py_ssize_t>at[e] * PAD + v * 64 // sizeof(real)
                        prefetch(source, line)
                        prefetch(out, line)
            if PARTS <= 2:
                combine(PARTS, x + first, at + first, count, source, PAD, products)
            else:
                row_times(x + first, at + first, count, source, PAD, PAD, products)
            for v in range(PARTS):
                scores[v] = splat(weights[i]) * (
                    load(products + v * LANES) + load(source + d * PAD + v * LANES)
                )
            _add(out + d * PAD, 1, scores)
            for e in range(first, first + count):
                _add(out + <Py_ssize_t>at[e] * PAD, x[e], scores)


cdef inline void _add(real* target, real factor, const vec* scores) noexcept nogil:
    cdef Py_ssize_t v
    for v in range(PARTS):
        store(target + v * LANES, load(target + v * LANES) + splat(factor) * scores[v])


def add_column_sums(
    const real[::1] values, const uint32_t[::1] columns, const Py_ssize_t[::1] starts,
    const double[::1] weights, const double[::1] origins, double[:, ::1] sums,
):
    """Add 1, w, w·t and w·t² of each stored entry to its column's row of `sums`.

    w is the weight of the entry's row, and t its offset from the column's origin.
    """
    cdef Py_ssize_t n = weights.shape[0], i, e
    cdef double w, t
    cdef double* own
    check_rows(columns, starts, n, origins.shape[0])
    require(values.shape[0] == columns.shape[0])
    require(sums.shape[0] == origins.shape[0] and sums.shape[1] == 4)
    with nogil:
        for i in range(n):
            w = weights[i]
            for e in range(starts[i], starts[i + 1]):
                t, own = values[e], &sums[columns[e], 0]
                t -= origins[columns[e]]  # In one expression, it would be a `real`.
                own[0] += 1
                own[1] += w
                own[2] += w * t
                own[3] += w * t * t


def add_row_squares(
    const real[::1] values, const uint32_t[::1] columns, const Py_ssize_t[::1] starts,
    const double[:, ::1] terms, double[::1] out,
):
    """Add Σ ((x − a)·b)² − c over each row's entries, for their columns' (a, b, c)."""
    cdef Py_ssize_t n = out.shape[0], i, e
    cdef double t, total
    cdef const double* own
    check_rows(columns, starts, n, terms.shape[0])
    require(values.shape[0] == columns.shape[0] and terms.shape[1] == 3)
    with nogil:
        for i in range(n):
            total = 0
            for e in range(starts[i], starts[i + 1]):
                t, own = values[e], &terms[columns[e], 0]
                t = (t - own[0]) * own[1]
                total += t * t - own[2]
            out[i] += total
