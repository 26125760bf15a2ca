"""The five-layer autoassociative network."""

import dataclasses
import math
import operator
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.numerics.eigen import signs
from lowdim._core.records import record
from lowdim._core.threads import each, running
from lowdim._core.types import Data, Floats, Progress, Seed
from lowdim._data.options import check_count, check_epochs, check_rng
from lowdim._data.rows import read_table
from lowdim._data.table import Table
from lowdim._graph.landmarks.coverage import training_rows
from lowdim._graph.landmarks.sampling import training_size
from lowdim._methods.base.calibration import ROWS_A_PARAMETER, HeldOut, split_rows
from lowdim._methods.base.novelty import Residual
from lowdim._methods.base.placer import Placer
from lowdim._methods.base.projection import Projection, common_fields
from lowdim._methods.linear.network import linear_network, through_half, trained_network
from lowdim._methods.linear.placer import Linear
from lowdim._methods.linear.principal_axes import Axes, check_axis_count, principal_axes


@record("network")
class Network(Placer):
    """y = tanh((x − mean)·first)·second, and x = tanh(y·third)·fourth + mean.

    The last row of each layer holds its biases.
    """

    mean: Annotated[Floats, "d"]
    first: Annotated[Floats, "D h"]
    second: Annotated[Floats, "H p"]
    third: Annotated[Floats, "P h"]
    fourth: Annotated[Floats, "H d"]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.mean), self.second.shape[1]

    @property
    def cost(self) -> float:
        return 8 * (len(self.first) + len(self.second)) + self.first.size / 25

    def place(self, rows: Any) -> Floats:
        return through_half(self.first, self.second, rows - self.mean)

    def restore(self, points: Floats) -> Floats:
        return through_half(self.third, self.fourth, points) + self.mean

    def scorer(self, units: Floats | None) -> Residual:
        return Residual(self, units, rank=len(self.fourth))

    def place_and_measure(self, rows: Any) -> tuple[Floats, Floats]:
        """Also each row's squared distance from its reconstruction."""
        centred = rows - self.mean
        points = through_half(self.first, self.second, centred)
        centred -= through_half(self.third, self.fourth, points)
        return points, np.einsum("ij,ij->i", centred, centred)

    def turned(self, origin: Floats, axes: Floats) -> Self:
        """The same network, with y measured from `origin` along orthonormal `axes`."""
        second = np.vstack([self.second[:-1], self.second[-1] - origin]) @ axes.T
        weights, biases = self.third[:-1], self.third[-1]
        third = np.vstack([axes @ weights, biases + origin @ weights])
        return dataclasses.replace(self, second=second, third=third)

    def _is_consistent(self) -> bool:
        (d, p), hidden = self.shape, self.first.shape[1]
        heights = len(self.first), len(self.second), len(self.third)
        return min(d, hidden, p) > 0 and heights == (d + 1, hidden + 1, p + 1)


@record("autoencoder_result")
class AutoencoderResult(Projection):
    """The map of `autoencoder`: a `Projection` with this field.

    Attributes
    ----------
    mse : float
        The mean squared difference between X and its reconstruction, over all
        entries and in the units of X.
    """

    mse: float

    _figures: ClassVar[tuple[str, ...]] = ("mse",)


# The default schedule, and the fewest and most rows that it presents in all.
EPOCHS = 200
PRESENTED = 30_000, 2_000_000


