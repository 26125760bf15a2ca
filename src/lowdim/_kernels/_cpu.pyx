"""Asks the processor what it can run. Compiled for the baseline only."""

cdef extern from "cpu.h":
    int cpu_vector_level()


def builds():
    """Those that run here, the fastest first."""
    return ("baseline", "avx2", "avx512")[cpu_vector_level()::-1]
