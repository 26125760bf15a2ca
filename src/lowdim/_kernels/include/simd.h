/* `real`, the precision of this build, and `vec`, a register of LANES of them.
 *
 * GCC and Clang give a vec the arithmetic operators. With other compilers, on
 * other processors, or under LOWDIM_SCALAR, a vec is a single real.
 * simd.pxd says what each function does.
 */
#ifndef LOWDIM_SIMD_H
#define LOWDIM_SIMD_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef LOWDIM_F32
typedef float real;
#define BY_PRECISION(f32, f64) f32
#else
typedef double real;
#define BY_PRECISION(f32, f64) f64
#endif

#if defined(__GNUC__) || defined(__clang__)
#define INLINE static inline __attribute__((always_inline))
#if defined(LOWDIM_SCALAR)
#elif defined(__AVX512F__)
#define VECTOR_BYTES 64
#define X86(op) BY_PRECISION(_mm512_##op##_ps, _mm512_##op##_pd)
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define X86(op) BY_PRECISION(_mm256_##op##_ps, _mm256_##op##_pd)
#elif defined(__x86_64__)
#define VECTOR_BYTES 16
#define X86(op) BY_PRECISION(_mm_##op##_ps, _mm_##op##_pd)
#elif defined(__aarch64__)
#define VECTOR_BYTES 16
#define NEON(op) BY_PRECISION(v##op##q_f32, v##op##q_f64)
#endif
#else
#define INLINE static __forceinline
#endif

/* The kernels specialise a loop by inlining it with constant arguments. */
#undef CYTHON_INLINE
#if defined(__GNUC__) || defined(__clang__)
#define CYTHON_INLINE inline __attribute__((always_inline))
#else
#define CYTHON_INLINE __forceinline
#endif

/* For code that runs once an import or once a call. See tools/translate.py. */
#if defined(__clang__)
#define UNOPTIMIZED __attribute__((optnone))
#elif defined(__GNUC__)
#define UNOPTIMIZED __attribute__((optimize("O0")))
#else
#define UNOPTIMIZED
#endif
#define CYTHON_SMALL_CODE UNOPTIMIZED

#ifdef VECTOR_BYTES

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef BY_PRECISION(int32_t, int64_t) bits __attribute__((vector_size(VECTOR_BYTES)));
enum { LANES = VECTOR_BYTES / sizeof(real) };

INLINE vec splat(real x) { return x - (vec){0}; }
INLINE real lane(vec v, ptrdiff_t i) { return v[i]; }
INLINE vec vabs(vec v) { return (vec)((bits)v & ~(bits)splat(-0.0f)); }

#ifdef X86
#include "intrinsics.h"
INLINE vec vmin(vec a, vec b) { return X86(min)(a, b); }
INLINE vec vmax(vec a, vec b) { return X86(max)(a, b); }
INLINE vec vsqrt(vec v) { return X86(sqrt)(v); }
#else
#include <arm_neon.h>
/* NEON's own min and max would return a NaN in a, where those of x86 return b. */
INLINE vec vmin(vec a, vec b) { return NEON(bsl)(NEON(clt)(a, b), a, b); }
INLINE vec vmax(vec a, vec b) { return NEON(bsl)(NEON(cgt)(a, b), a, b); }
INLINE vec vsqrt(vec v) { return NEON(sqrt)(v); }
#endif

/* On x86, not the operator <, which can crash GCC 12 when a result has two uses. */
#if VECTOR_BYTES == 64
#define LESS(a, b) BY_PRECISION(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)(a, b, _CMP_LT_OQ)
INLINE vec if_less(vec a, vec b, vec v) { return X86(maskz_mov)(LESS(a, b), v); }
INLINE vec unless_less(vec a, vec b, vec v) { return X86(maskz_mov)(~LESS(a, b), v); }
INLINE int any_less(vec a, vec b) { return LESS(a, b) != 0; }
#else
#ifdef NEON
#define LESS(a, b) ((bits)((a) < (b)))
#elif VECTOR_BYTES == 32
#define LESS(a, b) ((bits)X86(cmp)(a, b, _CMP_LT_OQ))
#else
#define LESS(a, b) ((bits)X86(cmplt)(a, b))
#endif
INLINE vec if_less(vec a, vec b, vec v) { return (vec)(LESS(a, b) & (bits)v); }
INLINE vec unless_less(vec a, vec b, vec v) { return (vec)(~LESS(a, b) & (bits)v); }
#ifdef NEON
INLINE int any_less(vec a, vec b) { return vmaxvq_u32((uint32x4_t)LESS(a, b)) != 0; }
#else
INLINE int any_less(vec a, vec b) { return X86(movemask)((vec)LESS(a, b)) != 0; }
#endif
#endif

/* exp(-x) = 2^-n · exp(r), with n a whole number and |r| ≤ ln(2) / 2. */
INLINE vec vdecay(vec x) {
    const real ln2 = (real)0.6931471805599453;
    x = vmin(x, splat(60));
    bits n = __builtin_convertvector(x * (1 / ln2) + 0.5f, bits);
    vec r = __builtin_convertvector(n, vec) * ln2 - x, series = splat(1);
    for (int k = BY_PRECISION(6, 12); k > 0; k--) series = 1 + series * (r * ((real)1 / k));
    return (vec)((bits)series - (n << BY_PRECISION(23, 52)));
}

/* x = 2^n · r with r near 1, and ln r = 2 · artanh(s) with s = (r - 1) / (r + 1). */
INLINE vec vlog(vec x) {
    bits n = ((bits)x - (bits)splat((real)0.7071067811865476)) >> BY_PRECISION(23, 52);
    vec r = (vec)((bits)x - (n << BY_PRECISION(23, 52))), s = (r - 1) / (r + 1);
    vec series = splat(0);
    for (int k = BY_PRECISION(9, 21); k > 0; k -= 2) series = series * (s * s) + (real)2 / k;
    return __builtin_convertvector(n, vec) * (real)0.6931471805599453 + s * series;
}

#else

typedef real vec;
enum { LANES = 1 };

INLINE vec splat(real x) { return x; }
INLINE real lane(vec v, ptrdiff_t i) { (void)i; return v; }
INLINE vec vabs(vec v) { return BY_PRECISION(fabsf, fabs)(v); }
INLINE vec if_less(vec a, vec b, vec v) { return a < b ? v : 0; }
INLINE vec unless_less(vec a, vec b, vec v) { return a < b ? 0 : v; }
INLINE vec vmin(vec a, vec b) { return a < b ? a : b; }
INLINE vec vmax(vec a, vec b) { return a > b ? a : b; }
INLINE vec vsqrt(vec v) { return BY_PRECISION(sqrtf, sqrt)(v); }
INLINE int any_less(vec a, vec b) { return a < b; }
INLINE vec vdecay(vec x) { return BY_PRECISION(expf, exp)(-vmin(x, 60)); }
INLINE vec vlog(vec x) { return BY_PRECISION(logf, log)(x); }

#endif

INLINE vec vrsqrt(vec v) {
#if defined(X86) && defined(LOWDIM_F32)
#if VECTOR_BYTES == 64
    vec guess = X86(rsqrt14)(v);
#else
    vec guess = X86(rsqrt)(v);
#endif
    return guess * (1.5f - 0.5f * v * guess * guess); /* Newton doubles its 12 bits. */
#else
    return 1 / vsqrt(v);
#endif
}

#if defined(X86) && defined(LOWDIM_F32) && VECTOR_BYTES == 64
INLINE vec rough_inverse(vec v) { return X86(rcp14)(v); }
INLINE vec rough_rsqrt(vec v) { return X86(rsqrt14)(v); }
#elif defined(X86) && defined(LOWDIM_F32)
INLINE vec rough_inverse(vec v) { return X86(rcp)(v); }
INLINE vec rough_rsqrt(vec v) { return X86(rsqrt)(v); }
#else
INLINE vec rough_inverse(vec v) { return 1 / v; }
INLINE vec rough_rsqrt(vec v) { return 1 / vsqrt(v); }
#endif

INLINE vec load(const real *from) {
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void store(real *to, vec v) { memcpy(to, &v, sizeof v); }

#if defined(X86) && VECTOR_BYTES == 64

INLINE unsigned first_lanes(ptrdiff_t count) { return count > 0 ? (1u << count) - 1 : 0; }

INLINE vec load_some(const real *from, ptrdiff_t count, real padding) {
    if (count >= LANES) return load(from);
    return X86(mask_loadu)(splat(padding), first_lanes(count), from);
}

INLINE void store_some(real *to, ptrdiff_t count, vec v) {
    if (count >= LANES) store(to, v);
    else X86(mask_storeu)(to, first_lanes(count), v);
}

#elif defined(X86) && VECTOR_BYTES == 32

INLINE bits first_lanes(ptrdiff_t count) {
    const bits index = {0, 1, 2, 3,
#ifdef LOWDIM_F32
                        4, 5, 6, 7
#endif
    };
    return (bits)(index < (int32_t)count);
}

INLINE vec load_some(const real *from, ptrdiff_t count, real padding) {
    if (count >= LANES) return load(from);
    bits mask = first_lanes(count);
    return X86(blendv)(splat(padding), X86(maskload)(from, (__m256i)mask), (vec)mask);
}

INLINE void store_some(real *to, ptrdiff_t count, vec v) {
    if (count >= LANES) store(to, v);
    else X86(maskstore)(to, (__m256i)first_lanes(count), v);
}

#else

INLINE vec load_some(const real *from, ptrdiff_t count, real padding) {
    if (count >= LANES) return load(from);
    real lanes[LANES];
    for (int i = 0; i < LANES; i++) lanes[i] = i < count ? from[i] : padding;
    return load(lanes);
}

INLINE void store_some(real *to, ptrdiff_t count, vec v) {
    if (count >= LANES) store(to, v);
    else for (int i = 0; i < LANES; i++) if (i < count) to[i] = lane(v, i);
}

#endif

INLINE unsigned lanes_less(vec a, vec b) {
#if VECTOR_BYTES == 64
    return LESS(a, b);
#elif defined(X86)
    return X86(movemask)((vec)LESS(a, b));
#else
    unsigned flags = 0;
    for (int i = 0; i < LANES; i++) flags |= (unsigned)(lane(a, i) < lane(b, i)) << i;
    return flags;
#endif
}

INLINE int lowest_bit(unsigned flags) {
#if defined(__GNUC__) || defined(__clang__)
    return __builtin_ctz(flags);
#else
    int at = 0;
    while (!(flags >> at & 1)) at++;
    return at;
#endif
}

/* A pair moves as one double. The gather instructions are slower on most processors. */
INLINE void gather_pairs(const real *from, ptrdiff_t stride, const int32_t *at, vec *x, vec *y) {
#if defined(X86) && defined(LOWDIM_F32) && VECTOR_BYTES >= 32
#define PAIR(i) ((const __m64 *)(from + at[i] * stride))
#define TWO(i) _mm_loadh_pi(_mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)PAIR(i))), PAIR(i + 1))
#define FOUR(i) _mm256_set_m128(TWO(i + 4), TWO(i))
#if VECTOR_BYTES == 64
    vec a = _mm512_insertf32x8(_mm512_castps256_ps512(FOUR(0)), FOUR(8), 1);
    vec b = _mm512_insertf32x8(_mm512_castps256_ps512(FOUR(2)), FOUR(10), 1);
#else
    vec a = FOUR(0), b = FOUR(2);
#endif
    *x = X86(shuffle)(a, b, 0x88), *y = X86(shuffle)(a, b, 0xDD);
#else
    real xs[LANES], ys[LANES];
    for (int i = 0; i < LANES; i++) xs[i] = from[at[i] * stride], ys[i] = from[at[i] * stride + 1];
    *x = load(xs), *y = load(ys);
#endif
}

INLINE double vsum(vec v) {
    double total = 0;
    for (int i = 0; i < LANES; i++) total += lane(v, i);
    return total;
}

/* The sum and the least of the lanes, as trees so that the steps overlap. */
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

#endif