def autoencoder(
    X: Data,
    p: int = 2,
    *,
    hidden: int | None = None,
    epochs: int | None = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> AutoencoderResult:
    """Train a network to reproduce each row through a bottleneck of p numbers.

    The layers have d, `hidden`, p, `hidden` and d units, with tanh in the two hidden
    ones. The first half is `transform`, and the second `inverse_transform`. Training
    starts from PCA, and if it does not end with a lower error, the result is PCA.

    A penalty on the weights restrains it on small, noisy tables. On those, compare
    it with `pca` on held-out rows all the same.

    The network learns from the leading max(64, 2·hidden) principal components, and
    from a sample if X has over 100,000 rows, or over 5,000 rows and 2²⁵ entries.

    Parameters
    ----------
    X : array-like of shape (N, d)
        The rows to map. Errors count in their units, so give the columns like ones.
    $p
    hidden : int, optional
        The number of units in each hidden layer, at least p. The default is
        max(32, 2p).
    epochs : int, optional
        How many passes over the rows to make. The default is 200, or the nearest
        number that presents between 30,000 and 2,000,000 rows in all.
    $rng
    $workers
    $progress

    Returns
    -------
    AutoencoderResult

    References
    ----------
    Kramer, M. A. (1991). Nonlinear principal component analysis using autoassociative
    neural networks. *AIChE Journal* 37(2), 233-243.

    Examples
    --------
    One number is enough to place a point on a helix:

    >>> import lowdim
    >>> import numpy as np
    >>> t = np.linspace(0, 5, 200)
    >>> X = np.column_stack([np.cos(t), np.sin(t), t / 5])
    >>> lowdim.autoencoder(X, 1).mse < 0.001
    True
    """
    with running(workers, progress):
        table, generator = read_table(X), check_rng(rng)
        p = check_axis_count(p, table)
        hidden = max(32, 2 * p) if hidden is None else check_count("hidden", hidden, p)
        size = training_size(table)
        epochs = _default_epochs(size) if epochs is None else check_epochs(epochs)
        require_memory(
            64 * hidden * (table.d + hidden + 1000),
            f"A network with {hidden:,} hidden units",
            "Lower hidden.",
        )

        axes = principal_axes(table, max(64, 2 * hidden))
        rank = int(np.count_nonzero(axes.variances))
        if rank > p:
            unit = math.sqrt(axes.variances[:p].mean())

            def train(rows: Table, axes: Axes, rng: np.random.Generator) -> Network:
                scores = _sampled_scores(rows, axes, rank, size, rng) / unit
                layers = trained_network(scores, p, hidden, epochs, rng)
                return _on_rows(layers, axes, unit)

            def validate() -> HeldOut:
                seen, unseen = map(table.take, split_rows(table.n))
                own = principal_axes(Table(seen), rank)
                twin = train(Table(seen), own, np.random.default_rng(0))
                return HeldOut.of(twin.scorer(None), seen, unseen)

            # Training takes one thread, so validation can run beside it.
            tasks: list[Callable[[], Any]] = [lambda: train(table, axes, generator)]
            if table.n < ROWS_A_PARAMETER * hidden:
                tasks.append(validate)
            fit = _result(table, *each(operator.call, tasks))
            left_by_pca = axes.total_variance - axes.variances[:p].sum()
            if fit.mse * table.n * table.d < left_by_pca * (table.n - 1):
                return fit
        unit = math.sqrt(axes.variances[0]) or 1.0
        return _result(table, _on_rows(linear_network(p, p, hidden), axes, unit))


def _default_epochs(n: int) -> int:
    fewest, most = PRESENTED
    return math.ceil(min(max(EPOCHS, fewest / n), most / n))


def _sampled_scores(
    table: Table, axes: Axes, rank: int, size: int, rng: np.random.Generator
) -> Floats:
    rows = (
        table.take(training_rows(table, size, rng)) if size < table.n else table.whole()
    )
    basis = axes.components[:rank]
    placer = Linear(mean=axes.mean, encoder=basis, decoder=basis)
    return placer.place_all(Table(rows.astype(np.float64, copy=False)))


def _on_rows(layers: list[Floats], axes: Axes, unit: float) -> Network:
    """From a network on scores / unit, one on the rows, with a map in their units."""
    first, second, third, fourth = layers
    basis = axes.components[: fourth.shape[1]]
    return Network(
        mean=axes.mean,
        first=np.vstack([basis.T @ first[:-1] / unit, first[-1]]),
        second=second * unit,
        third=np.vstack([third[:-1] / unit, third[-1]]),
        fourth=fourth @ basis * unit,
    )


def _result(
    table: Table, network: Network, held_out: HeldOut | None = None
) -> AutoencoderResult:
    """The map is centred and turned to its principal axes, which changes no error."""
    points, squares = table.map(
        network.place_and_measure,
        **network.blocking(table)._asdict(),
        stage="placing rows",
    )
    frame = principal_axes(Table(points), points.shape[1])
    points = (points - frame.mean) @ frame.components.T
    flips = signs(points.T)
    points *= flips
    network = network.turned(frame.mean, frame.components * flips[:, None])
    return AutoencoderResult(
        **common_fields("autoencoder", table, network, points, held_out=held_out),
        mse=float(squares.mean()) / table.d,
    )
