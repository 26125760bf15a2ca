"""Old import paths. A pickle names a function or a class by the module that held it."""

import sys
from importlib import import_module

MOVED = {
    "_geometry": "_spaces",
    "_geometry.distances": "_methods.distances",
    "_geometry.metrics": "_spaces.metrics",
    "_geometry.quantization": "_quantization",
    "_geometry.quantization.codebook": "_quantization.codebook",
    "_pipeline.stress": "_stress.result",
    "_pipeline.unfolding": "_unfolding.results",
}

for old, new in MOVED.items():
    sys.modules[f"lowdim.{old}"] = import_module(f"lowdim.{new}")
