"""Vector quantization, self-organizing maps and local PCA."""

import functools
import warnings

import numpy as np
import workloads
from case import Case, Sweep, within
from scipy.spatial.distance import cdist

import lowdim

NO_HIGHER = within(0)
# A call on a small table is too short to time alone, and its error depends on the seed.
SEEDS = range(20)


def nearest_two(X, prototypes):
    """The distance to each row's nearest prototype, and the two nearest's numbers."""
    distances, best = [], []
    for block in np.array_split(X, 1 + len(X) // 5000):
        matrix = cdist(block, prototypes)
        best.append(np.argpartition(matrix, 1, axis=1)[:, :2].copy())
        distances.append(matrix.min(axis=1))
    return np.concatenate(distances), np.concatenate(best)


def distortion(X, prototypes):
    return np.mean(nearest_two(X, prototypes)[0] ** 2)


def our_kmeans(X, m, seed=0):
    with warnings.catch_warnings(action="ignore", category=lowdim.ConvergenceWarning):
        return lowdim.quantize(X, m, max_iter=20, rng=seed).prototypes


def faiss_kmeans(X, m, seed=1234):
    import faiss

    limits = {"min_points_per_centroid": 1, "max_points_per_centroid": len(X)}
    model = faiss.Kmeans(X.shape[1], m, niter=20, seed=seed, **limits)
    model.train(X)
    model.assign(X)
    return model.centroids


def our_som(X, side, seed=0):
    fit = lowdim.som(X, (side, side), grid="rectangular", epochs=10, rng=seed)
    return fit.codebook.prototypes


def faster_som(X, side, seed=0):
    from fastersom import SOM

    return SOM(side, side, n_epochs=10, random_state=seed).fit(X).weights_


def quantization_error(X, units):
    return nearest_two(X, units)[0].mean()


def topographic_error(X, units):
    """On a square grid, with 8 neighbours."""
    places = np.divmod(nearest_two(X, units)[1], round(len(units) ** 0.5))
    return np.mean(np.abs(np.diff(places)).max(axis=0) > 1)


def our_mosaic(X, m, seed=0, **options):
    fit = lowdim.local_pca(X, m, rng=seed, **options)
    return fit.cells, fit.means, fit.components


def sklearn_mosaic(X, m, seed=0):
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA

    cells = KMeans(m, random_state=seed).fit_predict(X)
    means, axes = np.empty((m, X.shape[1])), np.zeros((m, 2, X.shape[1]))
    for cell in range(m):
        rows = X[cells == cell]
        p = min(2, len(rows))
        model = PCA(p, random_state=seed)
        model.fit_transform(rows)
        means[cell], axes[cell, :p] = model.mean_, model.components_
    return cells, means, axes


def mosaic_error(X, mosaic):
    cells, means, axes = mosaic
    offsets = X - means[cells].astype(np.float64)
    points = np.einsum("id,ikd->ik", offsets, axes[cells])
    return np.mean((offsets - np.einsum("ik,ikd->id", points, axes[cells])) ** 2)


def large(name, data, size, ours, peer, peer_name, quality, target, **verdict):
    return Case(
        name,
        data,
        lambda X: ours(X, size),
        lambda X: peer(X, size),
        peer_name,
        quality,
        quality.__name__.replace("_", " "),
        target,
        **verdict,
    )


def small(name, data, size, ours, peer, peer_name, quality):
    return Case(
        f"small: {name}, {len(SEEDS)} fits",
        data,
        lambda X: [ours(X, size, seed) for seed in SEEDS],
        lambda X: [peer(X, size, seed) for seed in SEEDS],
        peer_name,
        lambda X, fits: np.mean([quality(X, fit) for fit in fits]),
        quality.__name__.replace("_", " "),
        target=1,
    )


def one_row(name, ours, peer, peer_name):
    """`ours` and `peer` fit a model in their untimed first run, and give its search."""
    data = functools.cache(lambda: workloads.mixture(1000))

    def row_by_row(fit):
        search = functools.cache(lambda: fit(data()))
        return lambda X: [search()(row[None]) for row in X]

    return Case(
        f"small: {name} of one row, 1,000 calls",
        data,
        row_by_row(ours),
        row_by_row(peer),
        peer_name,
        lambda X, found: len(found),
        "rows placed",
        target=1,
    )


def shells(n):
    return lambda: workloads.abalone()[:n].astype(np.float32)


def wide():
    """Ten overlapping clusters in 500 rows of 4,000 columns."""
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 0.5, (10, 4000))[rng.integers(10, size=500)]
    return (centres + rng.standard_normal((500, 4000))).astype(np.float32)


