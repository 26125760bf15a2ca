"""The three phases of the Leiden algorithm, each for a range of vertices.

The graph is a valid symmetric CSR matrix with positive weights and no loops. With d a
vertex's degree and D the sum of a group's degrees, putting the vertex in that group
gains (its links to the group) − price · d · D, in proportion to the modularity.

`sums` is scratch space with a zero for each label, and is left so. `linked` is scratch
space with one entry more.
"""

from libc.stdint cimport int32_t, uint8_t
from simd cimport real, require


cdef int _check_graph(
    const real[::1] weights, const int32_t[::1] heads, const Py_ssize_t[::1] first_edge,
    Py_ssize_t n, Py_ssize_t start, Py_ssize_t stop,
) except -1:
    require(first_edge.shape[0] == n + 1 and 0 <= start <= stop <= n)
    return require(weights.shape[0] == heads.shape[0] == first_edge[n])


cdef inline Py_ssize_t _add_link(
    int32_t label, real weight, real* sums, int32_t* linked, Py_ssize_t count
) noexcept nogil:
    """Add to a label's sum, list the label if it is new, and give the new count."""
    linked[count] = label  # Always written, so that there is no branch to mispredict.
    count += sums[label] == 0
    sums[label] += weight
    return count


def move(
    const real[::1] weights, const int32_t[::1] heads, const Py_ssize_t[::1] first_edge,
    const double[::1] degrees, double price, int32_t[::1] labels, double[::1] totals,
    uint8_t[::1] waiting, real[::1] sums, int32_t[::1] linked, Py_ssize_t start,
    Py_ssize_t stop,
):
    """Move each waiting vertex to its best group. Its neighbours then wait in turn.

    `totals` holds D for 2n labels. Vertex v may found a group under the label n + v.
    """
    cdef Py_ssize_t n = labels.shape[0], vertex, edge, at, count
    cdef int32_t own, best, label
    cdef double cost, gain, best_gain
    _check_graph(weights, heads, first_edge, n, start, stop)
    require(degrees.shape[0] == waiting.shape[0] == n)
    require(totals.shape[0] == sums.shape[0] == linked.shape[0] - 1 == 2 * n)
    with nogil:
        for vertex in range(start, stop):
            if not waiting[vertex]:
                continue
            count = 0
            for edge in range(first_edge[vertex], first_edge[vertex + 1]):
                label = labels[heads[edge]]
                count = _add_link(label, weights[edge], &sums[0], &linked[0], count)
            linked[count] = <int32_t>(n + vertex)

            own = best = labels[vertex]
            totals[own] -= degrees[vertex]
            cost = price * degrees[vertex]
            # A move must gain more than rounding could, or it might be undone for ever.
            best_gain = sums[own] - cost * totals[own] + 1e-5 * degrees[vertex]
            for at in range(count + 1):
                label = linked[at]
                gain = sums[label] - cost * totals[label]
                best = label if gain > best_gain else best
                best_gain = max(gain, best_gain)
            for at in range(count):
                sums[linked[at]] = 0
            totals[best] += degrees[vertex]

            labels[vertex], waiting[vertex] = best, 0
            if best != own:
                for edge in range(first_edge[vertex], first_edge[vertex + 1]):
                    waiting[heads[edge]] |= labels[heads[edge]] != best


def links_inside(
    const real[::1] weights, const int32_t[::1] heads, const Py_ssize_t[::1] first_edge,
    const int32_t[::1] labels, double[::1] out, Py_ssize_t start, Py_ssize_t stop,
):
    """Set `out` to the weight of each vertex's links within its own group."""
    cdef Py_ssize_t vertex, edge
    cdef real total
    _check_graph(weights, heads, first_edge, labels.shape[0], start, stop)
    require(out.shape[0] == labels.shape[0])
    with nogil:
        for vertex in range(start, stop):
            total = 0
            for edge in range(first_edge[vertex], first_edge[vertex + 1]):
                total += weights[edge] * (labels[heads[edge]] == labels[vertex])
            out[vertex] = total


