"""The compiled loops, each in the build that suits this processor.

A kernel module such as ``pairwise.pyx`` is compiled once for each instruction
set and precision. ``lowdim._kernels.pairwise`` stands for all of these: it holds
the functions of one instruction set, and each runs in the precision of its first
argument. They are loaded when one of them is first used.
"""

import functools
import os
import pkgutil
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from lowdim._kernels import _cpu

# The enums of columnwise.pyx, folds.pxd and pairs.pxd, in order. Modules name them as
# they are imported, which must not load a kernel.
ENUMS = {
    "columnwise": ("UNEQUAL", "CANBERRA", "POWERS", "KNOWN_SQUARES", "GOWER"),
    "pairwise": ("EUCLIDEAN", "SQUARES", "MANHATTAN", "CHEBYSHEV", "ROOTS", "PRODUCTS"),
    "stress": ("UNIFORM", "INVERSE", "STEP", "EXPONENTIAL"),
}

# The kernel, the precision and the build of each compiled module.
_COMPILED = [
    tuple(found.name[1:].rsplit("_", 2))
    for found in pkgutil.iter_modules(__path__)
    if "_f32_" in found.name or "_f64_" in found.name
]
BUILDS = tuple(
    name for name in _cpu.builds() if any(name == each[2] for each in _COMPILED)
)
build = ""


class _Kernel(ModuleType):
    def __init__(self, kernel: str) -> None:
        super().__init__(f"{__name__}.{kernel}")
        self._kernel, self._loaded = kernel, False
        for number, name in enumerate(ENUMS.get(kernel, ())):
            setattr(self, name, number)

    def __getattr__(self, name: str) -> Any:
        if not (self._loaded or name.startswith("_")):
            self._load()
        return super().__getattribute__(name)

    def __dir__(self) -> list[str]:
        self._load()
        return list(vars(self))

    def __reduce__(self) -> tuple[Any, ...]:
        # A closure that is sent to a Dask worker takes its globals along.
        return import_module, (self.__name__,)

    def _load(self) -> None:
        precisions = {
            each[1]: import_module(f"{__name__}._{'_'.join(each)}")
            for each in _COMPILED
            if each[::2] == (self._kernel, build)
        }
        vars(self).update(_members(precisions), _loaded=True)


_KERNELS = {kernel: _Kernel(kernel) for kernel, _, _ in _COMPILED}
globals().update(_KERNELS)
sys.modules.update({module.__name__: module for module in _KERNELS.values()})


def select(name: str) -> None:
    """Make every kernel module run the named build."""
    global build
    if name not in BUILDS:
        raise ValueError(
            f"LOWDIM_KERNELS={name!r} is no build for this processor. "
            f"Unset it, or choose from {', '.join(BUILDS)}."
        )
    build = name
    for module in _KERNELS.values():
        if module._loaded:
            module._load()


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
