"""An estimator's fitted attributes, all derived from its result."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from lowdim._core.records import schema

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


def fitted_attributes(result: Any) -> dict[str, Derive]:
    """Each public field under its name and an underscore, and the counterparts."""
    fields = (each.name for each in schema(type(result)) if each.name[0] != "_")
    return {
        **{f"{name}_": operator.attrgetter(name) for name in fields},
        "n_components_": lambda fit: fit.shape[1],
        "n_samples_": len,
        **COUNTERPARTS.get(result._method, {}),
    }
