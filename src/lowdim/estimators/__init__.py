"""The methods as scikit-learn transformers.

Each class takes the options of the function that it names, four of them under
scikit-learn's names and with its meanings:

- ``n_components`` is ``p``, and ``n_neighbors`` is ``k``.
- ``random_state`` is ``rng``. The default is 0, and None draws on NumPy's global state.
- ``n_jobs`` is ``workers``. The default, −1, is all CPUs, and None is joblib's default.

Once fitted, ``result_`` is what the function returned, and each of its fields is an
attribute with a trailing underscore, such as ``embedding_`` and ``components_``.

Examples
--------
>>> import lowdim
>>> from sklearn.model_selection import GridSearchCV
>>> X = lowdim.datasets.swiss_roll(900).data
>>> search = GridSearchCV(lowdim.estimators.Isomap(), {"n_neighbors": [8, 100]}, cv=3)
>>> search.fit(X).best_estimator_.result_.shape
(900, 2)
"""

from lowdim._core.extras import import_extra

import_extra("sklearn")

from lowdim.estimators._classes import (  # noqa: E402
    CCA,
    CDA,
    FAMD,
    LDA,
    LLE,
    MCA,
    NMF,
    PCA,
    RDA,
    SOM,
    TSNE,
    Autoencoder,
    CanonicalCorrespondence,
    ClassicalMDS,
    CorrespondenceAnalysis,
    DiffusionMap,
    Isomap,
    Isotop,
    KernelPCA,
    LaplacianEigenmaps,
    MetricMDS,
    MultiscaleSNE,
    NonmetricMDS,
    Sammon,
    SelectFeatures,
    TruncatedSVD,
)
from lowdim.estimators._cluster import Cluster  # noqa: E402
from lowdim.estimators._neighbors import KNeighborsTransformer  # noqa: E402

__all__ = [
    "CCA",
    "CDA",
    "FAMD",
    "LDA",
    "LLE",
    "MCA",
    "NMF",
    "PCA",
    "RDA",
    "SOM",
    "TSNE",
    "Autoencoder",
    "CanonicalCorrespondence",
    "ClassicalMDS",
    "Cluster",
    "CorrespondenceAnalysis",
    "DiffusionMap",
    "Isomap",
    "Isotop",
    "KNeighborsTransformer",
    "KernelPCA",
    "LaplacianEigenmaps",
    "MetricMDS",
    "MultiscaleSNE",
    "NonmetricMDS",
    "Sammon",
    "SelectFeatures",
    "TruncatedSVD",
]
