/* The widest vectors that the processor has and the system saves the registers of:
 * 0 for the baseline, 1 for AVX2 with FMA, and 2 for AVX-512. */
#if defined(__x86_64__) || defined(_M_X64)

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
static void read_cpuid(unsigned leaf, unsigned r[4]) { __cpuidex((int *)r, leaf, 0); }
static unsigned read_xcr0(void) { return (unsigned)_xgetbv(0); }
#else
static void read_cpuid(unsigned leaf, unsigned r[4]) {
    __asm__("cpuid" : "=a"(r[0]), "=b"(r[1]), "=c"(r[2]), "=d"(r[3]) : "a"(leaf), "c"(0));
}
static unsigned read_xcr0(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

static int cpu_vector_level(void) {
    const unsigned fma_osxsave_avx = 1u << 12 | 1u << 27 | 1u << 28;
    const unsigned xmm_ymm_saved = 6, avx2 = 1u << 5;
    const unsigned zmm_saved = 0xE0, avx512_f_dq_bw_vl = 3u << 16 | 3u << 30;
    unsigned r[4];
    read_cpuid(0, r);
    if (r[0] < 7) return 0;
    read_cpuid(1, r);
    if ((r[2] & fma_osxsave_avx) != fma_osxsave_avx) return 0;
    if ((read_xcr0() & xmm_ymm_saved) != xmm_ymm_saved) return 0;
    read_cpuid(7, r);
    if (!(r[1] & avx2)) return 0;
    if ((r[1] & avx512_f_dq_bw_vl) != avx512_f_dq_bw_vl) return 1;
    return (read_xcr0() & zmm_saved) == zmm_saved ? 2 : 1;
}

/* Whether it sums the products of bytes in one instruction: VNNI, or ARM's sdot. */
static int cpu_dot_products(void) {
    unsigned r[4];
    if (cpu_vector_level() < 2) return 0;
    read_cpuid(7, r);
    return r[2] >> 11 & 1;
}

#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
static int cpu_vector_level(void) { return 0; }
static int cpu_dot_products(void) { return getauxval(AT_HWCAP) >> 20 & 1; }
#else
static int cpu_vector_level(void) { return 0; }
static int cpu_dot_products(void) { return 0; }
#endif

/* A short rest in a busy wait, which leaves the core to its other thread. */
#if defined(_MSC_VER) && defined(_M_X64)
#include <emmintrin.h>
#define cpu_pause() _mm_pause()
#elif defined(__x86_64__)
#define cpu_pause() __builtin_ia32_pause()
#elif defined(__aarch64__)
#define cpu_pause() __asm__ volatile("isb")
#else
#define cpu_pause() ((void)0)
#endif
