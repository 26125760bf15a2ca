# Each row's best candidates so far: their scores, ascending, and their numbers.
#
# A list has room for whole vectors, and begins with scores of infinity. Among equal
# scores, the candidate that came first stays first.

from bytes cimport pick, shifted, splat_bits, whole
from libc.math cimport INFINITY
from simd cimport LANES, load, n_steps, real, require, splat, store, vec, vmax, vmin


cdef struct Lists:
    real* scores
    whole* numbers
    Py_ssize_t length, room


cdef inline int read_lists(
    Lists* lists, real[:, ::1] scores, whole[:, ::1] numbers, Py_ssize_t n,
    Py_ssize_t length,
) except -1:
    require(scores.shape[0] == numbers.shape[0] == n > 0 and length > 0)
    require(scores.shape[1] == numbers.shape[1] >= n_steps(length, LANES) * LANES)
    lists[0] = Lists(&scores[0, 0], &numbers[0, 0], length, scores.shape[1])
    return 0


cdef inline real worst(Lists lists, Py_ssize_t row) noexcept nogil:
    return lists.scores[row * lists.room + lists.length - 1]


cdef inline void insert(
    Lists lists, Py_ssize_t row, real score, whole number
) noexcept nogil:
    """Rewrite the whole list, which is quicker than mispredicting where to stop."""
    cdef real* scores = lists.scores + row * lists.room
    cdef real* numbers = <real*>(lists.numbers + row * lists.room)
    cdef vec new = splat(score), tag = splat_bits(number)
    cdef vec old = splat(-INFINITY), tags = tag, earlier, earlier_tags
    cdef Py_ssize_t step
    for step in range(n_steps(lists.length, LANES)):
        earlier, earlier_tags = old, tags
        old, tags = load(scores + step * LANES), load(numbers + step * LANES)
        earlier, earlier_tags = shifted(earlier, old), shifted(earlier_tags, tags)
        store(scores + step * LANES, vmax(earlier, vmin(new, old)))
        store(
            numbers + step * LANES,
            pick(new, earlier, earlier_tags, pick(new, old, tag, tags)),
        )
