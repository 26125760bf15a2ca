"""Every method behind one way of calling it. A name added here gets the contract."""

import dataclasses
import inspect
import warnings

import numpy as np
import pytest
from support import cloud

import lowdim

NAMES = """
    autoencoder cca cda classical_mds correspondence_analysis isomap isotop kernel_pca
    lda local_pca metric_mds nmf nonmetric_mds pca sammon select_features som
    truncated_svd
    diffusion_map laplacian_eigenmaps lle multiscale_sne tsne
    canonical_correspondence famd mca rda
""".split()  # noqa: SIM905

# A method whose name is in none of these groups is held to the weaker promises.
EIGENMAPS = {"diffusion_map", "laplacian_eigenmaps", "lle"}
SPECTRAL = {"classical_mds", "isomap", "kernel_pca", "lda", "pca", "truncated_svd"}
SPECTRAL |= EIGENMAPS
STRESS = {"metric_mds", "nonmetric_mds", "sammon"}
# Beside every method that takes a metric.
SPARSE = {
    "canonical_correspondence",
    "correspondence_analysis",
    "kernel_pca",
    "nmf",
    "pca",
    "select_features",
    "truncated_svd",
}
NAN_IS_MISSING = {"nmf", "som"}
# These see only each row's shares, so refuse a row of zeros.
OF_PROFILES = {"canonical_correspondence", "correspondence_analysis"}
# These follow outside variables, and not what varies most in X.
CONSTRAINED = {"canonical_correspondence", "rda"}
# These take text, and NaN.
MIXED = {"famd", "mca"}
# These hold a copy of every row, among which they look for a new row's neighbours.
KEEP_ALL_ROWS = EIGENMAPS | {"multiscale_sne", "tsne"}
# These take a metric, but cannot work from distances alone.
NEED_VECTORS = {"lle"}
UNCENTRED = OF_PROFILES | {"nmf", "select_features", "truncated_svd"}


@dataclasses.dataclass(frozen=True)
class Method:
    name: str

    def takes(self, option):
        return option in inspect.signature(getattr(lowdim, self.name)).parameters

    def __call__(self, X, p=2, **options):
        """Fit, with whatever else the method requires made up from X's length."""
        n = X.shape[0] if hasattr(X, "shape") else len(X)
        if self.takes("y") and not self.takes("supervision"):
            options.setdefault("y", np.arange(n) * max(2, min(7, n // 2)) // max(n, 1))
        if self.takes("variables"):
            options.setdefault("variables", cloud(n, max(1, min(5, n - 2)), seed=9))
        if self.takes("m"):
            options.setdefault("m", max(1, min(3, n // 2)))
        options |= {"p": p} if self.takes("p") else {"grid_shape": (4,) * p}
        return getattr(lowdim, self.name)(X, **options)

    def quietly(self, X, p=2, **options):
        """For data that may deserve one of the library's warnings, but no other."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", lowdim.LowdimWarning)
            return self(X, p, **options)


# The contract's tables are measurements, in which mca would see only unseen levels.
# tests/ordination holds it to the same promises on categories.
METHODS = [Method(name) for name in NAMES if name != "mca"]

# Where the variables span too few axes, new rows are placed without theirs.
ESTIMATED = pytest.mark.filterwarnings("ignore:Only .* axes are constrained")


def every(which=lambda method: True, *, among=NAMES, but=()):
    """Run a test on each method that has a name `among` these and passes `which`."""
    chosen = [m for m in METHODS if m.name in among and m.name not in but and which(m)]
    cases = [
        pytest.param(m, id=m.name, marks=[ESTIMATED] * (m.name in CONSTRAINED))
        for m in chosen
    ]
    return pytest.mark.parametrize("method", cases)


def taking(option):
    return lambda method: method.takes(option)


def rows(n=60, d=5, seed=0):
    """Data that suits every method, since it is positive."""
    return cloud(n, d, seed) + 15


def restore(fit, Y, X):
    """Map Y, the places of the rows X, back. A mosaic also needs their cells."""
    cells = [fit.assign(X)] if hasattr(fit, "assign") else []
    return fit.inverse_transform(Y, *cells)


def assert_close(A, B, tol):
    """Equal to within `tol` times the size of B."""
    A, B = np.asarray(A), np.asarray(B)
    np.testing.assert_allclose(
        A, B, rtol=0, atol=tol * np.abs(B).max(), equal_nan=False
    )
