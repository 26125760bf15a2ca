"""Products with a sparse positive semidefinite matrix, and its Cholesky factor.

Vectors come side by side, as the columns of an (n, b) array, so that one pass over
the matrix serves them all.
"""

cimport cython
from dissection cimport Dissection, dissect
from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset
from simd cimport (
    LANES, add_multiple, load, load_some, n_steps, real, require, splat, store,
    store_some, vec,
)
from tiles cimport TALL, WIDE, tile

import numpy as np


cdef enum:
    # The most rows of a supernode, which keeps its products in cache.
    DEEPEST = 48
    NONE = -1


@cython.final
cdef class Matrix:
    """The arrays of a square CSR matrix M, checked once."""

    cdef const real[::1] values
    cdef const int32_t[::1] columns
    cdef const Py_ssize_t[::1] starts
    cdef Py_ssize_t n

    def __init__(self, values, columns, starts):
        self.n = len(starts) - 1
        require(starts[0] == 0 and starts[self.n] == len(columns) == len(values) > 0)
        require(np.diff(starts).min() >= 0)
        require(columns.min() >= 0 and columns.max() < self.n)
        self.values, self.columns, self.starts = values, columns, starts

    def recur(
        self, const real[:, ::1] x, const real[:, ::1] y, real[:, ::1] out,
        (double, double, double, double) weights, Py_ssize_t first, Py_ssize_t stop,
    ):
        """Set some rows of `out` to a weighted sum of M·x, x, y and themselves."""
        cdef Py_ssize_t i, edge, step, at, count, b = x.shape[1]
        cdef const real* values = &self.values[0]
        cdef const int32_t* columns = &self.columns[0]
        cdef const real* lanes
        cdef vec total
        require(x.shape[0] == y.shape[0] == out.shape[0] == self.n)
        require(y.shape[1] == out.shape[1] == b and 0 <= first and stop <= self.n)
        with nogil:
            for i in range(first, stop):
                for step in range(n_steps(b, LANES)):
                    at, total = step * LANES, splat(0)
                    lanes, count = &x[0, at], b - at
                    for edge in range(self.starts[i], self.starts[i + 1]):
                        total += splat(values[edge]) * load_some(
                            lanes + columns[edge] * b, count, 0
                        )
                    total *= splat(weights[0])
                    total += splat(weights[1]) * load_some(&x[i, at], count, 0)
                    total += splat(weights[2]) * load_some(&y[i, at], count, 0)
                    total += splat(weights[3]) * load_some(&out[i, at], count, 0)
                    store_some(&out[i, at], count, total)


