"""The searches for cells, and the online rules, against plain NumPy."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from lowdim._core.numerics import norms
from lowdim._graph.kmeans import winners as winners_module
from lowdim._graph.kmeans.fitting import greedy_seeds
from lowdim._graph.kmeans.medians import Medians
from lowdim._graph.kmeans.winners import Winners, offset_sums
from lowdim._kernels.distances import pairwise
from lowdim._kernels.search import competition
from lowdim._methods.prototypes.planes import Planes
from lowdim._methods.prototypes.som_grid import Grid, Neighbourhood

pytestmark = [
    pytest.mark.parametrize("dtype", [np.float32, np.float64]),
]

# Around the widths of a vector and a panel, and the height of a tile.
sizes = st.sampled_from([1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65, 129])
heights = st.sampled_from([1, 5, 6, 7, 12, 13, 40])
generators = st.integers(0, 2**20).map(np.random.default_rng)
quick = settings(max_examples=25)

NORMS = {
    pairwise.EUCLIDEAN: lambda t: np.sqrt(np.sum(t**2, axis=-1)),
    pairwise.MANHATTAN: lambda t: np.sum(t, axis=-1),
    pairwise.CHEBYSHEV: lambda t: np.max(t, axis=-1),
    pairwise.ROOTS: lambda t: np.sum(np.sqrt(t), axis=-1) ** 2,
}
any_norm = st.sampled_from(list(NORMS))


def plain_distances(X, C, norm):
    return NORMS[norm](np.nan_to_num(np.abs(X[:, None].astype(float) - C)))


def with_gaps(X, rng):
    X[:, 1:][rng.random(X[:, 1:].shape) < 0.2] = np.nan
    return X


@given(heights, sizes, sizes, st.sampled_from([0, 1e6]), generators)
def test_winners_are_those_of_brute_force_and_ties_go_low(dtype, n, m, d, far, rng):
    # Two distant groups of whole numbers: many ties, and scores that cancel badly.
    X, C = (
        (rng.integers(3, size=(count, d)) + far * rng.integers(2, size=(count, 1)))
        for count in (n, m)
    )
    exact, k = cdist(X, C), min(m, 2)
    expected = np.argsort(exact, axis=1, stable=True)[:, :k]
    winners = Winners(C.astype(dtype), 4.0, pairwise.EUCLIDEAN)
    distances, labels = winners.find(X.astype(dtype), k)
    assert_array_equal(labels, expected)
    assert_allclose(4 * distances, np.sort(exact)[:, :k], rtol=1e-6)

    winners.expect_hints()
    for hints in (expected[:, 0], rng.integers(-1, m, n)):
        assert_array_equal(winners.find(X.astype(dtype), 1, hints)[1], expected[:, :1])


@quick
@given(heights, sizes, sizes, any_norm, generators)
def test_winners_leave_out_missing_columns(dtype, n, m, d, norm, rng):
    X = with_gaps(rng.normal(size=(n, d)).astype(dtype), rng)
    C = rng.normal(size=(m, d)).astype(dtype)
    exact = plain_distances(X, C, norm)
    distances, labels = Winners(C, 2.0, norm).find(X)
    assert_allclose(2 * distances[:, 0], exact.min(axis=1), rtol=1e-5)
    assert_allclose(exact[np.arange(n), labels[:, 0]], exact.min(axis=1), rtol=1e-5)


@quick
@given(heights, sizes, sizes, generators)
def test_sums_by_cell(dtype, n, m, d, rng):
    X, C = (rng.normal(size=(count, d)).astype(dtype) for count in (n, m))
    labels, expected = rng.integers(m, size=n), np.zeros((m, d))
    np.add.at(expected, labels, X.astype(float) - C[labels])
    assert_allclose(offset_sums(X, labels, C), expected, atol=1e-12)
    with pytest.raises(ValueError, match="do not fit"):
        offset_sums(X, labels + m, C)


@pytest.mark.parametrize("kind", ["noise", "ties", "far groups", "offset", "gaps"])
def test_a_shortlist_on_bytes_changes_no_winner(dtype, kind, monkeypatch):
    monkeypatch.setattr(winners_module, "_kernels", SimpleNamespace(dot_products=True))
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 330))
    if kind == "ties":
        X = np.sign(X)
    if kind == "far groups":
        X += 1e3 * rng.integers(3, size=(700, 1))
    X = (X + 1e4 * (kind == "offset")).astype(dtype)
    X, C = X[:500], X[500:]
    if kind == "gaps":
        with_gaps(X[:20], rng)
    winners, exact = Winners(C, 4.0, pairwise.EUCLIDEAN), cdist(X, C)
    exact[:20] = plain_distances(X[:20], C, pairwise.EUCLIDEAN)
    distances, labels = winners.find(X)
    assert winners._bytes
    assert_array_equal(labels[:, 0], exact.argmin(axis=1))
    assert_allclose(4 * distances[:, 0], exact.min(axis=1), rtol=1e-5)


@pytest.mark.parametrize("d", [3, 900])
def test_seeds_find_every_island(dtype, d):
    rng, islands = np.random.default_rng(0), np.arange(600) % 20
    X = 100 * rng.normal(size=(20, d))[islands] + rng.normal(size=(600, d))
    seeds = greedy_seeds(X.astype(dtype), 256.0, 20, True, rng)
    assert len(set(islands[seeds])) == 20


@given(heights, sizes, sizes, st.integers(1, 4), st.sampled_from([0, 1e3]), generators)
def test_planes(dtype, n, m, d, p, far, rng):
    p = min(p, d)
    X, means = (
        (rng.normal(size=(k, d)) + far * rng.integers(2, size=(k, 1))).astype(dtype)
        for k in (n, m)
    )
    axes = np.linalg.qr(rng.normal(size=(m, d, p)))[0].mT.astype(dtype, "C")
    offsets = (X[:, None].astype(float) - means) / 2
    points = np.einsum("icd,ckd->ick", offsets, axes)
    residuals = np.linalg.norm(
        offsets - np.einsum("ick,ckd->icd", points, axes), axis=2
    )

    planes = Planes(means, axes, 2.0)
    labels = planes.nearest(X)
    own, tol = (np.arange(n), labels), 30 * float(np.finfo(dtype).eps)
    reach = np.linalg.norm(offsets, axis=2).max()
    assert_allclose(residuals[own], residuals.min(axis=1), atol=1e-5 * reach)
    found, squares = planes.project(X, labels)
    assert_allclose(found, points[own], atol=tol * reach)
    assert_allclose(np.sqrt(squares), residuals[own], atol=tol * reach)

    expected = np.zeros((m, 1 + p, d))
    weights = np.column_stack([np.ones(n), points[own]])
    np.add.at(expected, labels, weights[:, :, None] * offsets[own][:, None])
    total, sums = planes.moments(X, labels)
    assert total == pytest.approx(squares.sum(), rel=tol, abs=(tol * reach) ** 2)
    assert_allclose(sums, expected, atol=n * tol * (1 + reach) ** 2)


@quick
@given(heights, sizes, st.integers(1, 5), generators)
def test_a_turn_multiplies_the_axes_by_their_cells_scatter(dtype, n, d, p, rng):
    p, labels = min(p, d), rng.integers(2, size=n)  # The third cell is empty.
    X, means = (rng.normal(size=(count, d)).astype(dtype) for count in (n, 3))
    axes = np.linalg.qr(rng.normal(size=(3, d, p)))[0].mT.astype(dtype, "C")
    planes, tol = Planes(means, axes, 2.0), 1e4 * float(np.finfo(dtype).eps)
    counts = np.bincount(labels, minlength=3)
    turned = planes.turned(counts, planes.moments(X, labels)[1])
    assert_allclose(turned.axes @ turned.axes.mT - np.eye(p), 0, atol=tol)
    for cell, new in enumerate(turned.axes):
        rows = X[labels == cell].astype(float)
        mean = rows.mean(axis=0) if len(rows) else means[cell]
        images = axes[cell] @ (rows - mean).T @ (rows - mean)
        assert_allclose(turned.means[cell], mean, atol=tol)
        assert_allclose(images @ new.T @ new, images, atol=n * tol)


def presented(kernel, X, C, norm, width, last_argument):
    """The prototypes after the rows, at a rate of 0.3."""
    panels = norms.pack(C)
    rates, widths = np.full(len(X), 0.3), np.full(len(X), float(width))
    scratch = np.empty(panels[:, 0].size, X.dtype)
    kernel(X, panels, len(C), norm, rates, widths, scratch, last_argument)
    return np.vstack(panels.mT)[: len(C)]


def pulled(X, C, norm, exponents):
    for x in X:
        fading = exponents(plain_distances(x[None], C, norm)[0])
        C = C + 0.3 * (np.exp(-fading) * (fading < 8))[:, None] * np.nan_to_num(x - C)
    return C


@quick
@given(sizes, sizes, any_norm, st.sampled_from([0, 0.3, 2.9, 3.1, 50]), generators)
def test_neural_gas_pulls_by_rank(dtype, m, d, norm, width, rng):
    X = with_gaps(rng.normal(size=(3, d)).astype(dtype), rng)
    C = (rng.normal(size=(m, d)) * np.geomspace(1, 9, m)[:, None]).astype(dtype)
    found = presented(competition.by_rank, X, C, norm, width, np.empty((2, m), np.intp))
    expected = pulled(X, C, norm, lambda r: r.argsort().argsort() / (width or 1e-9))
    assert_allclose(found, expected, atol=1e-4)


grids = st.one_of(
    st.builds(Grid, st.tuples(st.integers(1, 9), st.integers(2, 9)), st.just(True)),
    st.builds(
        Grid,
        st.lists(st.integers(2, 6), min_size=1, max_size=3).map(tuple),
        st.just(False),
    ),
)
widths = st.sampled_from([0.3, 0.9, 5.3])


@quick
@given(grids, sizes, any_norm, widths, generators)
def test_kohonens_rule_pulls_along_the_grid(dtype, grid, d, norm, width, rng):
    X = with_gaps(rng.normal(size=(5, d)).astype(dtype), rng)
    C = rng.normal(size=(len(grid), d)).astype(dtype)
    positions = norms.pack(grid.positions.astype(dtype))
    found = presented(competition.on_grid, X, C, norm, width, positions)
    fading = cdist(grid.positions, grid.positions, "sqeuclidean") / (2 * width**2)
    assert_allclose(found, pulled(X, C, norm, lambda r: fading[r.argmin()]), atol=1e-5)


@quick
@given(grids, st.integers(1, 3), widths, generators)
def test_weighted_medians_have_the_least_total_distance(dtype, grid, d, width, rng):
    X = rng.integers(20, size=(60, d)).astype(dtype)
    C = rng.uniform(0, 20, (len(grid), d)).astype(dtype)
    found = Medians(X, 1.0, pairwise.MANHATTAN).step(C, Neighbourhood(grid, width))
    labels = plain_distances(X, C, pairwise.MANHATTAN).argmin(axis=1)
    g = cdist(grid.positions, grid.positions[labels])
    weights = np.exp(-(g**2) / (2 * width**2)) * (g <= 4 * width)
    at_rows = np.einsum("ui,ijc->ujc", weights, np.abs(X[:, None] - X))
    at_found = np.einsum("ui,iuc->uc", weights, np.abs(X[:, None] - found.improved))
    assert_allclose(at_found, at_rows.min(axis=1), rtol=1e-6, atol=1e-12)
