"""The five-layer autoassociative network."""

import math

import numpy as np

from lowdim._autoencoder.placer import Network
from lowdim._autoencoder.result import AutoencoderResult
from lowdim._autoencoder.training import linear_network, trained_network
from lowdim._input.options import check_count, check_epochs, check_rng
from lowdim._input.rows import read_table
from lowdim._input.table import Table
from lowdim._landmarks.coverage import training_rows
from lowdim._landmarks.sampling import (
    training_size,
)
from lowdim._linear.placer import Linear
from lowdim._model.calibration import ROWS_A_PARAMETER, Refit
from lowdim._model.projection import common_fields
from lowdim._numerics.eigen import signs
from lowdim._numerics.principal_axes import Axes, check_axis_count, principal_axes
from lowdim._runtime.machine import require_memory
from lowdim._runtime.threads import running
from lowdim._runtime.types import Data, Floats, Ints, Progress, Seed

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
            scores = _sampled_scores(table, axes, rank, size, generator) / unit
            layers = trained_network(scores, p, hidden, epochs, generator)

            def refit(some: Table, _: Ints) -> Network:
                own, fixed = principal_axes(some, rank), np.random.default_rng(0)
                kept = _sampled_scores(some, own, rank, some.n, fixed) / unit
                again = trained_network(kept, p, hidden, epochs, fixed)
                return _on_rows(again, own, unit)

            overfits = table.n < ROWS_A_PARAMETER * hidden
            fit = _result(
                table, _on_rows(layers, axes, unit), refit if overfits else None
            )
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
    table: Table, network: Network, refit: Refit | None = None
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
        **common_fields("autoencoder", table, network, points, refit=refit),
        mse=float(squares.mean()) / table.d,
    )
