"""Rows, distances, graphs and affinities are each read as what they are."""

import numpy as np
import pandas as pd
import pytest
from catalogue import assert_close, every, rows, taking
from scipy.linalg import eigh
from scipy.sparse import block_diag, csr_array, triu
from scipy.spatial.distance import cdist
from support import cloud

import lowdim

X = cloud(200, 6)
D = lowdim.distances(X)
GRAPH = lowdim.neighbors(X, 15).graph()
LINKED = (GRAPH + GRAPH.T).toarray() > 0
KERNEL = np.exp(-((D / np.median(D)) ** 2)) - np.eye(200)
STRENGTHS = csr_array(KERNEL * LINKED)
EIGENMAPS = [lowdim.laplacian_eigenmaps, lowdim.diffusion_map]


@every(taking("metric"))
def test_distances_are_not_taken_for_rows_unless_the_caller_says_so(method):
    square = lowdim.distances(rows())
    with pytest.raises(ValueError, match="metric='precomputed'"):
        method(square)
    assert len(method.quietly(square, metric="euclidean")) == 60


@pytest.mark.parametrize(
    "call",
    [
        lowdim.distances,
        lowdim.compare,
        lowdim.intrinsic_dimension,
        lambda D: lowdim.neighbors(D, 3),
        lambda D: lowdim.quantize(D, 3),
        lambda D: lowdim.quality(D, X),
        lambda D: lowdim.stress(D, X),
        lambda D: lowdim.estimators.ClassicalMDS().fit(D),
    ],
)
def test_nor_by_any_other_function(call):
    with pytest.raises(ValueError, match="metric='precomputed'"):
        call(pd.DataFrame((1000 * D).astype(int)))


def test_a_kernel_cannot_be_distances():
    with pytest.raises(ValueError, match="metric='affinity'"):
        lowdim.tsne(KERNEL + np.eye(200), metric="precomputed")


@pytest.mark.filterwarnings("ignore::lowdim.LowdimWarning")
@pytest.mark.parametrize(
    "method", [lowdim.classical_mds, lowdim.sammon, lowdim.nonmetric_mds, lowdim.tsne]
)
def test_distances_that_are_mostly_zero_are_mapped(method):
    """Simpson's turnover is 0 between two sites if one has all the other's species."""
    rng = np.random.default_rng(0)
    present = np.arange(40) < rng.integers(3, 30, (60, 1))
    present[np.arange(0, 60, 2), rng.integers(30, 40, 30)] = True
    unshared = present.astype(int) @ ~present.T
    turnover = np.minimum(unshared, unshared.T) / np.minimum.outer(
        *[present.sum(1)] * 2
    )
    assert np.mean(turnover == 0) > 0.5
    assert np.isfinite(method(turnover, metric="precomputed")).all()


@pytest.mark.parametrize("radius", [1.1, 1.5, 2.1, 3.1])
@pytest.mark.parametrize("method", [lowdim.isomap, lowdim.tsne, *EIGENMAPS])
def test_the_radius_graph_of_a_grid_is_mapped(method, radius):
    grid = np.indices((15, 15)).reshape(2, -1).T
    lengths = cdist(grid, grid)
    fit = method(csr_array(lengths * (lengths < radius)), metric="precomputed")
    assert lowdim.procrustes(grid, fit).disparity < 0.1


def test_odd_but_true_distances_pass():
    sides = np.arange(40) % 2
    bipartite = np.where(sides[:, None] == sides, 2, 1) - 2 * np.eye(40)
    mostly_equal = lowdim.distances(np.vstack([np.zeros((50, 6)), X[:5]]))
    for matrix in (bipartite, mostly_equal):
        assert lowdim.sammon(matrix, metric="precomputed").stress < 0.3
    assert len(lowdim.isomap(csr_array(LINKED), metric="precomputed")) == 200


@pytest.mark.parametrize("form", [csr_array, lambda D: triu(D, format="csr")])
@pytest.mark.parametrize("method", [lowdim.isomap, lowdim.sammon, *EIGENMAPS])
def test_all_the_distances_in_a_sparse_matrix_are_no_graph(method, form):
    full = lowdim.distances(np.vstack([X, X[:2]]))
    expected, found = (method(M, metric="precomputed") for M in (full, form(full)))
    assert_close(found, expected, 1e-9)
    assert_close(found.transform(csr_array(full[5:9])), expected[5:9], 1e-6)


