"""Means and deviations of a block of rows, in float64 whatever the input.

A mean is kept in two parts: an origin, which is one of the rows, and the mean
offset from it. Differences from the origin are exact where a large offset would
swallow a plain sum, and a constant column has deviations of exactly 0.
"""

from simd cimport real, require


def centre(
    const real[:, ::1] rows, const Py_ssize_t[::1] groups, double[::1] counts,
    double[:, ::1] origins, double[:, ::1] offsets, double[::1] squares,
    double[:, ::1] deviations,
):
    """Describe each group of rows. All outputs but the last must come in as zeros.

    `squares` gets each column's sum of squared deviations from the groups' means.
    `deviations` gets the deviations themselves, unless it is None.
    """
    cdef Py_ssize_t n = rows.shape[0], d = rows.shape[1], i, j, g
    cdef bint keep = deviations is not None
    cdef const real* row
    cdef double* origin
    cdef double* offset
    cdef double* out
    cdef double* total
    cdef double t
    require(groups.shape[0] == n and squares.shape[0] == d > 0)
    require(counts.shape[0] == origins.shape[0] == offsets.shape[0])
    require(origins.shape[1] == offsets.shape[1] == d)
    require(not keep or (deviations.shape[0] == n and deviations.shape[1] == d))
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
        total = &squares[0]
        for i in range(n):
            g = groups[i]
            row, origin, offset = &rows[i, 0], &origins[g, 0], &offsets[g, 0]
            if keep:
                out = &deviations[i, 0]
                for j in range(d):
                    t = (row[j] - origin[j]) - offset[j]
                    out[j] = t
                    total[j] += t * t
            else:
                for j in range(d):
                    t = (row[j] - origin[j]) - offset[j]
                    total[j] += t * t
