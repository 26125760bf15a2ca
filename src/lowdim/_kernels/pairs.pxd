# What the stress kernels share: one point against a vector of map points.
#
# A map is stored axis by axis, (p, n). δ is a distance in data space, negative
# for a missing pair, and d the distance on the map. Both are of order 1.

from simd cimport (
    load_some, real, splat, unless_less, if_less, vdecay, vec, vmax, vrsqrt,
)

# A pair's weight. `reach` is the λ of curvilinear component analysis.
cdef enum:
    UNIFORM  # 1
    INVERSE  # 1 / δ, and 0 for δ = 0
    STEP  # 1 if d ≤ reach, else 0
    EXPONENTIAL  # exp(−d / reach)


cdef inline vec squared_gaps(
    const real* point, const real* Y, Py_ssize_t p, Py_ssize_t stride, Py_ssize_t count
) noexcept nogil:
    cdef vec gap, total = splat(0)
    cdef Py_ssize_t axis
    for axis in range(p):
        gap = load_some(Y + axis * stride, count, 0) - splat(point[axis])
        total += gap * gap
    return total


cdef inline vec inverse_root(vec squared) noexcept nogil:
    """1 / d, kept finite where two points coincide."""
    return vrsqrt(vmax(squared, splat(1e-20 if sizeof(real) == 4 else 1e-60)))


cdef inline vec pair_weights(
    int weighting, vec delta, vec d, real reach
) noexcept nogil:
    cdef vec weights = splat(1), least = splat(1e-10 if sizeof(real) == 4 else 1e-30)
    if weighting == INVERSE:
        return if_less(least, delta, weights / delta)
    if weighting == STEP:
        weights = unless_less(splat(reach), d, weights)
    elif weighting == EXPONENTIAL:
        weights = vdecay(d * splat(1 / reach))
    return unless_less(delta, splat(0), weights)