def faiss_search(X):
    import faiss

    model = faiss.Kmeans(X.shape[1], 64, min_points_per_centroid=1)
    model.train(X)
    return model.assign


def sklearn_search(X):
    from sklearn.cluster import KMeans

    return KMeans(64, random_state=0).fit(X).predict


def fastersom_search(X):
    from fastersom import SOM

    return SOM(10, 10, random_state=0).fit(X).predict


def sklearn_mosaic_search(X):
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA

    kmeans = KMeans(8, random_state=0).fit(X)
    planes = [PCA(2).fit(X[kmeans.labels_ == cell]) for cell in range(8)]
    return lambda row: planes[kmeans.predict(row)[0]].transform(row)


KMEANS = our_kmeans, faiss_kmeans, "faiss", distortion
SOMS = our_som, faster_som, "fastersom"
MOSAIC_PEER = sklearn_mosaic, "scikit-learn k-means and PCA", mosaic_error
by_distance = functools.partial(our_mosaic, partition="euclidean")
mixture = workloads.mixture

CASES = [
    large("quantize, mixture", mixture, 256, *KMEANS, 3, good_enough=NO_HIGHER),
    *(
        large(
            f"som, mixture, {name}", mixture, 20, *SOMS, error, 2, good_enough=NO_HIGHER
        )
        for name, error in (("fit", quantization_error), ("order", topographic_error))
    ),
    large("local_pca, mixture", mixture, 64, our_mosaic, *MOSAIC_PEER, 2),
    large("local_pca, mixture, euclidean", mixture, 64, by_distance, *MOSAIC_PEER, 2),
    large("local_pca, MNIST", workloads.mnist, 20, our_mosaic, *MOSAIC_PEER, 2),
    *(
        case
        for shape, data, m in (
            ("50 × 7", shells(50), 4),
            ("500 × 7", shells(500), 10),
            ("500 × 4,000", wide, 10),
        )
        for case in (
            small(f"quantize, {shape}", data, m, *KMEANS),
            small(f"som, {shape}", data, m, *SOMS, quantization_error),
            small(f"local_pca, {shape}", data, m, our_mosaic, *MOSAIC_PEER),
        )
    ),
    one_row("encode", lambda X: lowdim.quantize(X, 64).encode, faiss_search, "faiss"),
    one_row(
        "encode, against scikit-learn,",
        lambda X: lowdim.quantize(X, 64).encode,
        sklearn_search,
        "scikit-learn",
    ),
    one_row(
        "som transform",
        lambda X: lowdim.som(X, (10, 10)).transform,
        fastersom_search,
        "fastersom",
    ),
    one_row(
        "local_pca transform",
        lambda X: lowdim.local_pca(X, 8).transform,
        sklearn_mosaic_search,
        "scikit-learn k-means and PCA",
    ),
]

SWEEPS = [
    Sweep(
        "quantize",
        large("", None, 10, *KMEANS, 1, good_enough=within(0.02)),
        (50, 150, 500, 1500, 4000),
        prepare=lambda X: X.astype(np.float32),
        again=lambda X, seed: faiss_kmeans(X, 10, seed),
    )
]
