# What the stress kernels share: one point against a vector of map points.
#
# A map is stored axis by axis, (p, n). δ is a distance in data space, negative
# for a missing pair, and d the distance on the map. Both are of order 1.

from simd cimport load_some, real, splat, unless_less, if_less, vdecay, vec


cdef extern from * nogil:
    """
    #if defined(__GNUC__) || defined(__clang__)
    #define lowdim_prefetch(from, offset) \\
        __builtin_prefetch((void *)((uintptr_t)(from) + (offset) * sizeof(real)), 0, 2)
    #else
    #define lowdim_prefetch(from, offset)
    #endif
    """
    # Start to fetch source[offset], which need not exist.
    void prefetch "lowdim_prefetch"(const real* source, Py_ssize_t offset)


# A pair's weight. `reach` is the λ of curvilinear component analysis.
cdef enum:
    UNIFORM  # 1
    INVERSE  # 1 / δ, and 0 for δ = 0
    STEP  # 1 if d ≤ reach, else 0
    EXPONENTIAL  # exp(−d / reach)


cdef inline vec squared_distances(
    const real* point, const real* Y, Py_ssize_t p, Py_ssize_t stride, Py_ssize_t count
) noexcept nogil:
    cdef vec gap, total = splat(0)
    cdef Py_ssize_t axis
    for axis in range(p):
        gap = load_some(Y + axis * stride, count, 0) - splat(point[axis])
        total += gap * gap
    return total


cdef inline vec least_square() noexcept nogil:
    """What a sum of squared differences starts from, so that 1 / d is always finite."""
    return splat(1e-20 if sizeof(real) == 4 else 1e-60)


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
