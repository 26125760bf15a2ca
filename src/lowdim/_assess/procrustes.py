"""Moving one map onto another."""

import dataclasses
from typing import Any

import numpy as np

from lowdim._assess.reading import centred_places, read_map
from lowdim._core.numerics.permutations import Exchange, p_values
from lowdim._core.numerics.procrustes import best_rotation
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Frame, Ints, Seed
from lowdim._data.labelled import as_frame
from lowdim._data.labels import RowLabels
from lowdim._data.matching import axis_names, match_axes, match_rows
from lowdim._data.options import check_count, check_flag, check_rng
from lowdim._data.rows import read_table
from lowdim._data.table import Table


@dataclasses.dataclass(frozen=True)
class _Motion:
    """y ↦ (y − origin) @ turn + destination."""

    origin: Floats
    turn: Floats
    destination: Floats

    def __call__(self, points: Table) -> Floats:
        return points.cast(
            (points.whole() - self.origin) @ self.turn + self.destination
        )


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """What `procrustes` found. NumPy and the plots take it for its `embedding`.

    Attributes
    ----------
    embedding : ndarray of shape (N, p)
        `Y`, moved onto the reference, with its rows in their own order.
    disparity : float
        The symmetric m²: the squared misfit once both maps have unit size and `Y` is
        resized to fit. It is 0 for maps of one shape, and at most 1.
    residuals : ndarray of shape (N,)
        Each row's distance from its place on the reference, in the reference's units.
    p_value : float or None
        The share of the permutations of the rows that fit as well, if any were made.
    """

    embedding: Floats
    disparity: float
    residuals: Floats
    p_value: float | None
    _motion: _Motion
    _index: RowLabels | None

    def apply(self, Y: Data) -> Floats:
        """Move other points of the same map, such as new rows, in the same way.

        Parameters
        ----------
        Y : array-like of shape (n, p)
            Points on the map that was moved.

        Returns
        -------
        ndarray of shape (n, p)
            For a Dask array, a lazy Dask array.
        """
        p, width = self._motion.turn.shape
        points = read_table(match_axes(Y, p, "Y"), name="Y", min_rows=0, width=p)
        return points.map_lazily(self._motion, width)

    def to_frame(self) -> Frame:
        """The embedding as a pandas DataFrame, with the row labels of `Y`.

        Returns
        -------
        pandas.DataFrame
            With the columns ``axis1``, ``axis2`` and so on.
        """
        names = axis_names(self.embedding.shape[1])
        return as_frame(self.embedding, self._index, names)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.embedding, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        test = "" if self.p_value is None else f", p_value={self.p_value:.3g}"
        rows = len(self.embedding)
        return f"<Alignment: {rows:,} rows, disparity={self.disparity:.4g}{test}>"


def procrustes(
    reference: Data,
    Y: Data,
    *,
    scale: bool = True,
    permutations: int = 0,
    rng: Seed = 0,
) -> Alignment:
    """Shift, turn, mirror and resize a map to lie as close to another as it can.

    This compares two maps of the same rows, or keeps a refit aligned with the last
    fit. The map with fewer axes is given more, of zeros.

    Parameters
    ----------
    reference : array-like of shape (N, p), or Projection
        The map that stays.
    Y : array-like of shape (N, p), or Projection
        The map that moves.
    scale : bool, default True
        False keeps the size of `Y`. The ``disparity`` is the same either way.
    permutations : int, default 0
        How many shuffles of the rows to test the agreement against.
    $rng

    Returns
    -------
    Alignment

    References
    ----------
    Schönemann (1966), "A generalized solution of the orthogonal Procrustes problem",
    Psychometrika 31. Jackson (1995), "PROTEST: a Procrustean randomization test of
    community environment concordance", Écoscience 2.

    Examples
    --------
    >>> import lowdim
    >>> moved = lowdim.procrustes([[0, 0], [4, 0], [0, 2]], [[1, 1], [1, 3], [2, 1]])
    >>> round(moved.disparity, 9), moved.apply([[2, 3]]).round(9)
    (0.0, array([[4., 2.]]))
    """
    with running(progress="auto"):
        scale, generator = check_flag("scale", scale), check_rng(rng)
        permutations = check_count("permutations", permutations, least=0)
        fixed = read_table(match_rows(reference, Y, "reference"), name="reference")
        moving = read_map(Y, fixed.n, of="reference")
        width = max(fixed.d, moving.d)
        A, destination, size_of_A = _standardized(fixed, "reference", width)
        B, origin, size_of_B = _standardized(moving, "Y", width)

        turn = best_rotation(B, A)
        turned = B @ turn
        agreement = np.sum(turned * A)
        factor = agreement * size_of_A / size_of_B if scale else 1.0
        motion = _Motion(origin[: moving.d], factor * turn[: moving.d], destination)
        misses = factor * size_of_B * turned - size_of_A * A

        def agreements(orders: Ints) -> Floats:
            maps = B.T.take(orders, axis=1)
            return np.linalg.norm(maps @ A, "nuc", axis=(0, 2))[:, None]

        p_value = p_values(agreements, Exchange(len(B)), permutations, generator)[0]
        return Alignment(
            embedding=motion(moving),
            # This equals 1 − agreement², but keeps its digits when it is small.
            disparity=min(1.0, float(np.sum((agreement * turned - A) ** 2))),
            residuals=moving.cast(np.linalg.norm(misses, axis=1)),
            p_value=float(p_value) if permutations else None,
            _motion=motion,
            _index=moving.index,
        )


def _standardized(points: Table, name: str, width: int) -> tuple[Floats, Floats, float]:
    """The map about 0, at unit size and with `width` axes; its centre; and its size."""
    places, centre = centred_places(points)
    if not (size := float(np.linalg.norm(places))):
        raise ValueError(f"All rows of {name} lie on one spot, so it has no shape.")
    added = (0, width - points.d)
    return np.pad(places / size, ((0, 0), added)), np.pad(centre, added), size
