"""The features for the lasso's comparison, in as many bytes as the page has left."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lowdim._assess.features import Features
from lowdim._core.types import Floats, Ints
from lowdim._drawing.thinning import cell_of
from lowdim._explore.packing import narrowed, packed_size
from lowdim._graph.landmarks.sampling import random_rows

# The bits of a float32's fraction that may be kept. The fewest leave errors of up to
# 3% in a value, which mostly cancel in a mean.
BITS = (23, 15, 7, 5, 4)

# If a column's median is over this many deviations from 0, subtract it before rounding.
FAR_FROM_ZERO = 3

# About this many cells are packed on trial, to tell the size of the whole.
TRIAL_CELLS = 200_000

# Besides its values, a column's name and moments take about this many bytes.
COLUMN_BYTES = 40

# To see which columns a lasso might find, each map is cut into this many regions.
REGIONS = 144

# In a smaller region, the leading features are mostly chance.
LEAST_ROWS = 5


def feature_content(
    features: Features, maps: Sequence[Floats], classes: Sequence[Ints], room: float
) -> tuple[dict[str, Any], list[str]]:
    """What the page holds of the features in `room` bytes, and notes on any loss."""
    columns, notes = np.unique(features.column_of), []
    for bits in BITS:
        if (costs := _costs(features, bits)).sum() <= room:
            break
    else:
        order = np.argsort(-_relevance(features, maps, classes), kind="stable")
        count = max(1, int(np.searchsorted(costs[order].cumsum(), room)))
        notes.append(
            f"Selections are compared on {count:,} of the {len(columns):,} "
            "columns: those that most set a region or a class apart."
        )
        columns = np.sort(columns[order[:count]])
    if bits < BITS[1] and features.source.table is not None:
        notes.append("To fit the page, values are rounded to about two digits.")
    is_sparse = np.isin(columns, features.column_of[features.n_dense :])
    content = _dense(features, columns[~is_sparse], bits)
    if is_sparse.any():
        content["sparse"] = _sparse(features, columns[is_sparse], bits)
    return content, notes


def _dense(features: Features, columns: Ints, bits: int) -> dict[str, Any]:
    numbers, categories = [], []
    for column in columns.tolist():
        name, cells = features.column_name(column), features.cells(column)
        if (levels := features.levels.get(column)) is not None:
            codes = np.nan_to_num(cells, nan=len(levels)).astype(np.intp)
            present = np.bincount(codes, minlength=len(levels))[: len(levels)] > 0
            kept = [level for level, has in zip(levels, present, strict=True) if has]
            codes = np.append(present.cumsum() - 1, len(kept))[codes]
            categories.append({"name": name, "codes": narrowed(codes), "levels": kept})
        else:
            values, origin, unit = _rounded(cells, bits)
            feature = np.argmax(features.column_of == column)
            numbers.append(
                {
                    "name": name,
                    "values": values,
                    "origin": origin,
                    "unit": unit,
                    "deviation": float(features.deviation[feature]),
                    "isDate": features.kinds[feature] == "date",
                }
            )
    return {"numbers": numbers, "categories": categories}


def _sparse(features: Features, columns: Ints, bits: int) -> dict[str, Any]:
    """Words have no values, since each is 1."""
    chosen = np.searchsorted(features.column_of[features.n_dense :], columns)
    rows, deviations = (
        features.sparse[:, chosen],
        features.deviation[features.n_dense + chosen],
    )
    content = {
        "names": [features.column_name(column) for column in columns.tolist()],
        "starts": rows.indptr.astype(np.uint32),
        "columns": narrowed(rows.indices),
        "deviations": deviations,
    }
    if not features.source.texts:
        content["units"] = units = _power_of_two(deviations)
        content["values"] = _with_bits(rows.data / units[rows.indices], bits)
    return content


def _rounded(cells: Floats, bits: int) -> tuple[Floats, float, float]:
    """Values, an origin and a unit, such that cells ≈ origin + unit × values.

    The origin is 0, which keeps zeros and signs, unless that would blur the cells. The
    unit is a power of 2, so that small whole numbers stay exact.
    """
    cells = cells.astype(np.float64)
    known = cells[~np.isnan(cells)]
    origin = float(np.quantile(known, 0.5, method="lower")) if len(known) else 0.0
    if origin and abs(origin) <= FAR_FROM_ZERO * known.std():
        origin = 0.0
    unit = float(_power_of_two(np.abs(known - origin).max(initial=0)))
    return _with_bits((cells - origin) / unit, bits), origin, unit


def _power_of_two(sizes: Any) -> Floats:
    return np.ldexp(1.0, np.frexp(sizes)[1])


def _with_bits(values: Floats, bits: int) -> Floats:
    """As float32 whose other bits are 0, and so take no room once compressed."""
    fractions, exponents = np.frexp(values.astype(np.float32))
    return np.ldexp(np.round(np.ldexp(fractions, bits + 1)), exponents - bits - 1)


def _costs(features: Features, bits: int) -> Floats:
    """About how many bytes each column takes."""
    rows, costs = features.sparse, []
    if (table := features.dense) is not None:
        # A trial of under a few hundred rows would mostly measure zlib's header.
        count = max(TRIAL_CELLS // table.d, 500)
        trial = table.take(random_rows(table.n, count, np.random.default_rng(0)))
        sizes = [packed_size(_rounded(cells, bits)[0]) for cells in trial.T]
        costs.append(np.array(sizes) * table.n / len(trial))
    values = _with_bits(rows.data[:TRIAL_CELLS], bits)
    size = packed_size(values) + packed_size(narrowed(rows.indices[:TRIAL_CELLS]))
    costs.append(np.bincount(rows.indices) * size / max(len(values), 1))
    return COLUMN_BYTES + np.concatenate(costs)


def _relevance(
    features: Features, maps: Sequence[Floats], classes: Sequence[Ints]
) -> Floats:
    """For each column in order, how near it comes to leading some region or class."""
    columns, position = np.unique(features.column_of, return_inverse=True)
    relevance = np.zeros(len(columns))
    few = [codes for codes in classes if codes.max() < REGIONS]
    for codes in [*(cell_of(points, REGIONS) for points in maps), *few]:
        for code in np.flatnonzero(np.bincount(codes) >= LEAST_ROWS):
            contrast = features.contrast(np.flatnonzero(codes == code))
            sizes = np.abs(contrast.effect)
            sizes /= sizes.max(initial=0) or 1
            np.maximum.at(relevance, position[contrast.feature], sizes)
    return relevance
