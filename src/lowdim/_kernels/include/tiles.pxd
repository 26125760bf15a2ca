# Small matrix products, a tile of TALL × WIDE sums at a time in registers.

from libc.stdlib cimport calloc
from simd cimport LANES, load, load_some, real, splat, store_some, vec

cdef enum:
    TALL = 4 + 4 * (LANES * sizeof(real) // 64)  # AVX-512 has twice the registers.
    WIDE = 3 * LANES


cdef inline void _tile_of(
    int n_vectors, const real* a, Py_ssize_t across, Py_ssize_t along, const real* b,
    Py_ssize_t b_stride, Py_ssize_t depth, real* out, Py_ssize_t out_stride,
    Py_ssize_t height, Py_ssize_t width,
) noexcept nogil:
    cdef vec[TALL][3] sums
    cdef vec x
    cdef real* cell
    cdef Py_ssize_t r, v, k, count
    for r in range(TALL):
        for v in range(n_vectors):
            sums[r][v] = splat(0)
    for k in range(depth):
        for r in range(TALL):
            x = splat(a[r * across + k * along])
            for v in range(n_vectors):
                sums[r][v] += x * load(b + k * b_stride + v * LANES)
    for r in range(TALL):
        for v in range(n_vectors):
            if r < height:
                cell, count = out + r * out_stride + v * LANES, width - v * LANES
                store_some(cell, count, load_some(cell, count, 0) + sums[r][v])


cdef inline void tile(
    const real* a, Py_ssize_t across, Py_ssize_t along, const real* b,
    Py_ssize_t b_stride, Py_ssize_t depth, real* out, Py_ssize_t out_stride,
    Py_ssize_t height, Py_ssize_t width,
) noexcept nogil:
    """out[r, c] += Σ a[r·across + k·along] · b[k, c], over one tile.

    It reads TALL rows of a and whole vectors of b, so both must be padded.
    """
    if width > 2 * LANES:
        _tile_of(3, a, across, along, b, b_stride, depth, out, out_stride, height,
                 width)
    elif width > LANES:
        _tile_of(2, a, across, along, b, b_stride, depth, out, out_stride, height,
                 width)
    else:
        _tile_of(1, a, across, along, b, b_stride, depth, out, out_stride, height,
                 width)


cdef inline real* zeros(Py_ssize_t count) except NULL:
    """Memory to `free`, with room for `count` numbers after `aligned`."""
    cdef real* memory = <real*>calloc(count + 16, sizeof(real))
    if memory == NULL:
        raise MemoryError
    return memory


cdef inline real* aligned(real* memory) noexcept nogil:
    return <real*>((<size_t>memory + 63) & ~<size_t>63)
