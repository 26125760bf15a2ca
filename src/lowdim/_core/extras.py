"""Importing optional packages on use."""

from importlib import import_module
from typing import Any

REQUIREMENTS = {
    "bokeh": "lowdim[explore]",
    "dask": "lowdim[dask]",
    "matplotlib": "lowdim[plot]",
    "pandas": "pandas",
    "sklearn": "lowdim[sklearn]",
    "textalloc": "lowdim[plot]",
}


def import_extra(module: str) -> Any:
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {package}. Install it with: "
            f'pip install "{REQUIREMENTS[package]}"',
            name=package,
        ) from error
