from libc.stdint cimport int32_t


# Cython is told that both types are numbers, so that it writes `a * b + c` as it
# stands and the C compiler applies the operators lane by lane. Turn a scalar into
# a vec with splat() before mixing the two.
cdef extern from "simd.h" nogil:
    ctypedef double real
    ctypedef double vec
    enum: LANES

    vec splat(real x)
    real lane(vec v, Py_ssize_t i)
    double vsum(vec v)
    real total(vec v)  # Quicker than vsum, and in the lanes' own precision.
    real least(vec v)

    vec load(const real* source)
    void store(real* target, vec v)
    # These touch only the first `count` lanes: any count is safe, 0 or less too.
    vec load_some(const real* source, Py_ssize_t count, real padding)
    void store_some(real* target, Py_ssize_t count, vec v)

    vec vabs(vec v)
    vec vmin(vec a, vec b)  # These two give b where either is NaN.
    vec vmax(vec a, vec b)
    vec vsqrt(vec v)
    vec vrsqrt(vec v)  # 1 / √v, for v > 0
    vec rough_inverse(vec v)  # These two are good to 3 or 4 digits.
    vec rough_rsqrt(vec v)
    vec vdecay(vec x)  # exp(-x) for x ≥ 0, levelling off at x = 60
    vec vlog(vec x)  # ln x, for normal x > 0

    vec if_less(vec a, vec b, vec v)  # v where a < b, else 0
    vec unless_less(vec a, vec b, vec v)  # 0 where a < b, else v
    bint any_less(vec a, vec b)
    unsigned lanes_less(vec a, vec b)  # Bit i is set where a < b in lane i.
    int lowest_bit(unsigned flags)  # For flags other than 0

    # Lane i of x and y gets the two numbers that begin at source[at[i] · stride].
    void gather_pairs(
        const real* source, Py_ssize_t stride, const int32_t* at, vec* x, vec* y
    )


cdef inline int require(bint condition) except -1:
    """The last guard before a loop that checks no index."""
    if not condition:
        raise ValueError("A kernel was given arrays that do not fit together.")
    return 0


cdef inline Py_ssize_t n_steps(Py_ssize_t count, Py_ssize_t step) noexcept nogil:
    return (count + step - 1) // step


cdef inline real dot(const real* a, const real* b, Py_ssize_t n) noexcept nogil:
    cdef vec products = splat(0)
    cdef Py_ssize_t step, at
    for step in range(n_steps(n, LANES)):
        at = step * LANES
        products += load_some(a + at, n - at, 0) * load_some(b + at, n - at, 0)
    return total(products)


cdef inline void add_multiple(
    real* a, real factor, const real* b, Py_ssize_t n
) noexcept nogil:
    """a += factor · b."""
    cdef vec term
    cdef Py_ssize_t step, at
    for step in range(n_steps(n, LANES)):
        at = step * LANES
        term = splat(factor) * load_some(b + at, n - at, 0)
        store_some(a + at, n - at, load_some(a + at, n - at, 0) + term)
