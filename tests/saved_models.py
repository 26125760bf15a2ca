"""Small models that between them hold every kind of record.

    python tests/saved_models.py

saves and pickles them, with their outputs, in tests/data under the current format
version. It adds files and never replaces one: a released file must stay as it was
written.
"""

import lzma
import pickle
import warnings
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
from catalogue import METHODS, restore, rows
from scipy.sparse import csr_array
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import DATA

import lowdim
from lowdim._core.migrations import FORMAT_VERSION
from lowdim._data.spaces.vector_space import vector_space
from lowdim._data.table import Table
from lowdim._graph import linking
from lowdim._graph.graph import Graph
from lowdim._graph.neighbors import as_neighbors
from lowdim._graph.search.cells import metric_cells
from lowdim._graph.search.norm_cells import norm_cells
from lowdim._graph.search.points import points_of

X, NEW = rows(30, 4), rows(6, 4, seed=1)


def compact_in_halves():
    with mock.patch("lowdim._methods.base.compact.MANY_BYTES", 0):
        return lowdim.tsne(X).compact()


def fit_all():
    """Each model by name, with new rows that suit it."""
    D = lowdim.distances(np.vstack([X, NEW]))
    labelled = pd.DataFrame(X, [f"site {at}" for at in range(30)], list("abcd"))
    dated = labelled.set_axis(pd.date_range("2001-02-03", periods=30))
    gappy = np.where(np.eye(30, 4), np.nan, X)
    nearly_blank = np.vstack([[X[0, 0], *[np.nan] * 3], rows(59, 4)])
    curved = lowdim.Curvilinear(5, base=lowdim.Minkowski(0.5))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lowdim.LowdimWarning)
        from_rows = {method.name: method(X) for method in METHODS} | {
            "clustering": lowdim.cluster(X, 3),
            "codebook": lowdim.quantize(X, 5),
            "codebook_curvilinear": lowdim.quantize(X, 5, metric=curved),
            "pca_labelled": lowdim.pca(labelled),
            "pca_dated": lowdim.pca(dated.astype(np.float32)),
            "kernel_pca_polynomial": lowdim.kernel_pca(X, kernel="polynomial"),
            "classical_mds_corrected": lowdim.classical_mds(
                X, metric="canberra", correction="cailliez"
            ),
            "sammon_landmarks": lowdim.sammon(X, metric="mahalanobis", landmarks=15),
            "metric_mds_interval": lowdim.metric_mds(X, model="interval"),
            "nonmetric_mds_landmarks": lowdim.nonmetric_mds(X, landmarks=15),
            "cca_prototypes": lowdim.cca(X, metric=curved, prototypes=12),
            "isotop_sparse": lowdim.isotop(csr_array(X), metric="cosine"),
            "kernel_pca_sparse": lowdim.kernel_pca(csr_array(X)),
            "pca_missing": lowdim.pca(gappy, missing="fit"),
            "tsne_mixed": lowdim.tsne(gappy, metric="mixed"),
            "sammon_gower": lowdim.sammon(gappy, metric=lowdim.Gower({0: 2})),
            "laplacian_eigenmaps_connectivity": lowdim.laplacian_eigenmaps(
                X, 5, affinity="connectivity"
            ),
            "isomap_compact": lowdim.isomap(X).compact(),
            "tsne_compact": compact_in_halves(),
            "som_manhattan": lowdim.som(X, (3, 3), metric="manhattan"),
            "laplacian_eigenmaps_nearly_blank": lowdim.laplacian_eigenmaps(
                nearly_blank, metric="gower"
            ),
            "pca_weighted": lowdim.pca(X, sample_weight=X[:, 0], rotate="varimax"),
            "tsne_steered": lowdim.tsne(X, y=X[:, 0] > 15, pin=X[:5, :2]),
        }
        # As if the rows were many.
        with mock.patch.object(linking, "EXACT_SEARCH_ROWS", 10):
            from_rows["isomap_large"] = lowdim.isomap(X, landmarks=12)
            from_rows["cda_large"] = lowdim.cda(X, landmarks=12)
        from_matrices = {
            "sammon_precomputed": lowdim.sammon(D[:30, :30], metric="precomputed"),
            "diffusion_map_precomputed": lowdim.diffusion_map(
                D[:30, :30], metric="precomputed"
            ),
            "isomap_precomputed": lowdim.isomap(D[:30, :30], metric="precomputed"),
        }
        K = np.exp(-D / D.mean())
        from_kernels = {
            "kernel_pca_precomputed": lowdim.kernel_pca(
                K[:30, :30], kernel="precomputed"
            ),
            "diffusion_map_affinity": lowdim.diffusion_map(
                K[:30, :30], metric="affinity"
            ),
        }
    graph = lowdim.neighbors(X, 9).graph()
    from_matrices["tsne_graph"] = lowdim.tsne(graph, metric="precomputed")
    from_rows |= {"neighbors": lowdim.neighbors(X, 4)} | searches_by_cells()
    return (
        {name: (fit, NEW) for name, fit in from_rows.items()}
        | {name: (fit, D[30:, :30]) for name, fit in from_matrices.items()}
        | {name: (fit, K[30:, :30]) for name, fit in from_kernels.items()}
        | {"mca": (lowdim.mca(X[:, :3] > 15), NEW[:, :3] > 15)}
    )


