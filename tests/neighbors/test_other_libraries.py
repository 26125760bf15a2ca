"""Graphs that pass between lowdim and the libraries that are installed beside it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsTransformer
from support import cloud

import lowdim

pytestmark = pytest.mark.filterwarnings("ignore", "error::lowdim.LowdimWarning")

X = cloud(300, 8)


def test_opentsne_finds_our_divergence_on_our_neighbours():
    openTSNE = pytest.importorskip("openTSNE")
    nn, fit = lowdim.neighbors(X, 90), lowdim.tsne(X)
    graph = nn.graph(include_self=True)
    affinities = openTSNE.affinity.PerplexityBasedNN(graph, 30, metric="precomputed")
    P = affinities.P.toarray()
    w = 1 / (1 + cdist(fit, fit, "sqeuclidean")) - np.eye(300)
    divergence = np.sum(P[P > 0] * np.log(P[P > 0] * w.sum() / w[P > 0]))
    assert fit.kl_divergence == pytest.approx(divergence, abs=3e-3)

    theirs = openTSNE.TSNE(negative_gradient_method="bh").fit(X, affinities=affinities)
    # One descent in ten or so ends in a poorer minimum.
    ours = np.median([lowdim.tsne(X, rng=seed).kl_divergence for seed in range(5)])
    assert ours < 1.02 * theirs.kl_divergence


def test_scanpy_takes_our_graph_and_we_take_its():
    scanpy = pytest.importorskip("scanpy")
    theirs, ours = scanpy.AnnData(X), scanpy.AnnData(X)
    scanpy.pp.neighbors(
        theirs, method="gauss", transformer=KNeighborsTransformer(n_neighbors=15)
    )
    ours.obsm["graph"] = lowdim.neighbors(X, 15).graph(include_self=True)
    given = KNeighborsTransformer(n_neighbors=15, metric="precomputed")
    scanpy.pp.neighbors(ours, use_rep="graph", method="gauss", transformer=given)
    assert_allclose(*(each.obsp["connectivities"].toarray() for each in (ours, theirs)))

    reused = lowdim.laplacian_eigenmaps(X, 14, neighbors=theirs.obsp["distances"])
    assert_allclose(reused, lowdim.laplacian_eigenmaps(X, 14), atol=1e-6)
