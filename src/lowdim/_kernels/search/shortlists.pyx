"""Each row's nearest candidates: among the members of cells, and of neighbours' lists.

A row is a run of words, and a `kind` says how two rows are scored. Under SQUARES,
MANHATTAN and CHEBYSHEV, a word is a number. Under BYTES and DICE, it is a float32 that
holds four bytes, and the row's last word holds their squared length.

Cells are scored in tiles, like a matrix product. Their members lie in panels, in which
panels[a, w, b] is word w of members[a, b].
"""

from bytes cimport (
    add_byte_products, converted, fetch, load_wholes, splat_bits, splat_whole, whole,
    whole_at, whole_total, wholes,
)
from folds cimport CHEBYSHEV, MANHATTAN, SQUARES, fold
from libc.stdint cimport int8_t, int32_t, uint8_t
from libc.string cimport memcpy
from simd cimport (
    LANES, lane, lanes_less, least, load, load_some, lowest_bit, n_steps, real, require,
    splat, store, store_some, total, vec, vmax, vmin, vsqrt,
)
from sorted_lists cimport Lists, insert, read_lists, worst

cpdef enum:
    BYTES = 8  # |a − b|²
    DICE = 9  # |a − b|² / (|a|² + |b|²)

cdef enum:
    ROWS = 6
    PANEL = 2 * LANES
    ABREAST = 4  # Candidates that are scored together, to hide the latency.
    AHEAD = 8  # A row is fetched from memory so many turns before its own.
    LINE = 64 // sizeof(real)  # Words in a cache line.

# Scores are capped, so that a row whose distances overflow still fills its list.
cdef real HIGHEST = 1e38


cdef int _check_kind(int kind, Py_ssize_t width) except -1:
    if kind in (BYTES, DICE):  # Wider rows could overflow their 32-bit sums.
        return require(sizeof(real) == 4 and 1 < width <= 8193)
    return require(kind in (SQUARES, MANHATTAN, CHEBYSHEV) and width > 0)


def encode(
    const real[:, ::1] rows, const real[::1] origin, real zoom, int8_t[:, ::1] codes
):
    """Write (row − origin) · zoom, rounded and clipped, as the zeroed row of words."""
    cdef Py_ssize_t d = rows.shape[1], last = 4 * n_steps(d, 4), i, c
    require(codes.shape[0] == rows.shape[0] and codes.shape[1] == last + 4)
    require(origin.shape[0] == d > 0)
    cdef const real* centre = &origin[0]
    cdef const real* row
    cdef int8_t* code
    cdef real x, edge = 127
    cdef int32_t rounded, squares
    with nogil:
        for i in range(rows.shape[0]):
            row, code, squares = &rows[i, 0], &codes[i, 0], 0
            for c in range(d):
                x = (row[c] - centre[c]) * zoom
                x = x if x < edge else edge
                x = x if x > -edge else -edge
                rounded = <int32_t>(x + <real>127.5) - 127
                code[c] = <int8_t>rounded
                squares += rounded * rounded
            memcpy(code + last, &squares, 4)


def pack(
    const real[:, ::1] rows, const int32_t[:, ::1] members, real[:, :, ::1] panels
):
    """Fill panels. A member of −1 is padding, and repeats the panel's first."""
    cdef Py_ssize_t width = rows.shape[1], a, b, w
    cdef (const real*)[PANEL] packed
    require(panels.shape[0] == members.shape[0] and panels.shape[1] == width > 0)
    require(panels.shape[2] == members.shape[1] == PANEL)
    for a in range(members.shape[0]):
        for b in range(PANEL):
            require(-(b > 0) <= members[a, b] < rows.shape[0])
    with nogil:
        for a in range(members.shape[0]):
            for b in range(PANEL):
                packed[b] = &rows[members[a, b if members[a, b] >= 0 else 0], 0]
                fetch(packed[b])
            for w in range(width):
                for b in range(PANEL):
                    memcpy(&panels[a, w, b], packed[b] + w, sizeof(real))