def searches_by_cells():
    """`neighbors` would choose these only for many more rows."""
    table, rng = Table(rows(150, 4)), np.random.default_rng(0)
    space, searches = vector_space(table.values, "euclidean"), {}
    points = points_of(space)
    on_bytes = norm_cells(points, 4, points.grid(rng), rng)
    for index in (on_bytes, metric_cells(space, 4, rng)):
        near = Graph(index, np.arange(150), np.arange(150), *index.among_own(4))
        searches[index._kind] = as_neighbors(near, 4, table, "euclidean")
    return searches


def outputs(model, new):
    """What a model makes of new rows, there and back."""
    if isinstance(model, lowdim.Codebook):
        return {"there": (labels := model.encode(new)), "back": model.decode(labels)}
    if isinstance(model, lowdim.Clustering):
        return {"there": model.predict(new)}
    if isinstance(model, lowdim.Neighbors):
        return dict(zip(("there", "distances"), model.query(new), strict=True))
    Y = model.transform(new)
    had_vectors = new.shape[1] == X.shape[1]
    return {"there": Y} | ({"back": restore(model, Y, new)} if had_vectors else {})


def public_arrays(model):
    fields = {name: v for name, v in vars(model).items() if not name.startswith("_")}
    return {
        f"field_{name}": value
        for name, value in fields.items()
        if isinstance(value, np.ndarray | float)
    }


def only_pickled():
    """What has no `save`, each with what it gave."""
    pipeline = make_pipeline(
        FunctionTransformer(partial(lowdim.distances, metric=lowdim.Minkowski(3))),
        lowdim.estimators.PCA(3),
        lowdim.estimators.Isomap(n_neighbors=6),
    ).fit(X)
    ranking = lowdim.compare(X, ["pca", "cda"], metric="manhattan")
    return {
        "pipeline": (pipeline, pipeline.transform(X)),
        "comparison": (ranking, ranking.quality["cda"].pointwise()),
    }


if __name__ == "__main__":
    folder = DATA / f"format_{FORMAT_VERSION}"
    (folder / "expected").mkdir(parents=True, exist_ok=True)
    models = fit_all()
    if not (path := folder / "pickles.xz").exists():
        cases = {k: (fit, new, outputs(fit, new)) for k, (fit, new) in models.items()}
        path.write_bytes(lzma.compress(pickle.dumps((cases, only_pickled()))))
    for name, (model, new) in models.items():
        if not (folder / f"{name}.npz").exists():
            model.save(folder / f"{name}.npz")
            expected = outputs(model, new) | public_arrays(model)
            np.savez_compressed(folder / "expected" / name, new=new, **expected)
