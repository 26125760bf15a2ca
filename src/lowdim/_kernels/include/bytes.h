/* Products of signed bytes, and moves of whole lanes. bytes.pxd says what each does.
 *
 * Four bytes travel in one float32 lane of a `vec`, which is never used as a number.
 * Integer sums are exact, so every instruction set gives the same result.
 */
#ifndef LOWDIM_BYTES_H
#define LOWDIM_BYTES_H

#include "simd.h"

typedef BY_PRECISION(int32_t, int64_t) whole;

#ifdef VECTOR_BYTES

typedef bits wholes;

#if VECTOR_BYTES == 64
#define INTEGER(op) _mm512_##op
typedef __m512i packed;
#elif VECTOR_BYTES == 32
#define INTEGER(op) _mm256_##op
typedef __m256i packed;
#elif defined(X86)
#define INTEGER(op) _mm_##op
typedef __m128i packed;
#endif

/* The build gives AVX-512's narrow integers only to the kernels that need this. */
#if VECTOR_BYTES < 64 || defined(__AVX512BW__)
INLINE wholes add_byte_products(wholes sums, vec a, vec b) {
#if VECTOR_BYTES == 64 && defined(__AVX512VNNI__)
    /* One factor must be unsigned, so 128 is added to b. As an intrinsic, this makes
     * GCC copy the sums twice at each step. */
    packed raised = (packed)b ^ _mm512_set1_epi32((int)0x80808080u);
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(raised), "v"(a));
    return sums;
#elif VECTOR_BYTES == 32
    /* With a's signs moved to b, two products stay within 16 bits. */
    packed sizes = INTEGER(abs_epi8)((packed)a);
    packed pairs = INTEGER(maddubs_epi16)(sizes, INTEGER(sign_epi8)((packed)b, (packed)a));
    return sums + (wholes)INTEGER(madd_epi16)(pairs, INTEGER(set1_epi16)(1));
#elif defined(X86)
#define ODD(v) INTEGER(srai_epi16)((packed)(v), 8)
#define EVEN(v) ODD(INTEGER(slli_epi16)((packed)(v), 8))
    sums += (wholes)INTEGER(madd_epi16)(ODD(a), ODD(b));
    return sums + (wholes)INTEGER(madd_epi16)(EVEN(a), EVEN(b));
#elif defined(__ARM_FEATURE_DOTPROD)
    return (wholes)vdotq_s32((int32x4_t)sums, (int8x16_t)a, (int8x16_t)b);
#else
    int16x8_t low = vmull_s8(vget_low_s8((int8x16_t)a), vget_low_s8((int8x16_t)b));
    int16x8_t high = vmull_high_s8((int8x16_t)a, (int8x16_t)b);
    return (wholes)vpadalq_s16((int32x4_t)sums, vpaddq_s16(low, high));
#endif
}
#endif

INLINE wholes splat_whole(whole x) { return x + (wholes){0}; }
INLINE vec converted(wholes v) { return __builtin_convertvector(v, vec); }

INLINE whole whole_total(wholes v) {
#if VECTOR_BYTES == 64
    return _mm512_reduce_add_epi32((packed)v);
#else
    whole sum = 0;
    for (int i = 0; i < LANES; i++) sum += v[i];
    return sum;
#endif
}

INLINE vec pick(vec a, vec b, vec if_so, vec if_not) {
#if VECTOR_BYTES == 64
    return X86(mask_mov)(if_not, LESS(a, b), if_so);
#else
    return (vec)((LESS(a, b) & (bits)if_so) | (~LESS(a, b) & (bits)if_not));
#endif
}

INLINE vec shifted(vec before, vec v) {
#if VECTOR_BYTES == 64
    return (vec)_mm512_alignr_epi32((packed)v, (packed)before, 16 - sizeof(real) / 4);
#elif VECTOR_BYTES == 32
    packed between = _mm256_permute2x128_si256((packed)before, (packed)v, 0x21);
    return (vec)_mm256_alignr_epi8((packed)v, between, 16 - sizeof(real));
#elif defined(X86)
    packed last = _mm_srli_si128((packed)before, 16 - sizeof(real));
    return (vec)(_mm_slli_si128((packed)v, sizeof(real)) | last);
#else
    return NEON(ext)(before, v, LANES - 1);
#endif
}

#else

typedef whole wholes;

INLINE wholes add_byte_products(wholes sums, vec a, vec b) {
    int8_t x[4], y[4];
    memcpy(x, &a, 4), memcpy(y, &b, 4);
    return sums + x[0] * y[0] + x[1] * y[1] + x[2] * y[2] + x[3] * y[3];
}

INLINE wholes splat_whole(whole x) { return x; }
INLINE vec converted(wholes v) { return (vec)v; }
INLINE whole whole_total(wholes v) { return v; }
INLINE vec pick(vec a, vec b, vec if_so, vec if_not) { return a < b ? if_so : if_not; }
INLINE vec shifted(vec before, vec v) { (void)v; return before; }

#endif

INLINE whole whole_at(const real *from) {
    whole x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE wholes load_wholes(const real *from) {
    wholes v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE vec splat_bits(whole x) {
    wholes v = splat_whole(x);
    return load((const real *)&v);
}

#if defined(__GNUC__) || defined(__clang__)
#define fetch(from) __builtin_prefetch(from)
#else
#define fetch(from) ((void)0)
#endif

#endif
