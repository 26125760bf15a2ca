/* The x86 intrinsics that simd.h uses.
 *
 * GCC takes longer to read all of <immintrin.h> than to compile a small kernel, so it
 * gets only the parts that this build needs. Their names are not public, so a GCC
 * other than those tried gets the whole.
 */
#if !defined(__AVX2__)
#include <emmintrin.h>
#elif defined(__clang__) || defined(__AVX512BW__) || __GNUC__ < 12 || __GNUC__ > 14
#include <immintrin.h>
#else
#include <smmintrin.h>
#define _IMMINTRIN_H_INCLUDED
#include <avxintrin.h>
#include <avx2intrin.h>
#ifdef __AVX512F__
#include <avx512fintrin.h>
#include <avx512dqintrin.h>
#endif
#endif
