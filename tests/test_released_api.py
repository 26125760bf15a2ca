"""A program written against a release works in every later one."""

import json

import pytest
from catalogue import rows
from released_api import surface
from support import DATA

import lowdim

NOW = surface()
RELEASED = {
    f"{path.stem}:{name}": (name, then)
    for path in sorted(DATA.glob("api_*.json"))
    for name, then in json.loads(path.read_text()).items()
}
each_name = pytest.mark.parametrize(("name", "then"), RELEASED.values(), ids=RELEASED)


def assert_takes_the_same_calls(now, then):
    """Parameters keep their defaults and positions, and a new one is optional."""
    # No call can see the name of a **parameter.
    now, then = (
        [["**", *each[1:]] if each[1] == "VAR_KEYWORD" else each for each in side]
        for side in (now, then)
    )
    positional = [each for each in then if each[1] == "POSITIONAL_OR_KEYWORD"]
    assert now[: len(positional)] == positional
    assert [each for each in then if each not in now] == []
    added = [each for each in now if each not in then and each[1] != "VAR_KEYWORD"]
    assert [each for each in added if "_empty" in each[2]] == []


@each_name
def test_a_released_name_keeps_its_parameters_and_members(name, then):
    now = NOW[name]
    assert_takes_the_same_calls(now.get("parameters", []), then.get("parameters", []))
    assert set(then.get("bases", [])) <= set(now.get("bases", []))
    for member, parameters in then.get("members", {}).items():
        if member != "n_iter_":  # It appears with a fit, which is tested below.
            assert_takes_the_same_calls(now["members"][member] or [], parameters or [])


@pytest.mark.parametrize("name", ["MetricMDS", "NMF", "NonmetricMDS", "Sammon"])
def test_a_fitted_estimator_counts_its_iterations(name):
    fitted = getattr(lowdim.estimators, name)().fit(rows())
    assert fitted.n_iter_ == fitted.result_.n_iter
