"""The links that come into a strip of points, in a graph of k links from each point.

Each row of `heads` ascends. The tails are met in ascending order too, so one cursor
for each point of the strip finds the links that it returns, as in a merge.
"""

from libc.stdint cimport int32_t
from simd cimport real, require


cdef inline bint _returns(
    const int32_t* heads, Py_ssize_t k, int32_t* cursor, Py_ssize_t tail
) noexcept nogil:
    """Whether a point links back to `tail`. That link is then the last one passed."""
    cdef int32_t at = cursor[0]
    while at < k and heads[at] < tail:
        at += 1
    cdef bint found = at < k and heads[at] == tail
    cursor[0] = at + found
    return found


cdef inline Py_ssize_t _count_below(
    const int32_t* heads, Py_ssize_t k, Py_ssize_t limit
) noexcept nogil:
    cdef Py_ssize_t at, count = 0
    if heads[0] >= limit or heads[k - 1] < limit:
        return 0 if heads[0] >= limit else k
    for at in range(k):
        count += heads[at] < limit
    return count


def count(
    const int32_t[:, ::1] heads, Py_ssize_t first, int32_t[::1] cursors,
    int32_t[::1] counts,
):
    """Add to `counts` the links that the points from `first` on do not return."""
    cdef Py_ssize_t n = heads.shape[0], k = heads.shape[1], m = counts.shape[0]
    cdef Py_ssize_t tail, at, own
    require(k > 0 and 0 <= first <= n - m and cursors.shape[0] == m)
    cursors[:] = 0
    with nogil:
        for tail in range(n):
            for at in range(_count_below(&heads[tail, 0], k, first), k):
                own = heads[tail, at] - first
                if not 0 <= own < m:
                    break
                if not _returns(&heads[first + own, 0], k, &cursors[own], tail):
                    counts[own] += 1


def gather(
    const int32_t[:, ::1] heads, real[:, ::1] weights, Py_ssize_t first,
    int32_t[::1] cursors, int32_t[::1] slots, int32_t[::1] tails, real[::1] theirs,
):
    """List those links, with their weights, from each point's slot on.

    A link and its return both get the sum of their weights. The later of their two
    points sees to that, so strips may be gathered at the same time.
    """
    cdef Py_ssize_t n = heads.shape[0], k = heads.shape[1], m = slots.shape[0]
    cdef Py_ssize_t tail, at, own, head, slot
    require(k > 0 and 0 <= first <= n - m and cursors.shape[0] == m)
    require(weights.shape[0] == n and weights.shape[1] == k)
    require(theirs.shape[0] <= tails.shape[0])
    cursors[:] = 0
    with nogil:
        for tail in range(n):
            for at in range(_count_below(&heads[tail, 0], k, first), k):
                head = heads[tail, at]
                own = head - first
                if not 0 <= own < m:
                    break
                if _returns(&heads[head, 0], k, &cursors[own], tail):
                    if tail < head:
                        weights[tail, at] += weights[head, cursors[own] - 1]
                        weights[head, cursors[own] - 1] = weights[tail, at]
                elif 0 <= slots[own] < theirs.shape[0]:
                    slot, slots[own] = slots[own], slots[own] + 1
                    tails[slot], theirs[slot] = <int32_t>tail, weights[tail, at]
