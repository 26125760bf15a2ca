"""What the distances to the neighbours say of the data's density and dimension."""

import numpy as np

from lowdim._core.types import Floats
from lowdim._graph.neighborhoods import Neighborhoods

# A row's radius is its distance to this neighbour, as in `quality`.
RADIUS_RANK = 15

# In deviations of the log radius. A row with weaker links would drift off the map, and
# a few with stronger ones would take most of the attraction.
TIGHTEST, LOOSEST = -2.5, 1.5

# On evenly dense data the log radius varies by chance, by about 0.2 / dimension. It is
# never divided by less than this over the dimension, so that noise is not blown up.
LEAST_DEVIATION = 0.5

# Nor by more than this, so that a wide range of densities is not flattened.
MOST_DEVIATION = 0.4

# The dimension is measured out to this neighbour, to see past noise, for so many rows.
DIMENSION_RANK, DIMENSION_ROWS = 80, 128


def tightness(near: Neighborhoods, density: float) -> Floats:
    """A factor for each row's near links, with a mean of 1.

    Weights by rank or perplexity make all regions equally dense on the map. Rows of
    dense regions get stronger links, and so draw closer together.
    """
    distances = near.distances[:, :RADIUS_RANK]
    known = np.isfinite(distances) & (distances > 0)
    if not known.any():
        return np.ones(len(near))
    logs = np.log(distances, where=known, out=np.full_like(distances, -np.inf))
    radii = logs.max(axis=1)
    radii[np.isinf(radii)] = logs[known].min()
    per_dimension = (radii[:, None] - logs)[known].mean()
    radii = radii[near.indices[:, :RADIUS_RANK]].mean(axis=1, dtype=np.float64)
    deviation = max(radii.std(), LEAST_DEVIATION * per_dimension, 1e-3)
    deviation = min(deviation, MOST_DEVIATION)
    scores = np.clip((radii - radii.mean()) / deviation, TIGHTEST, LOOSEST)
    factors: Floats = np.exp(-density * scores)
    return factors / factors.mean()


def intrinsic_dimension(near: Neighborhoods, rng: np.random.Generator) -> float:
    """The power of the radius by which the count of neighbours usually grows.

    It is a median over rows and ranks, so the jump from a small cluster to the next
    does not count. It is infinite where the distances do not tell.
    """
    rows = rng.permutation(len(near))[:DIMENSION_ROWS]
    k = min(DIMENSION_RANK, len(near) // 4)
    if not near.space.keeps_distances or k <= near.distances.shape[1]:
        distances = near.distances[rows, :k]
    else:
        distances = near.index.from_own(rows, k)[0]
    k = distances.shape[1]
    if k < 4:
        return np.inf
    ranks = np.unique(np.geomspace(k / 4, k, 7).round().astype(int))
    with np.errstate(divide="ignore", invalid="ignore"):
        growth = np.diff(np.log(distances[:, ranks - 1])) / np.diff(np.log(ranks))
    usual = float(np.median(np.nan_to_num(growth, nan=0, posinf=0)))
    return 1 / usual if usual > 0 else np.inf