# A row that is being scored. Under BYTES and DICE, `excess` is what
# `add_byte_products` adds to each of its products.
cdef struct Row:
    const real* words
    whole excess


cdef inline Row _row(int kind, const real* words, Py_ssize_t width) noexcept nogil:
    cdef wholes sums = splat_whole(0)
    cdef Py_ssize_t step, w
    if kind >= BYTES:
        for step in range(n_steps(width - 1, LANES)):
            w = step * LANES
            sums = add_byte_products(
                sums, load_some(words + w, width - 1 - w, 0), splat(0)
            )
    return Row(words, whole_total(sums))


cdef inline vec _of_products(int kind, wholes products, wholes squares) noexcept nogil:
    """The scores, from a·b and |a|² + |b|²."""
    cdef vec apart = converted(squares - products - products)
    return apart if kind == BYTES else apart / vmax(converted(squares), splat(1))


cdef inline void _tile_of_bytes(
    int kind, int n_rows, const Row* rows, const real* panel, Py_ssize_t last,
    real* scores,
) noexcept nogil:
    cdef wholes[ROWS][2] sums
    cdef wholes own
    cdef vec x
    cdef Py_ssize_t r, w, v
    for r in range(n_rows):
        sums[r][0] = sums[r][1] = splat_whole(-rows[r].excess)
    for w in range(last):
        for r in range(n_rows):
            x = splat_bits(whole_at(rows[r].words + w))
            for v in range(2):
                sums[r][v] = add_byte_products(sums[r][v], x, load(panel + v * LANES))
        panel += PANEL
    for r in range(n_rows):
        own = splat_whole(whole_at(rows[r].words + last))
        for v in range(2):
            x = _of_products(kind, sums[r][v], own + load_wholes(panel + v * LANES))
            store(scores + r * PANEL + v * LANES, x)


cdef inline void _tile_of_numbers(
    int kind, int n_rows, const Row* rows, const real* panel, Py_ssize_t width,
    real* scores,
) noexcept nogil:
    cdef vec[ROWS][2] sums
    cdef vec x
    cdef Py_ssize_t r, w, v
    for r in range(n_rows):
        sums[r][0] = sums[r][1] = splat(0)
    for w in range(width):
        for r in range(n_rows):
            x = splat(rows[r].words[w])
            for v in range(2):
                sums[r][v] = fold(kind, sums[r][v], x - load(panel + v * LANES))
        panel += PANEL
    for r in range(n_rows):
        for v in range(2):
            store(scores + r * PANEL + v * LANES, vmin(sums[r][v], splat(HIGHEST)))


cdef inline void _tile_of(
    int kind, int n_rows, const Row* rows, const real* panel, Py_ssize_t width,
    real* scores,
) noexcept nogil:
    if kind == SQUARES:
        _tile_of_numbers(SQUARES, n_rows, rows, panel, width, scores)
    elif kind == MANHATTAN:
        _tile_of_numbers(MANHATTAN, n_rows, rows, panel, width, scores)
    elif kind == CHEBYSHEV:
        _tile_of_numbers(CHEBYSHEV, n_rows, rows, panel, width, scores)
    elif sizeof(real) == 4:
        _tile_of_bytes(kind, n_rows, rows, panel, width - 1, scores)


cdef void _tile(
    int kind, Py_ssize_t n_rows, const Row* rows, const real* panel, Py_ssize_t width,
    real* scores,
) noexcept nogil:
    """Score a panel for `n_rows`. The rest of the ROWS must be valid rows too."""
    if n_rows > 2:
        _tile_of(kind, ROWS, rows, panel, width, scores)
    else:
        _tile_of(kind, 2, rows, panel, width, scores)


