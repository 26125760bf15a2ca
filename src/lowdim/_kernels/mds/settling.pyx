"""Drawing each point of a map toward the points that its row is linked to.

A link's weight falls steeply with its length, so the nearest rows count most, and
with its stretch on the map, so nothing is drawn across a tear. A point moves only as
far as its links are distorted: one minus the squared cosine between their lengths in
the data and on the map. That is 0 on a sheet that lies flat, at any scale.
"""

from libc.math cimport sqrt
from libc.stdint cimport int32_t
from simd cimport real, require

# At this distortion a point takes its full step. Random lengths give about 0.2.
cdef double FULL_DISTORTION = 0.1


def step(
    const real[::1] lengths, const int32_t[::1] heads, const Py_ssize_t[::1] first_edge,
    const real[::1] stretches, const real[::1] rates, const real[:, ::1] places,
    real[:, ::1] out, Py_ssize_t start, Py_ssize_t stop,
):
    """Set out[start:stop] to the new places. The graph must be valid.

    A link of point i fades once the map stretches it by more than stretches[i].
    """
    cdef Py_ssize_t n = places.shape[0], p = places.shape[1], i, edge, axis
    cdef double shortest, length, squared, usual, weight, total, xx, xy, yy, share
    cdef const real* other
    require(first_edge.shape[0] == n + 1 and 0 <= start <= stop <= n)
    require(heads.shape[0] == lengths.shape[0] == first_edge[n])
    require(stretches.shape[0] == rates.shape[0] == n)
    require(out.shape[0] == n and out.shape[1] == p > 0)
    with nogil:
        for i in range(start, stop):
            shortest, total, xx, xy, yy = 1e300, 1e-300, 0, 0, 0
            for edge in range(first_edge[i], first_edge[i + 1]):
                shortest = min(shortest, lengths[edge])
            for axis in range(p):
                out[i, axis] = 0
            for edge in range(first_edge[i], first_edge[i + 1]):
                other, length, squared = &places[heads[edge], 0], lengths[edge], 0
                for axis in range(p):
                    squared += (other[axis] - places[i, axis]) ** 2
                usual = (stretches[i] * length) ** 2 + 1e-300
                weight = (usual / (usual + squared)) ** 2
                xx += weight * length * length
                xy += weight * length * sqrt(squared)
                yy += weight * squared
                share = shortest / length if length > 0 else 1
                weight *= (share * share) ** 2
                total += weight
                for axis in range(p):
                    out[i, axis] += weight * (other[axis] - places[i, axis])
            share = (1 - xy * xy / (xx * yy)) / FULL_DISTORTION if xx * yy > 0 else 1
            share = rates[i] * min(share, 1.0) / total
            for axis in range(p):
                out[i, axis] = places[i, axis] + share * out[i, axis]
