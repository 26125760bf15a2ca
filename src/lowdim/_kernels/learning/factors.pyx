"""Steps towards a non-negative X ≈ W·Hᵀ, each over a block of W's rows.

The two factors play the same part, so H is improved by the same calls on Xᵀ. Both
have a row for each row or column of X, padded with zeros to a multiple of PAD
entries. A sparse X is given by its CSR arrays.
"""

from csr cimport check_sparse, row_times
from libc.stdint cimport uint32_t
from libc.stdlib cimport free
from simd cimport (
    LANES, load, n_steps, real, require, splat, store, store_some, vec, vmax, vmin,
    vsum,
)
from tiles cimport TALL, WIDE, aligned, tile, zeros

cpdef enum:
    PAD = 16  # Whole vectors, in every build.

cdef enum:
    TILE = 4 * LANES


def rescale(
    real[:, ::1] out, const real[:, ::1] start, const real[::1] values,
    const uint32_t[::1] columns, const Py_ssize_t[::1] starts, const real[:, ::1] other,
    const real[:, ::1] sums, Py_ssize_t p, real floor, real[::1] ratios,
):
    """The multiplicative update w·(Σ h·x/y)/s, with y = hᵀw, kept above `floor`.

    `sums` has s = Σh for each row, or once for all. It sets `ratios` to x/y at the
    stored entries, and returns Σy = Σsᵀw.
    """
    cdef Py_ssize_t n = out.shape[0], width = out.shape[1], i, e, v, k, count
    cdef Py_ssize_t own = sums.shape[0] > 1
    cdef vec w, s, mass
    cdef double total = 0
    check_sparse(columns, starts, n, other, width)
    require(values.shape[0] == columns.shape[0] == ratios.shape[0] > 0)
    require(start.shape[0] == n and sums.shape[0] == (n if own else 1))
    require(0 < p <= start.shape[1] == sums.shape[1] == width and width % PAD == 0)
    cdef const uint32_t* at = &columns[0]
    cdef real* r = &ratios[0]
    with nogil:
        for i in range(n):
            e, count = starts[i], starts[i + 1] - starts[i]
            if width == PAD:
                _estimates(&start[i, 0], at + e, count, &other[0, 0], PAD, r + e)
            else:
                _estimates(&start[i, 0], at + e, count, &other[0, 0], width, r + e)
            for k in range(e, e + count):
                r[k] = values[k] / r[k]
            row_times(r + e, at + e, count, &other[0, 0], width, p, &out[i, 0])
            mass = splat(0)
            for v in range(n_steps(p, LANES)):
                k = v * LANES
                w, s = load(&start[i, k]), load(&sums[own * i, k])
                mass += w * s
                w *= load(&out[i, k]) / vmax(s, splat(floor))
                store_some(&out[i, k], p - k, vmax(w, splat(floor)))
            total += _across(mass)
    return total


