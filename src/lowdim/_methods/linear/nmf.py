"""Non-negative matrix factorization."""

import itertools
from typing import Annotated, ClassVar

import numpy as np

from lowdim._core.machine import require_memory
from lowdim._core.numerics.runs import Run, best_of
from lowdim._core.records import record
from lowdim._core.threads import running
from lowdim._core.types import Data, Floats, Init, Progress, Seed
from lowdim._core.warnings import warn_unless_converged
from lowdim._data.matching import match_rows
from lowdim._data.options import check_choice, check_init, check_rng, check_stopping
from lowdim._data.table import Table
from lowdim._graph.landmarks.coverage import training_rows
from lowdim._graph.landmarks.sampling import training_size
from lowdim._methods.base.projection import Projection, common_fields
from lowdim._methods.linear.nmf_factors import MARGIN, Factorization, Factors
from lowdim._methods.linear.nmf_rows import read_nonnegative
from lowdim._methods.linear.nmf_updates import Loss
from lowdim._methods.linear.nnls import NNLS
from lowdim._methods.linear.principal_axes import check_axis_count


@record("nmf_result")
class NMFResult(Projection):
    """The map of `nmf`: a `Projection` with these fields.

    Attributes
    ----------
    components : ndarray of shape (p, d)
        The parts: non-negative rows of unit length, the most used first. One that
        the fit had no use for is zero.
    relative_error : float
        ‖X − embedding @ components‖ / ‖X‖, in the Frobenius norm under either loss,
        over the known entries.
    converged : bool
        False if the best start ran out of iterations.
    n_iter : int
        How many iterations it took.
    history : ndarray of shape (n_iter,)
        The loss after each: the relative error, or for "kl" the divergence over Σx.
    """

    components: Annotated[Floats, "p d"]
    relative_error: float
    converged: bool
    n_iter: int
    history: Annotated[Floats, "t"]

    _figures: ClassVar[tuple[str, ...]] = ("relative_error",)


def nmf(
    X: Data,
    p: int = 2,
    *,
    loss: Loss = "frobenius",
    init: Init = "auto",
    n_init: int | None = None,
    max_iter: int = 2000,
    tol: float = 1e-5,
    rng: Seed = 0,
    workers: int | None = None,
    progress: Progress = "auto",
) -> NMFResult:
    """Write each row as a non-negative mixture of p non-negative parts.

    X ≈ ``embedding @ components``. Since nothing can cancel, the parts tend to be
    pieces of the rows: strokes of digits, or topics of documents. A row's weights
    are the exact optimum for the parts, in the fit as in `transform`.

    Sparse input stays sparse, and all of its rows shape the parts. Of a dense table,
    a sample does if it has over 100,000 rows, or over 5,000 rows and 2²⁵ entries.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, d)
        Non-negative rows. NaN marks a missing entry, which `inverse_transform` then
        estimates. A row with no known entry gets weights of 0.
    p : int, default 2
        How many parts to find, at most min(N, d).
    loss : "frobenius" or "kl", default "frobenius"
        What to minimise between X and its estimate Y: Σ(x − y)², or the
        Kullback-Leibler divergence Σ x·log(x/y) − x + y, which suits counts.
    init : "auto", "random" or array-like of shape (N, p), default "auto"
        The weights to start from. "auto" takes them from the singular vectors.
    $n_init
    $max_iter
    $tol
    $rng
    $workers
    $progress

    Returns
    -------
    NMFResult

    References
    ----------
    Lee, D. D. and Seung, H. S. (1999). Learning the parts of objects by non-negative
    matrix factorization. *Nature* 401, 788-791.

    Cichocki, A. and Phan, A.-H. (2009). Fast local algorithms for large scale
    nonnegative matrix and tensor factorizations. *IEICE Transactions on Fundamentals*
    E92-A(3), 708-721.

    Ang, A. M. S. and Gillis, N. (2019). Accelerating nonnegative matrix factorization
    algorithms using extrapolation. *Neural Computation* 31(2), 417-439.

    Examples
    --------
    >>> import lowdim
    >>> nan = float("nan")
    >>> fit = lowdim.nmf([[3, 4, 0], [6, 8, 0], [0, 0, 2], [9, nan, 1]], 2)
    >>> fit.components.round(2)
    array([[0.6, 0.8, 0. ],
           [0. , 0. , 1. ]])
    >>> fit.inverse_transform(fit[3:]).round(2)
    array([[ 9., 12.,  1.]])
    """
    with running(workers, progress):
        check_choice("loss", loss, ("frobenius", "kl"))
        n_init, max_iter, tol = check_stopping(n_init, max_iter, tol)
        table = read_nonnegative(X)
        p = check_axis_count(p, table)
        init = match_rows(init, table, "init")
        start = check_init(init, (table.n, p), "p weights for each row of X")
        if not isinstance(start, str) and start.min() < 0:
            raise ValueError("init has a negative weight. Give it non-negative ones.")

        rng = check_rng(rng)
        found = _factorize(table, p, loss, start, n_init, max_iter, tol, rng)
        warn_unless_converged(found.converged, max_iter)
        placer, weights, error = _place(table, _parts(found.state), loss)
        order = np.argsort(-np.einsum("ik,ik->k", weights, weights), kind="stable")
        if np.any(np.diff(order) < 0):  # The sample ranked the parts otherwise.
            placer, weights, error = _place(table, placer.parts[order], loss)
        history = np.array(found.history)
        return NMFResult(
            **common_fields("nmf", table, placer, weights),
            components=table.cast(placer.parts),
            relative_error=error,
            converged=found.converged,
            n_iter=len(history),
            history=table.cast(np.sqrt(history) if loss == "frobenius" else history),
        )


