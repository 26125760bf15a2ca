"""The paths by which the pickles of earlier releases name classes and functions.

A record pickles as its kind and its fields, so its class may move freely. Anything
else pickles as a module and a name, and that module must stay importable.
"""

import sys

# Each old module, and the one that now holds its names.
MOVED = {
    "_core.table": "_data.table",
    "_input.labels": "_data.labels",
    "_input.mixed": "_data.mixed",
    "_input.table": "_data.table",
    "_spaces.mixed": "_data.mixed",
    "_storage.records": "_core.records",
}

# Old modules of which a pickle can name only what `lowdim` itself exports.
EXPORTED = [
    "_assess.dispersion",
    "_geometry.distances",
    "_ordination.significance",
    "_runtime.warnings",
    "_spaces.metrics",
]


def alias_released_modules() -> None:
    package = sys.modules["lowdim"]
    for old, new in MOVED.items():
        sys.modules[f"lowdim.{old}"] = sys.modules[f"lowdim.{new}"]
    # Each method once had a module of its own name in `_methods`.
    for old in [*EXPORTED, *(f"_methods.{name}" for name in package.__all__)]:
        sys.modules.setdefault(f"lowdim.{old}", package)
