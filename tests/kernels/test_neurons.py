import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lowdim._kernels.learning import neurons

sides = st.sampled_from([1, 2, 7, 8, 9, 16, 17, 33, 49])


def packed(layers, dtype):
    padded = [np.pad(W, [(0, 0), (0, -W.shape[1] % neurons.PAD)]) for W in layers]
    return np.concatenate([W.ravel() for W in padded]).astype(dtype)


def random_layers(sizes, rng):
    shapes = zip(sizes[:-1] + 1, sizes[1:], strict=True)
    return [rng.normal(size=shape) / np.sqrt(shape[0]) for shape in shapes]


def error(layers, rows):
    values = rows
    for at, W in enumerate(layers):
        values = values @ W[:-1] + W[-1]
        values = values if at % 2 else np.tanh(values)
    return np.sum((values - rows) ** 2)


def one_step(layers, sizes, rows, order, penalty, dtype):
    """The weights and Adam's averages after a step at the rate 0.1."""
    weights = packed(layers, dtype)
    state = weights, np.zeros_like(weights), np.zeros_like(weights)
    rates = np.array([0.1], dtype)
    neurons.descend(*state, sizes, rows.astype(dtype), order, rates, penalty)
    return state


@pytest.mark.parametrize(("dtype", "tol"), [(np.float32, 1e-4), (np.float64, 1e-10)])
@given(sides, sides, sides, st.sampled_from([1, 7, 8, 9, 31, 32]))
def test_a_step_follows_the_true_gradient(dtype, tol, d, hidden, p, n):
    rng, sizes = np.random.default_rng(n * d), np.array([d, hidden, p, hidden, d])
    layers, rows = random_layers(sizes, rng), rng.normal(size=(40, d))
    order = rng.permutation(40)[:n]
    weights, means, squares = one_step(layers, sizes, rows, order, 0.01, dtype)
    gradient, batch = 10 * means, rows[order]

    # A complex step gives the exact slope along any direction.
    direction = random_layers(sizes, rng)
    moved = [W + 1e-30j * V for W, V in zip(layers, direction, strict=True)]
    loss = np.log(error(moved, batch)) + 0.01 * sum(np.sum(W**2) for W in moved)
    terms = gradient * packed(direction, float)
    slope = loss.imag * 1e30 * error(layers, batch) / 2
    assert_allclose(terms.sum(), slope, atol=tol * np.linalg.norm(terms))

    assert_allclose(squares, (gradient**2 + 1e-12) / 100, rtol=tol)
    expected = packed(layers, float) - 0.1 * means / np.sqrt(squares)
    assert_allclose(weights, expected, atol=tol)
    assert not weights[packed(layers, float) == 0].any()


@given(st.sampled_from([33, 64, 65, 100]))
def test_one_call_equals_a_call_for_each_batch(n):
    rng, sizes = np.random.default_rng(n), np.array([5, 9, 2, 9, 5])
    start = packed(random_layers(sizes, rng), float)
    rows, order = rng.normal(size=(20, 5)), rng.integers(20, size=n)
    batches = np.split(order, range(neurons.BATCH, n, neurons.BATCH))
    rates = rng.uniform(0, 0.1, len(batches))
    together, apart = np.zeros((2, 3, len(start)))
    together[0] = apart[0] = start
    neurons.descend(*together, sizes, rows, order, rates, 0.01)
    for batch, rate in zip(batches, rates, strict=True):
        neurons.descend(*apart, sizes, rows, batch, np.array([rate]), 0.01)
    assert_allclose(together, apart, rtol=1e-12)


def test_arrays_that_do_not_fit_are_refused():
    sizes, rows = np.array([3, 4, 2, 4, 3]), np.ones((5, 3))
    layers = random_layers(sizes, np.random.default_rng(0))
    for arguments in (
        (layers, sizes, rows, np.array([5])),
        (layers, sizes, rows, np.array([-1])),
        (layers, sizes, rows, np.zeros(33, np.intp)),
        (layers, sizes, np.ones((5, 4)), np.array([0])),
        (layers[1:], sizes, rows, np.array([0])),
    ):
        with pytest.raises(ValueError, match="do not fit"):
            one_step(*arguments, 0, float)
