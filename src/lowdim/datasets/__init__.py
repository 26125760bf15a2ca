"""Small data sets to try the methods on. None needs a download."""

from lowdim.datasets._tables import Dataset, abalone, cities, open_box, swiss_roll

__all__ = ["Dataset", "abalone", "cities", "open_box", "swiss_roll"]
