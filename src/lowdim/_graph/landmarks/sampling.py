"""When a table is too long to use whole, and plain samples of its rows."""

from typing import Any

import numpy as np

from lowdim._core.types import Ints, Landmarks
from lowdim._data.options import check_choice, check_count
from lowdim._data.table import Table

# Up to this many rows, all pairs are measured: a float32 matrix of 400 MB.
EXACT_ROWS = 10_000

# A model that passes over its rows many times learns from at most these.
MOST_TRAINING_ROWS = 100_000
MOST_TRAINING_ENTRIES = 2**25
# However wide the rows are.
FEWEST_TRAINING_ROWS = 5000


def random_rows(n: int, m: int, rng: np.random.Generator) -> Ints:
    """m sorted random numbers below n, or all of them."""
    return np.sort(rng.choice(n, m, replace=False)) if m < n else np.arange(n)


def sample_size(name: str, option: Any, n: int, auto: int, least: int) -> int:
    """How many of n rows an option such as `landmarks` or `sample` asks for."""
    if option is None:
        return n
    if isinstance(option, str):
        check_choice(f"{name}, if not a count or None,", option, ("auto",))
        return n if n <= EXACT_ROWS else min(n, auto)
    return min(n, check_count(name, option, least))


def check_dimension(p: int, n: int) -> int:
    return check_count("p", p, most=max(n, 100), why=f"X has {n} rows")


def landmark_count(landmarks: Landmarks, n: int, p: int, auto: int) -> int:
    """By default, at least ten for each axis of the map."""
    return sample_size("landmarks", landmarks, n, max(auto, 10 * p), p + 1)


def training_size(table: Table) -> int:
    by_width = max(MOST_TRAINING_ENTRIES // table.d, FEWEST_TRAINING_ROWS)
    return min(table.n, MOST_TRAINING_ROWS, by_width)
