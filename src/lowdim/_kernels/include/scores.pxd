# Affine scores of a few rows at once: the inner loop of the searches for cells.
from libc.float cimport DBL_EPSILON, FLT_EPSILON
from simd cimport (
    LANES, if_less, load, load_some, n_steps, real, splat, store, store_some, total,
    vec,
)

cdef enum:
    TILE = 6  # Rows that are scored together.
    PANEL = 2 * LANES


cdef inline real rounding(Py_ssize_t d) noexcept nogil:
    """Bounds the relative error of a sum of d products."""
    return (d + 8) * (FLT_EPSILON if sizeof(real) == 4 else DBL_EPSILON)


cdef inline Py_ssize_t only_below(
    const real* scores, Py_ssize_t count, real limit
) noexcept nogil:
    """Where the one score below the limit is, or −1. It has no branch to mispredict."""
    cdef real[LANES] first
    cdef vec numbers, below, tally = splat(0)
    cdef Py_ssize_t j, found
    if count > 1 << 22:  # float32 could not hold their numbers.
        return -1
    for j in range(LANES):
        first[j] = j
    # Each such score adds `count` to its number, so that two are told from one.
    numbers = load(first) + splat(count)
    for j in range(n_steps(count, LANES)):
        below = if_less(load(scores + j * LANES), splat(limit), numbers)
        tally, numbers = tally + below, numbers + splat(LANES)
    found = <Py_ssize_t>total(tally) - count
    return found if 0 <= found < count else -1


cdef inline real shift(
    const real* row, const real* centre, Py_ssize_t d, real zoom, real* out
) noexcept nogil:
    """Write (row − centre) · zoom, and return its squared length."""
    cdef vec t, squares = splat(0)
    cdef Py_ssize_t step, at
    for step in range(n_steps(d, LANES)):
        at = step * LANES
        t = load_some(row + at, d - at, 0) - load_some(centre + at, d - at, 0)
        t *= splat(zoom)
        store_some(out + at, d - at, t)
        squares += t * t
    return total(squares)


cdef inline void _score_rows(
    int n_rows, const real* rows, Py_ssize_t d, const real* panel, Py_ssize_t stride,
    real* scores,
) noexcept nogil:
    cdef vec[TILE] left, right
    cdef vec x
    cdef Py_ssize_t j, r, c
    for j in range(stride // PANEL):
        for r in range(n_rows):
            left[r] = load(panel + d * PANEL)
            right[r] = load(panel + d * PANEL + LANES)
        for c in range(d):
            for r in range(n_rows):
                x = splat(rows[r * d + c])
                left[r] += x * load(panel + c * PANEL)
                right[r] += x * load(panel + c * PANEL + LANES)
        for r in range(n_rows):
            store(scores + r * stride + j * PANEL, left[r])
            store(scores + r * stride + j * PANEL + LANES, right[r])
        panel += (d + 1) * PANEL


cdef inline void score(
    Py_ssize_t n_rows, const real* rows, Py_ssize_t d, const real* panels,
    Py_ssize_t stride, real* scores,
) noexcept nogil:
    """Give each of up to TILE rows `stride` scores, w·x + b, summed in registers.

    A panel has d lines of weights w, and then one of b.
    """
    cdef Py_ssize_t r
    if n_rows == TILE:
        _score_rows(TILE, rows, d, panels, stride, scores)
    else:
        for r in range(n_rows):
            _score_rows(1, rows + r * d, d, panels, stride, scores + r * stride)
