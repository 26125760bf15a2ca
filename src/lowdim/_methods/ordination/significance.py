"""Permutation tests of a constrained ordination, and its adjusted R².

With equal weights, the residuals of the reduced model are shuffled (Freedman and Lane).
Under unequal weights that rejects too often, so the residuals of the variables are
shuffled instead, and weighted anew (ter Braak and te Beest). Either way the code
shuffles the variables' small basis in place of the table, which is equivalent, and
makes many shuffles one matrix product.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from itertools import chain, compress
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.numerics.permutations import (
    Exchange,
    have_partners,
    is_constant_within,
    p_values,
    untestable,
)
from lowdim._core.numerics.rounding import ROUNDING
from lowdim._core.printing import as_text
from lowdim._core.threads import each
from lowdim._core.types import Floats, Frame, Ints
from lowdim._data.labelled import as_frame
from lowdim._data.matching import axis_names
from lowdim._methods.ordination.model import Model
from lowdim._methods.ordination.response import Response, share
from lowdim._methods.ordination.span import COLLINEAR, Regressor, Span, averaging

By: TypeAlias = Literal["term", "margin", "axis"] | None

# From b orders of the rows to two shares of the total for each: what the tested
# regressors explain after the shuffle, and what the whole model does.
_Sums: TypeAlias = Callable[[Ints], tuple[Floats, Floats]]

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
    _by_whole_strata: tuple[str, ...] = ()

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
        lines = [table, f"The residual has {self.residual_df} degrees of freedom."]
        if names := ", ".join(self._by_whole_strata):
            lines.append(f"Tested by shuffling whole strata: {names}.")
        return "\n".join(lines)


class _Hypothesis(NamedTuple):
    """That `tested` adds nothing to `reduced`. `later` only lowers the residual.

    For an `axis`, the statistic is the first eigenvalue of what is added, not the sum.
    """

    reduced: list[Regressor]
    tested: list[Regressor]
    later: list[Regressor]
    axis: bool = False

    def spans(self, roots: Floats) -> tuple[Span, Span, Span]:
        """Of the reduced model, of that with what is tested, and of the whole."""
        reduced = Span.of(roots, self.reduced)
        return reduced, (upto := reduced.plus(self.tested)), upto.plus(self.later)


def permutation_test(
    model: Model, by: By, permutations: int, strata: Ints | None, seed: int
) -> PermutationTest:
    response = model.response.for_many_products()
    whole = model.reduced.plus(model.regressors)
    residual_df = len(model.roots) - whole.rank
    residual = max(1 - share(response, whole), ROUNDING)
    found = PermutationTest({}, {}, {}, {}, residual_df)
    least, by_whole_strata = 0.0, []
    for name, hypothesis in _hypotheses(model, by):
        reduced, upto, _ = hypothesis.spans(model.roots)
        df = rank = upto.rank - reduced.rank
        if hypothesis.axis:
            upto, df = reduced.plus(hypothesis.tested[:1]), 1
        r2 = share(response, upto) - share(response, reduced) if df else 0.0
        found.df[name], found.r2[name] = df, r2
        found.f[name] = found.p_value[name] = np.nan
        if not df:
            continue
        found.f[name] = r2 / df / residual * residual_df
        test = functools.partial(_p_value, permutations=permutations, seed=seed)
        if strata is None:
            p_value, by_strata = test(response, hypothesis, None), False
        else:
            p_value, by_strata = _with_strata(test, response, hypothesis, rank, strata)
        if p_value is None:
            raise untestable(repr(name) if by else "The model")
        by_whole_strata += [name] * by_strata
        # An axis is significant only if those before it are.
        found.p_value[name] = least = max(p_value, least * hypothesis.axis)
    return dataclasses.replace(found, _by_whole_strata=tuple(by_whole_strata))


def adjusted_r2(model: Model, rng: np.random.Generator | None = None) -> float:
    """That of all the variables, less that of those given.

    What chance would explain has a formula, or with `rng` is the mean over shuffles.
    """

    def adjusted(span: Span) -> float:
        chance = (span.rank - 1) / (len(span.roots) - 1)
        if rng is not None and chance:
            chance = _share_by_chance(model.response, span, rng)
        return 1 - (1 - share(model.response, span)) / (1 - chance)

    return adjusted(model.whole) - adjusted(model.reduced)


def _share_by_chance(response: Response, span: Span, rng: np.random.Generator) -> float:
    roots, exchange = span.roots, Exchange(len(span.roots))
    count = int(np.clip(SHUFFLED_ROWS // exchange.n, FEWEST_SHUFFLES, MOST_SHUFFLES))
    if span.n_levels > 1:  # These shuffles cannot be batched, so take fewer.
        orders = np.vstack(list(exchange.orders(max(count // 4, FEWEST_SHUFFLES), rng)))
        shuffled = ([each[order] for each in span.regressors] for order in orders)
        return float(np.mean([share(response, Span.of(roots, x)) for x in shuffled]))
    products = functools.partial(
        _reweighted_products, response, Span.of(roots), span.basis
    )
    batches = [
        _in_tasks(products, x, len(span.basis)) for x in exchange.orders(count, rng)
    ]
    return float(_traces(np.vstack(batches)).mean())


def _hypotheses(model: Model, by: By) -> Iterator[tuple[str, _Hypothesis]]:
    given = list(model.reduced.regressors)
    if by is None:
        yield "model", _Hypothesis(given, model.regressors, [])
    elif by == "axis":
        axes = [(vector / model.roots)[:, None] for vector in model.constrained[1]]
        for at, name in enumerate(axis_names(model.rank)):
            yield name, _Hypothesis(given + axes[:at], axes[at:], [], axis=True)
    else:
        terms = list(model.by_term.values())
        for at, name in enumerate(model.by_term):
            before, after = ([*chain(*some)] for some in (terms[:at], terms[at + 1 :]))
            if by == "margin":
                before, after = before + after, []
            yield name, _Hypothesis(given + before, terms[at], after)


def _with_strata(
    test: Callable[[Response, _Hypothesis, Ints], float | None],
    response: Response,
    hypothesis: _Hypothesis,
    rank: int,
    strata: Ints,
) -> tuple[float | None, bool]:
    """The p-value, if there is a valid one, and whether whole strata were shuffled.

    As in a split-plot analysis of variance, a contrast that varies within the strata is
    tested there. One that does not is tested among the strata's means.
    """
    reduced, upto, _ = _given(strata, hypothesis).spans(_roots_of(response))
    rank_within, found = upto.rank - reduced.rank, []
    if rank_within:
        found.append(test(response, hypothesis, strata))
    if rank_within == rank:
        return found[0], False
    if hypothesis.axis and rank_within:
        raise ValueError(
            "The axes cannot be tested with these strata, because they mix variables "
            "that vary within the strata with others that do not. Test by 'term'."
        )
    between, sizes = None, np.bincount(strata)
    if have_partners(sizes):
        means = functools.partial(_means_of, strata, response.weights)
        given, tested, later = (list(map(means, part)) for part in hypothesis[:3])
        of_means = _Hypothesis(given, tested, later, hypothesis.axis)
        blocks = np.unique(sizes, return_inverse=True)[1]
        between = test(response.of_means(strata), of_means, blocks)
    # Bonferroni's rule joins the two tests of a model that has both kinds of contrast.
    valid = [p_value for p_value in [*found, between] if p_value is not None]
    return min(len(valid) * min(valid), 1.0) if valid else None, between is not None


def _given(strata: Ints, hypothesis: _Hypothesis) -> _Hypothesis:
    return hypothesis._replace(reduced=[strata, *hypothesis.reduced])


def _with_orthogonal_later(hypothesis: _Hypothesis, roots: Floats) -> _Hypothesis:
    """Without the later regressors that overlap the tested ones.

    The tested ones get the credit for any overlap. Within a stratum's few rows that is
    large by chance, and against a residual without the later effect it would look real.
    """
    if not hypothesis.later:
        return hypothesis
    reduced = Span.of(roots, hypothesis.reduced)
    tested = reduced.added(hypothesis.tested)
    overlaps = (reduced.added([each]) @ tested.T for each in hypothesis.later)
    are_apart = [np.linalg.norm(overlap) < COLLINEAR for overlap in overlaps]
    return hypothesis._replace(later=list(compress(hypothesis.later, are_apart)))


def _means_of(strata: Ints, weights: Floats, regressor: Regressor) -> Regressor:
    if regressor.ndim == 2:
        return averaging(strata, weights) @ regressor
    if is_constant_within(regressor, strata):
        return regressor[np.unique(strata, return_index=True)[1]]
    members = csr_array((np.ones(len(strata)), (np.arange(len(strata)), regressor)))
    return (averaging(strata, weights) @ members).toarray()


def _p_value(
    response: Response,
    hypothesis: _Hypothesis,
    strata: Ints | None,
    *,
    permutations: int,
    seed: int,
) -> float | None:
    """By shuffles within the strata. None if no degree of freedom is left for that."""
    roots = _roots_of(response)
    if strata is not None and (hypothesis.reduced or hypothesis.later):
        # A shuffle leaves the differences between strata where they are. Fitted along
        # with the other variables, they would bias the residuals that are shuffled.
        hypothesis = _with_orthogonal_later(_given(strata, hypothesis), roots)
    reduced, upto, whole = hypothesis.spans(roots)
    if whole.rank == len(roots):
        whole, hypothesis = upto, hypothesis._replace(later=[])
    within = upto if strata is None else upto.plus([strata])
    fixed = reduced if strata is None else reduced.plus([strata])
    if within.rank == fixed.rank or upto.rank == len(roots):
        return None

    if np.ptp(roots) > ROUNDING:
        sums = _shuffling_variables(response, hypothesis, reduced, upto)
    else:
        sums = _shuffling_residuals(response, hypothesis, strata, reduced, upto, whole)
    left = 1 - share(response, reduced)

    def statistic(orders: Ints) -> Floats:
        """It rises with F, but stays between 0 and 1 even where F is infinite."""
        tested, explained = sums(orders)
        residual = np.maximum(left - explained, 0)
        return (tested / (np.abs(tested) + residual + ROUNDING))[:, None]

    width = len(whole.basis) + 1
    shared = functools.partial(_in_tasks, statistic, width=width)
    exchange, rng = Exchange(len(roots), strata), np.random.default_rng(seed)
    least = BATCH_TASKS * _task_size(width, len(roots))
    return float(p_values(shared, exchange, permutations, rng, least)[0])


def _shuffling_residuals(
    response: Response,
    hypothesis: _Hypothesis,
    strata: Ints | None,
    *spans: Span,
) -> _Sums:
    """Freedman and Lane's scheme, for the reduced, the tested and the whole span."""
    reduced, upto, _ = spans
    # Spans that absorb the same category share the basis of the last of them.
    last = {span.n_levels: span for span in spans}
    between_levels = {
        count: response.between_shuffled(span, reduced)
        for count, span in last.items()
        if count > 1 and (strata is None or not is_constant_within(span.codes, strata))
    }

    def products_of(span: Span, orders: Ints) -> Floats:
        moved = span.basis.take(orders, axis=1).transpose(1, 0, 2)
        if reduced.rank > 1:  # No shuffle gives a centred vector a mean.
            moved = reduced.without(moved.reshape(-1, len(span.roots))).reshape(
                moved.shape
            )
        return response.products(moved) / (response.total or 1)

    def sums(orders: Ints) -> tuple[Floats, Floats]:
        products = {count: products_of(span, orders) for count, span in last.items()}
        between = {count: shares(orders) for count, shares in between_levels.items()}
        before, with_tested, explained = (
            between.get(span.n_levels, 0)
            + _traces(products[span.n_levels], len(span.basis))
            for span in spans
        )
        if hypothesis.axis:
            own = slice(len(reduced.basis), len(upto.basis))
            return _first_eigenvalues(products[upto.n_levels][:, own, own]), explained
        return with_tested - before, explained

    return sums


