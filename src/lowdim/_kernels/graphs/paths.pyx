"""Shortest paths from many sources at once.

Each vertex holds one label for each source of a group, side by side in a few
registers, and relaxing it is a vector minimum over its edges. Sweeps visit the
vertices in breadth-first order from the group, skipping those with no changed
neighbour, until nothing changes. Sources that lie close together reach most
vertices by the same routes, so a few visits a vertex settle all the labels.

Sources that lie far apart do not, and a path that runs against the order advances
one edge a sweep. For those, later sweeps take turns through several other orders,
forward and back, as in the fast sweeping method for the eikonal equation.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset
from simd cimport (
    LANES, any_less, load, load_some, n_steps, real, require, splat, store,
    store_some, vec, vmax, vmin,
)

cpdef enum:
    GROUP = 32

cdef enum:
    VECTORS = GROUP // LANES
    TILE = 64
    CACHE_LINE = 64


cdef struct Graph:
    Py_ssize_t size
    const real* lengths
    const int32_t* heads
    const Py_ssize_t* first_edge


cdef Py_ssize_t _breadth_first(
    const Graph* graph, int32_t* order, Py_ssize_t n_found, uint8_t* found
) noexcept nogil:
    """Extend `order` from its first vertices to all that they reach."""
    cdef Py_ssize_t edge, at = 0
    cdef int32_t head
    while at < n_found:
        for edge in range(graph.first_edge[order[at]], graph.first_edge[order[at] + 1]):
            head = graph.heads[edge]
            order[n_found] = head  # Kept only if new: no branch to mispredict.
            n_found += 1 - found[head]
            found[head] = 1
        at += 1
    return n_found


cdef inline void _relax(
    const Graph* graph, Py_ssize_t vertex, real* labels, uint8_t* stale
) noexcept nogil:
    cdef vec[VECTORS] best
    cdef vec length, gain = splat(0)
    cdef real* own = labels + vertex * GROUP
    cdef const real* other
    cdef const int32_t* heads = graph.heads
    cdef Py_ssize_t edge, v
    cdef Py_ssize_t first = graph.first_edge[vertex]
    cdef Py_ssize_t last = graph.first_edge[vertex + 1]
    for v in range(VECTORS):
        best[v] = load(own + v * LANES)
    for edge in range(first, last):
        other = labels + <Py_ssize_t>heads[edge] * GROUP
        length = splat(graph.lengths[edge])
        for v in range(VECTORS):
            best[v] = vmin(best[v], load(other + v * LANES) + length)
    for v in range(VECTORS):
        gain = vmax(gain, load(own + v * LANES) - best[v])
        store(own + v * LANES, best[v])
    stale[vertex] = False
    if any_less(splat(0), gain):
        for edge in range(first, last):
            stale[heads[edge]] = True


cdef bint _settle(
    const Graph* graph, const int32_t* order, const int32_t[:, ::1] detours,
    real* labels, uint8_t* stale, Py_ssize_t max_visits,
) noexcept nogil:
    cdef Py_ssize_t n = graph.size, visits = 1, budget = max_visits * n
    cdef Py_ssize_t at, turn = 0, direction = 1
    while visits and budget > 0:
        visits = 0
        for at in range(n):
            if stale[order[direction * at]]:
                _relax(graph, order[direction * at], labels, stale)
                visits += 1
        budget -= visits + n // 16  # Skipping a vertex is not free either.
        if detours.shape[0]:
            direction = 1 if turn % 2 else -1
            order = &detours[turn // 2 % detours.shape[0], 0 if turn % 2 else n - 1]
            turn += 1
    return visits == 0


def sweep(
    const real[::1] lengths, const int32_t[::1] heads, const Py_ssize_t[::1] first_edge,
    const int32_t[:, ::1] detours, const Py_ssize_t[:, ::1] entries,
    const real[:, ::1] entry_lengths, const Py_ssize_t[::1] targets, real[:, :] out,
    const Py_ssize_t[::1] out_rows, Py_ssize_t max_visits,
):
    """Set out[out_rows[s], t] to the shortest path from source s to targets[t].

    The first three arguments are a valid, symmetric, connected CSR graph, and each row
    of `detours`, if it has any, is an order of its vertices. Source s enters it at the
    vertices entries[s], at a cost of entry_lengths[s]. Returns False, with nothing
    written, if `max_visits` a vertex did not settle the labels.
    """
    cdef Py_ssize_t n = first_edge.shape[0] - 1, n_sources = entries.shape[0]
    cdef Py_ssize_t m = targets.shape[0], s, a, t, tile, vertex, n_found = 0
    require(0 < n_sources <= GROUP and out_rows.shape[0] == n_sources)
    require(n > 1 and heads.shape[0] == lengths.shape[0] == first_edge[n])
    require(entry_lengths.shape[0] == n_sources and out.shape[1] == m)
    require(entry_lengths.shape[1] == entries.shape[1] and detours.shape[1] == n)
    for s in range(n_sources):
        require(0 <= out_rows[s] < out.shape[0])
        for a in range(entries.shape[1]):
            require(0 <= entries[s, a] < n)
    for t in range(m):
        require(0 <= targets[t] < n)

    cdef Graph graph = Graph(n, &lengths[0], &heads[0], &first_edge[0])
    cdef char* memory = <char*>malloc(
        CACHE_LINE + n * GROUP * sizeof(real) + (n + 1) * sizeof(int32_t) + n
    )
    if memory == NULL:
        raise MemoryError
    cdef real* labels = <real*>(memory + CACHE_LINE - <size_t>memory % CACHE_LINE)
    cdef int32_t* order = <int32_t*>(labels + n * GROUP)
    cdef uint8_t* stale = <uint8_t*>(order + n + 1)
    cdef real* row
    cdef real unreached = 1e30  # Finite, so that a label's gain is never NaN.
    cdef bint settled

    with nogil:
        for t in range(n * VECTORS):
            store(labels + t * LANES, splat(unreached))
        memset(stale, 0, n)
        for s in range(n_sources):
            for a in range(entries.shape[1]):
                vertex = entries[s, a]
                row = labels + vertex * GROUP
                row[s] = min(row[s], entry_lengths[s, a])
                if not stale[vertex]:
                    order[n_found], stale[vertex] = <int32_t>vertex, True
                    n_found += 1
        settled = _breadth_first(&graph, order, n_found, stale) == n and _settle(
            &graph, order, detours, labels, stale, max_visits
        )
        for tile in range(n_steps(m, TILE) if settled else 0):
            for s in range(n_sources):
                a = out_rows[s]
                for t in range(tile * TILE, min((tile + 1) * TILE, m)):
                    out[a, t] = labels[targets[t] * GROUP + s]
        free(memory)
    return settled


def extend(
    const real[:, ::1] table, const Py_ssize_t[:, ::1] entries,
    const real[:, ::1] entry_lengths, real[:, ::1] out,
):
    """Set out[s] to the least entry_lengths[s, a] + table[entries[s, a]] over a."""
    cdef Py_ssize_t n = entries.shape[0], k = entries.shape[1], m = table.shape[1]
    cdef Py_ssize_t s, a, step, t
    cdef vec best
    require(entry_lengths.shape[0] == out.shape[0] == n)
    require(entry_lengths.shape[1] == k and out.shape[1] == m)
    for s in range(n):
        for a in range(k):
            require(0 <= entries[s, a] < table.shape[0])
    with nogil:
        for s in range(n):
            for step in range(n_steps(m, LANES)):
                t, best = step * LANES, splat(INFINITY)
                for a in range(k):
                    best = vmin(best, splat(entry_lengths[s, a])
                                + load_some(&table[entries[s, a], t], m - t, 0))
                store_some(&out[s, t], m - t, best)
