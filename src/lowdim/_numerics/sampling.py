"""How many rows a model learns from, if it must pass over them many times."""

from lowdim._core.table import Table

MOST_ROWS = 100_000
MOST_ENTRIES = 2**25
# However wide the rows are.
FEWEST_ROWS = 5000


def training_size(table: Table) -> int:
    return min(table.n, MOST_ROWS, max(MOST_ENTRIES // table.d, FEWEST_ROWS))
