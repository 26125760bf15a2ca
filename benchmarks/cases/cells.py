"""Vector quantization, self-organizing maps and local PCA."""

import functools
import warnings

import numpy as np
import workloads
from case import Case, within
from scipy.spatial.distance import cdist

import lowdim

NO_HIGHER = within(0)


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


def our_kmeans(X, m):
    with warnings.catch_warnings(action="ignore", category=lowdim.ConvergenceWarning):
        return lowdim.quantize(X, m, max_iter=20).prototypes


def faiss_kmeans(X, m):
    import faiss

    limits = {"min_points_per_centroid": 1, "max_points_per_centroid": len(X)}
    model = faiss.Kmeans(X.shape[1], m, niter=20, **limits)
    model.train(X)
    model.assign(X)
    return model.centroids


def our_som(X, side):
    fit = lowdim.som(X, (side, side), grid="rectangular", epochs=10)
    return fit.codebook.prototypes


def faster_som(X, side):
    from fastersom import SOM

    return SOM(side, side, n_epochs=10, random_state=0).fit(X).weights_


def quantization_error(X, units):
    return nearest_two(X, units)[0].mean()


def topographic_error(X, units):
    """On a square grid, with 8 neighbours."""
    places = np.divmod(nearest_two(X, units)[1], round(len(units) ** 0.5))
    return np.mean(np.abs(np.diff(places)).max(axis=0) > 1)


def our_mosaic(X, m, **options):
    fit = lowdim.local_pca(X, m, **options)
    return fit.cells, fit.means, fit.components


def sklearn_mosaic(X, m):
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA

    cells = KMeans(m, random_state=0).fit_predict(X)
    means, axes = np.empty((m, X.shape[1])), np.zeros((m, 2, X.shape[1]))
    for cell in range(m):
        rows = X[cells == cell]
        p = min(2, len(rows))
        model = PCA(p, random_state=0)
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
]
