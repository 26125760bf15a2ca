"""What the processor can run, and a wait on it. Compiled for the baseline only."""

cdef extern from "cpu.h" nogil:
    int cpu_vector_level()
    bint cpu_dot_products()
    void cpu_pause()

# In pauses of 10 to 50 ns. A watch outlasts the Python between two steps of a descent.
# It then lingers while the other thread lets go of the GIL, or it would sleep on that.
cdef enum:
    WATCH = 8000
    LINGER = 300


def builds():
    """Those that run here, the fastest first."""
    return ("baseline", "avx2", "avx512")[cpu_vector_level()::-1]


def has_dot_products():
    """Whether one instruction multiplies and sums four bytes."""
    return cpu_dot_products()


cdef class Counter:
    """A hint that something has been sent. Nothing is lost if a change is missed."""

    cdef volatile unsigned count

    def add_one(self):
        self.count += 1

    def watch(self):
        """Wait without sleeping until the count changes, but only for a moment."""
        cdef unsigned seen = self.count
        cdef int left = WATCH
        with nogil:
            while left and self.count == seen:
                cpu_pause()
                left -= 1
            for _ in range(LINGER):
                cpu_pause()
