# The norms: how the differences t in each column fold into one number.
from simd cimport vabs, vec, vmax, vsqrt

cdef enum:
    EUCLIDEAN  # √Σt²
    SQUARES  # Σt²
    MANHATTAN  # Σ|t|
    CHEBYSHEV  # max |t|
    ROOTS  # (Σ√|t|)²
    PRODUCTS  # No norm: Σab, for the rows themselves.


cdef inline vec fold(int norm, vec total, vec t) noexcept nogil:
    if norm == MANHATTAN:
        return total + vabs(t)
    if norm == CHEBYSHEV:
        return vmax(total, vabs(t))
    if norm == ROOTS:
        return total + vsqrt(vabs(t))
    return total + t * t


cdef inline vec fold_pair(int norm, vec total, vec a, vec b) noexcept nogil:
    return total + a * b if norm == PRODUCTS else fold(norm, total, a - b)


cdef inline vec finish(int norm, vec total) noexcept nogil:
    if norm == EUCLIDEAN:
        return vsqrt(total)
    if norm == ROOTS:
        return total * total
    return total
