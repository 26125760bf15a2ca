"""The direction of a limited-memory BFGS step.

SciPy's L-BFGS-B takes no preconditioner, and on a small map its own work per step
is many times that of the gradient.
"""

cimport cython
from simd cimport add_multiple, dot, real, require


cdef enum:
    MEMORY = 8


@cython.final
cdef class Curvature:
    """What the last few steps have shown of a function's inverse Hessian.

    `scaling` is a first guess at its diagonal.
    """

    cdef const real[::1] scaling
    cdef real[:, ::1] steps, changes
    cdef real[::1] last_point, last_gradient
    cdef double[MEMORY] bends
    cdef double size
    cdef Py_ssize_t count
    cdef bint started

    def __init__(self, scaling):
        import numpy as np

        require(len(scaling) > 0)
        self.scaling, self.size = scaling, 1
        self.steps, self.changes = np.empty((2, MEMORY, len(scaling)))
        self.last_point, self.last_gradient = np.empty((2, len(scaling)))

    def forget(self):
        self.count, self.size, self.started = 0, 1, False

    def direction(
        self, const real[::1] point, const real[::1] gradient, real[::1] out
    ):
        """Learn from a new point, set `out` to the step from it, and give its slope."""
        cdef Py_ssize_t n = self.scaling.shape[0]
        require(point.shape[0] == gradient.shape[0] == out.shape[0] == n)
        with nogil:
            self._learn(&point[0], &gradient[0], n)
            self._two_loops(&gradient[0], &out[0], n)
        return dot(&gradient[0], &out[0], n)

    cdef void _learn(
        self, const real* point, const real* gradient, Py_ssize_t n
    ) noexcept nogil:
        cdef Py_ssize_t j, slot = self.count % MEMORY
        cdef real* step = &self.last_point[0]
        cdef real* change = &self.last_gradient[0]
        cdef double bend = 0, scaled = 0
        if self.started:
            for j in range(n):
                step[j], change[j] = point[j] - step[j], gradient[j] - change[j]
            bend = dot(step, change, n)
        if bend > 0:  # A step over a concave stretch teaches nothing usable.
            for j in range(n):
                self.steps[slot, j], self.changes[slot, j] = step[j], change[j]
                step[j] = change[j] * self.scaling[j]
            scaled = dot(step, change, n)
            self.bends[slot], self.size = bend, bend / scaled
            self.count += 1
        for j in range(n):
            self.last_point[j], self.last_gradient[j] = point[j], gradient[j]
        self.started = True

    cdef void _two_loops(
        self, const real* gradient, real* out, Py_ssize_t n
    ) noexcept nogil:
        cdef Py_ssize_t j, age, slot, known = min(self.count, <Py_ssize_t>MEMORY)
        cdef double[MEMORY] shares
        cdef double share
        for j in range(n):
            out[j] = -gradient[j]
        for age in range(known):
            slot = (self.count - 1 - age) % MEMORY
            shares[slot] = dot(&self.steps[slot, 0], out, n) / self.bends[slot]
            add_multiple(out, -shares[slot], &self.changes[slot, 0], n)
        for j in range(n):
            out[j] *= self.size * self.scaling[j]
        for age in range(known):
            slot = (self.count - known + age) % MEMORY
            share = dot(&self.changes[slot, 0], out, n) / self.bends[slot]
            add_multiple(out, shares[slot] - share, &self.steps[slot, 0], n)
