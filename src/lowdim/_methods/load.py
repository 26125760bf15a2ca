"""Opening a saved model."""

from lowdim._core.archive import read_archive
from lowdim._core.files import File
from lowdim._graph.kmeans.codebook import Codebook
from lowdim._graph.neighbors import Neighbors
from lowdim._methods.base.projection import Projection
from lowdim._methods.clustering.result import Clustering


def load(path: File) -> Projection | Clustering | Codebook | Neighbors:
    """Open a result, a codebook or a search that its ``save`` method wrote.

    No code in the file is run, and all of it is checked before any is used.

    Parameters
    ----------
    path : str, path-like or binary file object
        The file. An open one is read from its position to its end.

    Returns
    -------
    Projection, Clustering, Codebook or Neighbors
        Of the class that was saved.

    Raises
    ------
    ValueError
        If the file is not a lowdim model, is damaged, or is from a newer release.

    Examples
    --------
    >>> import lowdim, os, tempfile
    >>> X = lowdim.datasets.open_box().data
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     lowdim.sammon(X, 2).save(os.path.join(folder, "box.npz"))
    ...     fit = lowdim.load(os.path.join(folder, "box.npz"))
    >>> fit.transform(X[:5]).shape
    (5, 2)
    """
    return read_archive(path)
