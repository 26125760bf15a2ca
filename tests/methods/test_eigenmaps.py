"""Laplacian eigenmaps, diffusion maps and LLE."""

import functools

import numpy as np
import pytest
from catalogue import assert_close
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import eigh
from scipy.sparse import block_diag, csr_array
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import make_s_curve
from sklearn.manifold import LocallyLinearEmbedding, spectral_embedding
from support import assert_same_up_to_sign, cloud

import lowdim

KINDS = ["standard", "modified", "ltsa"]
WALKS = {"laplacian": lowdim.laplacian_eigenmaps, "diffusion": lowdim.diffusion_map}
ALL = WALKS | {kind: functools.partial(lowdim.lle, method=kind) for kind in KINDS}
every = pytest.mark.parametrize("method", ALL.values(), ids=ALL)
every_walk = pytest.mark.parametrize("method", WALKS.values(), ids=WALKS)

SHEET = make_s_curve(700, noise=0.01, random_state=0)[0]


def affinities(X, k):
    delta = cdist(X, X)
    ranked = np.sort(delta, axis=1)[:, 1 : k + 1]
    linked = (delta <= ranked[:, -1:]) & (delta > 0)
    widths = ranked[:, k // 2]
    return (linked | linked.T) * np.exp(-(delta**2) / np.outer(widths, widths))


def unexplained(truth, Y):
    """The share of each true coordinate's spread that no affine image of Y gives."""
    design = np.column_stack([Y, np.ones(len(Y))])
    return np.std(design @ np.linalg.lstsq(design, truth)[0] - truth, 0) / truth.std(0)


@pytest.mark.parametrize("X", [SHEET[:150], SHEET, cloud(500, 20)], ids=len)
def test_laplacian_eigenmaps_solve_their_equation(X):
    W = affinities(X, 10)
    D = np.diag(W.sum(axis=1))
    values, vectors = eigh(D - W, D, subset_by_index=(1, 3))
    fit = lowdim.laplacian_eigenmaps(X, p=3)
    assert_allclose(fit.eigenvalues, values, rtol=1e-7)
    assert_same_up_to_sign(fit, vectors, 1e-5)
    assert_allclose(fit.graph.toarray(), cdist(X, X) * (W > 0))


def test_connectivity_agrees_with_scikit_learn():
    theirs = spectral_embedding(1.0 * (affinities(SHEET, 8) > 0), n_components=2)
    ours = lowdim.laplacian_eigenmaps(SHEET, 8, affinity="connectivity")
    assert_same_up_to_sign(ours, theirs, 1e-5)


@pytest.mark.parametrize(("time", "alpha"), [(1, 1), (4, 0.5), (0, 0)])
def test_a_whole_diffusion_map_has_the_diffusion_distances(time, alpha):
    X = cloud(50, 3)
    W = affinities(X, 10)
    W /= np.outer(W.sum(axis=1), W.sum(axis=1)) ** alpha
    markov, stationary = W / W.sum(axis=1, keepdims=True), W.sum(axis=1) / W.sum()
    expected = pdist(np.linalg.matrix_power(markov, time) / np.sqrt(stationary))
    fit = lowdim.diffusion_map(X, p=49, time=time, alpha=alpha)
    assert_allclose(pdist(fit), expected, rtol=1e-6)
    assert_allclose(fit.eigenvalues, np.sort(np.linalg.eigvals(markov).real)[-2::-1])


def test_a_new_row_takes_one_step_of_the_walk():
    X, new = cloud(80, 3), cloud(5, 3, seed=1)
    fit, delta = lowdim.diffusion_map(X, time=2), cdist(new, X)
    ranked, widths = np.sort(delta), np.sort(cdist(X, X))[:, 6]
    steps = np.exp(-(delta**2) / np.outer(ranked[:, 5], widths))
    steps *= (delta <= ranked[:, 9:10]) / affinities(X, 10).sum(axis=1)
    steps /= steps.sum(axis=1, keepdims=True)
    assert_close(fit.transform(new), steps @ fit.embedding / fit.eigenvalues, 1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [3, 15])
def test_lle_agrees_with_scikit_learn(kind, d):
    X = np.hstack([SHEET, cloud(700, 12) / 200])[:, :d]
    X, new = X[:400], X[400:]
    peer = LocallyLinearEmbedding(n_neighbors=12, method=kind, eigen_solver="dense")
    theirs, ours = peer.fit_transform(X), lowdim.lle(X, 12, method=kind)
    assert ours.reconstruction_error == pytest.approx(peer.reconstruction_error_, 1e-5)
    assert_same_up_to_sign(
        np.vstack([ours, ours.transform(new)]),
        np.vstack([theirs, peer.transform(new)]),
        1e-5,
    )


@every
@pytest.mark.parametrize("n", [100, 1500])
def test_a_ring_gives_a_circle(method, n):
    angles = np.linspace(0, 2 * np.pi, n, endpoint=False)
    # In a plane, every linear map would cost LTSA nothing.
    X = np.column_stack(
        [f(h * angles) / h**2 for h in (1, 7) for f in (np.cos, np.sin)]
    )
    Y = method(X).embedding @ [1, 1j]
    assert_allclose(np.abs(Y), np.abs(Y[0]), rtol=1e-3)
    assert_allclose(np.abs(np.angle(Y / np.roll(Y, 1))), 2 * np.pi / n, rtol=1e-2)


@every
def test_new_rows_land_where_a_refit_puts_them(method):
    X = make_s_curve(1500, random_state=1)[0]
    fit, refit = method(X[:-60], 15), method(X, 15).embedding
    design = np.column_stack([fit.transform(X), np.ones(len(X))])
    misses = design @ np.linalg.lstsq(design[:-60], refit[:-60])[0] - refit
    assert misses[-60:].std() < 0.02 * refit.std() + 1.5 * misses[:-60].std()


def test_a_long_thin_sheet_is_unrolled():
    flat = np.random.default_rng(0).random((10_000, 2)) * [5, 0.02]
    X = np.column_stack([np.cos(flat[:, 0]), np.sin(flat[:, 0]), flat[:, 1]])
    assert unexplained(flat, lowdim.lle(X, method="ltsa")).max() < 0.02


def test_ltsa_holds_a_row_that_no_other_lists():
    flat = np.vstack([np.random.default_rng(0).random((300, 2)), [1.5, 0.5]])
    fit = lowdim.lle(flat @ cloud(2, 4), method="ltsa")
    assert unexplained(flat, fit).max() < 1e-6


@every
@pytest.mark.parametrize("p", [1, 2, 3])
def test_parts_are_mapped_alone_and_kept_apart(method, p):
    parts = [SHEET[:400], SHEET[400:650] + 50, SHEET[650:] - 50]
    with pytest.warns(lowdim.DataWarning, match="3 disconnected parts.* 400, 250, 50"):
        fit = method(np.vstack(parts), p=p)
    maps = np.split(fit.embedding, [400, 650])
    for X, Y in zip(parts, maps, strict=True):
        if method is not ALL["modified"]:  # It takes one median over all the parts.
            assert unexplained(method(X, p=p).embedding, Y).max() < 1e-4
        assert np.ptp(Y, axis=0).max() > np.ptp(fit.embedding, axis=0).max() / 20
        assert np.median(np.abs(fit.transform(X + 1e-4) - Y)) < 0.1 * np.ptp(Y)
    for a, b in [(0, 1), (0, 2), (1, 2)]:
        low, high = maps[a].min(axis=0), maps[a].max(axis=0)
        assert not ((maps[b] >= low) & (maps[b] <= high)).all(axis=1).any()


@every_walk
def test_groups_that_barely_touch_do_not_collapse_in_silence(method):
    rng = np.random.default_rng(0)
    groups = [rng.normal(size=(200, 8)) + 30 * np.eye(8)[at] for at in range(3)]
    with pytest.warns(lowdim.DataWarning, match="collapsed"):
        method(np.vstack([*groups, np.mean([g.mean(0) for g in groups], 0)]), 12)


@every_walk
def test_groups_on_a_few_firm_links_do_not_collapse_in_silence(method):
    W = block_diag([np.ones((100, 100))] * 3).toarray()
    W[[0, 100], [100, 200]] = 1
    with pytest.warns(lowdim.DataWarning, match="rows collapsed into a few spots"):
        method(W, metric="affinity")


@every_walk
def test_an_outlier_leaves_the_map_as_it_was(method):
    fit = method(np.vstack([SHEET, [1e6, 1e6, 1e6]]))
    assert unexplained(method(SHEET).embedding, fit[:-1]).max() < 0.05
    assert np.abs(fit[-1]).max() < 1.1 * np.abs(fit[:-1]).max()


@every
def test_equal_rows_count_once(method):
    chosen = np.r_[np.arange(300), np.full(50, 7), np.arange(20)]
    fit = method(SHEET[chosen])
    assert_close(fit, method(SHEET[:300])[chosen], 1e-9)
    assert fit.graph.shape == (370, 370)
    assert np.diff(fit.graph.indptr).min() > 0


@every
def test_a_search_can_be_reused(method):
    expected = method(SHEET, metric="manhattan")
    near = lowdim.neighbors(SHEET, 15, metric="manhattan")
    assert_close(method(SHEET, neighbors=near), expected, 1e-6)
    assert_close(
        method(SHEET, metric="manhattan", neighbors=near.graph()), expected, 1e-6
    )
    with pytest.raises(ValueError, match="too few"):
        method(SHEET, 20, neighbors=near)


@every_walk
def test_a_graph_or_a_matrix_stands_for_the_rows(method):
    X, new = SHEET[:300], SHEET[300:320]
    expected, delta = method(X, 14), cdist(new, X)
    edges = csr_array(delta * (delta <= np.sort(delta)[:, 13:14]))
    graph = lowdim.neighbors(X, 14).graph()
    for given, k, rows in [(graph, None, edges), (cdist(X, X), 14, delta)]:
        fit = method(given, k, metric="precomputed")
        assert_close(fit, expected, 1e-6)
        assert_close(fit.transform(rows), expected.transform(new), 1e-6)
    uneven = method(expected.graph, metric="precomputed")
    assert_array_equal(uneven.graph.toarray(), expected.graph.toarray())
    assert unexplained(expected[:, :1], uneven).max() < 0.05


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_lle_of_sparse_rows_is_that_of_the_dense_copy(kind, metric):
    bumps = np.maximum(0, 2 - cdist(SHEET[:230], SHEET[-40:]))
    X, new = bumps[:200], bumps[200:]
    dense = lowdim.lle(X, method=kind, metric=metric)
    sparse = lowdim.lle(csr_array(X), method=kind, metric=metric)
    assert_close(sparse, dense, 1e-6)
    assert_close(sparse.transform(csr_array(new)), dense.transform(new), 1e-6)


def test_lle_by_distances_alone_is_that_of_complete_rows():
    X, new = SHEET[:200], SHEET[200:230]
    plain, gapped = lowdim.lle(X), lowdim.lle(X, metric="nan_euclidean")
    assert_close(gapped, plain, 1e-6)
    assert_close(gapped.transform(new), plain.transform(new), 1e-6)


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("laplacian", {"affinity": "rbf"}, "affinity must be one of"),
        ("diffusion", {"alpha": 2}, "alpha must be from 0 to 1"),
        ("diffusion", {"time": -1}, "time must be"),
        ("standard", {"method": "hessian"}, "method must be one of"),
        ("standard", {"regularization": 0}, "10 neighbours in 3 columns"),
        ("standard", {"metric": "precomputed"}, "Pass the rows themselves"),
        ("ltsa", {"k": 3}, "needs 4 neighbours.*Raise k"),
    ],
)
def test_an_option_that_cannot_work_is_named(method, options, cause):
    with pytest.raises(ValueError, match=cause):
        ALL[method](SHEET[:50], **options)


