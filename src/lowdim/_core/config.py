"""A report of the build in use."""

import platform
from pathlib import Path

import numpy as np
import scipy

from lowdim import _kernels
from lowdim._core.machine import available_cpus

VERSION = (Path(__file__).parents[1] / "VERSION").read_text().strip()


def show_config() -> None:
    """Print the versions, the kernel build and the default number of workers.

    The build is "avx512" or "avx2" on an x86-64 processor that has those instructions,
    and "baseline" elsewhere. Set ``LOWDIM_KERNELS`` before the import to force one.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.show_config()  # doctest: +ELLIPSIS
    lowdim ...
    kernels: ...
    """
    print(
        f"lowdim {VERSION}, NumPy {np.__version__}, SciPy {scipy.__version__}, "
        f"Python {platform.python_version()} on {platform.machine()}\n"
        f"kernels: {_kernels.build}\n"
        f"workers: {available_cpus()}"
    )