def _factorize(
    table: Table,
    p: int,
    loss: Loss,
    init: str | Floats,
    n_init: int | None,
    max_iter: int,
    tol: float,
    rng: np.random.Generator,
) -> Run[Factors]:
    """The best of several descents, on the rows that shape the parts."""
    size = table.n if table.is_sparse else max(training_size(table), p)
    require_memory(
        64.0 * (size + table.d) * (p + 8) + 8.0 * table.n * p,
        f"Finding {p:,} parts of {table.d:,} columns",
        "Ask for a lower p.",
    )
    rows = training_rows(table, size, rng) if size < table.n else slice(0, table.n)
    problem = Factorization(table.take(rows), p, loss)
    if problem.unit == 0:
        return Run(Factors(np.zeros((size, p)), np.zeros((table.d, p))), [0.0], True)

    if not isinstance(init, str):
        start, n_init = problem.start_from(init[rows]), n_init or 1
    else:
        start = (problem.singular_start if init == "auto" else problem.random_start)(
            rng
        )
    first = problem.descend(*start, max_iter, tol)
    others = problem.restarts(first, n_init, max_iter, tol, rng)
    return best_of(itertools.chain([first], others), MARGIN)


def _place(table: Table, parts: Floats, loss: Loss) -> tuple[NNLS, Floats, float]:
    """The placer, every row's weights, and the relative error."""
    placer = NNLS(parts=parts, loss=loss)
    blocking = placer.blocking(table)._asdict()
    weights, sums = table.map(
        placer.place_and_measure, **blocking, stage="placing rows"
    )
    residual, size = sums.sum(axis=0)
    return placer, weights, float(np.sqrt(max(residual, 0) / (size or 1)))


def _parts(found: Factors) -> Floats:
    lengths = np.linalg.norm(found.H, axis=0)
    uses = np.linalg.norm(found.W, axis=0) * lengths
    parts = found.H / np.where(uses > 0, lengths, np.inf)
    return parts.T[np.argsort(-uses, kind="stable")]