def _shuffling_variables(
    response: Response, hypothesis: _Hypothesis, reduced: Span, upto: Span
) -> _Sums:
    """Ter Braak and te Beest's scheme."""
    tested = reduced.added(hypothesis.tested)
    basis, k = np.vstack([tested, upto.added(hypothesis.later)]), len(tested)
    measure = _first_eigenvalues if hypothesis.axis else _traces

    def sums(orders: Ints) -> tuple[Floats, Floats]:
        products = _reweighted_products(response, reduced, basis, orders)
        return measure(products[:, :k, :k]), _traces(products)

    return sums


def _reweighted_products(
    response: Response, reduced: Span, basis: Floats, orders: Ints
) -> Floats:
    """B·G·Bᵀ over the total, for each shuffle B of the basis, orthonormalised."""
    (k, n), roots = basis.shape, reduced.roots
    moved: Floats = (basis / roots).take(orders, axis=1).transpose(1, 0, 2) * roots
    moved = reduced.without(moved.reshape(-1, n)).reshape(-1, k, n)
    # Cholesky is Gram-Schmidt, which keeps the tested vectors first. The ridge covers a
    # shuffle that makes one of them collinear with the others.
    gram = moved @ moved.transpose(0, 2, 1)
    gram += 10 * ROUNDING * (1 + gram) * np.eye(k)
    mixes = np.linalg.inv(np.linalg.cholesky(gram))
    products = response.products(moved) / (response.total or 1)
    return mixes @ products @ mixes.transpose(0, 2, 1)


def _roots_of(response: Response) -> Floats:
    return np.sqrt(response.weights / response.weights.sum())


def _traces(products: Floats, k: int | None = None) -> Floats:
    return np.einsum("bkk->b", products[:, :k, :k])


def _first_eigenvalues(products: Floats) -> Floats:
    return np.linalg.eigvalsh(products)[:, -1]


def _in_tasks(task: Callable[[Ints], Floats], orders: Ints, width: int) -> Floats:
    size = _task_size(width, orders.shape[1])
    return np.vstack(each(task, np.split(orders, range(size, len(orders), size))))


def _task_size(k: int, n: int) -> int:
    return max(1, min(TASK_VECTORS, TASK_ENTRIES // n) // k)
