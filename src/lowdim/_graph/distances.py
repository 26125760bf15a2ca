"""The public matrix of distances."""

from typing import Literal, overload

import numpy as np

from lowdim._core.threads import each, running, spans
from lowdim._core.types import Data, Floats, Frame, Progress
from lowdim._data import labelled
from lowdim._data.options import check_flag
from lowdim._data.source import read_source
from lowdim._data.spaces.metrics import UNSTATED, Metric
from lowdim._data.spaces.space import require_matrix
from lowdim._graph.linking import space_of
from lowdim._kernels.algebra import matrices


@overload
def distances(
    X: Data,
    *,
    metric: Metric = UNSTATED,
    as_frame: Literal[False] = False,
    workers: int | None = None,
    progress: Progress = "auto",
) -> Floats: ...
@overload
def distances(
    X: Data,
    *,
    metric: Metric = UNSTATED,
    as_frame: Literal[True],
    workers: int | None = None,
    progress: Progress = "auto",
) -> Frame: ...
def distances(
    X: Data,
    *,
    metric: Metric = UNSTATED,
    as_frame: bool = False,
    workers: int | None = None,
    progress: Progress = "auto",
) -> Floats | Frame:
    """The distances between all pairs of rows.

    Parameters
    ----------
    $X
    $metric
    $as_frame
    $workers
    $progress

    Returns
    -------
    ndarray of shape (N, N)
        Exactly symmetric, with a zero diagonal.

    Examples
    --------
    >>> import lowdim
    >>> paris, tokyo = (48.87, 2.33), (35.65, 139.74)
    >>> round(lowdim.distances([paris, tokyo], metric="haversine")[0, 1])
    9718
    """
    with running(workers, progress):
        source = read_source(X, metric)
        require_matrix(source.table.n)
        space = space_of(source)
        single = source.table.dtype is np.float32 and 1e-30 < space.unit < 1e30
        dtype = space.descent_precision() if single else np.float64
        matrix = np.require(space.matrix(dtype), requirements="W")
        blocks = spans(len(matrix), len(matrix), 16)
        if not space.has_formula:  # Rounding differs by direction.
            each(lambda rows: matrices.mirror(matrix, rows.start, rows.stop), blocks)
            np.fill_diagonal(matrix, 0)
        each(
            lambda rows: np.multiply(matrix[rows], space.unit, out=matrix[rows]), blocks
        )
        table = source.table
        labels = (
            table.columns
            if source.kind != "rows" and table.index is None
            else table.index
        )
        matrix = table.cast(matrix)
        return (
            labelled.as_frame(matrix, labels, labels)
            if check_flag("as_frame", as_frame)
            else matrix
        )
