"""Single passes over a large matrix, where NumPy would make copies of it."""

from libc.math cimport INFINITY
from simd cimport (
    LANES, lane, load_some, n_steps, real, require, splat, vec, vmax, vmin, vsum,
)

cdef enum:
    ROWS = 2
    VECTORS = 4
    TILE = 16


cdef inline void _product_tile(
    bint squared, const real[:, ::1] matrix, const real[:, ::1] vectors,
    double[:, ::1] out, Py_ssize_t i, Py_ssize_t v,
) noexcept nogil:
    cdef Py_ssize_t n = matrix.shape[0], m = matrix.shape[1], b = vectors.shape[0]
    cdef Py_ssize_t r, c, j = 0
    cdef const real* rows[ROWS]
    cdef const real* columns[VECTORS]
    cdef vec[ROWS][VECTORS] totals
    cdef vec entry
    # A tile that overhangs the edge repeats the last row or vector.
    for r in range(ROWS):
        rows[r] = &matrix[min(i + r, n - 1), 0]
        for c in range(VECTORS):
            columns[c] = &vectors[min(v + c, b - 1), 0]
            totals[r][c] = splat(0)
    while j < m:
        for r in range(ROWS):
            entry = load_some(rows[r] + j, m - j, 0)
            if squared:
                entry = entry * entry
            for c in range(VECTORS):
                totals[r][c] += entry * load_some(columns[c] + j, m - j, 0)
        j += LANES
    for r in range(ROWS):
        for c in range(VECTORS):
            out[min(i + r, n - 1), min(v + c, b - 1)] = vsum(totals[r][c])


def product(
    const real[:, ::1] matrix, const real[:, ::1] vectors, bint squared,
    double[:, ::1] out,
):
    """Set out to matrix @ vectors.T, with the matrix's entries squared if asked.

    For a few vectors this runs at the speed of memory, and unlike BLAS it starts
    no threads of its own.
    """
    cdef Py_ssize_t i, v
    require(matrix.shape[1] == vectors.shape[1] > 0)
    require(out.shape[0] == matrix.shape[0] and out.shape[1] == vectors.shape[0])
    with nogil:
        for i in range(n_steps(matrix.shape[0], ROWS)):
            for v in range(n_steps(vectors.shape[0], VECTORS)):
                if squared:
                    _product_tile(True, matrix, vectors, out, i * ROWS, v * VECTORS)
                else:
                    _product_tile(False, matrix, vectors, out, i * ROWS, v * VECTORS)


def mirror(real[:, ::1] matrix, Py_ssize_t start, Py_ssize_t stop):
    """Copy the part of rows start…stop below the diagonal to its place above."""
    cdef Py_ssize_t tile, i, j
    require(0 <= start and stop <= matrix.shape[0] == matrix.shape[1])
    with nogil:
        for tile in range(n_steps(stop, TILE)):
            for j in range(tile * TILE, min((tile + 1) * TILE, stop)):
                for i in range(max(start, j + 1), stop):
                    matrix[j, i] = matrix[i, j]


def worst_asymmetry(const real[:, ::1] matrix, Py_ssize_t start, Py_ssize_t stop):
    """The largest |a_ij − a_ji| with start ≤ i < stop and j < i, and its i and j.

    It is infinite where only one of the two is NaN.
    """
    cdef Py_ssize_t i, j, worst_i = 0, worst_j = 0
    cdef real a, b, gap, worst = 0
    require(0 <= start and stop <= matrix.shape[0] == matrix.shape[1])
    with nogil:
        for j in range(stop):
            for i in range(max(start, j + 1), stop):
                a, b = matrix[i, j], matrix[j, i]
                if a != b and (a == a or b == b):
                    gap = max(a - b, b - a) if a == a and b == b else INFINITY
                    if gap > worst:
                        worst, worst_i, worst_j = gap, i, j
    return worst, worst_i, worst_j


def extremes(const real[::1] values):
    """The least and the greatest of 0 and the values, and whether all are finite.

    The first two mean nothing unless the third is true.
    """
    cdef Py_ssize_t n = values.shape[0], j = 0
    cdef vec a, b, low = splat(0), high = splat(0), nan_unless_finite = splat(0)
    with nogil:
        while j < n:
            a = load_some(&values[0] + j, n - j, 0)
            b = load_some(&values[0] + j + LANES, n - j - LANES, 0)
            low, high = vmin(low, vmin(a, b)), vmax(high, vmax(a, b))
            nan_unless_finite += (a - a) + (b - b)
            j += 2 * LANES
    return (
        min([lane(low, j) for j in range(LANES)]),
        max([lane(high, j) for j in range(LANES)]),
        vsum(nan_unless_finite) == 0,
    )
