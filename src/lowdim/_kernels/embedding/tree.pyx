"""The k-d tree of a map, and which of its cells act on which points.

Nodes are numbered depth first. Node i holds the points order[nodes[i, 0]] up to
order[nodes[i, 1]]. Its first child is i + 1, and nodes[i, 2] is the first node after
all its descendants.

A body is a place followed by a mass. The first N bodies are the points, in the tree's
order, and body N + i is node i, at its centre of mass.
"""

from libc.stdint cimport int32_t
from libc.string cimport memcpy
from simd cimport real, require

cdef enum:
    LEAF = 8
    GROUP = 48  # At most this many points share one list of bodies.
    DEEPEST = 200  # Below this, nodes are halved by count.


cdef struct Node:
    int32_t start, stop, after


cdef struct Builder:
    const real* places
    Py_ssize_t p, stride, n_nodes, n_groups
    int32_t* order
    int32_t* spare
    Node* nodes
    real* sizes
    int32_t* groups


cdef void _split(
    Builder* tree, int32_t start, int32_t stop, int depth, bint grouped
) noexcept nogil:
    """Cut through the middle of the widest side, which is often between clusters."""
    cdef Py_ssize_t node = tree.n_nodes, stride = tree.stride, axis, at
    cdef Py_ssize_t n_left = start, n_right = 0
    cdef int32_t* order = tree.order
    cdef int32_t point
    cdef const real* widest = tree.places
    cdef const real* column
    cdef real low, high, x, width = 0, middle = 0, diagonal = 0
    cdef bint left
    for axis in range(tree.p):
        column = tree.places + axis
        low = high = column[order[start] * stride]
        for at in range(start + 1, stop):
            x = column[order[at] * stride]
            low, high = min(low, x), max(high, x)
        diagonal += (high - low) * (high - low)
        if high - low > width:
            widest, width, middle = column, high - low, (low + high) / 2
    tree.n_nodes += 1
    tree.nodes[node].start, tree.nodes[node].stop = start, stop
    tree.sizes[node] = diagonal
    if not grouped and stop - start <= GROUP:
        tree.groups[tree.n_groups], grouped = <int32_t>node, True
        tree.n_groups += 1
    if stop - start > LEAF:
        for at in range(start, stop):
            point = order[at]
            left = widest[point * stride] < middle
            order[n_left] = tree.spare[n_right] = point
            n_left, n_right = n_left + left, n_right + 1 - left
        memcpy(order + n_left, tree.spare, n_right * sizeof(int32_t))
        if n_left == start or n_left == stop or depth > DEEPEST:
            n_left = (<Py_ssize_t>start + stop) // 2
        _split(tree, start, <int32_t>n_left, depth + 1, grouped)
        _split(tree, <int32_t>n_left, stop, depth + 1, grouped)
    tree.nodes[node].after = <int32_t>tree.n_nodes


def build(
    const real[:, ::1] places, Py_ssize_t p, int32_t[::1] order, int32_t[::1] spare,
    int32_t[:, ::1] nodes, real[::1] sizes, int32_t[::1] groups,
):
    """Fill the last five from the first p columns, and count the nodes and groups.

    `sizes` are the nodes' squared diagonals. `groups` are the highest nodes that are
    small enough to share a list, and between them they hold every point.
    """
    cdef Py_ssize_t n = places.shape[0], i
    require(0 < n == order.shape[0] == spare.shape[0] == groups.shape[0] < 1 << 29)
    require(nodes.shape[0] == sizes.shape[0] >= 2 * n and nodes.shape[1] == 3)
    require(0 < p <= places.shape[1])
    cdef Builder tree = Builder(
        &places[0, 0], p, places.shape[1], 0, 0, &order[0], &spare[0],
        <Node*>&nodes[0, 0], &sizes[0], &groups[0],
    )
    with nogil:
        for i in range(n):
            order[i] = <int32_t>i
        _split(&tree, 0, <int32_t>n, 0, False)
    return tree.n_nodes, tree.n_groups


cdef inline void _weigh(
    Py_ssize_t p, const real[:, ::1] places, const int32_t[::1] order,
    const Node* nodes, Py_ssize_t n_nodes, real* bodies,
) noexcept nogil:
    cdef Py_ssize_t n = places.shape[0], i, axis, at, node
    cdef real* body
    cdef const real* other
    cdef real mass, share, total
    for i in range(n):
        for axis in range(p):
            bodies[i * (p + 1) + axis] = places[order[i], axis]
        bodies[i * (p + 1) + p] = 1
    for i in range(n_nodes):
        node = n_nodes - 1 - i
        body, mass = bodies + (n + node) * (p + 1), nodes[node].stop - nodes[node].start
        if nodes[node].after == node + 1:
            for axis in range(p):
                total = 0
                for at in range(nodes[node].start, nodes[node].stop):
                    total += bodies[at * (p + 1) + axis]
                body[axis] = total / mass
        else:
            other = bodies + (n + nodes[node + 1].after) * (p + 1)
            share = other[p] / mass
            for axis in range(p):
                body[axis] = (1 - share) * body[p + 1 + axis] + share * other[axis]
        body[p] = mass


