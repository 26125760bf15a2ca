"""A kernel matrix: its values, made in place, and its product with vectors."""

from libc.stdlib cimport calloc, free
from simd cimport (
    LANES, load, load_some, real, require, splat, store, store_some, vdecay, vec,
    vmax, vsum,
)

cpdef enum:
    VECTORS = 4

cdef enum:
    ROWS = 2 + 2 * (LANES * sizeof(real) // 64)  # AVX-512 has twice the registers.


def gaussian(
    real[:, ::1] block, real factor, const real[::1] row_terms,
    const real[::1] column_terms,
):
    """Set each entry t to exp(−(factor · t + its row's term + its column's)).

    As |a − b|² = −2·ab + |a|² + |b|², inner products take a factor of −2 and the
    squared lengths for terms. Rounding may leave that sum just below 0.
    """
    cdef Py_ssize_t i, j, m = column_terms.shape[0]
    cdef vec own, exponent
    cdef real* row
    require(row_terms.shape[0] == block.shape[0] and m == block.shape[1])
    with nogil:
        for i in range(block.shape[0]):
            row, own, j = &block[i, 0], splat(row_terms[i]), 0
            while j < m:
                exponent = own + load_some(&column_terms[j], m - j, 0)
                exponent += splat(factor) * load_some(row + j, m - j, 0)
                store_some(row + j, m - j, vdecay(vmax(splat(0), exponent)))
                j += LANES


def polynomial(real[:, ::1] block, real constant, Py_ssize_t degree):
    """Set each entry t to (t + constant)^degree, by repeated squaring."""
    cdef Py_ssize_t i, j, left, m = block.shape[1]
    cdef vec base, power
    cdef real* row
    require(degree > 0)
    with nogil:
        for i in range(block.shape[0]):
            row, j = &block[i, 0], 0
            while j < m:
                base = load_some(row + j, m - j, 0) + splat(constant)
                power, left = base, degree - 1
                while left:
                    if left & 1:
                        power *= base
                    base, left = base * base, left >> 1
                store_some(row + j, m - j, power)
                j += LANES


cdef inline void _symmetric_tile(
    int n_rows, bint squared, const real[:, ::1] strip, Py_ssize_t i,
    const real* vectors, Py_ssize_t stride, real* out, Py_ssize_t m,
) noexcept nogil:
    cdef Py_ssize_t r, c, j = 0, start = m - strip.shape[0]
    cdef const real* row = &strip[i, 0]
    cdef Py_ssize_t width = strip.shape[1]
    cdef vec[ROWS][VECTORS] totals, weights
    cdef vec[ROWS] entries
    cdef vec x, mirrored
    for r in range(n_rows):
        for c in range(VECTORS):
            totals[r][c] = splat(0)
            weights[r][c] = splat(vectors[c * stride + start + i + r])
    while j + LANES <= start:
        for r in range(n_rows):
            entries[r] = load(row + r * width + j)
            if squared:
                entries[r] *= entries[r]
        for c in range(VECTORS):
            x, mirrored = load(vectors + c * stride + j), load(out + c * m + j)
            for r in range(n_rows):
                totals[r][c] += entries[r] * x
                mirrored += entries[r] * weights[r][c]
            store(out + c * m + j, mirrored)
        j += LANES
    while j < m:  # The strip's own square is whole, so it is not mirrored.
        for r in range(n_rows):
            entries[r] = load_some(row + r * width + j, m - j, 0)
            if squared:
                entries[r] *= entries[r]
            for c in range(VECTORS):
                x = load_some(vectors + c * stride + j, m - j, 0)
                totals[r][c] += entries[r] * x
                if j < start:
                    mirrored = load_some(out + c * m + j, start - j, 0)
                    mirrored += entries[r] * weights[r][c]
                    store_some(out + c * m + j, start - j, mirrored)
        j += LANES
    for r in range(n_rows):
        for c in range(VECTORS):
            out[c * m + start + i + r] += vsum(totals[r][c])


def add_symmetric_product(
    const real[:, ::1] strip, Py_ssize_t m, const real[:, ::1] vectors, bint squared,
    double[:, ::1] out,
):
    """Add to `out` what one strip gives to vectors @ matrix.

    The strip is the matrix's last rows before row m, of which the first m columns
    are read. An entry left of the strip's own square stands for its mirror image
    too, so the strips of a symmetric matrix give its product in half the traffic.
    The entries are `squared` if asked. The vectors must be a multiple of VECTORS.
    """
    cdef Py_ssize_t n = strip.shape[0], b = out.shape[0], stride = vectors.shape[1]
    cdef Py_ssize_t i = 0, v, j
    require(0 < n <= m <= min(strip.shape[1], stride, out.shape[1]))
    require(vectors.shape[0] == b > 0 and b % VECTORS == 0)
    # A strip's sums are short enough for its own precision. Their total is not.
    cdef real* sums = <real*>calloc(b * m, sizeof(real))
    if sums == NULL:
        raise MemoryError
    with nogil:
        while i < n:
            for v in range(b // VECTORS):
                if i + ROWS <= n:
                    _symmetric_tile(ROWS, squared, strip, i, &vectors[v * VECTORS, 0],
                                    stride, sums + v * VECTORS * m, m)
                else:
                    _symmetric_tile(1, squared, strip, i, &vectors[v * VECTORS, 0],
                                    stride, sums + v * VECTORS * m, m)
            i += ROWS if i + ROWS <= n else 1
        for v in range(b):
            for j in range(m):
                out[v, j] += sums[v * m + j]
        free(sums)
