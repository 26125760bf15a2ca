"""Distances between dense rows that are more than one running total of differences.

The loop is tiled as in pairwise.pyx and reads the same panels, but each pair has
two totals, `top` and `bottom`. NaN is a missing cell: every comparison with it
fails, so `if_less` leaves its column out of both.
"""

from libc.float cimport DBL_MIN, FLT_MIN
from libc.math cimport INFINITY
from simd cimport (
    LANES, if_less, load, n_steps, real, require, splat, store_some, vabs, vdecay, vec,
    vlog, vmax, vmin, vsqrt,
)

# With t the difference in a column, and the rows of `settings` in brackets:
cdef enum:
    UNEQUAL  # The share of columns with t ≠ 0.
    CANBERRA  # Σ|t| / (|a| + |b|)
    POWERS  # (Σ|t|^order)^(1/order)  [order]
    KNOWN_SQUARES  # √(d · the mean of t² over the known columns)
    GOWER  # The weighted mean of min(|t|, cap) if a + b > floor  [weight, cap, floor]

cdef enum:
    ROWS = 4
    PANEL = 2 * LANES
    CACHE_BYTES = 1 << 17
    MOST_WHOLE_ORDER = 64


cdef inline vec _power(vec x, real order) noexcept nogil:
    """x^order, for x from 0 to 1."""
    cdef vec result = splat(1)
    cdef int whole = <int>min(order, MOST_WHOLE_ORDER)
    if whole != order:
        return if_less(splat(0), x, vdecay(splat(-order) * vlog(x)))
    while whole:
        if whole & 1:
            result *= x
        x, whole = x * x, whole >> 1
    return result


cdef inline vec _root(vec x, real order) noexcept nogil:
    """x^(1/order), for x from 1 up. Four squarings extend the range of `vdecay`."""
    cdef vec inverse = vdecay(vlog(vmax(x, splat(1))) * splat(1 / (16 * order)))
    return splat(1) / _power(inverse, 16)


cdef inline void _tile(
    int kind, int n_rows, const real* rows, const real* panel, Py_ssize_t d,
    const real* settings, real* out, Py_ssize_t out_stride, Py_ssize_t n_columns,
) noexcept nogil:
    """`n_rows` rows against one vector of reference rows."""
    cdef vec[ROWS] top, bottom, zoom
    cdef vec a, b, t, weight, zero = splat(0), one = splat(1), tiny
    cdef Py_ssize_t r, c
    for r in range(n_rows):
        top[r] = bottom[r] = zoom[r] = zero
    if kind == POWERS:
        # In the unit of a pair's largest difference, no power overflows or vanishes.
        for c in range(d):
            for r in range(n_rows):
                t = vabs(splat(rows[r * d + c]) - load(panel + c * PANEL))
                bottom[r] = vmax(bottom[r], t)
        tiny = splat(DBL_MIN if sizeof(real) == sizeof(double) else FLT_MIN)
        for r in range(n_rows):
            zoom[r] = one / vmax(bottom[r], tiny)
    for c in range(d):
        b = load(panel + c * PANEL)
        for r in range(n_rows):
            a = splat(rows[r * d + c])
            t = vabs(a - b)
            if kind == UNEQUAL:
                top[r] += if_less(zero, t, one)
            elif kind == CANBERRA:
                top[r] += if_less(zero, t, t / (vabs(a) + vabs(b)))
            elif kind == POWERS:
                top[r] += _power(vmin(t * zoom[r], one), settings[c])
            elif kind == KNOWN_SQUARES:
                bottom[r] += if_less(t, splat(INFINITY), one)
                t = if_less(t, splat(INFINITY), t)
                top[r] += t * t
            else:
                weight, t = splat(settings[c]), vmin(t, splat(settings[d + c]))
                top[r] += weight * if_less(splat(settings[2 * d + c]), a + b, t)
                bottom[r] += if_less(splat(settings[2 * d + c]), a + b, weight)
    for r in range(n_rows):
        if kind == UNEQUAL:
            top[r] /= splat(d)
        elif kind == POWERS:
            top[r] = bottom[r] * _root(top[r], settings[0])
        elif kind == KNOWN_SQUARES:
            top[r] = vsqrt(top[r] * (splat(d) / bottom[r]))
        elif kind == GOWER:
            top[r] /= bottom[r]
        store_some(out + r * out_stride, n_columns, top[r])


cdef inline void _fill(
    int kind, const real[:, ::1] rows, const real[:, :, ::1] panels,
    const real* settings, real[:, ::1] out, Py_ssize_t m,
) noexcept nogil:
    cdef Py_ssize_t n = rows.shape[0], d = rows.shape[1], n_vectors = n_steps(m, LANES)
    cdef Py_ssize_t in_cache = 2 + 2 * (CACHE_BYTES // (d * PANEL * sizeof(real)))
    cdef Py_ssize_t batch, i, j
    cdef const real* panel
    cdef bint whole_tile
    for batch in range(n_steps(n_vectors, in_cache)):
        i = 0
        while i < n:
            whole_tile = i + ROWS <= n
            for j in range(batch * in_cache, min((batch + 1) * in_cache, n_vectors)):
                panel = &panels[j // 2, 0, j % 2 * LANES]
                if whole_tile:
                    _tile(kind, ROWS, &rows[i, 0], panel, d, settings,
                          &out[i, j * LANES], out.shape[1], m - j * LANES)
                else:
                    _tile(kind, 1, &rows[i, 0], panel, d, settings,
                          &out[i, j * LANES], out.shape[1], m - j * LANES)
            i += ROWS if whole_tile else 1


def fill(
    const real[:, ::1] rows, const real[:, :, ::1] panels, int kind,
    const real[:, ::1] settings, real[:, ::1] out, Py_ssize_t m,
):
    """As `pairwise.fill`. A pair with no column to compare gets NaN."""
    require(panels.shape[1] == settings.shape[1] == rows.shape[1] > 0)
    require(panels.shape[2] == PANEL and out.shape[0] == rows.shape[0])
    require(m <= out.shape[1] and m <= panels.shape[0] * PANEL)
    require(settings.shape[0] == (3 if kind == GOWER else 1))
    with nogil:
        if kind == UNEQUAL:
            _fill(UNEQUAL, rows, panels, &settings[0, 0], out, m)
        elif kind == CANBERRA:
            _fill(CANBERRA, rows, panels, &settings[0, 0], out, m)
        elif kind == POWERS:
            _fill(POWERS, rows, panels, &settings[0, 0], out, m)
        elif kind == KNOWN_SQUARES:
            _fill(KNOWN_SQUARES, rows, panels, &settings[0, 0], out, m)
        else:
            _fill(GOWER, rows, panels, &settings[0, 0], out, m)
