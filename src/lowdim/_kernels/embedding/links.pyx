"""Finding far links, and making a graph of k links a point symmetric.

Link a of point i leads to heads[i, a], and has the weight weights[i, a].
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free
from simd cimport (
    LANES, if_less, lane, load, n_steps, real, require, splat, unless_less, vabs, vec,
    vmin,
)
from tiles cimport aligned, zeros

cdef enum:
    PARTS = 4


cdef void _link_tile(
    const real[:, ::1] points, const Py_ssize_t* group, Py_ssize_t size,
    Py_ssize_t first, int32_t[:, :] heads, real* tile,
) noexcept nogil:
    """Link a vector of the group's members, from `first` on, with one in each lane."""
    cdef Py_ssize_t d = points.shape[1], i, axis, step, part
    cdef Py_ssize_t[PARTS] member
    cdef const real* other[PARTS]
    cdef real[LANES] numbers
    cdef vec[PARTS] least, nearest, squares
    cdef vec own, offset, number
    for i in range(LANES):
        numbers[i] = <int>(first + i)
        for axis in range(d):
            tile[axis * LANES + i] = points[group[min(first + i, size - 1)], axis]
    own = load(numbers)
    for part in range(PARTS):
        least[part], nearest[part] = splat(INFINITY), own
    for step in range(n_steps(size, PARTS)):
        for part in range(PARTS):
            member[part] = min(step * PARTS + part, size - 1)
            other[part] = &points[group[member[part]], 0]
            # A point is infinitely far from itself, so that it is never chosen.
            offset = own - splat(<int>member[part])
            squares[part] = if_less(vabs(offset), splat(0.5), splat(INFINITY))
        for axis in range(d):
            for part in range(PARTS):
                offset = load(tile + axis * LANES) - splat(other[part][axis])
                squares[part] += offset * offset
        for part in range(PARTS):
            number = if_less(squares[part], least[part], splat(<int>member[part]))
            nearest[part] = unless_less(squares[part], least[part], nearest[part])
            nearest[part] += number
            least[part] = vmin(squares[part], least[part])
    for part in range(PARTS):
        for i in range(min(<Py_ssize_t>LANES, size - first)):
            heads[group[first + i], part] = <int32_t>group[<int>lane(nearest[part], i)]


def link_within_groups(
    const real[:, ::1] points, const Py_ssize_t[::1] order,
    const Py_ssize_t[::1] starts, int32_t[:, :] heads,
):
    """Deal each group into four parts, and link each member to its nearest in each.

    Group g is order[starts[g]:starts[g + 1]], and holds valid points. A member that is
    alone in a part is linked to itself.
    """
    cdef Py_ssize_t g, size, step
    require(heads.shape[0] == points.shape[0] and heads.shape[1] == PARTS)
    require(points.shape[1] > 0)
    for g in range(starts.shape[0] - 1):
        require(0 <= starts[g] <= starts[g + 1] <= order.shape[0])
        require(starts[g + 1] - starts[g] < 1 << 23)  # A float32 counts the members.
    cdef real* memory = zeros(points.shape[1] * LANES)
    with nogil:
        for g in range(starts.shape[0] - 1):
            size = starts[g + 1] - starts[g]
            for step in range(n_steps(size, LANES)):
                _link_tile(points, &order[starts[g]], size, step * LANES, heads,
                           aligned(memory))
        free(memory)


def merge_mutual(
    const int32_t[:, ::1] heads, real[:, ::1] weights, Py_ssize_t first,
    Py_ssize_t last, uint8_t[:, ::1] one_way,
):
    """Give both links of a mutual pair the sum of their weights, and mark the others.

    This handles the points from `first` up to `last`. Each row of `heads` holds valid
    points, ascending. Only the lower point of a pair writes the sum, so ranges may run
    at the same time. Of repeated links, only the first can be mutual.
    """
    cdef Py_ssize_t n = heads.shape[0], k = heads.shape[1], i, at, other, head
    cdef const int32_t* theirs
    cdef int32_t back
    cdef bint mutual
    require(0 <= first <= last <= n == weights.shape[0] == one_way.shape[0])
    require(0 < k == weights.shape[1] == one_way.shape[1])
    with nogil:
        for i in range(first, last):
            for at in range(k):
                head = heads[i, at]
                theirs, back = &heads[head, 0], 0
                for other in range(k - 1):
                    back += theirs[other] < <int32_t>i
                mutual = (theirs[back] == i) & (at == 0 or heads[i, at - 1] != head)
                one_way[i, at] = not mutual
                if mutual & (i < head):
                    weights[i, at] += weights[head, back]
                    weights[head, back] = weights[i, at]


def transpose(
    const int32_t[:, ::1] heads, const real[:, ::1] weights,
    const uint8_t[:, ::1] marked, Py_ssize_t[::1] starts, int32_t[::1] tails,
    real[::1] theirs,
):
    """List the marked links by their heads, as a CSR matrix does: a counting sort.

    `heads` holds valid points, and `starts` N + 2 zeros, of which the last is scratch.
    """
    cdef Py_ssize_t n = heads.shape[0], k = heads.shape[1], i, at, slot
    require(n == weights.shape[0] == marked.shape[0] == starts.shape[0] - 2)
    require(k == weights.shape[1] == marked.shape[1])
    with nogil:
        for i in range(n):
            for at in range(k):
                starts[heads[i, at] + 2] += marked[i, at]
        for i in range(n):
            starts[i + 2] += starts[i + 1]
    require(starts[n + 1] <= tails.shape[0] == theirs.shape[0])
    with nogil:
        for i in range(n):
            for at in range(k):
                if marked[i, at]:
                    slot = starts[heads[i, at] + 1]
                    starts[heads[i, at] + 1] += 1
                    tails[slot], theirs[slot] = <int32_t>i, weights[i, at]