def test_a_map_with_nothing_in_an_axis_says_why():
    with pytest.warns(lowdim.DataWarning, match="only 2 axes"):
        assert not lowdim.diffusion_map(np.tile(np.eye(3), (5, 1)), p=3)[:, 2].any()
    with pytest.warns(lowdim.DataWarning, match="Lower time"):
        lowdim.diffusion_map(SHEET[:50], time=1e9)


def test_only_a_k_that_looks_like_a_dimension_warns():
    assert lowdim.diffusion_map(SHEET[:100], 15, 15).shape == (100, 15)
    with pytest.warns(lowdim.DataWarning, match="write p="):
        lowdim.diffusion_map(np.arange(30.0)[:, None] ** 1.1, 2)


def test_workers_that_share_a_factor_give_the_same_bits():
    X = cloud(3000, 6)
    assert_array_equal(lowdim.lle(X, workers=1), lowdim.lle(X, workers=5))


def test_lle_warns_if_closed_groups_leave_more_free_axes_than_p():
    """Four tight groups lie on a line of rows that list them, and that they ignore."""
    line = np.column_stack([np.arange(60.0), 0.1 * cloud(60, 1)])
    groups = [line[at] + [0.5, 0.4] + 0.1 * cloud(6, 2) for at in (5, 20, 35, 50)]
    X = np.vstack([line, *groups])
    with pytest.warns(lowdim.DataWarning, match="4 groups of rows .* arbitrary"):
        lowdim.lle(X, 5, 2)
    assert lowdim.lle(X, 5, 3).reconstruction_error < 1e-12
    assert lowdim.lle(X, 5, 4).reconstruction_error > 1e-10