def fill(
    const real[:, ::1] rows, int kind, const real[:, :, ::1] panels, real[:, ::1] out
):
    """Set out[i, j] to the distance from row i to the panels' j-th member.

    That is the score, or its root if it is a sum of squares.
    """
    cdef Py_ssize_t n = rows.shape[0], width = rows.shape[1], m = out.shape[1]
    cdef Py_ssize_t step, first, count, r, a, v, j
    cdef Row[ROWS] tiled
    cdef real[ROWS * PANEL] scores
    cdef vec x
    _check_kind(kind, width)
    require(out.shape[0] == n and m <= panels.shape[0] * PANEL)
    require(panels.shape[1] == width and panels.shape[2] == PANEL)
    with nogil:
        for step in range(n_steps(n, ROWS)):
            first = step * ROWS
            count = min(<Py_ssize_t>ROWS, n - first)
            for r in range(ROWS):
                tiled[r] = _row(kind, &rows[first + min(r, count - 1), 0], width)
            for a in range(n_steps(m, PANEL)):
                _tile(kind, count, tiled, &panels[a, 0, 0], width, scores)
                for r in range(count):
                    for v in range(2):
                        x, j = load(scores + r * PANEL + v * LANES), (2 * a + v) * LANES
                        if kind != MANHATTAN and kind != CHEBYSHEV:
                            x = vsqrt(x)
                        store_some(&out[first + r, 0] + j, m - j, x)


cdef inline void _offer(
    Lists lists, Py_ssize_t row, const real* scores, const int32_t* members
) noexcept nogil:
    cdef vec limit = splat(worst(lists, row))
    cdef unsigned hits = lanes_less(load(scores), limit)
    cdef int at
    hits |= lanes_less(load(scores + LANES), limit) << LANES
    while hits:
        at, hits = lowest_bit(hits), hits & (hits - 1)
        if members[at] >= 0:
            insert(lists, row, scores[at], members[at])


def scan(
    const real[:, ::1] rows, int kind, const Py_ssize_t[::1] visitors,
    const Py_ssize_t[::1] cells, const real[:, :, ::1] panels,
    const int32_t[:, ::1] members, const Py_ssize_t[::1] starts, Py_ssize_t length,
    real[:, ::1] scores, whole[:, ::1] numbers,
):
    """Offer the members of cells[v] to the list of row visitors[v].

    Visits to the same cell should be consecutive. Cell c has the panels from
    starts[c] to starts[c + 1].
    """
    cdef Py_ssize_t n = rows.shape[0], width = rows.shape[1], v, count, cell, r, a
    cdef Lists lists
    read_lists(&lists, scores, numbers, n, length)
    cdef Row[ROWS] tiled
    cdef real[ROWS * PANEL] found
    _check_kind(kind, width)
    require(panels.shape[1] == width and panels.shape[2] == members.shape[1] == PANEL)
    require(cells.shape[0] == visitors.shape[0] and members.shape[0] == panels.shape[0])
    with nogil:
        for v in range(cells.shape[0]):
            cell = cells[v]
            if not (0 <= visitors[v] < n and 0 <= cell < starts.shape[0] - 1):
                with gil:
                    require(False)
            if not 0 <= starts[cell] <= starts[cell + 1] <= panels.shape[0]:
                with gil:
                    require(False)
        v = 0
        while v < cells.shape[0]:
            cell, count = cells[v], 1
            while count < min(ROWS, cells.shape[0] - v) and cells[v + count] == cell:
                count += 1
            for r in range(ROWS):
                tiled[r] = _row(kind, &rows[visitors[v + min(r, count - 1)], 0], width)
            for a in range(starts[cell], starts[cell + 1]):
                _tile(kind, count, tiled, &panels[a, 0, 0], width, found)
                for r in range(count):
                    _offer(lists, visitors[v + r], found + r * PANEL, &members[a, 0])
            v += count


