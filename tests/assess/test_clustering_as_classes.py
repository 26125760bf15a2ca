"""Every argument that takes classes takes a Clustering."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from support import cloud

import lowdim

X = cloud(300, 4) + 20 + 2 * np.eye(4)[np.arange(300) % 4]
FRAME = pd.DataFrame(X, [f"row{at}" for at in range(300)])
GROUPS = lowdim.cluster(FRAME, 70)  # So many plain numbers would be an amount.
CLASSES = pd.Series(GROUPS.labels, FRAME.index, "category")


def colors(X, groups):
    ax = lowdim.plot.scatter(X.iloc[:, :2], groups)
    plt.close(ax.figure)
    return ax.collections[0].get_facecolor()


CALLS = {
    "lda": lowdim.lda,
    "y": lambda X, y: lowdim.multiscale_sne(X, y=y, epochs=5),
    "rda": lowdim.rda,
    "in a dict": lambda X, y: lowdim.rda(X, {"group": y}),
    "given": lambda X, y: lowdim.rda(X, cloud(300, 2, seed=5), given=y),
    "explain": lambda X, y: lowdim.explain(X, y, permutations=9).to_frame().r2,
    "describe": lambda X, y: lowdim.describe(X, y).to_frame().effect,
    "scatter": colors,
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_it_counts_as_a_category_and_pairs_by_label(name, order):
    call, frame = CALLS[name], FRAME[order]
    assert_allclose(call(frame, GROUPS), call(frame, CLASSES), atol=1e-9)


def test_cohesion_is_that_of_the_space_in_which_the_groups_were_found():
    groups = lowdim.cluster(FRAME, 4)
    near = cdist(X, X).argsort(axis=1)[:, 1:16]
    stays = groups.labels[near] == groups.labels[:, None]
    unrelated = pd.DataFrame(cloud(300, 9, seed=3), FRAME.index)[::-1]
    for group, cohesion in lowdim.describe(unrelated, groups).cohesion.items():
        assert cohesion == pytest.approx(stays[groups.labels == group].mean())
