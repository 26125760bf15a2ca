"""scikit-learn's conventions for input, seeds, threads, tags and fitted attributes."""

import contextlib
import operator
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from lowdim._core.machine import available_cpus
from lowdim._core.records import schema
from lowdim._core.types import Data
from lowdim._data import frames
from lowdim._data.spaces.metrics import (
    AFFINITY,
    PRECOMPUTED,
    check_metric,
    formula_of,
    straight,
    takes_any_column,
)

Derive = Callable[[Any], Any]

# Where scikit-learn's counterpart of a method has another name, or another scale.
COUNTERPARTS: dict[str, dict[str, Derive]] = {
    "pca": {
        "singular_values_": lambda fit: np.sqrt(
            fit.explained_variance * (len(fit) - 1)
        ),
    },
    "truncated_svd": {"explained_variance_": lambda fit: fit.embedding.var(axis=0)},
    "lda": {
        "scalings_": lambda fit: fit.components.T,
        "xbar_": lambda fit: fit._placer.mean,
    },
    "kernel_pca": {"eigenvalues_": lambda fit: fit.eigenvalues * len(fit)},
}


def validated(estimator: Any, X: Data, metric: Any, *, reset: bool) -> Data:
    """Frames keep their labels and Dask arrays stay lazy. The methods check values."""
    if not reset and frames.is_record(X):
        return X
    if metric == PRECOMPUTED or frames.is_frame(X):
        X = frames.native_table(X, "X")
    as_it_is = frames.is_frame(X) or frames.is_instance(X, "dask.array", "Array")
    return validate_data(
        estimator,
        X,
        reset=reset,
        skip_check_array=as_it_is or np.ma.is_masked(X),
        accept_sparse=True,
        dtype=None if takes_any_column(metric) else "numeric",
        ensure_all_finite=False,
    )


def metric_tags(metric: Any, takes_graph: bool) -> set[str]:
    """The input tags that hold under a straight metric."""
    if metric in (PRECOMPUTED, AFFINITY):
        return {"pairwise", "positive_only", *["sparse"] * takes_graph}
    try:
        formula = formula_of(straight(check_metric(metric)))
    except (TypeError, ValueError):  # It is for `fit` to say so.
        return set()
    is_sparse = formula.sparse_order is not None
    skips = formula.skips_missing or takes_any_column(metric)
    return {*["sparse"] * is_sparse, *["allow_nan"] * skips}


@contextlib.contextmanager
def restored_on_failure(estimator: Any) -> Iterator[None]:
    """scikit-learn notes the new width before a fit, which may then fail."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise


def seed_of(random_state: Any) -> Any:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return check_random_state(random_state).randint(2**31 - 1)
    return random_state


def workers_of(n_jobs: int | None) -> int:
    if n_jobs is None:
        return effective_n_jobs(None)
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(
            f"n_jobs must be a count of threads, or -1 for all CPUs, not {n_jobs!r}."
        )
    return n_jobs if n_jobs > 0 else max(1, available_cpus() + 1 + n_jobs)


def fitted_attributes(result: Any) -> dict[str, Derive]:
    """Each public field under its name and an underscore, and the counterparts."""
    fields = (each.name for each in schema(type(result)) if each.name[0] != "_")
    return {
        **{f"{name}_": operator.attrgetter(name) for name in fields},
        "n_components_": lambda fit: fit.shape[1],
        "n_samples_": len,
        **COUNTERPARTS.get(result._method, {}),
    }
