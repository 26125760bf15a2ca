"""The sum of the forces, and a step along it. All arrays are flat."""

from simd cimport (
    LANES, if_less, load_some, n_steps, real, require, splat, store_some, total, vec,
    vmax, vmin,
)


def add(
    real[::1] slopes, real strength, const real[::1] field, const real[::1] places
):
    """Add strength · field to the slopes, and return its product with the places.

    That product is the force's virial, which is positive if it would shrink the map.
    """
    cdef Py_ssize_t n = places.shape[0], step, at, left
    cdef vec term, virial = splat(0)
    require(n == slopes.shape[0] == field.shape[0])
    with nogil:
        for step in range(n_steps(n, LANES)):
            at = step * LANES
            left = n - at
            term = splat(strength) * load_some(&field[at], left, 0)
            virial += term * load_some(&places[at], left, 0)
            store_some(&slopes[at], left, load_some(&slopes[at], left, 0) + term)
    return total(virial)


def move(
    real[::1] places, real[::1] slopes, real[::1] velocities, real[::1] gains,
    const real[::1] rates, real pace, real momentum, real longest, real zoom,
):
    """Take a step with Nesterov's momentum, zoom, and clear the slopes.

    A coordinate's step is `pace` times its own rate and gain.

    `places` run ahead of the iterate by momentum × velocity, so the next slopes are
    taken where the momentum leads. Each coordinate's gain rises while its direction
    holds, and falls when it turns, by the amounts that are customary for t-SNE.
    """
    cdef Py_ssize_t n = places.shape[0], step, at, left
    cdef vec place, slope, velocity, gain, rate, updated, zero = splat(0)
    require(n == slopes.shape[0] == velocities.shape[0] == gains.shape[0])
    require(n == rates.shape[0])
    with nogil:
        for step in range(n_steps(n, LANES)):
            at = step * LANES
            left = n - at
            place = load_some(&places[at], left, 0)
            slope = load_some(&slopes[at], left, 0)
            velocity = load_some(&velocities[at], left, 0)
            gain = load_some(&gains[at], left, 0)
            gain = splat(0.8) * gain + if_less(
                slope * velocity, zero, splat(0.2) * gain + splat(0.2)
            )
            gain = vmax(gain, splat(0.01))
            rate = splat(pace) * load_some(&rates[at], left, 0)
            updated = splat(momentum) * velocity - rate * gain * slope
            updated = vmax(vmin(updated, splat(longest)), splat(-longest))
            place += updated + splat(momentum) * (updated - velocity)
            store_some(&gains[at], left, gain)
            store_some(&slopes[at], left, zero)
            store_some(&velocities[at], left, updated)
            store_some(&places[at], left, place * splat(zoom))