cdef inline void _abreast_of_bytes(
    int kind, Row row, const real** others, Py_ssize_t last, real* scores
) noexcept nogil:
    cdef wholes[ABREAST] sums
    cdef whole product, squares
    cdef vec x
    cdef Py_ssize_t a, step, w = last - last % LANES
    x = load_some(row.words + w, last - w, 0)
    for a in range(ABREAST):
        sums[a] = add_byte_products(
            splat_whole(0), x, load_some(others[a] + w, last - w, 0)
        )
    for step in range(last // LANES):
        x = load(row.words + step * LANES)
        for a in range(ABREAST):
            sums[a] = add_byte_products(sums[a], x, load(others[a] + step * LANES))
    for a in range(ABREAST):
        product = whole_total(sums[a]) - row.excess
        squares = whole_at(row.words + last) + whole_at(others[a] + last)
        x = _of_products(kind, splat_whole(product), splat_whole(squares))
        scores[a] = lane(x, 0)


cdef inline void _abreast_of_numbers(
    int kind, Row row, const real** others, Py_ssize_t width, real* scores
) noexcept nogil:
    cdef vec[ABREAST] sums
    cdef vec x
    cdef Py_ssize_t a, step, w = width - width % LANES
    x = load_some(row.words + w, width - w, 0)
    for a in range(ABREAST):
        sums[a] = fold(kind, splat(0), x - load_some(others[a] + w, width - w, 0))
    for step in range(width // LANES):
        x = load(row.words + step * LANES)
        for a in range(ABREAST):
            sums[a] = fold(kind, sums[a], x - load(others[a] + step * LANES))
    for a in range(ABREAST):
        scores[a] = -least(-sums[a]) if kind == CHEBYSHEV else total(sums[a])


cdef void _score_chosen(
    int kind, const real* words, const real* reference, Py_ssize_t width,
    const int32_t* chosen, Py_ssize_t count, real* out,
) noexcept nogil:
    """From one row to some reference rows, which may lie anywhere in memory."""
    cdef Row row = _row(kind, words, width)
    cdef (const real*)[ABREAST] others
    cdef real[ABREAST] scores
    cdef const real* later
    cdef Py_ssize_t step, first, a, line
    for step in range(n_steps(count, ABREAST)):
        first = step * ABREAST
        for a in range(ABREAST):
            others[a] = reference + chosen[min(first + a, count - 1)] * width
            later = reference + chosen[min(first + a + AHEAD, count - 1)] * width
            for line in range(min(n_steps(width, LINE), 8)):
                fetch(later + line * LINE)
            fetch(later + width - 1)
        if kind == SQUARES:
            _abreast_of_numbers(SQUARES, row, others, width, scores)
        elif kind == MANHATTAN:
            _abreast_of_numbers(MANHATTAN, row, others, width, scores)
        elif kind == CHEBYSHEV:
            _abreast_of_numbers(CHEBYSHEV, row, others, width, scores)
        elif sizeof(real) == 4:
            _abreast_of_bytes(kind, row, others, width - 1, scores)
        for a in range(min(<Py_ssize_t>ABREAST, count - first)):
            out[first + a] = scores[a]


def measure(
    const real[:, ::1] rows, const int32_t[::1] at, int kind,
    const real[:, ::1] reference, const int32_t[:, ::1] chosen, real[:, ::1] out,
):
    """Set out[i, a] to the score of row at[i] and reference row chosen[i, a]."""
    cdef Py_ssize_t n = at.shape[0], width = rows.shape[1], count = chosen.shape[1], i
    _check_kind(kind, width)
    require(0 < n == chosen.shape[0] == out.shape[0] and count == out.shape[1] > 0)
    require(reference.shape[1] == width and _within(&at[0], n, rows.shape[0]))
    require(_within(&chosen[0, 0], n * count, reference.shape[0]))
    with nogil:
        for i in range(n):
            _score_chosen(
                kind, &rows[at[i], 0], &reference[0, 0], width, &chosen[i, 0], count,
                &out[i, 0],
            )


cdef inline bint _within(
    const int32_t* numbers, Py_ssize_t count, Py_ssize_t stop
) noexcept nogil:
    cdef int32_t low = 0, high = 0
    cdef Py_ssize_t at
    for at in range(count):
        low, high = min(low, numbers[at]), max(high, numbers[at])
    return low >= 0 and high < stop


def link_back(int32_t[:, ::1] links, const int32_t[::1] order):
    """Fill the second half of each row's links with rows that have it in their first.

    The second halves begin as their own rows' numbers. Those who list a row earliest
    get its places, and among them those who come first in `order`.
    """
    cdef Py_ssize_t m = links.shape[0], half = links.shape[1] // 2, rank, at, a
    cdef int32_t tail, head
    cdef int32_t* back
    cdef int taken, mutual
    require(order.shape[0] == m > 0 and links.shape[1] == 2 * half > 0)
    require(_within(&links[0, 0], 2 * half * m, m) and _within(&order[0], m, m))
    with nogil:
        for rank in range(half):
            for at in range(m):
                fetch(&links[order[min(at + 2 * AHEAD, m - 1)], rank])
                back = &links[links[order[min(at + AHEAD, m - 1)], rank], 0]
                fetch(back)
                fetch(back + 2 * half - 1)
                tail = order[at]
                head = links[tail, rank]
                back, taken, mutual = &links[head, 0], 0, 0
                for a in range(half):
                    mutual += back[a] == tail
                    taken += back[half + a] != head
                if not mutual and taken < half:
                    back[half + taken] = tail


def explore(
    const real[:, ::1] reference, int kind, const Py_ssize_t[::1] own,
    const int32_t[:, ::1] links, const int32_t[::1] cell_of,
    const uint8_t[:, ::1] scanned, Py_ssize_t length, real[:, ::1] scores,
    whole[:, ::1] numbers,
):
    """Offer the list of reference row own[i] all the rows within two of its links.

    That leaves out any row of a cell c for which scanned[i, c] is set.
    """
    cdef Py_ssize_t m = reference.shape[0], width = reference.shape[1]
    cdef Py_ssize_t n = own.shape[0], degree = links.shape[1], i, a, count, fresh
    cdef Lists lists
    read_lists(&lists, scores, numbers, n, length)
    _check_kind(kind, width)
    require(links.shape[0] == cell_of.shape[0] == m and scanned.shape[0] == n)
    require(degree > 0 and _within(&cell_of[0], m, scanned.shape[1]))
    for i in range(n):
        require(0 <= own[i] < m)
    cdef Py_ssize_t most = length + degree * (degree + 1) + 1
    cdef uint8_t[::1] seen = bytearray(m)
    cdef int32_t[::1] met = memoryview(bytearray(4 * most)).cast("i")
    cdef real[::1] found = memoryview(bytearray(sizeof(real) * most)).cast(
        "f" if sizeof(real) == 4 else "d"
    )
    cdef const int32_t* near
    cdef int32_t other
    with nogil:
        for i in range(n):
            near = &links[own[i], 0]
            if not _within(near, degree, m):
                continue
            for a in range(degree):
                fetch(&links[near[a], 0])
                fetch(&links[near[a], degree - 1])
            for a in range(length):
                met[a] = <int32_t>numbers[i, a] if 0 <= numbers[i, a] < m else 0
                seen[met[a]] = 1
            count = _meet(near, degree, &seen[0], m, &met[0], length)
            for a in range(degree):
                count = _meet(&links[near[a], 0], degree, &seen[0], m, &met[0], count)
            for a in range(count):
                seen[met[a]] = 0
            fresh = 0
            for a in range(length, count):
                met[fresh] = other = met[a]
                fresh += not scanned[i, cell_of[other]]
            _score_chosen(
                kind, &reference[own[i], 0], &reference[0, 0], width, &met[0], fresh,
                &found[0],
            )
            for a in range(fresh):
                if found[a] < worst(lists, i):
                    insert(lists, i, found[a], met[a])


cdef inline Py_ssize_t _meet(
    const int32_t* others, Py_ssize_t degree, uint8_t* seen, Py_ssize_t m, int32_t* met,
    Py_ssize_t count,
) noexcept nogil:
    """Append to `met` those not yet seen, and return its new length."""
    cdef Py_ssize_t a
    cdef int32_t other
    for a in range(degree):
        met[count] = other = others[a] if <size_t>others[a] < <size_t>m else 0
        count += 1 - seen[other]
        seen[other] = 1
    return count
