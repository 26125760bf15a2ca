"""The compiled loops, each in the build that suits this processor.

A kernel module such as ``pairwise.pyx`` is compiled once for each instruction
set and precision. ``lowdim._kernels.pairwise`` stands for all of these: it holds
the functions of one instruction set, and each runs in the precision of its first
argument.
"""

import functools
import os
import pkgutil
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from lowdim._kernels._cpu import builds

BUILDS = builds()
build = ""


def select(name: str) -> None:
    """Make every kernel module run the named build."""
    global build
    if name not in BUILDS:
        raise ValueError(
            f"LOWDIM_KERNELS={name!r} is no build for this processor. "
            f"Unset it, or choose from {', '.join(BUILDS)}."
        )
    build = name
    compiled: dict[str, dict[str, ModuleType]] = {}
    for found in pkgutil.iter_modules(__path__):
        if found.name.endswith(f"_{name}"):
            kernel, precision, _ = found.name[1:].rsplit("_", 2)
            module = import_module(f"{__name__}.{found.name}")
            compiled.setdefault(kernel, {})[precision] = module
    for kernel, precisions in compiled.items():
        path = f"{__name__}.{kernel}"
        globals()[kernel] = sys.modules.setdefault(path, ModuleType(path))
        vars(sys.modules[path]).update(_members(precisions))


def _members(precisions: dict[str, ModuleType]) -> dict[str, Any]:
    first, *others = precisions.values()
    members = {key: value for key, value in vars(first).items() if key[0] != "_"}
    for key, value in members.items():
        if others and callable(value):
            single, double = (getattr(precisions[each], key) for each in ("f32", "f64"))
            members[key] = _by_precision(single, double)
    return members


def _by_precision(
    single: Callable[..., Any], double: Callable[..., Any]
) -> Callable[..., Any]:
    @functools.wraps(double)
    def kernel(*args: Any, **kwargs: Any) -> Any:
        return (single if args[0].itemsize == 4 else double)(*args, **kwargs)

    return kernel


select(os.environ.get("LOWDIM_KERNELS") or BUILDS[0])
