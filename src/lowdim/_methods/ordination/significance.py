"""Permutation tests of a constrained ordination, and its adjusted R².

With equal weights, the residuals of the reduced model are shuffled (Freedman and Lane).
Under unequal weights that rejects too often, so the residuals of the variables are
shuffled instead, and weighted anew (ter Braak and te Beest). Either way it is the small
basis that moves and not the table, so many shuffles are one matrix product.
"""

import dataclasses
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from lowdim._core.numerics.permutations import p_values, shuffles
from lowdim._core.printing import as_text
from lowdim._core.threads import each
from lowdim._core.types import Floats, Frame, Ints
from lowdim._data.labelled import as_frame
from lowdim._data.matching import axis_names
from lowdim._methods.ordination.design import bases, without
from lowdim._methods.ordination.model import ROUNDING, Model

By: TypeAlias = Literal["term", "margin", "axis"] | None

# A task multiplies about this many vectors at once, within this many entries.
TASK_VECTORS, TASK_ENTRIES = 256, 2**20
# A batch of shuffles holds enough tasks to share out.
BATCH_TASKS = 8

# R² varies less between the shuffles of more rows, so fewer give its mean.
SHUFFLED_ROWS, FEWEST_SHUFFLES, MOST_SHUFFLES = 50_000, 20, 1000


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PermutationTest:
    """What `ConstrainedResult.test` found for each thing tested. It prints as a table.

    Attributes
    ----------
    df : dict of str to int
        The degrees of freedom. With none, `f` and `p_value` are NaN.
    r2 : dict of str to float
        The share of the total inertia that it explains.
    f : dict of str to float
        The pseudo-F: that share for each degree of freedom, over the residual's.
    p_value : dict of str to float
        The share of the permutations that reach as high an F.
    residual_df : int
        The degrees of freedom that the whole model leaves.
    """

    df: dict[str, int]
    r2: dict[str, float]
    f: dict[str, float]
    p_value: dict[str, float]
    residual_df: int

    def to_frame(self) -> Frame:
        """The printed table as a pandas DataFrame.

        Returns
        -------
        pandas.DataFrame
            A row for each thing tested, with ``df``, ``r2``, ``f`` and ``p_value``.
        """
        return as_frame(self._columns, list(self.df))

    @property
    def _columns(self) -> dict[str, list[float]]:
        names = ("df", "r2", "f", "p_value")
        return {name: list(getattr(self, name).values()) for name in names}

    def __repr__(self) -> str:
        rows = zip(self.df, *self._columns.values(), strict=True)
        table = as_text(["", *self._columns], rows)
        return f"{table}\nThe residual has {self.residual_df} degrees of freedom."


class _Hypothesis(NamedTuple):
    """Three orthogonal bases that together span the whole model."""

    name: str
    reduced: Floats
    tested: Floats
    later: Floats


def permutation_test(
    model: Model, by: By, permutations: int, strata: Ints | None, seed: int
) -> PermutationTest:
    model = dataclasses.replace(model, response=model.response.for_many_products())
    residual = max(1 - model.share(np.vstack(model.term_bases)), ROUNDING)
    found = PermutationTest({}, {}, {}, {}, model.residual_df)
    least = 0.0
    for hypothesis in _hypotheses(model, by):
        name, tested = hypothesis.name, hypothesis.tested[: 1 if by == "axis" else None]
        found.df[name], found.r2[name] = len(tested), model.share(tested)
        found.f[name] = found.p_value[name] = np.nan
        if len(tested):
            found.f[name] = found.r2[name] / len(tested) / residual * model.residual_df
            rng = np.random.default_rng(seed)
            p_value = _p_value(model, hypothesis, by, permutations, strata, rng)
            # An axis is tested only as far as those before it stand.
            found.p_value[name] = least = max(p_value, least * (by == "axis"))
    return found


