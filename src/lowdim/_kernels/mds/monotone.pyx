"""Monotone regression of map distances, over pairs listed in ascending order of δ.

The least-squares fit d̂ is constant on pools of neighbouring pairs, where it is their
weighted mean. Pools come from merging neighbours whose means are out of order, and
the order of the merges does not matter, so a long list can be pooled in parts.

`ends` cuts the list into runs of tied δ. Under secondary ties a run starts as one
pool. Under primary ties it is taken in ascending order of d, and then its d̂ is d
itself, clipped between the means of the pools at its two ends.
"""

from libc.stdlib cimport calloc, free, qsort
from libc.string cimport memset
from simd cimport (
    LANES, if_less, load_some, n_steps, real, require, splat, store_some, vec, vmax,
    vmin, vsqrt, vsum,
)

cdef enum:
    FEW = 24  # Up to this many, insertion is the quickest sort.
    # With so many buckets for a run, the square of the stress errs by about 1e-8.
    BUCKETS = 4096


cdef struct Pool:
    # A row of a (count, 3) array.
    double total  # Σwd
    double weight
    double end  # The position after its last pair.


cdef int _by_total(const void* a, const void* b) noexcept nogil:
    cdef double left = (<const Pool*>a).total, right = (<const Pool*>b).total
    return (left > right) - (left < right)


cdef inline Py_ssize_t _bucket(double position, Py_ssize_t n) noexcept nogil:
    return <Py_ssize_t>position if 0 <= position < n else n - 1


cdef void _sort_run(
    const real* d, const real* weights, Py_ssize_t n, Pool* out, Py_ssize_t* starts
) noexcept nogil:
    """Copy (d, w) into `out` in ascending order: by n buckets, then by insertion."""
    cdef double low = d[0], high = d[0], density
    cdef Py_ssize_t k, at, first = 0
    cdef Pool held
    if n <= FEW:
        for k in range(n):
            out[k].total, out[k].weight = d[k], weights[k] if weights else 1
    else:
        for k in range(n):
            low, high, starts[k + 1] = min(low, d[k]), max(high, d[k]), 0
        starts[0], density = 0, n / (high - low)
        for k in range(n):
            starts[_bucket((d[k] - low) * density, n) + 1] += 1
        for k in range(n):
            starts[k + 1] += starts[k]
        for k in range(n):
            at = _bucket((d[k] - low) * density, n)
            out[starts[at]].total = d[k]
            out[starts[at]].weight = weights[k] if weights else 1
            starts[at] += 1
        for k in range(n):
            if starts[k] - first > 4 * FEW:
                qsort(out + first, starts[k] - first, sizeof(Pool), _by_total)
            first = starts[k]
    for k in range(1, n):
        held, at = out[k], k
        while at > 0 and held.total < out[at - 1].total:
            out[at] = out[at - 1]
            at -= 1
        out[at] = held


cdef Py_ssize_t _count_run(
    const real* d, const real* weights, Py_ssize_t n, Py_ssize_t offset, Pool* out
) noexcept nogil:
    """In place of sorting a run, pool it in ascending buckets. Give their count."""
    cdef double low = d[0], high = d[0], density, w, end = offset
    cdef Py_ssize_t k, count = 0
    cdef Pool* at
    for k in range(n):
        low, high = min(low, d[k]), max(high, d[k])
    density = BUCKETS / (high - low)
    memset(out, 0, BUCKETS * sizeof(Pool))
    for k in range(n):
        at, w = out + _bucket((d[k] - low) * density, BUCKETS), 1
        if weights:
            w = weights[k]
        at[0] = Pool(at.total + w * d[k], at.weight + w, at.end + 1)
    for k in range(BUCKETS):
        if out[k].end:
            end += out[k].end
            out[count] = Pool(out[k].total, out[k].weight, end)
            count += 1
    return count


cdef inline bint _out_of_order(Pool left, Pool right) noexcept nogil:
    return left.total * right.weight >= right.total * left.weight


