"""How well a map keeps each row's neighbours, at every size of neighbourhood."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lowdim._assess.layout import layout_and_density
from lowdim._assess.mirrored import Mirrored
from lowdim._assess.reading import Sample, own_metric, read_data_and_map
from lowdim._core.threads import each, running, spans, tick
from lowdim._core.types import Data, Floats, Ints, Progress, Seed
from lowdim._data.options import check_count, check_rng
from lowdim._data.source import Source
from lowdim._data.spaces.metrics import Curvilinear, Metric, straight
from lowdim._graph.landmarks.sampling import EXACT_ROWS, random_rows, sample_size
from lowdim._graph.linking import space_of
from lowdim._kernels.distances import ranks

Part = TypeVar("Part")
Keys = NDArray[np.uint64]

# How many distances are held at once when all rows stream past a few queries.
STREAMED_ENTRIES = 2**24
# Threads share such a block of queries in this many parts. Each takes 64 bytes a row.
STREAMED_PARTS = 4
# Beyond this many columns, measuring the distances takes longer than sorting them.
WIDE = 100


class _Ranking:
    """All rows of one source, in order of their distance from each query row."""

    complete = True  # Pickles of earlier releases lack this attribute.

    def __init__(
        self, source: Source, queries: Ints, rng: np.random.Generator, is_narrow: bool
    ) -> None:
        """The rows of a long table stream past the queries, to spare a float64 copy."""
        self.table, n = source.table, source.table.n
        is_kept = is_narrow and self.table.in_memory
        self.streams = n > EXACT_ROWS and len(queries) < n and not is_kept
        self.rows: Ints = np.arange(n)
        if self.streams and not source.is_graph:
            self.rows = np.union1d(queries, random_rows(self.table.n, EXACT_ROWS, rng))
        self.space, self.complete = space_of(source, self.rows), source.complete

    def distances(self, queries: Ints) -> Floats:
        if not self.streams:
            return self.space.own_distances(queries, np.float64)
        space = self.space.subset(np.searchsorted(self.rows, queries)).detached()
        table, cost = self.table, 8 * space.cost
        if not table.in_memory:
            found = table.map(lambda rows: space.distances(rows, np.float64), cost=cost)
            return np.ascontiguousarray(found.T)
        out = np.empty((len(queries), table.n))

        def fill(rows: slice) -> None:
            out[:, rows] = space.distances(table.take(rows), np.float64).T

        each(fill, spans(table.n, cost, space.least_block))
        return out

    def keys(self, queries: Ints, distances: Floats | None = None) -> Keys:
        """Sorted for each query. They overwrite any `distances` that are given."""
        distances = self.distances(queries) if distances is None else distances
        if not self.complete:  # A row at no known distance is no neighbour.
            distances[distances < 0] = np.inf
        keys = distances.view(np.uint64)
        ranks.make_keys(keys, queries)
        keys.sort()
        return keys


@dataclasses.dataclass(frozen=True)
class _Rankings:
    in_data: _Ranking
    on_map: _Ranking
    queries: Ints

    def compare(
        self, task: Callable[[Keys, Keys], Part], keep: Callable[[Part], Any]
    ) -> None:
        """Pass `keep` the task's result for each block of queries, in order."""
        in_data, space = self.in_data, self.in_data.space
        mirrored = None
        # Between wide rows, computing a distance costs more than keeping it.
        whole = len(self.queries) == in_data.table.n <= EXACT_ROWS
        if whole and space.normed is not None and space.shape[1] > WIDE:
            mirrored = Mirrored(space.normed)

        def of_block(own: Ints, distances: Floats | None = None) -> Part:
            distances = mirrored(own) if mirrored else distances
            return task(in_data.keys(own, distances), self.on_map.keys(own))

        def of_wave(blocks: list[Ints]) -> list[Part]:
            if not in_data.streams:
                return each(of_block, blocks)
            own = np.concatenate(blocks)
            distances = in_data.distances(own)
            parts = spans(len(own), np.inf, -(-len(own) // STREAMED_PARTS))
            return each(lambda some: of_block(own[some], distances[some]), parts)

        waves = mirrored.waves if mirrored else self.waves()
        for done, wave in enumerate(waves, 1):
            for part in of_wave(wave):
                keep(part)
            tick("ranking", done, len(waves))

    def waves(self) -> list[list[Ints]]:
        n, streams = self.in_data.table.n, self.in_data.streams
        # Each block reads all the rows from memory, so wide rows need larger blocks.
        block_rows = 192 if self.in_data.table.d > WIDE else 48
        size = max(1, STREAMED_ENTRIES // n) if streams else block_rows
        blocks = [
            self.queries[at : at + size] for at in range(0, len(self.queries), size)
        ]
        # A wave's blocks run at once. The first runs alone, to fill the spaces' caches,
        # and so does a streamed block, which is shared out within itself.
        return [blocks[:1]] + [
            blocks[at : at + (1 if streams else 32)]
            for at in range(1, len(blocks), 1 if streams else 32)
        ]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Quality:
    """What `quality` found. Entry K − 1 of a curve is for neighbourhoods of K rows.

    Attributes
    ----------
    auc : float
        The area under `r_nx` on a logarithmic scale of K: 1 for a perfect map, and
        about 0 for a random one.
    standard_error : float
        Of `auc`, if it was estimated from a sample. Otherwise 0.
    q_nx : ndarray of shape (N − 1,)
        The share of each row's K nearest neighbours that are so on the map too.
    r_nx : ndarray of shape (N − 2,)
        `q_nx`, rescaled so that a random map scores 0.
    b_nx : ndarray of shape (N − 1,)
        Positive where the map brings rows too close, and negative where it tears.
    lcmc : ndarray of shape (N − 1,)
        `q_nx` less what a random map scores.
    layout : float
        Spearman's correlation between the distances of pairs of rows, in the data and
        on the map. It is 1 at best, and says whether gaps on the map can be read.
    density : float
        The same between the rows' distances to their 15th neighbours. It says whether
        a group that looks tight is tight.
    sample : ndarray or None
        The rows whose neighbourhoods were examined, if not all.
    """

    auc: float
    standard_error: float
    q_nx: Floats
    r_nx: Floats
    b_nx: Floats
    lcmc: Floats
    sample: Ints | None
    _trustworthiness: Floats
    _continuity: Floats
    _rankings: _Rankings

    @property
    def layout(self) -> float:
        return self._correlations[0]

    @property
    def density(self) -> float:
        return self._correlations[1]

    @functools.cached_property
    def _correlations(self) -> tuple[float, float]:
        """They take another pass, so wait until they are asked for."""
        rankings = self._rankings
        with running(progress="auto"):
            return layout_and_density(
                rankings.in_data.distances,
                rankings.on_map.distances,
                rankings.waves(),
                len(self.q_nx) + 1,
            )

    def trustworthiness(self, k: int = 5) -> float:
        """From 0 to 1: how far the k nearest on the map are truly near."""
        return float(self._trustworthiness[self._check(k) - 1])

    def continuity(self, k: int = 5) -> float:
        """From 0 to 1: how far the k truly nearest stay near on the map."""
        return float(self._continuity[self._check(k) - 1])

    def pointwise(self, k: int = 5) -> Floats:
        """The share of its k nearest that each row, or each in `sample`, keeps."""
        k, n = self._check(k), len(self.q_nx) + 1
        kept = np.where(np.arange(n) <= k, 1.0, 0.0)
        shares: list[Floats] = []
        with running(progress="auto"):
            self._rankings.compare(
                lambda a, b: _tally(a, b, kept)[1] / k, shares.append
            )
        return np.concatenate(shares)

    def _check(self, k: int) -> int:
        n = len(self.q_nx) + 1
        return check_count("k", k, most=n - 2, why=f"X has {n} rows")

    def __repr__(self) -> str:
        if self.sample is None:
            return f"<Quality: auc={self.auc:.4f}>"
        return (
            f"<Quality: auc~{self.auc:.4f} ± {self.standard_error:.4f}, "
            f"estimated from {len(self.sample):,} rows>"
        )


def quality(
    X: Data,
    Y: Data,
    *,
    metric: Metric | None = None,
    sample: Sample = "auto",
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> Quality:
    """Score a map by how well it keeps each row's neighbours.

    The scores depend on ranks alone, so they can compare maps from any methods. Tied
    rows count by the mean over all their orders, in the data and on the map, so even
    a perfect map of rows with many ties has an ``auc`` below 1.

    Parameters
    ----------
    X : array-like of shape (N, d)
        The rows, or with ``metric="precomputed"`` their distances.
    Y : array-like of shape (N, p), or Projection
        Their map.
    metric : str, Minkowski, Curvilinear or callable, optional
        The metric on `X`. The default is a result's own, or the base of that if it
        is curvilinear, and otherwise "euclidean". For ``pca(scale=True)`` it is
        "seuclidean", which sees the columns as that fit did.
    sample : "auto", int or None, default "auto"
        Examine the neighbourhoods of this many random rows, among all rows. "auto"
        is exact up to 10,000 rows, and None is always exact.
    $rng
    $workers
    $progress

    Returns
    -------
    Quality

    Examples
    --------
    >>> import lowdim
    >>> X = lowdim.datasets.swiss_roll(1000).data
    >>> lowdim.quality(X, lowdim.isomap(X)).auc > lowdim.quality(X, X[:, :2]).auc
    True
    """
    with running(workers, progress):
        if metric is None:
            metric = straight(own_metric(Y))
            if metric == "precomputed" and hasattr(X, "nnz"):
                metric = Curvilinear(base="precomputed")  # A graph has no other metric.
        source, places = read_data_and_map(X, Y, metric)
        n, generator = places.n, check_rng(rng)
        if n < 3:
            raise ValueError(
                "X has 2 rows, whose ranks cannot differ. It needs at least 3."
            )
        size = sample_size(
            "sample", sample, n, int(np.clip(1e8 // n, 100, 2000)), least=3
        )
        queries = random_rows(places.n, size, generator)
        in_data = _Ranking(source, queries, generator, is_narrow=False)
        on_map = _Ranking(
            Source(places, "euclidean"), queries, generator, is_narrow=True
        )
        return _assess(_Rankings(in_data, on_map, queries), n)


def _tally(in_data: Keys, on_map: Keys, worth: Floats) -> tuple[Floats, Floats]:
    """The kernel's counts and steps, and each row's sum of `worth` over its pairs."""
    n, scores = len(worth), np.empty(len(in_data))
    sums, before = np.zeros((2, n + 1, 4)), np.append(0, np.cumsum(worth))
    for own in spans(len(scores), 5 * n):
        ranks.tally(
            in_data[own], on_map[own], before, sums[0, :n], sums[1], scores[own]
        )
    return sums, scores


def _counts(sums: Floats) -> Floats:
    """By rank, with the steps added up."""
    (up, down, at_r, at_rho), rank = (
        np.cumsum(sums[1], axis=0).T,
        np.arange(len(sums[0])),
    )
    spread = [up + down, up - down, at_r + rank * down, at_rho + rank * up]
    return (sums[0] + np.transpose(spread))[:-1]


def _assess(rankings: _Rankings, n: int) -> Quality:
    K, size = np.arange(1.0, n), len(rankings.queries)
    k = K[:-1]
    # The AUC is linear in the counts of kept pairs, so each pair has a known `worth`.
    per_kept_pair = (n - 1) / (k * k * (n - 1 - k)) / np.sum(1 / k)
    worth = np.pad(np.cumsum(per_kept_pair[::-1])[::-1], 1)
    sums, areas = np.zeros((2, n + 1, 4)), []

    def keep(part: tuple[Floats, Floats]) -> None:
        sums[:] += part[0]
        areas.append(part[1])

    rankings.compare(lambda a, b: _tally(a, b, worth), keep)
    counts = _counts(sums)
    kept, balance, map_side, data_side = np.cumsum(counts[1:], axis=0).T
    q_nx = kept / (K * size)
    r_nx = ((n - 1) * q_nx[:-1] - k) / (n - 1 - k)

    # Trustworthiness and continuity penalise a pair that is within K on one side only
    # by M − K, where M is its larger rank. `no_excess` is the sum of M without those.
    whole = np.arange(1, n)
    no_excess = np.cumsum(whole * counts[1:, 0]) + whole * (whole * size - kept)
    worst = (
        size * np.where(k < n / 2, k * (2 * n - 3 * k - 1), (n - k) * (n - k - 1)) / 2
    )
    spread = np.std(np.concatenate(areas), ddof=1)
    return Quality(
        auc=float(np.sum(r_nx / k) / np.sum(1 / k)),
        standard_error=float(spread * np.sqrt((1 - size / n) / size)),
        q_nx=q_nx,
        r_nx=r_nx,
        b_nx=balance / (K * size),
        lcmc=q_nx - K / (n - 1),
        sample=None if size == n else rankings.queries,
        _trustworthiness=1 - (map_side - no_excess)[:-1] / worst,
        _continuity=1 - (data_side - no_excess)[:-1] / worst,
        _rankings=rankings,
    )
