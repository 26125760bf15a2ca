"""Which features and variables a biplot draws, and what it says of them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose
from support import cloud

import lowdim
from lowdim import plot


def written(ax):
    return {text.get_text(): text for text in ax.texts if text.get_text()}


def marked(ax):
    return np.array([line.get_xydata()[0] for line in ax.lines if line.get_marker()])


def community():
    """Ten species that follow a gradient, and 90 that were each seen once."""
    rng = np.random.default_rng(0)
    sites = np.linspace(0, 1, 100)
    optima = np.r_[np.linspace(0, 0.2, 5), np.linspace(0.8, 1, 5)]
    common = rng.poisson(30 * np.exp(-4 * np.subtract.outer(sites, optima) ** 2))
    names = [f"common {at}" for at in range(10)] + [f"rare {at}" for at in range(90)]
    rare = np.eye(100)[:, np.r_[:45, 55:100]]
    return pd.DataFrame(np.hstack([common, rare]), columns=names)


@pytest.mark.parametrize("alone", [True, False])
def test_the_best_explained_species_are_drawn_and_the_rest_counted(alone):
    counts = community()
    fit = lowdim.correspondence_analysis(counts, 1)
    given = (fit,) if alone else (counts, fit)
    ax = plot.biplot(*given, kind="weighted", top=10)
    assert set(written(ax)) == set(counts.columns[:10])
    assert any("10 of 100 features" in text.get_text() for text in ax.findobj(Text))
    whole = plot.biplot(lowdim.correspondence_analysis(counts.iloc[:, :10]))
    assert not any("features" in text.get_text() for text in whole.findobj(Text))


def test_each_level_of_a_category_is_at_its_centroid():
    Y = cloud(30, 2)
    X = pd.DataFrame({"size": Y[:, 0], "soil": ["clay", "sand", "peat"] * 10})
    X["grade"] = pd.cut(Y[:, 1], [-9, 0, 9], labels=["low", "high"])
    ax = plot.biplot(X, Y)
    levels = {"soil=clay", "soil=peat", "soil=sand", "grade=low", "grade=high"}
    assert set(written(ax)) == {"size", *levels}
    expected = [
        pd.DataFrame(Y).groupby(X[name], observed=True).mean()
        for name in ("soil", "grade")
    ]
    assert_allclose(marked(ax)[:5], np.vstack(expected))


def test_levels_and_numbers_compete_for_the_top_by_their_r2():
    Y = cloud(200, 2)
    X = pd.DataFrame({"weak": Y[:, 0] + 3 * cloud(200, 1, seed=1)[:, 0]})
    X["side"] = np.where(Y[:, 1] > 0, "north", "south")
    X["chance"] = ["a", "b"] * 100
    assert set(written(plot.biplot(X, Y, top=2))) == {"side=north", "side=south"}
    assert "weak" in written(plot.biplot(X, Y, top=3))


def test_significance_and_length_are_those_of_the_drawn_axes():
    Y = cloud(40, 3)
    Y = np.linalg.qr(Y - Y.mean(axis=0))[0]
    variables = {"first": Y[:, 0] + Y[:, 2], "third": Y[:, 2] + 0.05 * Y[:, 1]}
    found = pickle.loads(pickle.dumps(lowdim.explain(Y, variables)))
    assert max(found.p_value.values()) == 0.001
    for axes, styles in (((0, 1), ["-", "--"]), ((1, 2), ["-", "-"])):
        arrows = [t for t in plot.biplot(found, axes=axes).texts if hasattr(t, "xy")]
        assert [arrow.arrow_patch.get_linestyle() for arrow in arrows] == styles
        lengths = np.linalg.norm([arrow.xy for arrow in arrows], axis=1)
        r2 = list(lowdim.explain(Y[:, axes], variables).r2.values())
        assert_allclose(lengths / lengths[0], np.sqrt(np.divide(r2, r2[0])))


def test_fontsize_sets_every_label():
    ax = plot.biplot(lowdim.pca(cloud(30)), fontsize=8, labels=list(range(30)))
    assert {text.get_fontsize() for text in written(ax).values()} == {8}
