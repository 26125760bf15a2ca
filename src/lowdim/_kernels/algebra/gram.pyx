"""A kernel matrix: its values, made in place, and its product with vectors."""

from libc.stdlib cimport calloc, free
from pairs cimport prefetch
from simd cimport (
    LANES, load, load_some, n_steps, real, require, splat, store_some, total, vdecay,
    vec, vmax,
)

cpdef enum:
    VECTORS = 4

cdef enum:
    ROWS = 2  # With VECTORS sums each, these fill half of AVX2's registers.
    BAND = 16  # Rows that are still in cache for their second use.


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


cdef struct Band:
    # n rows of a matrix, from row `first` on, and VECTORS vectors with their sums.
    const real* rows
    Py_ssize_t n, first, width
    const real* vectors
    real* sums
    Py_ssize_t stride


cdef inline vec _entries(
    bint squared, const real* source, Py_ssize_t count
) noexcept nogil:
    cdef vec entries = load_some(source, count, 0)
    return entries * entries if squared else entries


cdef inline void _along_rows(
    bint squared, int n_rows, Band band, Py_ssize_t i, Py_ssize_t m
) noexcept nogil:
    """Add the first m entries of some rows, times the vectors, to those rows' sums."""
    cdef const real* row = band.rows + i * band.width
    cdef vec[ROWS][VECTORS] totals
    cdef vec entries
    cdef Py_ssize_t r, c, step, j = m - m % LANES
    # The odd entries come first, so that the loop has only whole vectors.
    for r in range(n_rows):
        entries = _entries(squared, row + r * band.width + j, m - j)
        for c in range(VECTORS):
            totals[r][c] = entries * load_some(
                band.vectors + c * band.stride + j, m - j, 0
            )
    for step in range(m // LANES):
        j = step * LANES
        for r in range(n_rows):
            prefetch(row, (r + ROWS) * band.width + j)
            entries = _entries(squared, row + r * band.width + j, LANES)
            for c in range(VECTORS):
                totals[r][c] += entries * load(band.vectors + c * band.stride + j)
    for r in range(n_rows):
        for c in range(VECTORS):
            band.sums[c * band.stride + band.first + i + r] += total(totals[r][c])


cdef inline void _down_columns(
    bint squared, Band band, Py_ssize_t j, Py_ssize_t count
) noexcept nogil:
    """Add up to 2·LANES of the band's columns, times the vectors, to their sums."""
    cdef vec[2][VECTORS] totals
    cdef vec entries
    cdef real* sums
    cdef Py_ssize_t i, half, c
    for half in range(2):
        for c in range(VECTORS):
            totals[half][c] = splat(0)
    for i in range(band.n):
        for half in range(2):
            entries = _entries(
                squared, band.rows + i * band.width + j + half * LANES,
                count - half * LANES,
            )
            for c in range(VECTORS):
                totals[half][c] += entries * splat(
                    band.vectors[c * band.stride + band.first + i]
                )
    for half in range(2):
        for c in range(VECTORS):
            sums = band.sums + c * band.stride + j + half * LANES
            entries = load_some(sums, count - half * LANES, 0) + totals[half][c]
            store_some(sums, count - half * LANES, entries)


cdef inline void _add_band(bint squared, Band band) noexcept nogil:
    """An entry left of the band's own square stands for its mirror image too."""
    cdef Py_ssize_t i = 0, j = 0, m = band.first + band.n
    while i + ROWS <= band.n:
        _along_rows(squared, ROWS, band, i, m)
        i += ROWS
    if i < band.n:
        _along_rows(squared, 1, band, i, m)
    while j + 2 * LANES <= band.first:
        _down_columns(squared, band, j, 2 * LANES)
        j += 2 * LANES
    if j < band.first:
        _down_columns(squared, band, j, band.first - j)


def add_symmetric_product(
    const real[:, ::1] strip, Py_ssize_t m, const real[:, ::1] vectors, bint squared,
    double[:, ::1] out,
):
    """Add to `out` what one strip gives to vectors @ matrix.

    The strip is the matrix's last rows before row m. Little right of the diagonal is
    read, so the strips of a symmetric matrix give its product in half the traffic.
    The entries are `squared` if asked. The vectors must be a multiple of VECTORS.
    """
    cdef Py_ssize_t n = strip.shape[0], b = out.shape[0], stride = vectors.shape[1]
    cdef Py_ssize_t step, v, j
    require(0 < n <= m <= min(strip.shape[1], stride, out.shape[1]))
    require(vectors.shape[0] == b > 0 and b % VECTORS == 0)
    cdef Band band = Band(NULL, 0, 0, strip.shape[1], NULL, NULL, stride)
    # A strip's sums are short enough for its own precision. Their total is not.
    cdef real* sums = <real*>calloc(b * stride, sizeof(real))
    if sums == NULL:
        raise MemoryError
    with nogil:
        for step in range(n_steps(n, BAND)):
            band.rows, band.first = &strip[step * BAND, 0], m - n + step * BAND
            band.n = min(<Py_ssize_t>BAND, m - band.first)
            for v in range(b // VECTORS):
                band.vectors = &vectors[v * VECTORS, 0]
                band.sums = sums + v * VECTORS * stride
                if squared:
                    _add_band(True, band)
                else:
                    _add_band(False, band)
        for v in range(b):
            for j in range(m):
                out[v, j] += sums[v * stride + j]
        free(sums)
