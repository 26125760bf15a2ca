"""Gaussian weights whose entropy is given."""

from libc.math cimport INFINITY, exp, fabs, log
from simd cimport (
    LANES, if_less, load_some, n_steps, real, require, splat, store_some, total, vdecay,
    vec, vmin,
)

cdef enum:
    MOST_STEPS = 60


cdef real _log_sharpness(const real* costs, Py_ssize_t k, real entropy) noexcept nogil:
    """Solve for log β by Newton's method, kept within a bracket.

    With t = β·cost and weights exp(−t), the entropy is log Σ exp(−t) + mean(t), and it
    falls with log β at the rate of t's variance. Ties may leave it out of reach.
    """
    cdef real low = -20, high = 20, guess = 1, mean, excess, mass, beta
    cdef vec t, weight, weights, firsts, seconds
    cdef Py_ssize_t _, step, at
    for _ in range(MOST_STEPS):
        weights = firsts = seconds = splat(0)
        beta = exp(guess)
        for step in range(n_steps(k, LANES)):
            at = step * LANES
            t = vmin(splat(beta) * load_some(costs + at, k - at, INFINITY), splat(40))
            weight = vdecay(t)
            weights += weight
            firsts += weight * t
            seconds += weight * t * t
        mass = total(weights)
        mean = total(firsts) / mass
        excess = log(mass) + mean - entropy
        if fabs(excess) < 1e-5 or high - low < 1e-4:
            break
        if excess > 0:
            low = guess
        else:
            high = guess
        guess += excess / max(total(seconds) / mass - mean * mean, 1e-9)
        if not low < guess < high:
            guess = (low + high) / 2
    return guess


def calibrate(real[:, ::1] costs, real perplexity):
    """Turn each row into weights ∝ exp(−β·cost) that sum to 1 and have this perplexity.

    A row starts with 0, and its costs are of order 1. An infinite one gets no weight.
    """
    cdef Py_ssize_t k = costs.shape[1], i, step, at
    cdef real* row
    cdef real beta, mass
    cdef vec t, weights
    require(k > 0 and perplexity > 0)
    with nogil:
        for i in range(costs.shape[0]):
            row, weights = &costs[i, 0], splat(0)
            beta = exp(_log_sharpness(row, k, log(perplexity)))
            for step in range(n_steps(k, LANES)):
                at = step * LANES
                t = splat(beta) * load_some(row + at, k - at, INFINITY)
                t = if_less(t, splat(30), vdecay(t))
                store_some(row + at, k - at, t)
                weights += t
            mass = total(weights)
            for at in range(k):
                row[at] /= mass
