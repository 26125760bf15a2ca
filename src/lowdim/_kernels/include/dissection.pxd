# Nested dissection (George and Liu, 1978): an order of elimination with little fill.
#
# One level of a breadth-first search cuts a graph in two. That separator goes last,
# and each side is ordered in the same way.

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

cdef enum:
    LEAF = 16
    # A smaller piece gains too little from a search for its far corner.
    LARGE = 2000
    PLACED = -1


cdef struct Dissection:
    const Py_ssize_t* starts
    const int32_t* heads
    int32_t* order
    # True at each place in `order` where a piece, a leaf or a separator begins.
    uint8_t* begins
    int32_t* queue
    # A search enters only the vertices of one mark, and leaves another on them.
    int32_t* marks
    int32_t* levels
    int32_t last_mark


cdef inline Py_ssize_t _search(
    Dissection* d, int32_t root, Py_ssize_t at, int32_t old, int32_t new
) noexcept nogil:
    """Queue all that the root reaches, from place `at` on, and give the end."""
    cdef Py_ssize_t edge, end = at + 1
    cdef int32_t vertex, head
    d.queue[at], d.marks[root], d.levels[root] = root, new, 0
    while at < end:
        vertex = d.queue[at]
        for edge in range(d.starts[vertex], d.starts[vertex + 1]):
            head = d.heads[edge]
            if d.marks[head] == old:
                d.marks[head], d.levels[head] = new, d.levels[vertex] + 1
                d.queue[end] = head
                end += 1
        at += 1
    return end


cdef inline bint _falls_apart(
    Dissection* d, Py_ssize_t low, Py_ssize_t high, int32_t root
) noexcept nogil:
    """Order a piece breadth first, and begin a new piece at each further component."""
    cdef int32_t old = d.marks[root], new = d.last_mark + 1
    cdef Py_ssize_t at, end = _search(d, root, low, old, new)
    cdef bint apart = end < high
    d.last_mark = new
    if apart:
        for at in range(low, high):
            if d.marks[d.order[at]] == old:
                d.begins[end] = True
                d.last_mark += 1
                end = _search(d, d.order[at], end, old, d.last_mark)
    memcpy(d.order + low, d.queue + low, (high - low) * sizeof(int32_t))
    return apart


cdef inline Py_ssize_t _separate(
    Dissection* d, Py_ssize_t low, Py_ssize_t high
) noexcept nogil:
    """Move the best level of a searched piece to its end, and give the level's size."""
    cdef Py_ssize_t at, edge, first = low, stop = high, begin = low, size = 0
    cdef int32_t vertex, mark = d.marks[d.order[low]]
    cdef double score, best = 0
    for at in range(low + 1, high):
        if d.levels[d.order[at]] != d.levels[d.order[begin]]:
            # The pairs of vertices that a level parts, for each that it takes.
            score = <double>(begin - low) * (high - at) / (at - begin)
            if score > best and 8 * (at - low) > high - low < 8 * (high - begin):
                best, first, stop = score, begin, at
            begin = at

    # A vertex with no edge to the next level may stay on the near side.
    cdef bint needed
    for at in range(first, stop):
        vertex, needed = d.order[at], stop == high
        for edge in range(d.starts[vertex], d.starts[vertex + 1]):
            needed |= (d.marks[d.heads[edge]] == mark) & (
                d.levels[d.heads[edge]] > d.levels[vertex]
            )
        if needed:
            d.queue[size], d.marks[vertex] = vertex, PLACED
            size += 1
        else:
            d.order[at - size] = vertex
    d.last_mark += 1
    for at in range(stop, high):
        d.order[at - size], d.marks[d.order[at]] = d.order[at], d.last_mark
    memcpy(d.order + high - size, d.queue, size * sizeof(int32_t))
    d.begins[stop - size] = d.begins[high - size] = True
    return size


cdef inline bint dissect(Dissection* d, Py_ssize_t n, double widest) noexcept nogil:
    """False as soon as a separator has more vertices than `widest`."""
    cdef Py_ssize_t high, low = 0
    while low < n:
        high = low + 1
        while not d.begins[high]:
            high += 1
        if high - low <= LEAF or d.marks[d.order[low]] == PLACED:
            low = high
        # The first search ends at a far corner, whose levels are many and narrow.
        elif not (
            (high - low > LARGE and _falls_apart(d, low, high, d.order[low]))
            or _falls_apart(d, low, high, d.order[high - 1])
        ) and _separate(d, low, high) > widest:
            return False
    return True
