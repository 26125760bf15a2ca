"""Asks the processor what it can run. Compiled for the baseline only."""

cdef extern from "cpu.h":
    bint cpu_has_avx2_and_fma()


def has_avx2_and_fma():
    return cpu_has_avx2_and_fma()