def weigh(
    const real[:, ::1] places, const int32_t[::1] order, const int32_t[:, ::1] nodes,
    real[:, ::1] bodies,
):
    """Bring the bodies of a tree from `build` up to date with its points' places."""
    cdef Py_ssize_t p = bodies.shape[1] - 1, n_nodes = nodes.shape[0]
    require(0 < p <= places.shape[1] and places.shape[0] == order.shape[0])
    require(n_nodes > 0 and nodes.shape[1] == 3 and nodes[0, 1] == order.shape[0])
    require(nodes[0, 2] == n_nodes <= bodies.shape[0] - order.shape[0])
    with nogil:
        if p == 2:
            _weigh(2, places, order, <const Node*>&nodes[0, 0], n_nodes, &bodies[0, 0])
        else:
            _weigh(p, places, order, <const Node*>&nodes[0, 0], n_nodes, &bodies[0, 0])


def sample(
    const real[:, ::1] places, const int32_t[::1] order, const int32_t[:, ::1] nodes,
    const real[::1] draws, real[:, ::1] bodies,
):
    """As `weigh`, but put each node at the point that its draw from [0, 1) picks."""
    cdef Py_ssize_t n = order.shape[0], p = bodies.shape[1] - 1, i, mass, picked
    require(0 < p <= places.shape[1] and places.shape[0] == n and nodes.shape[1] == 3)
    require(0 < nodes.shape[0] == draws.shape[0] <= bodies.shape[0] - n)
    require(nodes[0, 1] == n)
    with nogil:
        for i in range(n):
            memcpy(&bodies[i, 0], &places[order[i], 0], p * sizeof(real))
            bodies[i, p] = 1
        for i in range(nodes.shape[0]):
            mass = nodes[i, 1] - nodes[i, 0]
            picked = nodes[i, 0] + min(<Py_ssize_t>(draws[i] * mass), mass - 1)
            memcpy(&bodies[n + i, 0], &bodies[picked, 0], p * sizeof(real))
            bodies[n + i, p] = mass


cdef inline Py_ssize_t _walk(
    Py_ssize_t p, const real* bodies, const Node* nodes, const real* sizes,
    Py_ssize_t group, real angle, real softening, real* box, int32_t* out,
    Py_ssize_t room,
) noexcept nogil:
    """List what acts on one group, and return the count, or −1 if it has no room."""
    cdef Py_ssize_t n = nodes[0].stop, node = 0, count = 0, axis, at
    cdef const real* centre
    cdef real x, squares
    for axis in range(p):
        box[axis] = box[p + axis] = bodies[nodes[group].start * (p + 1) + axis]
        for at in range(nodes[group].start, nodes[group].stop):
            x = bodies[at * (p + 1) + axis]
            box[axis], box[p + axis] = min(box[axis], x), max(box[p + axis], x)
    while node < nodes[0].after:
        if count + LEAF > room:
            return -1
        if node <= group < nodes[node].after:
            node = nodes[node].after if node == group else node + 1
            continue
        centre, squares = bodies + (n + node) * (p + 1), softening
        for axis in range(p):
            x = centre[axis] - min(max(centre[axis], box[axis]), box[p + axis])
            squares += x * x
        if sizes[node] < angle * angle * squares:
            out[count] = <int32_t>(n + node)
            count, node = count + 1, nodes[node].after
            continue
        if nodes[node].after == node + 1:
            for at in range(LEAF):
                out[count + at] = nodes[node].start + <int32_t>at
            count += nodes[node].stop - nodes[node].start
        node += 1
    return count


def list_bodies(
    const real[:, ::1] bodies, const int32_t[:, ::1] nodes, const real[::1] sizes,
    const int32_t[::1] groups, real angle, real softening, real[::1] box,
    int32_t[::1] lists, Py_ssize_t[::1] starts,
):
    """For each group, list the bodies that stand for all points outside it.

    A node is one body if it is seen under less than `angle` from all of the group.
    `softening` is added to the squared distance, since the kernel is flat near 0.
    Returns False if `lists` is too short.
    """
    cdef Py_ssize_t p = bodies.shape[1] - 1, at, count = 0, room = lists.shape[0]
    cdef real[4] small_box
    require(nodes.shape[0] > 0 and nodes.shape[1] == 3 and box.shape[0] == 2 * p > 0)
    require(nodes[0, 2] == nodes.shape[0] <= sizes.shape[0] and room > 0)
    require(bodies.shape[0] >= nodes[0, 1] + nodes.shape[0])
    require(starts.shape[0] == groups.shape[0] + 1)
    for at in range(groups.shape[0]):
        require(0 <= groups[at] < nodes.shape[0])
    cdef const Node* tree = <const Node*>&nodes[0, 0]
    with nogil:
        starts[0] = 0
        for at in range(groups.shape[0]):
            if p == 2:
                count = _walk(2, &bodies[0, 0], tree, &sizes[0], groups[at], angle,
                              softening, small_box, &lists[0] + starts[at],
                              room - starts[at])
            else:
                count = _walk(p, &bodies[0, 0], tree, &sizes[0], groups[at], angle,
                              softening, &box[0], &lists[0] + starts[at],
                              room - starts[at])
            if count < 0:
                break
            starts[at + 1] = starts[at] + count
    return count >= 0
