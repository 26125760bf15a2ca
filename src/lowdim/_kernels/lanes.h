/* The sum and the least of a vec's lanes, as trees so that the steps overlap. */
#include "simd.h"

#if VECTOR_BYTES == 64

INLINE real total(vec v) { return X86(reduce_add)(v); }
INLINE real least(vec v) { return X86(reduce_min)(v); }

#else

INLINE real total(vec v) {
    real parts[LANES];
    store(parts, v);
    for (int width = LANES / 2; width > 0; width /= 2)
        for (int i = 0; i < width; i++) parts[i] += parts[i + width];
    return parts[0];
}

INLINE real least(vec v) {
    real parts[LANES];
    store(parts, v);
    for (int width = LANES / 2; width > 0; width /= 2)
        for (int i = 0; i < width; i++)
            parts[i] = parts[i + width] < parts[i] ? parts[i + width] : parts[i];
    return parts[0];
}

#endif
