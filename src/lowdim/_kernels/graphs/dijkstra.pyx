"""Dijkstra's search through a valid, connected CSR graph, whole or cut short."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.stdlib cimport free, malloc
from simd cimport real, require

cdef enum:
    CHILDREN = 4  # Of a node of the heap: they share a cache line.


cdef struct Entry:
    real reach
    int32_t vertex


cdef struct Label:
    real reach
    int32_t origin
    int32_t slot  # In the heap.


cdef struct Search:
    const real* lengths
    const int32_t* heads
    const Py_ssize_t* first_edge
    Label* labels
    Entry* heap
    Py_ssize_t n_waiting
    int32_t* reached
    Py_ssize_t n_reached


cdef Search _open(
    const real[::1] lengths, const int32_t[::1] heads, const Py_ssize_t[::1] first_edge
) except *:
    """A search that has reached nothing. The caller frees its `labels`."""
    cdef Py_ssize_t n = first_edge.shape[0] - 1, vertex
    require(n > 1 and heads.shape[0] == lengths.shape[0] == first_edge[n])
    cdef Label* labels = <Label*>malloc(
        n * (sizeof(Label) + sizeof(Entry) + sizeof(int32_t))
    )
    if labels == NULL:
        raise MemoryError
    with nogil:
        for vertex in range(n):
            labels[vertex] = Label(INFINITY, 0, 0)
    cdef Entry* heap = <Entry*>(labels + n)
    return Search(
        &lengths[0], &heads[0], &first_edge[0], labels, heap, 0, <int32_t*>(heap + n), 0
    )


cdef inline void _put(Search* search, Py_ssize_t slot, Entry entry) noexcept nogil:
    search.heap[slot] = entry
    search.labels[entry.vertex].slot = <int32_t>slot


cdef inline void _offer(
    Search* search, int32_t vertex, real reach, int32_t origin
) noexcept nogil:
    """Keep this path to the vertex if it is the shortest so far."""
    cdef Label* label = search.labels + vertex
    cdef Py_ssize_t slot = label.slot
    if not reach < label.reach:
        return
    if label.reach == INFINITY:
        slot, search.reached[search.n_reached] = search.n_waiting, vertex
        search.n_waiting += 1
        search.n_reached += 1
    label.reach, label.origin = reach, origin
    while slot and reach < search.heap[(slot - 1) // CHILDREN].reach:
        _put(search, slot, search.heap[(slot - 1) // CHILDREN])
        slot = (slot - 1) // CHILDREN
    _put(search, slot, Entry(reach, vertex))


cdef inline int32_t _settle_nearest(Search* search) noexcept nogil:
    """Take the nearest vertex off the heap, and offer the paths that lead on."""
    cdef Entry* heap = search.heap
    cdef Entry nearest = heap[0], last = heap[search.n_waiting - 1]
    cdef Py_ssize_t slot = 0, child, best, edge
    search.n_waiting -= 1
    while CHILDREN * slot + 1 < search.n_waiting:
        best = CHILDREN * slot + 1
        for child in range(best + 1, min(best + CHILDREN, search.n_waiting)):
            best = child if heap[child].reach < heap[best].reach else best
        if last.reach <= heap[best].reach:
            break
        _put(search, slot, heap[best])
        slot = best
    _put(search, slot, last)
    cdef int32_t vertex = nearest.vertex, origin = search.labels[vertex].origin
    for edge in range(search.first_edge[vertex], search.first_edge[vertex + 1]):
        _offer(search, search.heads[edge], nearest.reach + search.lengths[edge], origin)
    return vertex


def from_nearest(
    const real[::1] lengths, const int32_t[::1] heads, const Py_ssize_t[::1] first_edge,
    const Py_ssize_t[::1] entries, const real[::1] entry_lengths, real[::1] reaches,
    int32_t[::1] origins,
):
    """Give each vertex its shortest path from any entry, and that entry's position.

    A path that starts at the vertex entries[a] has entry_lengths[a] behind it.
    """
    cdef Py_ssize_t n = first_edge.shape[0] - 1, a
    require(reaches.shape[0] == origins.shape[0] == n)
    require(entries.shape[0] == entry_lengths.shape[0])
    for a in range(entries.shape[0]):
        require(0 <= entries[a] < n)
    cdef Search search = _open(lengths, heads, first_edge)
    with nogil:
        for a in range(entries.shape[0]):
            _offer(&search, <int32_t>entries[a], entry_lengths[a], <int32_t>a)
        while search.n_waiting:
            _settle_nearest(&search)
        for a in range(n):
            reaches[a], origins[a] = search.labels[a].reach, search.labels[a].origin
        free(search.labels)


def to_nearest(
    const real[::1] lengths, const int32_t[::1] heads, const Py_ssize_t[::1] first_edge,
    const Py_ssize_t[::1] sources, const int32_t[::1] goal_of, real[:, ::1] reaches,
    int32_t[:, ::1] goals,
):
    """List the first goals that each source reaches, and the paths to them.

    goal_of[v] is the number of the goal at vertex v, or else negative. There must be
    enough of them to fill a list.
    """
    cdef Py_ssize_t n = first_edge.shape[0] - 1, count = goals.shape[1], s, a, found
    cdef int32_t vertex
    require(reaches.shape[0] == goals.shape[0] == sources.shape[0])
    require(reaches.shape[1] == count and goal_of.shape[0] == n)
    for s in range(sources.shape[0]):
        require(0 <= sources[s] < n)
    cdef Search search = _open(lengths, heads, first_edge)
    with nogil:
        for s in range(sources.shape[0]):
            _offer(&search, <int32_t>sources[s], 0, 0)
            found = 0
            while search.n_waiting and found < count:
                vertex = _settle_nearest(&search)
                reaches[s, found] = search.labels[vertex].reach
                goals[s, found] = goal_of[vertex]
                found += goal_of[vertex] >= 0
            for a in range(search.n_reached):
                search.labels[search.reached[a]].reach = INFINITY
            search.n_waiting = search.n_reached = 0
        free(search.labels)