cdef Py_ssize_t _merge(Pool* pools, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t count = 0, k = 0
    cdef Pool top
    while k < n:
        top = pools[k]
        k += 1
        while k < n and _out_of_order(top, pools[k]):
            top.total += pools[k].total
            top.weight += pools[k].weight
            top.end = pools[k].end
            k += 1
        while count > 0 and _out_of_order(pools[count - 1], top):
            count -= 1
            top.total += pools[count].total
            top.weight += pools[count].weight
        pools[count] = top
        count += 1
    return count


cdef Py_ssize_t _longest_run(const Py_ssize_t[::1] ends, Py_ssize_t n) except -1:
    cdef Py_ssize_t k, start = 0, shortest = n, longest = 0
    with nogil:
        for k in range(ends.shape[0]):
            shortest = min(shortest, ends[k] - start)
            longest, start = max(longest, ends[k] - start), ends[k]
    require(shortest > 0 and start == n)
    return longest


def pool(
    const real[::1] d, const real[::1] weights, const Py_ssize_t[::1] ends,
    bint primary, bint exact, Py_ssize_t offset, double[:, ::1] out,
):
    """Pool a part of the list that begins at `offset`, and give the count of pools.

    Unless it must be `exact`, a long run of primary ties is not sorted.
    """
    cdef Py_ssize_t n = d.shape[0], longest = _longest_run(ends, n)
    cdef Py_ssize_t run, k, size, start = 0, count = 0
    cdef double total, weight
    cdef const real* own
    require(weights is None or weights.shape[0] == n)
    require(out.shape[0] >= (n if primary else ends.shape[0]) and out.shape[1] == 3)
    cdef const real* w = NULL
    if weights is not None:
        w = &weights[0]
    cdef Pool* pools = <Pool*>&out[0, 0]
    cdef Py_ssize_t* scratch = <Py_ssize_t*>calloc(
        primary * longest + 1, sizeof(Py_ssize_t)
    )
    if scratch == NULL:
        raise MemoryError
    with nogil:
        for run in range(ends.shape[0]):
            size, own = ends[run] - start, w + start if w else NULL
            if primary and not exact and size > BUCKETS:
                count += _count_run(&d[start], own, size, offset + start, pools + count)
            elif primary and size > 1:
                _sort_run(&d[start], own, size, pools + count, scratch)
                for k in range(size):
                    pools[count].total *= pools[count].weight
                    pools[count].end = offset + start + k + 1
                    count += 1
            else:
                total = weight = 0
                for k in range(start, ends[run]):
                    total += w[k] * d[k] if w else d[k]
                    weight += w[k] if w else 1
                pools[count] = Pool(total, weight, offset + ends[run])
                count += 1
            start = ends[run]
        count = _merge(pools, count)
        free(scratch)
    return count


def merge(double[:, ::1] pools):
    """Merge the pools of several parts in place, and give the count that remains."""
    cdef Py_ssize_t count
    require(pools.shape[0] > 0 and pools.shape[1] == 3)
    with nogil:
        count = _merge(<Pool*>&pools[0, 0], pools.shape[0])
    return count


def explained(const double[:, ::1] pools):
    """Σwd̂², which is also Σwd̂d."""
    cdef double total = 0
    cdef Py_ssize_t k
    require(pools.shape[1] == 3)
    with nogil:
        for k in range(pools.shape[0]):
            total += pools[k, 0] * pools[k, 0] / pools[k, 1]
    return total


def disparities(
    const real[::1] d, const Py_ssize_t[::1] ends, Py_ssize_t offset,
    const double[:, ::1] pools, real[::1] out,
):
    """Set `out` to the d̂ of a part of the list, given the pools of all of it."""
    cdef Py_ssize_t n = d.shape[0], run, k, start = 0, left = pools.shape[0]
    cdef real low, high
    _longest_run(ends, n)
    require(out.shape[0] == n and pools.shape[0] > 0 and pools.shape[1] == 3)
    require(pools[pools.shape[0] - 1, 2] >= offset + n)
    cdef const Pool* at = <const Pool*>&pools[0, 0]
    with nogil:
        while left > 1:  # Bisect for the first pool of this part.
            at += left // 2 * (at[left // 2 - 1].end <= offset)
            left -= left // 2
        for run in range(ends.shape[0]):
            while at.end <= offset + start:
                at += 1
            low = high = at.total / at.weight
            while at.end < offset + ends[run]:
                at += 1
                high = at.total / at.weight
            for k in range(start, ends[run]):
                out[k] = min(max(d[k], low), high)
            start = ends[run]


cdef int _require_pairs(
    const unsigned int[:, ::1] rows, const real[::1] weights, Py_ssize_t m
) except -1:
    cdef unsigned int largest = 0
    cdef Py_ssize_t k
    require(rows.shape[0] > 0 and rows.shape[1] == 2)
    require(weights is None or weights.shape[0] == rows.shape[0])
    cdef const unsigned int* flat = &rows[0, 0]
    with nogil:
        for k in range(2 * rows.shape[0]):
            largest = max(largest, flat[k])
    return require(largest < m)


cdef inline void _squares(
    Py_ssize_t p, const real* Y, const unsigned int* rows, Py_ssize_t n, real* out
) noexcept nogil:
    cdef Py_ssize_t k, axis
    cdef real gap, total
    for k in range(n):
        total = 0
        for axis in range(p):
            gap = Y[rows[2 * k] * p + axis] - Y[rows[2 * k + 1] * p + axis]
            total += gap * gap
        out[k] = total


def lengths(
    const real[:, ::1] Y, const unsigned int[:, ::1] rows, const real[::1] weights,
    real[::1] out,
):
    """Set `out` to the distance d of each pair of rows on an (m, p) map. Give Σwd²."""
    cdef Py_ssize_t n = rows.shape[0], p = Y.shape[1], step, k
    cdef bint weighted = weights is not None
    cdef vec squared, total = splat(0)
    _require_pairs(rows, weights, Y.shape[0])
    require(out.shape[0] == n and p > 0)
    with nogil:
        if p == 2:
            _squares(2, &Y[0, 0], &rows[0, 0], n, &out[0])
        else:
            _squares(p, &Y[0, 0], &rows[0, 0], n, &out[0])
        for step in range(n_steps(n, LANES)):
            k = step * LANES
            squared = load_some(&out[k], n - k, 0)
            store_some(&out[k], n - k, vsqrt(squared))
            total += squared * load_some(&weights[k], n - k, 0) if weighted else squared
    return vsum(total)


cdef inline void _pull(
    Py_ssize_t p, const real* Y, const unsigned int* rows, Py_ssize_t n,
    const real* tensions, real* pulls,
) noexcept nogil:
    cdef Py_ssize_t k, axis, i, j
    cdef real tension, pull
    for k in range(n):
        i, j, tension = rows[2 * k] * p, rows[2 * k + 1] * p, tensions[k]
        for axis in range(p):
            pull = tension * (Y[i + axis] - Y[j + axis])
            pulls[i + axis] += pull
            pulls[j + axis] -= pull


def gradient(
    const real[:, ::1] Y, const unsigned int[:, ::1] rows, const real[::1] weights,
    const real[::1] d, real[::1] fitted, double keep, real[:, ::1] pulls,
):
    """Give Σw(d − d̂)², and add w · (keep − d̂/d) · (y_i − y_j) to each pull on y_i.

    With keep = 1 − S², that is Σwd²/2 times the gradient of S² = Σw(d − d̂)² / Σwd².
    `fitted` holds d̂, and is overwritten.
    """
    cdef Py_ssize_t n = rows.shape[0], p = Y.shape[1], step, k
    cdef bint weighted = weights is not None
    cdef vec w = splat(1), total = splat(0), length, fit
    _require_pairs(rows, weights, Y.shape[0])
    require(d.shape[0] == fitted.shape[0] == n)
    require(pulls.shape[0] == Y.shape[0] and pulls.shape[1] == p > 0)
    with nogil:
        for step in range(n_steps(n, LANES)):
            k = step * LANES
            length, fit = load_some(&d[k], n - k, 0), load_some(&fitted[k], n - k, 0)
            if weighted:
                w = load_some(&weights[k], n - k, 0)
            total += w * (length - fit) * (length - fit)
            store_some(&fitted[k], n - k,
                       if_less(splat(0), length, w * (splat(keep) - fit / length)))
        if p == 2:
            _pull(2, &Y[0, 0], &rows[0, 0], n, &fitted[0], &pulls[0, 0])
        else:
            _pull(p, &Y[0, 0], &rows[0, 0], n, &fitted[0], &pulls[0, 0])
    return vsum(total)


def row_sums(
    const real[::1] d, const real[::1] fitted, const unsigned int[:, ::1] rows,
    const real[::1] weights, double[:, ::1] out,
):
    """Add each pair's w(d − d̂)² and wd² to both its rows of `out`."""
    cdef Py_ssize_t k, side
    cdef bint weighted = weights is not None
    cdef double w
    _require_pairs(rows, weights, out.shape[0])
    require(d.shape[0] == fitted.shape[0] == rows.shape[0] and out.shape[1] == 2)
    with nogil:
        for k in range(d.shape[0]):
            w = weights[k] if weighted else 1
            for side in range(2):
                out[rows[k, side], 0] += w * (d[k] - fitted[k]) * (d[k] - fitted[k])
                out[rows[k, side], 1] += w * d[k] * d[k]


def bend(
    const real[::1] delta, const real[::1] knots, const real[::1] slopes, double first,
    real[::1] out,
):
    """A broken line of δ that starts at `first`, with slopes[a] from knots[a] on.

    It is a sum of clipped ramps, which needs no search. A δ ≤ 0 is kept.
    """
    cdef Py_ssize_t n = delta.shape[0], last = knots.shape[0] - 1, step, k, a
    cdef vec x, y
    require(out.shape[0] == n and slopes.shape[0] == last + 1 > 0)
    with nogil:
        for step in range(n_steps(n, LANES)):
            k = step * LANES
            x = load_some(&delta[k], n - k, 0)
            y = splat(slopes[last]) * vmax(x - splat(knots[last]), splat(0))
            for a in range(last):
                y += splat(slopes[a]) * vmax(
                    vmin(x, splat(knots[a + 1])) - splat(knots[a]), splat(0)
                )
            y = if_less(splat(0), x, y + splat(first)) + vmin(x, splat(0))
            store_some(&out[k], n - k, y)
