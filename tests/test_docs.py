"""The examples in the docstrings, the README and the manual all run."""

import doctest
import inspect
import re
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import lowdim

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "DESCRIPTION.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = [lowdim, lowdim.datasets, lowdim.plot, lowdim.estimators]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
    if name not in ("__version__", "datasets")
}
EXAMPLES = {
    test.name: test
    for name, value in (PUBLIC | {m.__name__: m for m in MODULES}).items()
    for test in doctest.DocTestFinder(recurse=inspect.isclass(value)).find(
        value, name, module=False, globs={}
    )
    if test.examples and "._" not in test.name
}


@pytest.fixture(autouse=True)
def scratch_directory_and_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docs/examples").mkdir(parents=True)
    shutil.copy(ROOT / "docs/examples/penguins.csv", "docs/examples")
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.parametrize("name", EXAMPLES)
def test_docstring(name):
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    assert not runner.run(EXAMPLES[name], out=report.append).failed, "".join(report)


@pytest.mark.filterwarnings("ignore:These columns of X only identify")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    text, namespace = page.read_text("utf-8"), {}
    for block in re.finditer(r"(?ms)^```python\n(.*?)^```$", text):
        # Blank lines make a traceback point at the page's own line.
        code = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(code, page, "exec"), namespace)


def test_the_packages_description_needs_no_other_file():
    assert not re.findall(
        r"\]\((?!https:)", (ROOT / "DESCRIPTION.md").read_text("utf-8")
    )


def test_each_public_function_has_an_example():
    functions = {name for name, value in PUBLIC.items() if inspect.isfunction(value)}
    assert functions - set(EXAMPLES) == set()


def test_the_reference_lists_each_public_name():
    reference = (ROOT / "docs/api/index.rst").read_text("utf-8")
    listed, module = set(), None
    for heading, name in re.findall(r"(?m)module:: (\S+)$|^   (\w+)$", reference):
        module = heading or module
        listed |= {f"{module}.{name}"} if name else set()
    assert listed == set(PUBLIC)
