import inspect
import os
import re
import subprocess
import sys

import numpy as np
from support import DATA

import lowdim
from lowdim import _kernels


def run(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )


def test_no_extra_is_loaded_by_importing_or_fitting():
    loaded = run(
        "import lowdim, sys; lowdim.sammon(lowdim.datasets.open_box().data);"
        "print(*sys.modules)"
    ).stdout.split()
    assert "lowdim" in loaded
    assert not {"dask", "matplotlib", "pandas", "polars", "sklearn"} & set(loaded)


def test_a_kernel_is_loaded_only_when_it_is_used():
    def kernels_after(code):
        loaded = run(f"import lowdim, sys; {code}; print(*sys.modules)").stdout
        return set(re.findall(r"_kernels\.\w+\._(\w+)_f64_", loaded))

    assert kernels_after("pass") == set()
    assert kernels_after("lowdim.distances([[0], [1]])") == {"matrices", "pairwise"}


def test_a_missing_extra_names_the_command_that_installs_it():
    for package, use, extra in (
        ("matplotlib", "plot.scatter([[0, 1], [1, 0]])", "plot"),
        ("sklearn", "estimators.Sammon", "sklearn"),
    ):
        code = (
            f"import sys; sys.modules[{package!r}] = None; import lowdim; lowdim.{use}"
        )
        assert f'pip install "lowdim[{extra}]"' in run(code).stderr


def test_the_environment_chooses_the_build():
    code = "import lowdim; lowdim.show_config()"
    narrowest = _kernels.BUILDS[-1]
    assert f"kernels: {narrowest}" in run(code, LOWDIM_KERNELS=narrowest).stdout
    assert f"kernels: {_kernels.BUILDS[0]}" in run(code, LOWDIM_KERNELS="").stdout
    assert "choose from" in run(code, LOWDIM_KERNELS="fastest").stderr


def test_subnormal_numbers_survive_the_import():
    assert np.float64(1e-308) / 100 > 0


def test_every_public_name_is_listed():
    public = {name for name in vars(lowdim) if name[0] != "_"}
    assert public - {"estimators", "plot"} == set(lowdim.__all__) - {"__version__"}


def test_the_environment_can_switch_bars_off():
    code = "import lowdim; lowdim.cca(lowdim.datasets.open_box().data, progress=True)"
    finished = run(code, TQDM_DISABLE="1")
    assert (finished.returncode, finished.stderr) == (0, "")


def test_a_released_pickle_opens_before_anything_is_imported():
    path = DATA / "format_1" / "pickles.xz"
    code = f"import lzma, pickle; pickle.load(lzma.open({str(path)!r}))"
    assert run(code).returncode == 0


def test_an_editor_finds_whole_docstrings_in_the_installed_source():
    source = inspect.getsource(lowdim.sammon) + inspect.getsource(lowdim.Projection)
    assert "p : int, default 2" in source and not re.search(r"(?m)^ +\$\w+$", source)