def test_scikit_bios_matrix_brings_its_labels_and_its_kind():
    class DistanceMatrix:
        ids = tuple(f"s{at}" for at in range(200))

        def to_data_frame(self):
            return pd.DataFrame(D, list(self.ids), list(self.ids))

    fit = lowdim.sammon(DistanceMatrix())
    assert tuple(fit.to_frame().index) == DistanceMatrix.ids
    assert_close(fit, lowdim.sammon(D, metric="precomputed"), 0)
    auc = lowdim.quality(DistanceMatrix(), fit.to_frame().iloc[::-1]).auc
    assert auc == pytest.approx(lowdim.quality(X, fit.embedding).auc)


def test_an_infinite_pair_is_told_to_be_nan():
    with pytest.raises(ValueError, match="NaN for a missing pair"):
        lowdim.sammon(np.where(0.9 * D.max() < D, np.inf, D), metric="precomputed")


@pytest.mark.parametrize("W", [STRENGTHS, KERNEL], ids=["sparse", "dense"])
def test_an_eigenmap_takes_affinities_as_they_are(W):
    fit, dense = (
        lowdim.laplacian_eigenmaps(W, metric="affinity"),
        csr_array(W).toarray(),
    )
    degrees = np.diag(dense.sum(axis=1))
    values, vectors = eigh(degrees - dense, degrees, subset_by_index=(1, 2))
    assert_close(fit.eigenvalues, values, 1e-6)
    assert_close(np.abs(fit), np.abs(vectors), 1e-4)


@pytest.mark.parametrize("method", EIGENMAPS)
def test_a_row_of_affinities_is_placed_by_one_step_of_the_walk(method, tmp_path):
    method(STRENGTHS, metric="affinity").save(tmp_path / "fit")
    fit = lowdim.load(tmp_path / "fit")
    for new in (STRENGTHS[:20], STRENGTHS[:20].toarray()):
        assert_close(fit.transform(new), fit[:20], 1e-4)
    one_way = 2 * triu(STRENGTHS) + csr_array(np.eye(200))
    assert_close(method(one_way, metric="affinity"), fit, 1e-6)


@pytest.mark.parametrize(
    ("W", "options", "message"),
    [
        (KERNEL - 0.1, {}, "negative affinity"),
        (KERNEL[:50], {}, "a row and a column"),
        (np.pad(KERNEL, (0, 200)), {}, "200 of the 400 rows of X have no link"),
        (KERNEL, {"k": 5}, "Leave k out"),
    ],
)
def test_bad_affinities_are_refused(W, options, message):
    with pytest.raises(ValueError, match=message):
        lowdim.diffusion_map(W, metric="affinity", **options)


@pytest.mark.parametrize("method", [lowdim.sammon, lowdim.isomap, lowdim.lle])
def test_other_methods_name_those_that_take_affinities(method):
    with pytest.raises(ValueError, match="laplacian_eigenmaps"):
        method(STRENGTHS, metric="affinity")


def test_a_full_graph_with_two_lengths_for_a_pair_is_still_a_graph():
    paths = lowdim.Curvilinear(base="precomputed")
    assert lowdim.distances(csr_array([[0, 2.5], [1.5, 0]]), metric=paths)[0, 1] == 1.5


@pytest.mark.parametrize("method", [*EIGENMAPS, lowdim.tsne, lowdim.multiscale_sne])
@pytest.mark.parametrize("metric", ["affinity", "precomputed"])
def test_rows_without_links_are_set_beside_the_map(method, metric):
    graph = STRENGTHS if metric == "affinity" else lowdim.neighbors(X, 10).graph()
    padded = block_diag([graph, csr_array((3, 3))], format="csr")
    with pytest.warns(lowdim.DataWarning, match="3 rows of X have no link.* row 200"):
        fit = method(padded, metric=metric)
    alone = method(graph, metric=metric)
    assert lowdim.quality(X, fit[:200]).auc > lowdim.quality(X, alone[:]).auc - 0.02
    spacing = np.median(np.sort(cdist(fit[:200], fit[:200]))[:, 1])
    assert cdist(fit[200:], fit[:200]).min() > 3 * spacing
    assert np.ptp(fit, axis=0).max() < 1.7 * np.ptp(fit[:200], axis=0).max()


def test_a_new_row_without_affinities_goes_to_the_middle():
    fit = lowdim.diffusion_map(STRENGTHS, metric="affinity")
    with pytest.warns(lowdim.DataWarning, match="no link to a training row"):
        places = fit.transform(np.vstack([KERNEL[0], np.zeros(200)]))
    assert_close(places[1], fit.embedding.mean(axis=0), 1e-6)
