# One row's best non-negative weights. A `Problem` asks for the least wᵀGw − 2bᵀw over
# w ≥ 0, for a small dense G.

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint32_t
from libc.string cimport memset
from simd cimport LANES, dot, load, n_steps, real, splat, store


cdef struct Problem:
    Py_ssize_t p
    Py_ssize_t width  # The stride of `gram`.
    real* gram
    real* target
    # Room to work in: p·p entries, then p each.
    real* lower
    real* pull
    real* trial
    Py_ssize_t* used


cdef inline void add_outer(Problem* q, real weight, const real* h) noexcept nogil:
    cdef Py_ssize_t k, v
    cdef real* cell
    for k in range(q.p):
        if h[k] != 0:
            for v in range(n_steps(q.p, LANES)):
                cell = q.gram + k * q.width + v * LANES
                store(cell, load(cell) + splat(weight * h[k]) * load(h + v * LANES))


cdef inline void set_pull(Problem* q, const real* w) noexcept nogil:
    """pull = b − Gw."""
    cdef Py_ssize_t k, j
    for j in range(q.p):
        q.pull[j] = q.target[j]
    for k in range(q.p):
        if w[k] != 0:
            for j in range(q.p):
                q.pull[j] -= w[k] * q.gram[k * q.width + j]


cdef inline void sweep(Problem* q, real* w, int sweeps) noexcept nogil:
    """Take each entry in turn to its own minimum. `pull` is kept up to date."""
    cdef Py_ssize_t k, j, _
    cdef real curvature, step
    set_pull(q, w)
    for _ in range(sweeps):
        for k in range(q.p):
            curvature = q.gram[k * q.width + k]
            step = max(q.pull[k] / curvature, -w[k]) if curvature > 0 else -w[k]
            if step != 0:
                w[k] += step
                for j in range(q.p):
                    q.pull[j] -= step * q.gram[k * q.width + j]


cdef inline void _solve_used(Problem* q, Py_ssize_t m) noexcept nogil:
    """trial = the free minimum over the m entries in use, by Cholesky.

    A slight ridge picks the shortest answer where G is singular.
    """
    cdef Py_ssize_t a, b, c
    cdef real* row
    cdef real t, ridge
    for a in range(m):
        row = q.lower + a * m
        for b in range(a + 1):
            t = q.gram[q.used[a] * q.width + q.used[b]]
            ridge = 1e-12 * t
            for c in range(b):
                t -= row[c] * q.lower[b * m + c]
            # The diagonal holds reciprocals.
            row[b] = t * q.lower[b * m + b] if b < a else 1 / sqrt(max(t, 0) + ridge)
        t = q.target[q.used[a]]
        for c in range(a):
            t -= row[c] * q.trial[c]
        q.trial[a] = t * row[a]
    for a in range(m - 1, -1, -1):
        q.trial[a] *= q.lower[a * m + a]
        for c in range(a):
            q.trial[c] -= q.trial[a] * q.lower[a * m + c]


cdef inline void finish(Problem* q, real* w) noexcept nogil:
    """Lawson and Hanson's active set method, from where `sweep` left w.

    Go towards the free minimum of the entries in use, and drop the first to reach 0.
    On arriving, take up the entry that would gain most, until none would.
    """
    cdef Py_ssize_t m, a, k, blocking, entering = -1, _
    cdef real reach, gain, best, curvature
    for _ in range(10 + 4 * q.p):
        m = 0
        for k in range(q.p):
            if w[k] > 0 or k == entering:
                q.used[m] = k
                m += 1
        _solve_used(q, m)
        reach, blocking = 1, -1
        for a in range(m):
            k = q.used[a]
            if q.trial[a] < 0 and w[k] < reach * (w[k] - q.trial[a]):
                reach, blocking = w[k] / (w[k] - q.trial[a]), k
        if blocking >= 0 and blocking == entering:  # Its gain was only rounding.
            break
        for a in range(m):
            k = q.used[a]
            w[k] = 0 if k == blocking else max(w[k] + reach * (q.trial[a] - w[k]), 0)
        entering = -1
        if blocking >= 0:
            continue
        set_pull(q, w)
        best = 0
        for k in range(q.p):
            curvature = q.gram[k * q.width + k]
            if w[k] == 0 and curvature > 0 and q.pull[k] > 1e-14 * abs(q.target[k]):
                gain = q.pull[k] / sqrt(curvature)
                if gain > best:
                    best, entering = gain, k
        if entering < 0:
            break
    set_pull(q, w)


cdef inline real _slope(
    real t, real linear, const real* x, const real* y, const real* change,
    Py_ssize_t count,
) noexcept nogil:
    """The divergence's derivative at y + t·change, or infinity beyond its domain."""
    cdef Py_ssize_t e
    for e in range(count):
        if y[e] > 0:
            if y[e] + t * change[e] <= 0:
                return INFINITY
            linear -= x[e] * (change[e] / (y[e] + t * change[e]))
    return linear


cdef inline void least_divergence(
    Problem* q, real* w, const real* x, const uint32_t* columns, Py_ssize_t count,
    const real* other, const real* sums, real* room,
) noexcept nogil:
    """The least sᵀw − Σ x·log(y), with y = hᵀw, over the columns where y can be > 0.

    With r = Σ h·x/y, the gradient is s − r and the Hessian G = Σ hhᵀ·x/y². Since
    Gw = r, Newton's step is the `Problem` with b = 2r − s. The function is convex,
    so a step of t surely lowers it if the slopes at t/2 and t add up to under 0.
    """
    cdef Py_ssize_t p = q.p, k, e, iteration
    cdef real* y = room
    cdef real* change = room + count
    cdef real* step = room + 2 * count
    cdef const real* h
    cdef real mass = 0, t, linear, ratio
    cdef bint newton
    for e in range(count):
        mass += x[e]
    for k in range(p):
        w[k] = mass / (p * sums[k]) if sums[k] > 0 else 0
    for iteration in range(100):
        newton = iteration >= 8
        memset(q.target, 0, p * sizeof(real))
        if newton:
            memset(q.gram, 0, p * q.width * sizeof(real))
        for e in range(count):
            h = other + columns[e] * q.width
            y[e] = dot(w, h, p)
            if y[e] > 0:
                ratio = x[e] / y[e]
                for k in range(p):
                    q.target[k] += ratio * h[k]
                if newton:
                    add_outer(q, ratio / y[e], h)
        if not newton:
            for k in range(p):
                w[k] = w[k] * (q.target[k] / sums[k]) if w[k] > 0 else 0
            continue
        for k in range(p):
            q.target[k] = 2 * q.target[k] - sums[k]
            step[k] = w[k]
        sweep(q, step, 2)
        finish(q, step)
        for k in range(p):
            step[k] -= w[k]
        for e in range(count):
            change[e] = dot(step, other + columns[e] * q.width, p)
        t, linear = 1, dot(step, sums, p)
        if not _slope(0, linear, x, y, change, count) < -1e-14 * mass:
            return
        while t > 1e-9 and (
            _slope(t / 2, linear, x, y, change, count)
            + _slope(t, linear, x, y, change, count)
        ) > 0:
            t /= 2
        if t <= 1e-9:
            return
        for k in range(p):
            w[k] = max(w[k] + t * step[k], 0)
