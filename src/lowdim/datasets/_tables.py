"""The data sets."""

import dataclasses
import itertools
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lowdim._core.types import Floats, Ints, Seed
from lowdim._data.options import check_count, check_positive


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A table of rows, with something to colour them by.

    Attributes
    ----------
    data : ndarray of shape (N, d)
        The rows.
    target : ndarray of shape (N,)
        A number or a label for each row.
    feature_names : tuple of str
        The names of the columns.
    edges : ndarray of shape (E, 2) or None
        For `open_box`, the pairs of rows that are neighbours on its grid.
    flat : ndarray of shape (N, 2) or None
        For `swiss_roll`, each row's place on the unrolled sheet.
    """

    data: Floats
    target: NDArray[Any]
    feature_names: tuple[str, ...]
    edges: Ints | None = None
    flat: Floats | None = None

    def __repr__(self) -> str:
        return f"<Dataset: {len(self.data):,} rows of {', '.join(self.feature_names)}>"


def open_box() -> Dataset:
    """The floor and four walls of the cube [−1, 1]³, on an 8 × 8 × 10 grid.

    No flat map keeps all its distances, so it shows what a method gives up. It is
    the running example of Michel Verleysen's lecture on nonlinear projection (2002).

    Returns
    -------
    Dataset
        316 points with 616 ``edges``. The target is the height.

    Examples
    --------
    >>> import lowdim
    >>> box = lowdim.datasets.open_box()
    >>> box.data.shape, box.edges.shape
    ((316, 3), (616, 2))
    """
    grid = np.array(list(itertools.product(range(8), range(8), range(10))))
    grid = grid[np.isin(grid[:, :2], (0, 7)).any(axis=1) | (grid[:, 2] == 0)]
    steps = np.abs(grid[:, None] - grid).sum(axis=2)
    data = 2 * grid / (7, 7, 9) - 1
    edges = np.argwhere(np.triu(steps == 1))
    return Dataset(data, data[:, 2].copy(), ("x", "y", "z"), edges=edges)


def swiss_roll(n: int = 1000, *, noise: float = 0.0, rng: Seed = 0) -> Dataset:
    """A sheet 21 wide and about 89 long, rolled up one and a half times.

    Parameters
    ----------
    n : int, default 1000
        How many points to draw, uniformly in angle and width.
    noise : float, default 0
        The standard deviation of Gaussian noise on each coordinate.
    rng : int, numpy.random.Generator or None, default 0
        The source of randomness.

    Returns
    -------
    Dataset
        The target is the angle, and ``flat`` holds the unrolled coordinates.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.datasets.swiss_roll(500)
    <Dataset: 500 rows of x, y, z>
    """
    n, generator = check_count("n", n), np.random.default_rng(rng)
    angle = generator.uniform(1.5 * np.pi, 4.5 * np.pi, n)
    width = generator.uniform(0, 21, n)
    data = np.column_stack([angle * np.cos(angle), width, angle * np.sin(angle)])
    data += generator.normal(
        0, check_positive("noise", noise, or_zero=True), data.shape
    )
    arc = (angle * np.hypot(1, angle) + np.arcsinh(angle)) / 2
    return Dataset(data, angle, ("x", "y", "z"), flat=np.column_stack([arc, width]))


def abalone() -> Dataset:
    """Seven measurements of 4,177 abalone shells, and their growth rings.

    From Nash, Sellers, Talbot, Cawthorn and Ford (1994), through the UCI Machine
    Learning Repository, under CC BY 4.0. The column for sex is left out.

    Returns
    -------
    Dataset
        The measurements are raw, so standardise them before taking distances. The
        target is the number of rings, which grows with age.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.datasets.abalone().data.shape
    (4177, 7)
    """
    header, cells = _read("abalone.csv")
    return Dataset(cells[:, :-1].astype(float), cells[:, -1].astype(int), header[:-1])


def cities() -> Dataset:
    """The latitude and longitude, in degrees, of one city in each time zone.

    From ``zone1970.tab`` of the time-zone database, which is in the public domain.

    Returns
    -------
    Dataset
        Ready for ``metric="haversine"``. The target is the zone's name, such as
        "Europe/Paris".

    Examples
    --------
    >>> import lowdim
    >>> world = lowdim.datasets.cities()
    >>> world.data[world.target == "Europe/Paris"].round(1)
    array([[48.9,  2.3]])
    """
    header, cells = _read("cities.csv")
    zones = np.array([f"{region}/{city}" for city, region in cells[:, :2]])
    return Dataset(cells[:, 2:].astype(float), zones, header[2:])


def _read(name: str) -> tuple[tuple[str, ...], NDArray[np.str_]]:
    lines = files("lowdim.datasets").joinpath(name).read_text("utf-8").splitlines()
    header, *rows = (line.split(",") for line in lines)
    return tuple(header), np.array(rows)
