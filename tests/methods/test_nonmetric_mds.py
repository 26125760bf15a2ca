from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, pdist
from stress_support import plain_stress
from support import cloud

import lowdim

nmds = partial(lowdim.nonmetric_mds, metric="precomputed")


def test_cubed_distances_give_the_plane_back():
    delta = pdist(np.random.default_rng(0).random((20, 2)))
    fit = nmds(delta**3)
    assert fit.stress < 1e-4
    assert np.corrcoef(pdist(fit), delta)[0, 1] > 0.999


def test_a_dissimilarity_of_zero_is_not_missing():
    delta = pdist(cloud(15))
    zero, tiny = (np.where(delta == delta.max(), value, delta) for value in (0, 1e-9))
    fit = nmds(zero)
    assert_allclose(fit, nmds(tiny), atol=1e-2)
    assert fit.stress == pytest.approx(plain_stress("kruskal", zero, fit))


def test_only_primary_ties_let_equal_dissimilarities_differ():
    delta = np.ceil(pdist(np.arange(10.0)[:, None]) / 3)
    assert nmds(delta).stress < 1e-5
    assert nmds(delta, ties="secondary").stress > 0.05


def test_two_far_groups_collapse_with_a_warning():
    X = cloud(20, 5)
    X[10:] += 100
    with pytest.warns(lowdim.LowdimWarning, match="collapsed"):
        fit = lowdim.nonmetric_mds(X)
    assert np.isfinite(fit.embedding).all()


@pytest.mark.parametrize("ties", ["primary", "secondary"])
def test_survey_answers(ties):
    X = np.random.default_rng(0).integers(1, 4, (220, 4))
    fit = lowdim.nonmetric_mds(X, metric="manhattan", ties=ties, n_init=2)
    delta = pdist(X, "cityblock")
    assert fit.stress == pytest.approx(plain_stress("kruskal", delta, fit, ties=ties))
    assert not pdist(fit)[delta == 0].any()


def test_new_rows_go_through_the_monotone_fit():
    points = np.random.default_rng(0).random((70, 2))
    fit = nmds(pdist(points[:60]) ** 3, n_init=1)
    wanted = cdist(points[60:], points[:60])
    found = cdist(fit.transform(wanted**3), fit.embedding)
    assert np.corrcoef(found.ravel(), wanted.ravel())[0, 1] > 0.999


def test_ties_must_be_named():
    with pytest.raises(ValueError, match="'primary', 'secondary'"):
        lowdim.nonmetric_mds(cloud(), ties="weak")


def test_too_few_rows_or_pairs_give_a_warning():
    noise = np.random.default_rng(0).normal(size=(40, 30))
    known = np.random.default_rng(0).random(780) < 0.18
    for X, options in [
        (noise[:5], {}),
        (noise[:8], {}),
        (noise[:20], {"p": 5}),
        (np.tile(noise[:5], (20, 1)), {}),
        (np.vstack([noise[:8], noise[:2]]), {}),
        (noise, {"weights": known}),
    ]:
        with pytest.warns(lowdim.DataWarning, match="too few rows"):
            lowdim.nonmetric_mds(X, n_init=1, **options)
    assert lowdim.nonmetric_mds(noise[:9], n_init=1).stress > 0.05