def adjusted_r2(model: Model, rng: np.random.Generator | None = None) -> float:
    """That of all the variables, less that of those given.

    What chance would explain has a formula, or with `rng` is the mean over shuffles.
    """
    n = len(model.design)

    def adjusted(basis: Floats) -> float:
        chance = len(basis) / (n - 1)
        if rng is not None and len(basis):
            count = int(np.clip(SHUFFLED_ROWS // n, FEWEST_SHUFFLES, MOST_SHUFFLES))
            batches = shuffles((basis / model.roots).T, count, rng)
            products = [_products(model, model.reduced[:1], x, True) for x in batches]
            chance = float(np.einsum("bkk->", np.vstack(products))) / count
        return 1 - (1 - model.share(basis)) / (1 - chance)

    return adjusted(np.vstack(model.term_bases)[1:]) - adjusted(model.reduced[1:])


def _hypotheses(model: Model, by: By) -> Iterator[_Hypothesis]:
    reduced, none = model.reduced, model.reduced[:0]
    if by is None:
        yield _Hypothesis("model", reduced, model.explaining, none)
    elif by == "axis":
        vectors = model.constrained[1]
        for at, name in enumerate(axis_names(model.rank)):
            yield _Hypothesis(
                name, np.vstack([reduced, vectors[:at]]), vectors[at:], none
            )
    else:
        for at, name in enumerate(model.terms.names, 1):
            parts = model.term_bases
            if by == "margin":
                blocks = model.blocks
                blocks.append(blocks.pop(at))
                parts, at = bases(blocks, model.roots), len(blocks)
            later = np.vstack([none, *parts[at + 1 :]])
            yield _Hypothesis(name, np.vstack(parts[:at]), parts[at], later)


def _p_value(
    model: Model,
    hypothesis: _Hypothesis,
    by: By,
    permutations: int,
    strata: Ints | None,
    rng: np.random.Generator,
) -> float:
    _, reduced, tested, later = hypothesis
    left, q = 1 - model.share(reduced), len(tested)
    is_weighted = bool(np.ptp(model.roots) > ROUNDING)
    if is_weighted:
        moved = np.vstack([tested, later]) / model.roots
    else:
        moved = np.vstack([tested, later, reduced[1:]])

    def statistic(shuffled: Floats) -> Floats:
        """It rises with F, and is a share of a whole even where F is infinite."""
        products = _products(model, reduced, shuffled, is_weighted)
        own = products[:, :q, :q]
        if by == "axis":
            explained = np.linalg.eigvalsh(own)[:, -1]
        else:
            explained = np.einsum("bkk->b", own)
        residual = np.maximum(left - np.einsum("bkk->b", products), 0)
        return (explained / (np.abs(explained) + residual + ROUNDING))[:, None]

    least = BATCH_TASKS * _task_size(*moved.shape)
    return float(
        p_values(statistic, moved.T, permutations, rng, strata, least=least)[0]
    )


def _products(model: Model, reduced: Floats, shuffled: Floats, reweigh: bool) -> Floats:
    """B·G·Bᵀ over the total, for (k, b, n) shuffles with the reduced model removed."""
    k, b, n = shuffled.shape

    def of_some(some: slice) -> Floats:
        moved = shuffled[:, some].transpose(1, 0, 2) * (model.roots if reweigh else 1)
        moved = moved.reshape(-1, n)
        if reweigh or len(reduced) > 1:  # G has no part in the intercept alone.
            moved = without(moved, reduced)
        moved = moved.reshape(-1, k, n)
        products = model.response.products(moved) / model.response.total
        if not reweigh:
            return products
        # Gram-Schmidt keeps the tested columns first. A shuffle may lose one of them.
        gram = moved @ moved.transpose(0, 2, 1)
        gram *= 1 + ROUNDING * np.eye(k)
        mixes = np.linalg.inv(np.linalg.cholesky(gram + ROUNDING * np.eye(k)))
        return mixes @ products @ mixes.transpose(0, 2, 1)

    size = _task_size(k, n)
    return np.vstack(each(of_some, [slice(at, at + size) for at in range(0, b, size)]))


def _task_size(k: int, n: int) -> int:
    return max(1, min(TASK_VECTORS, TASK_ENTRIES // n) // k)
