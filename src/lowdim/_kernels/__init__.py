"""The compiled loops, each in the build that suits this processor.

A kernel module such as ``distances/pairwise.pyx`` is compiled once for each
instruction set and precision. ``lowdim._kernels.distances.pairwise`` stands for all
of these: it holds the functions of one instruction set, and each runs in the
precision of its first argument. They are loaded when one of them is first used.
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

_GROUPS = [
    import_module(f"{__name__}.{found.name}")
    for found in pkgutil.iter_modules(__path__)
    if found.ispkg
]
# The kernel, the precision and the build of each compiled module, by group.
_COMPILED = {
    group: [each.name[1:].split("_") for each in pkgutil.iter_modules(group.__path__)]
    for group in _GROUPS
}
_BUILT = {each[2] for modules in _COMPILED.values() for each in modules}
BUILDS = tuple(name for name in _cpu.builds() if name in _BUILT)
build = ""
dot_products = _cpu.has_dot_products()


class _Kernel(ModuleType):
    def __init__(self, group: ModuleType, kernel: str) -> None:
        super().__init__(f"{group.__name__}.{kernel}")
        self._group, self._kernel, self._loaded = group, kernel, False
        sys.modules[self.__name__] = vars(group)[kernel] = self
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
        # The second replaces the first, for a kernel that has it.
        variants = [build, build + "dot"] if dot_products else [build]
        precisions = {
            each[1]: import_module(f"{self._group.__name__}._{'_'.join(each)}")
            for variant in variants
            for each in _COMPILED[self._group]
            if each[::2] == [self._kernel, variant]
        }
        vars(self).update(_members(precisions), _loaded=True)


_KERNELS = [
    _Kernel(group, kernel)
    for group, modules in _COMPILED.items()
    for kernel in {each[0] for each in modules}
]


def select(name: str) -> None:
    """Make every kernel module run the named build."""
    global build
    if name not in BUILDS:
        raise ValueError(
            f"LOWDIM_KERNELS={name!r} is no build for this processor. "
            f"Unset it, or choose from {', '.join(BUILDS)}."
        )
    build = name
    for module in _KERNELS:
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