def refine(
    const real[::1] weights, const int32_t[::1] heads, const Py_ssize_t[::1] first_edge,
    const double[::1] degrees, double price, const int32_t[::1] labels,
    const double[::1] totals, int32_t[::1] pieces, double[::1] masses, double[::1] cuts,
    real[::1] sums, int32_t[::1] linked, Py_ssize_t start, Py_ssize_t stop,
):
    """Join each vertex that is still alone to the best linked piece of its own group.

    Piece v starts as vertex v. `masses` holds each piece's D, and `cuts` its links to
    the rest of its group. Only pieces that are well connected to that rest take part.
    """
    cdef Py_ssize_t n = labels.shape[0], vertex, edge, at, count
    cdef int32_t best, piece
    cdef double total, gain, best_gain
    _check_graph(weights, heads, first_edge, n, start, stop)
    require(degrees.shape[0] == pieces.shape[0] == masses.shape[0] == n)
    require(cuts.shape[0] == n and totals.shape[0] == 2 * n)
    require(sums.shape[0] == linked.shape[0] - 1 == 2 * n)
    with nogil:
        for vertex in range(start, stop):
            total = totals[labels[vertex]]
            if masses[vertex] != degrees[vertex]:
                continue
            if cuts[vertex] < price * masses[vertex] * (total - masses[vertex]):
                continue
            count = 0
            for edge in range(first_edge[vertex], first_edge[vertex + 1]):
                piece = pieces[heads[edge]]
                count = _add_link(piece, weights[edge], &sums[0], &linked[0], count)

            best, best_gain = <int32_t>vertex, 0
            for at in range(count):
                piece = linked[at]
                gain = sums[piece] - price * degrees[vertex] * masses[piece]
                if (
                    gain > best_gain
                    and labels[piece] == labels[vertex]
                    and cuts[piece] >= price * masses[piece] * (total - masses[piece])
                ):
                    best, best_gain = piece, gain
            if best != vertex:
                pieces[vertex] = best
                masses[best] += degrees[vertex]
                cuts[best] += cuts[vertex] - 2 * sums[best]
            for at in range(count):
                sums[linked[at]] = 0


def aggregate(
    const real[::1] weights, const int32_t[::1] heads, const Py_ssize_t[::1] first_edge,
    const int32_t[::1] labels, const Py_ssize_t[::1] members,
    const Py_ssize_t[::1] first_member, real[::1] out_weights, int32_t[::1] out_heads,
    Py_ssize_t[::1] out_first_edge, real[::1] sums, Py_ssize_t start, Py_ssize_t stop,
):
    """Write rows start…stop of the graph of the groups, after the rows before them.

    `members` lists the vertices by group. The output needs room for one more edge than
    the input has.
    """
    cdef Py_ssize_t group, member, vertex, edge, at, count, done
    cdef int32_t* linked
    _check_graph(weights, heads, first_edge, labels.shape[0], 0, 0)
    require(members.shape[0] == labels.shape[0] and 0 <= start <= stop <= sums.shape[0])
    require(first_member.shape[0] == out_first_edge.shape[0] == sums.shape[0] + 1)
    require(out_weights.shape[0] == out_heads.shape[0] > heads.shape[0])
    with nogil:
        for group in range(start, stop):
            done, count = out_first_edge[group], 0
            linked = &out_heads[done]
            sums[group] = 1  # As if already listed, so that it gets no loop.
            for member in range(first_member[group], first_member[group + 1]):
                vertex = members[member]
                for edge in range(first_edge[vertex], first_edge[vertex + 1]):
                    count = _add_link(
                        labels[heads[edge]], weights[edge], &sums[0], linked, count
                    )
            for at in range(count):
                out_weights[done + at], sums[linked[at]] = sums[linked[at]], 0
            out_first_edge[group + 1], sums[group] = done + count, 0
