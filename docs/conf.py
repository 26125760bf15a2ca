"""Sphinx settings. Build with: sphinx-build -W docs docs/_build"""

from pathlib import Path

import lowdim

project = "lowdim"
release = lowdim.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_show_copyright = False

default_role = "py:obj"
autodoc_default_options = {"members": True, "exclude-members": "set_fit_request"}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
numpydoc_show_class_members = False
myst_heading_anchors = 2


def show_scripts(app, page, source):
    """Give each script in examples/ a section on the page of examples."""
    if page != "examples":
        return
    for script in sorted(Path(app.srcdir, "examples").glob("*.py")):
        source[0] += (
            f"\n## {script.name}\n\n```{{literalinclude}} examples/{script.name}\n```\n"
        )


def hide_private_constructors(app, what, name, value, options, signature, returns):
    """Results are made by the methods, never by a caller."""
    return ("", None) if what == "class" and " _" in (signature or "") else None


def setup(app):
    app.connect("autodoc-process-signature", hide_private_constructors)
    app.connect("source-read", show_scripts)
