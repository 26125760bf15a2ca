"""The map's large scale: where groups lie, how large they are, and what stays whole."""

import numpy as np
import pandas as pd
import pytest
from catalogue import every
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from sklearn.datasets import load_digits
from support import DATA

import lowdim

both = every(among={"multiscale_sne", "tsne"})


def groups(centres, sizes=1.0, n=100, d=10):
    """Gaussian groups of n rows, in order."""
    rng, centres = np.random.default_rng(0), np.asarray(centres, float)
    X = rng.normal(size=(len(centres), n, d)) * np.reshape(sizes, (-1, 1, 1))
    X[:, :, : centres.shape[1]] += centres[:, None]
    return X.reshape(-1, d)


def filled_share(Y):
    """How much of the map's box the middle 96% of each axis takes."""
    low, high = np.quantile(Y, [0.02, 0.98], axis=0)
    return np.prod((high - low) / np.ptp(Y, axis=0))


@both
@pytest.mark.parametrize("form", ["dense", "sparse", "manhattan", "precomputed"])
def test_the_distances_between_groups_keep_their_order(method, form):
    centres = [[0, 0], [25, 0], [0, 25], [150, 0], [175, 0], [60, 120]]
    X = groups(centres)
    given, metric = {
        "dense": (X, None),
        "sparse": (csr_array(X), None),
        "manhattan": (X, "manhattan"),
        "precomputed": (squareform(pdist(X)), "precomputed"),
    }[form]

    wanted = pdist(centres, "cityblock" if form == "manhattan" else "euclidean")

    def misfit(layout):
        Y = method(given, metric=metric, layout=layout, init="random").embedding
        found = pdist(Y.reshape(6, 100, 2).mean(axis=1))
        return 1 - spearmanr(found, wanted).statistic

    assert misfit(1) < min(0.15, misfit(0) / 2)


@both
def test_a_loose_group_looks_loose(method):
    X = groups(60 * np.eye(3), sizes=[1, 2, 4], n=200)
    off, half, full = (
        method(X, density=density).embedding.reshape(3, 200, 2).std(axis=1).mean(axis=1)
        for density in (0, 0.5, 1)
    )
    assert off.max() < 1.4 * off.min()
    assert half[0] < half[1] < half[2]
    assert full[2] / full[0] > half[2] / half[0] > 1.7


@pytest.mark.parametrize("d", [3, 50])
@pytest.mark.parametrize("ratio", [1.03, 1.1, 1.5, 2])
def test_a_wider_group_is_drawn_about_as_much_wider(ratio, d):
    Y = lowdim.multiscale_sne(groups([[0], [100]], [1, ratio], 600, d)).embedding
    narrow, wide = (np.mean(pdist(group)) for group in np.split(Y, 2))
    assert 0.93 * ratio**0.7 < wide / narrow < 1.15 * ratio


@pytest.mark.parametrize(("share", "code"), [(0.06, -9999), (0.3, -9999), (0.1, 1e6)])
def test_a_far_group_does_not_spoil_the_map_of_the_others(share, code):
    X = load_digits().data[:1000]
    coded = np.random.default_rng(0).random(len(X)) < share
    X[coded, 20] = code
    found, free = (
        lowdim.quality(X[~coded], lowdim.multiscale_sne(X, layout=each)[~coded]).auc
        for each in (1, 0)
    )
    assert found > max(free - 0.01, 0.54)


@pytest.mark.parametrize("name", ["abalone", "eurodist", "digits"])
def test_a_small_table_gets_a_good_map_from_every_seed(name):
    metric = "precomputed" if name == "eurodist" else "euclidean"
    X = {
        "abalone": lambda: lowdim.datasets.abalone().data[:40],
        "eurodist": lambda: pd.read_csv(DATA / "eurodist.csv", index_col=0).to_numpy(),
        "digits": lambda: load_digits().data[:60],
    }[name]()

    def auc(**options):
        fit = lowdim.multiscale_sne(X, metric=metric, **options)
        return lowdim.quality(X, fit.embedding, metric=metric).auc

    assert min(auc(rng=seed) for seed in range(8)) > auc(layout=0, density=0) - 0.02


def test_the_default_map_keeps_layout_and_density_and_tsne_is_standard():
    X = load_digits().data[:1000]
    ours, standard = (
        lowdim.quality(X, f(X)) for f in (lowdim.multiscale_sne, lowdim.tsne)
    )
    assert ours.layout > lowdim.quality(X, lowdim.pca(X)).layout - 0.08
    assert ours.density > 0.8 > standard.density
    assert ours.r_nx[9] > standard.r_nx[9] - 0.04


@pytest.mark.parametrize("shape", ["cloud", "sheet", "curve"])
def test_what_has_no_clusters_stays_in_one_piece(shape):
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, 4, 3000))
    X = {
        "cloud": rng.normal(size=(3000, 30)),
        "sheet": rng.random((3000, 2)),
        "curve": np.column_stack([np.cos(t), np.sin(t), t / 4]),
    }[shape] + (shape == "curve") * rng.normal(0, 0.02, (3000, 1))
    Y = lowdim.multiscale_sne(X).embedding
    parts = connected_components(lowdim.neighbors(Y, 15).graph(), directed=False)[1]
    assert np.bincount(parts).max() >= 0.99 * len(X)
    if shape == "sheet":
        assert lowdim.quality(X, Y).r_nx[29] > 0.85
    if shape == "curve":
        assert np.linalg.norm(Y[0] - Y[-1]) > np.ptp(Y, axis=0).max() / 2


@pytest.mark.parametrize("distance", [300, 1e6])
def test_a_few_outliers_do_not_shrink_the_rest(distance):
    X = groups(20 * np.eye(5), n=300)
    outliers = groups(distance * np.eye(10)[:1], n=28)
    Y = lowdim.multiscale_sne(np.vstack([X, outliers])).embedding
    assert filled_share(Y) > 0.45


def test_far_links_keep_the_middle_scale_even_from_a_random_start():
    X = np.random.default_rng(0).random((1500, 2))
    fits = (lowdim.multiscale_sne(X, layout=0, init="random", rng=s) for s in range(3))
    assert np.mean([lowdim.quality(X, fit).r_nx[99] for fit in fits]) > 0.79