cdef inline void _estimates(
    const real* w, const uint32_t* columns, Py_ssize_t count, const real* other,
    Py_ssize_t width, real* out,
) noexcept nogil:
    cdef Py_ssize_t e, v
    cdef const real* h
    cdef vec products
    for e in range(count):
        h = other + columns[e] * width
        products = load(w) * load(h)
        for v in range(1, width // LANES):
            products += load(w + v * LANES) * load(h + v * LANES)
        out[e] = _across(products)


cdef inline real _across(vec v) noexcept nogil:
    """The sum of the lanes, by halves and in their own precision."""
    cdef real[LANES] t
    store(t, v)
    _fold(t, LANES // 2)
    _fold(t, LANES // 4)
    _fold(t, LANES // 8)
    _fold(t, LANES // 16)
    return t[0]


cdef inline void _fold(real* t, int half) noexcept nogil:
    cdef int i
    for i in range(half):
        t[i] += t[i + half]


def add_gram(real[:, ::1] gram, const real[:, ::1] factor):
    """gram += the leading p×p of factorᵀ·factor."""
    cdef Py_ssize_t n = factor.shape[0], width = factor.shape[1], p = gram.shape[0]
    cdef Py_ssize_t step, i, a, b
    require(gram.shape[1] == p <= width and width % PAD == 0)
    with nogil:
        for step in range(n_steps(n, 128)):  # Short sums lose less to rounding.
            i = 128 * step
            for b in range(n_steps(p, WIDE)):
                for a in range(n_steps(p, TALL)):
                    tile(&factor[i, a * TALL], 1, width, &factor[i, b * WIDE], width,
                         min(128, n - i), &gram[a * TALL, b * WIDE], p, p - a * TALL,
                         p - b * WIDE)


cdef inline void _pull(
    const real* w, const real* b, const real* gram_row, Py_ssize_t p, vec* pull
) noexcept nogil:
    """b − gram_row @ w for a tile of rows: minus half the gradient along one part."""
    cdef Py_ssize_t v, k
    for v in range(4):
        pull[v] = load(b + v * LANES)
    for k in range(p):
        for v in range(4):
            pull[v] -= splat(gram_row[k]) * load(w + k * TILE + v * LANES)


def descend(
    real[:, ::1] out, const real[:, ::1] start, const real[:, ::1] targets,
    const real[:, ::1] gram, int sweeps,
):
    """Lower wᵀGw − 2bᵀw over w ≥ 0 for each row, and return the sum of those values.

    With G = HᵀH and b = xH, that is |x − Hw|² − |x|². A sweep takes each part k in
    turn to its own minimum, max(0, w_k + (b − Gw)_k / G_kk). Rows are turned on
    their side, so that each lane of a vector works on a row of its own.
    """
    cdef Py_ssize_t n = out.shape[0], p = gram.shape[0], step, i, r, k, v, count, _
    cdef vec[4] pull
    cdef vec rate, value
    cdef double total = 0
    cdef real* cell
    require(start.shape[0] == targets.shape[0] == n and gram.shape[1] == p)
    require(0 < p <= min(out.shape[1], start.shape[1], targets.shape[1]))
    cdef real* memory = zeros(2 * p * TILE)
    cdef real* w = aligned(memory)
    cdef real* b = w + p * TILE
    with nogil:
        for step in range(n_steps(n, TILE)):
            i, count = step * TILE, min(<Py_ssize_t>TILE, n - step * TILE)
            for r in range(count):
                for k in range(p):
                    w[k * TILE + r] = start[i + r, k]
                    b[k * TILE + r] = targets[i + r, k]
            for r in range(count, TILE):
                for k in range(p):
                    w[k * TILE + r] = b[k * TILE + r] = 0
            for _ in range(sweeps):
                for k in range(p):
                    if gram[k, k] < 1e-20:  # Left alone, a dead part may yet revive.
                        continue
                    _pull(w, b + k * TILE, &gram[k, 0], p, pull)
                    rate = splat(1 / gram[k, k])
                    for v in range(4):
                        cell = w + k * TILE + v * LANES
                        store(cell, vmax(load(cell) + rate * pull[v], splat(0)))
            value = splat(0)
            for k in range(p):
                _pull(w, b + k * TILE, &gram[k, 0], p, pull)
                for v in range(4):
                    value += load(w + k * TILE + v * LANES) * (
                        pull[v] + load(b + k * TILE + v * LANES)
                    )
            total -= vsum(value)
            for r in range(count):
                for k in range(p):
                    out[i + r, k] = w[k * TILE + r]
    free(memory)
    return total


def extrapolate(
    real[:, ::1] out, const real[:, ::1] new, const real[:, ::1] old, real beta,
    bint positive,
):
    """out = new + β·(new − old), cut off at 0.

    If `positive`, a shrinking entry is extrapolated in its reciprocal instead, and
    so never reaches the 0 from which no multiplicative update could bring it back.
    """
    cdef Py_ssize_t n = out.shape[0], width = out.shape[1], i, v
    cdef vec x, step, zero = splat(0)
    require(new.shape[0] == old.shape[0] == n)
    require(new.shape[1] == old.shape[1] == width and width % PAD == 0)
    with nogil:
        for i in range(n):
            for v in range(width // LANES):
                x = load(&new[i, v * LANES])
                step = splat(beta) * (x - load(&old[i, v * LANES]))
                if positive:
                    x = x * (x / vmax(x - vmin(step, zero), splat(1e-30)))
                    step = vmax(step, zero)
                store(&out[i, v * LANES], vmax(x + step, zero))
