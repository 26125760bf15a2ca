"""Sammon's mapping, and metric and non-metric MDS."""

from functools import partial

import numpy as np
import workloads
from case import Case
from scipy.spatial.distance import pdist

import lowdim


def s_gd2_map(X, sammon):
    import s_gd2

    delta = pdist(X)
    weights = 1 / np.maximum(delta, 1e-12) if sammon else None
    return s_gd2.mds_direct(len(X), delta, weights, random_seed=0)


def sammon_stress(X, Y):
    delta, d = pdist(X), pdist(np.asarray(Y))
    apart = delta > 0
    return np.sum((delta - d)[apart] ** 2 / delta[apart]) / delta.sum()


def squared_stress(X, Y):
    delta = pdist(X)
    return np.sum((delta - pdist(np.asarray(Y))) ** 2) / np.sum(delta**2)


def sammon_case(name, data, target):
    return Case(
        name=f"sammon, {name}",
        data=data,
        ours=lowdim.sammon,
        peer=partial(s_gd2_map, sammon=True),
        peer_name="s_gd2",
        quality=sammon_stress,
        quality_name="stress",
        target=target,
    )


CASES = [
    sammon_case("digits", workloads.digits, 50),
    sammon_case("abalone", workloads.abalone, 100),
    sammon_case("MNIST", workloads.mnist, 75),
    Case(
        name="metric_mds, digits",
        data=workloads.digits,
        ours=lowdim.metric_mds,
        peer=partial(s_gd2_map, sammon=False),
        peer_name="s_gd2",
        quality=squared_stress,
        quality_name="stress²",
        target=50,
    ),
]
