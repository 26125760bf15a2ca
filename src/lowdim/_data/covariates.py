"""The arguments that say something of each row: variables, groups and weights."""

from collections.abc import Mapping

import numpy as np

from lowdim._core.types import Data, Floats, Ints
from lowdim._data.matching import match_rows
from lowdim._data.table import Table
from lowdim._data.variables import Variable, read_variable, split_variables


def read_variables(
    variables: Data, reference: Data, n: int, argument: str, of: str = "X"
) -> dict[str, Variable]:
    """Each column by name, in the order of the n rows of the reference."""
    if hasattr(variables, "__array__") and not hasattr(variables, "__len__"):
        variables = np.asarray(variables)
    named = {}
    for name, entries in split_variables(match_rows(variables, reference, argument)):
        if name in named:
            raise ValueError(f"Two variables are named {name!r}. Rename one.")
        if isinstance(variables, Mapping):
            entries = match_rows(entries, reference, name)
        if np.shape(entries) != (n,):
            raise ValueError(
                f"The variable {name!r} of {argument} needs an entry for each of the "
                f"{n} rows of {of}, but has shape {np.shape(entries)}. Check that "
                f"{of} comes first, and that the options have their names."
            )
        named[name] = _checked(read_variable(entries), f"The variable {name!r}")
    if not named:
        raise ValueError(f"{argument} is empty. Give at least one variable.")
    return named


def read_groups(
    groups: Data, reference: Data, n: int, argument: str, of: str = "X"
) -> Variable:
    """A class for every row. Equal numbers are a class too."""
    variable = _only(read_variables(groups, reference, n, argument, of), argument)
    if not variable.known.all():
        raise ValueError(
            f"{argument} is missing at row {variable.known.argmin()}. Drop that row, "
            "or give it a label."
        )
    return variable.as_category()


def read_strata(strata: Data, reference: Data, n: int, of: str = "X") -> Ints | None:
    """The number of the block within which each row may be shuffled."""
    if strata is None:
        return None
    blocks = read_groups(strata, reference, n, "strata", of)
    if len(blocks.levels) == n:
        raise ValueError(
            "strata gives each row a block of its own, so none can be shuffled. Pass "
            "the block, site or subject that rows share."
        )
    # NumPy sorts 16 bits by radix, which makes each shuffle linear in n.
    return blocks.values.astype(np.int16 if len(blocks.levels) < 2**15 else np.intp)


def read_sample_weight(sample_weight: Data, table: Table) -> Floats | None:
    """How many times each row counts.

    Whole weights are counts already. Others are only proportions, so they are scaled
    to add up to Kish's effective number of rows.
    """
    if sample_weight is None:
        return None
    name = "sample_weight"
    variable = _only(read_variables(sample_weight, table, table.n, name), name)
    if variable.levels and set(variable.levels) <= {False, True}:
        weights = np.append(variable.levels, np.nan)[_codes(variable)]
    elif variable.kind in ("number", "whole"):
        weights = variable.values.astype(np.float64)
    else:
        raise TypeError(f"{name} must hold numbers, not a {variable.kind}.")
    if (bad := ~(weights >= 0)).any():
        raise ValueError(
            f"{name} is {weights[bad.argmax()]} at row {bad.argmax()}. Give each row "
            "a weight of 0 or more."
        )
    if np.count_nonzero(weights) < 2:
        raise ValueError(f"{name} is zero for all rows, or all but one. Raise more.")
    if np.all(weights % 1 == 0) and weights.max() <= 2**53:
        return weights
    weights /= weights.max()
    counts: Floats = weights * (weights.sum() / (weights @ weights))
    if counts.sum() <= 1 + 1e-9:
        raise ValueError(f"One row has all of {name}, but for rounding. Even it out.")
    return counts


def _codes(variable: Variable) -> Ints:
    return np.nan_to_num(variable.values, nan=-1).astype(np.intp)


def _only(named: dict[str, Variable], argument: str) -> Variable:
    if len(named) > 1:
        raise ValueError(f"{argument} has {len(named)} columns. Pass only one.")
    return next(iter(named.values()))


def _checked(variable: Variable, subject: str) -> Variable:
    odd = [each for each in variable.levels if isinstance(each, str | complex)]
    if odd and any(isinstance(each, float | complex) for each in variable.levels):
        raise TypeError(
            f"{subject} has {odd[0]!r} among its numbers. Make such entries NaN, or "
            "for classes make all of them text."
        )
    if (infinite := np.isinf(variable.values)).any():
        raise ValueError(
            f"{subject} is infinite at row {infinite.argmax()}. Correct it, or leave "
            "that row out."
        )
    return variable
