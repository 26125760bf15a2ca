from libc.stdint cimport int64_t
from simd cimport real, vec


cdef extern from "bytes.h" nogil:
    ctypedef int64_t whole  # An integer of the size of a real.
    ctypedef int64_t wholes  # A register of LANES of them.

    # Each float32 lane holds four bytes from −127 to 127, and its sum gains their four
    # products. It may also gain a term in a alone, which is its gain when b is 0.
    wholes add_byte_products(wholes sums, vec a, vec b)
    wholes splat_whole(whole x)
    whole whole_total(wholes v)
    vec converted(wholes v)

    # These three keep the bits as they are.
    whole whole_at(const real* source)
    wholes load_wholes(const real* source)
    vec splat_bits(whole x)

    vec pick(vec a, vec b, vec if_so, vec if_not)  # By whether a < b
    vec shifted(vec before, vec v)  # The last lane of `before`, and v but for its last

    void fetch(const void* source)  # Start to bring it into the cache.