@cython.final
cdef class Factor:
    """The upper triangular U of M + shift·I = UᵀU, in a dissected order.

    Consecutive rows of U form a supernode. They share one list of columns, which
    begins with their own, and are stored as a dense panel. Call `plan` and `allocate`,
    then `update` and `eliminate` for each level of supernodes, and then `solve`.
    """

    cdef Matrix matrix
    cdef int32_t[::1] order, rank, owner, columns
    # Where each supernode's rows, list of columns and panel begin.
    cdef Py_ssize_t[::1] firsts, lists, panels
    # The supernodes that update s are sources[first_source[s] : first_source[s + 1]].
    cdef Py_ssize_t[::1] sources, first_source
    cdef real[::1] values
    cdef Py_ssize_t count, longest
    cdef readonly Py_ssize_t size

    def __init__(self, Matrix matrix not None):
        self.matrix, self.values = matrix, np.empty(0)

    def plan(self, double most_work):
        """Choose the order. False if it would take more multiply-adds than given."""
        cdef Py_ssize_t n = self.matrix.n
        cdef int32_t[:, ::1] scratch = np.zeros((3, n), np.int32)
        cdef uint8_t[::1] begins = np.zeros(n + 1, np.uint8)
        cdef bint narrow
        cdef double widest = (6 * most_work) ** (1.0 / 3)
        require(self.count == 0)
        self.order = np.arange(n, dtype=np.int32)
        begins[0] = begins[n] = True
        cdef Dissection dissection = Dissection(
            &self.matrix.starts[0], &self.matrix.columns[0], &self.order[0],
            &begins[0], &scratch[0, 0], &scratch[1, 0], &scratch[2, 0], 0,
        )
        with nogil:
            narrow = dissect(&dissection, n, widest)
        if not narrow:
            return False

        places = np.arange(n + 1)
        into_piece = places - np.maximum.accumulate(places * np.asarray(begins))
        self.firsts = np.flatnonzero(into_piece % DEEPEST == 0)
        depths = np.diff(self.firsts)
        self.owner = np.repeat(np.arange(len(depths), dtype=np.int32), depths)
        rank = np.empty(n, np.int32)
        rank[self.order] = np.arange(n)
        self.rank = rank
        lengths = np.zeros_like(depths)
        if not self._trace(lengths, NULL, most_work):
            return False
        self.lists = np.append(0, np.cumsum(lengths))
        self.panels = np.append(0, np.cumsum(lengths * depths))
        self.count, self.longest = len(depths), lengths.max()
        self.size = self.panels[self.count]
        return True

    cdef int _trace(
        self, Py_ssize_t[::1] ends, int32_t* columns, double most_work
    ) except -1:
        """Count each column, or append it, to the supernodes whose rows have it.

        Those lie on the paths of the elimination tree from the column's entries in
        M up to its own supernode (Liu, 1990).
        """
        cdef int32_t[::1] parent = np.full(len(ends), NONE, np.int32)
        cdef int32_t[::1] latest = np.full(len(ends), NONE, np.int32)
        cdef const Py_ssize_t* starts = &self.matrix.starts[0]
        cdef Py_ssize_t edge
        cdef int32_t column, own, s, vertex
        cdef double work = 0
        with nogil:
            for column in range(self.matrix.n):
                own, vertex = self.owner[column], self.order[column]
                for edge in range(starts[vertex] - 1, starts[vertex + 1]):
                    s = own  # The diagonal comes first, whether it is stored or not.
                    if edge >= starts[vertex]:
                        s = self.owner[self.rank[self.matrix.columns[edge]]]
                    while s <= own and latest[s] != column:
                        if columns:
                            columns[ends[s]] = column
                        else:
                            work += ends[s] * (self.firsts[s + 1] - self.firsts[s])
                        latest[s] = column
                        ends[s] += 1
                        if s < own:
                            parent[s] = own if parent[s] == NONE else parent[s]
                            s = parent[s]
                if work > most_work:
                    break
        return work <= most_work

    def allocate(self):
        """Give each supernode's level, and the multiply-adds of its updates.

        A supernode is updated only by those of lower levels.
        """
        cdef Py_ssize_t s, at
        require(self.count > 0)
        self.columns = np.empty(self.lists[self.count], np.int32)
        self._trace(np.array(self.lists[: self.count]), &self.columns[0], 0)

        # Each list of columns is a series of runs, one for each supernode it meets.
        lists, owners = np.asarray(self.lists), np.take(self.owner, self.columns)
        begins = np.diff(owners, prepend=NONE) != 0
        begins[lists[: self.count]] = True
        runs = np.flatnonzero(begins)
        sources, targets = np.searchsorted(lists, runs, "right") - 1, owners[runs]
        areas = np.diff(runs, append=len(owners)) * (lists[sources + 1] - runs)
        work = np.bincount(targets, areas * np.diff(self.firsts)[sources])
        sources, targets = sources[sources != targets], targets[sources != targets]
        order = np.argsort(targets, kind="stable")
        self.sources = sources[order]
        self.first_source = np.searchsorted(targets[order], np.arange(self.count + 1))

        cdef Py_ssize_t[::1] levels = np.zeros(self.count, np.intp)
        for s in range(self.count):
            for at in range(self.first_source[s], self.first_source[s + 1]):
                levels[s] = max(levels[s], levels[self.sources[at]] + 1)
        self.values = np.zeros(self.size + WIDE)  # A tile reads past its edge.
        return np.asarray(levels), work

    def update(self, const Py_ssize_t[::1] chosen, Py_ssize_t share, Py_ssize_t shares):
        """Set one share of some panels' columns to M less the earlier rows' UᵀU."""
        cdef int32_t[::1] slots = np.zeros(self.matrix.n, np.int32)
        cdef const int32_t* columns
        cdef Py_ssize_t i, s, at, length, left, right
        self._check(chosen)
        require(0 <= share < shares)
        with nogil:
            for i in range(chosen.shape[0]):
                s = chosen[i]
                columns = &self.columns[self.lists[s]]
                length = self.lists[s + 1] - self.lists[s]
                left, right = length * share // shares, length * (share + 1) // shares
                if left == right:
                    continue
                for at in range(length):
                    slots[columns[at]] = at
                self._load(s, &slots[0], left, right)
                for at in range(self.first_source[s], self.first_source[s + 1]):
                    self._subtract(
                        s, self.sources[at], &slots[0], columns[left],
                        columns[right - 1] + 1,
                    )

    def eliminate(self, const Py_ssize_t[::1] chosen, double shift):
        """No pivot falls below the shift, so rounding cannot break the factor."""
        cdef Py_ssize_t i
        self._check(chosen)
        require(shift > 0)
        with nogil:
            for i in range(chosen.shape[0]):
                self._eliminate(chosen[i], shift)

    cdef int _check(self, const Py_ssize_t[::1] chosen) except -1:
        require(len(self.values) > 0)
        return require(np.min(chosen) >= 0 and np.max(chosen) < self.count)

    cdef void _load(
        self, Py_ssize_t s, const int32_t* slots, Py_ssize_t left, Py_ssize_t right
    ) noexcept nogil:
        cdef const int32_t* columns = &self.columns[self.lists[s]]
        cdef const Py_ssize_t* starts = &self.matrix.starts[0]
        cdef Py_ssize_t r, edge, slot, length = self.lists[s + 1] - self.lists[s]
        cdef int32_t vertex, column
        cdef real* row
        for r in range(self.firsts[s + 1] - self.firsts[s]):
            row = &self.values[self.panels[s] + r * length]
            vertex = self.order[columns[r]]
            for edge in range(starts[vertex], starts[vertex + 1]):
                column = self.rank[self.matrix.columns[edge]]
                slot = slots[column]
                if left <= slot < right and columns[slot] == column:
                    row[slot] += self.matrix.values[edge]

    cdef void _subtract(
        self, Py_ssize_t s, Py_ssize_t source, const int32_t* slots, Py_ssize_t low,
        Py_ssize_t high,
    ) noexcept nogil:
        """The source's part of UᵀU, from the columns low to high of the panel of s."""
        cdef real[TALL * WIDE] sums
        cdef real[DEEPEST * WIDE] strip
        cdef Py_ssize_t[WIDE] places
        cdef const int32_t* columns = &self.columns[self.lists[source]]
        cdef const real* panel = &self.values[self.panels[source]]
        cdef real* target = &self.values[self.panels[s]]
        cdef Py_ssize_t length = self.lists[source + 1] - self.lists[source]
        cdef Py_ssize_t depth = self.firsts[source + 1] - self.firsts[source]
        cdef Py_ssize_t stride = self.lists[s + 1] - self.lists[s]
        cdef Py_ssize_t first = _count_below(columns, length, self.firsts[s])
        cdef Py_ssize_t stop = _count_below(columns, length, self.firsts[s + 1])
        cdef Py_ssize_t left = _count_below(columns, length, low)
        cdef Py_ssize_t right = _count_below(columns, length, high)
        cdef Py_ssize_t top, r, c, v, width
        cdef real* row
        while left < right:
            top, width = first, min(<Py_ssize_t>WIDE, right - left)
            for c in range(width):
                places[c] = slots[columns[left + c]]
            for r in range(depth):  # A panel's rows lie too far apart for the cache.
                for v in range(WIDE // LANES):
                    c = v * LANES
                    store(&strip[r * WIDE + c], load(panel + r * length + left + c))
            while top < min(stop, left + width):
                memset(sums, 0, sizeof(sums))
                tile(panel + top, 1, length, strip, WIDE, depth, sums, WIDE, TALL, WIDE)
                for r in range(min(<Py_ssize_t>TALL, stop - top)):
                    row = target + slots[columns[top + r]] * stride
                    for c in range(width):
                        row[places[c]] -= sums[r * WIDE + c]
                top += TALL
            left += WIDE

    cdef void _eliminate(self, Py_ssize_t s, double shift) noexcept nogil:
        """Dense Cholesky within a panel. Its diagonal keeps the reciprocals."""
        cdef Py_ssize_t r, c, above, length = self.lists[s + 1] - self.lists[s]
        cdef Py_ssize_t depth = self.firsts[s + 1] - self.firsts[s]
        cdef real* panel = &self.values[self.panels[s]]
        cdef real* row
        cdef const real* other
        cdef real scale
        for r in range(depth):
            row = panel + r * length + r
            for above in range(r):
                other = panel + above * length + r
                add_multiple(row, -other[0], other, length - r)
            row[0] = scale = 1 / sqrt(max(row[0], 0.0) + shift)
            for c in range(1, length - r):
                row[c] *= scale

    def solve(self, const real[:, ::1] y):
        """The x of UᵀU·x = y."""
        cdef Py_ssize_t s, step, b = y.shape[1]
        require(len(self.values) > 0 and y.shape[0] == self.matrix.n)
        cdef real[:, ::1] x = np.take(y, self.order, axis=0)
        cdef real[::1] near = np.empty(self.longest * LANES)
        with nogil:
            for step in range(n_steps(b, LANES)):
                for s in range(self.count):
                    self._substitute(s, x, step * LANES, &near[0], True)
                for s in reversed(range(self.count)):
                    self._substitute(s, x, step * LANES, &near[0], False)
        return np.take(x, self.rank, axis=0)

    cdef void _substitute(
        self, Py_ssize_t s, real[:, ::1] x, Py_ssize_t at, real* near, bint forward
    ) noexcept nogil:
        cdef const int32_t* columns = &self.columns[self.lists[s]]
        cdef const real* panel = &self.values[self.panels[s]]
        cdef Py_ssize_t c, length = self.lists[s + 1] - self.lists[s]
        cdef Py_ssize_t depth = self.firsts[s + 1] - self.firsts[s]
        cdef Py_ssize_t count = x.shape[1] - at
        for c in range(length):
            store(near + c * LANES, load_some(&x[columns[c], at], count, 0))
        if forward:
            _forward(panel, depth, length, near)
        else:
            _backward(panel, depth, length, near)
        for c in range(length if forward else depth):
            store_some(&x[columns[c], at], count, load(near + c * LANES))


cdef inline Py_ssize_t _count_below(
    const int32_t* ascending, Py_ssize_t length, Py_ssize_t bound
) noexcept nogil:
    cdef Py_ssize_t middle, low = 0
    while low < length:
        middle = (low + length) // 2
        if ascending[middle] < bound:
            low = middle + 1
        else:
            length = middle
    return low


cdef inline void _forward(
    const real* panel, Py_ssize_t depth, Py_ssize_t length, real* x
) noexcept nogil:
    cdef Py_ssize_t r, c
    cdef const real* row
    cdef vec known
    for r in range(depth):
        row = panel + r * length
        known = load(x + r * LANES) * splat(row[r])
        store(x + r * LANES, known)
        for c in range(r + 1, length):
            store(x + c * LANES, load(x + c * LANES) - splat(row[c]) * known)


cdef inline void _backward(
    const real* panel, Py_ssize_t depth, Py_ssize_t length, real* x
) noexcept nogil:
    cdef Py_ssize_t r, c, i
    cdef const real* row
    cdef vec[4] sums  # Several, so that no addition waits for the last.
    for r in reversed(range(depth)):
        row, c = panel + r * length, length
        sums[0] = load(x + r * LANES)
        sums[1] = sums[2] = sums[3] = splat(0)
        while c - 4 > r:
            c -= 4
            for i in range(4):
                sums[i] -= splat(row[c + i]) * load(x + (c + i) * LANES)
        for i in range(r + 1, c):
            sums[0] -= splat(row[i]) * load(x + i * LANES)
        store(x + r * LANES, (sums[0] + sums[1] + sums[2] + sums[3]) * splat(row[r]))
