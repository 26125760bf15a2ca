"""Bringing a stored record up to today's format, one version at a time.

Files and pickles both come through `upgrade`, a record at a time and the innermost
first. Field names are as in a file, without a leading underscore.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

Fields = dict[str, Any]


def _to_format_2(kind: str, fields: Fields) -> Fields:
    of_results: Fields = {"novelty": None} if "placer" in fields else {}
    return of_results | ADDED_IN_2.get(kind, {}) | fields


# For each kind, its new fields, with the values under which it works as it did.
ADDED_IN_2: dict[str, Fields] = {
    "codebook": {"index": None},
    "index_level": {
        "categories": None,
        "ordered": False,
        "right": None,
        "closed": "right",
    },
}


def _to_format_3(kind: str, fields: Fields) -> Fields:
    return ADDED_IN_3.get(kind, {}) | fields


_UNMEASURED = dict.fromkeys(["row_weights", "row_squares", "column_squares"])
_UNHASHED: Fields = {"hashed": False}

ADDED_IN_3: dict[str, Fields] = {
    "attracted": {"widest": 0.0},
    "codebook": {"n_copied": None},
    "direct_space": _UNHASHED,
    "gap_space": _UNHASHED,
    "graph_space": _UNHASHED,
    "indexed_graph_space": _UNHASHED,
    "matrix_space": _UNHASHED | {"fingerprints": None},
    "norm_cells": {"assurance": 0.0},
    "norm_space": _UNHASHED,
    "sne_result": {"supervision": None},
    "sparse_space": _UNHASHED,
    "correspondence_result": _UNMEASURED,
    "novelty": {"centre": None, "stretch": None},
    "pca_result": _UNMEASURED,
}


def _to_format_4(kind: str, fields: Fields) -> Fields:
    if kind in STRESS_PLACERS:
        exponent = -1 if fields["weighting"] == "inverse" else 0
        renamed = {"exponent": exponent, "stands": fields.get("pins")}
        return {"knots": None, "heights": None} | fields | renamed
    if kind in ("metric_cells", "norm_cells"):
        fields = _with_reach_by_rank(kind, fields)
    if kind == "norm_cells":
        fields = _without_sketch(fields)
    if kind == "terms":
        fields = {"terms": fields["names"]} | fields
    if kind == "constrained_result" and (training := fields["training"]) is not None:
        fields = fields | {"training": _with_codes(training, fields["removal"])}
    return ADDED_IN_4.get(kind, {}) | fields


def _with_codes(training: Any, removal: Any) -> Any:
    """A design had a column for each level, and now has one for each variable."""
    levels = (removal.given.levels if removal.given else ()) + removal.terms.levels
    stops = np.cumsum([len(own) or 1 for own in levels])
    blocks = zip(np.split(training.design, stops[:-1], axis=1), levels, strict=True)
    columns = [block.argmax(axis=1) if own else block[:, 0] for block, own in blocks]
    return dataclasses.replace(training, design=np.column_stack(columns) * 1.0)


def _with_reach_by_rank(kind: str, fields: Fields) -> Fields:
    """The reach now shrinks as the root of a cell's rank, and None means exact."""
    n_cells = len(fields["centres" if kind == "norm_cells" else "leaders"])
    most_visits = max(2 * fields["visited"] * n_cells, 2)
    is_exact = kind == "norm_cells" and fields["reach"] > 2
    reach = None if is_exact else fields["reach"] * most_visits**0.5
    return fields | {"reach": reach, "most_visits": n_cells}


def _without_sketch(fields: Fields) -> Fields:
    """A search once shortlisted on a few principal axes, and now does on its points.

    The axes are orthonormal, so the cells stay the same with their centres turned back.
    """
    sketch, centres = fields["sketch"], fields["centres"].astype(float)
    if sketch["axes"] is not None:
        centres = centres @ sketch["axes"]
    centres = centres / sketch["zoom"] + sketch["origin"]
    on_points = {"origin": None, "zoom": 1.0, "surplus": 1.0, "first_reach": None}
    return fields | on_points | {"centres": centres}


STRESS_PLACERS = ("descent", "replay", "transformed_descent", "transformed_replay")

ADDED_IN_4: dict[str, Fields] = {
    "indicators": {"counts": None},
    "lda_result": {"counts": None},
    "terms": {"counts": None},
    "graph_space": {"index": None},
}

# Kinds that have become part of another.
MERGED_KINDS = {
    "indexed_graph_space": "graph_space",
    "transformed_descent": "descent",
    "transformed_replay": "replay",
}

# Kinds that no longer exist. The record that held one gets its fields, as a dict.
RETIRED_KINDS = {"sketch"}

STEPS: list[Callable[[str, Fields], Fields]] = [
    _to_format_2,
    _to_format_3,
    _to_format_4,
]
FORMAT_VERSION = 1 + len(STEPS)


class NewerFormatError(ValueError):
    """A later release wrote this."""


def check_version(version: int, what: str) -> None:
    if version > FORMAT_VERSION:
        raise NewerFormatError(
            f"{what} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade lowdim to open it."
        )


def upgrade(kind: str, fields: Fields, version: int) -> Fields:
    for step in STEPS[version - 1 :]:
        fields = step(kind, fields)
    return fields
