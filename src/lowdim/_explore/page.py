"""The page as one HTML text."""

import dataclasses
import functools
import html
import sys
import tempfile
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from string import Template

from lowdim._core.extras import import_extra
from lowdim._core.files import File, writing

# Each may use what those before it define.
SCRIPTS = (
    "data.js",
    "text.js",
    "fields.js",
    "contrast.js",
    "colors.js",
    "names.js",
    "map.js",
    "panel.js",
    "main.js",
)
STYLES = ("page.css", "panel.css", "narrow.css")
BOKEH = ("bokeh.min.js", "bokeh-gl.min.js", "bokeh-api.min.js")

# In a notebook. It fits the window of a laptop.
FRAME_PIXELS = 660


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Page:
    """What `explore` made. A notebook displays it, as a cell's last value."""

    _title: str
    _data: str

    def save(self, path: File) -> None:
        """Write one HTML file, which opens offline and makes no request.

        Parameters
        ----------
        path : str, path-like, or file opened with mode "wb"
            Where to write. A file that is there is replaced.
        """
        with writing(path) as stream:
            stream.write(self._html().encode())

    def show(self) -> None:
        """Display the page in a notebook, or else open it in the browser.

        The browser gets a file in the temporary folder, which only you can read.
        """
        ipython = sys.modules.get("IPython")
        is_kernel = ipython and hasattr(ipython.get_ipython(), "kernel")
        if is_kernel and "spyder_kernels" not in sys.modules:
            # A kernel cannot tell a notebook from a console, which shows only the text.
            text = "This console cannot display the page. Write it with save(path)."
            forms = {"text/html": self._repr_html_(), "text/plain": text}
            import_module("IPython.display").display(forms, raw=True)
            return
        import webbrowser  # It is slow to import, and seldom needed.

        with tempfile.NamedTemporaryFile(
            prefix="lowdim-", suffix=".html", delete=False
        ) as file:
            file.write(self._html().encode())
        if not webbrowser.open(Path(file.name).as_uri()):
            print(f"No browser was found. The page is at {file.name}")

    def _repr_html_(self) -> str:
        # One character beyond Latin-1 would double the size that marimo counts.
        page = html.escape(self._html()).encode("ascii", "xmlcharrefreplace").decode()
        # The sandbox keeps the page's script and the notebook's apart.
        return (
            f'<iframe srcdoc="{page}" title="lowdim" '
            f'sandbox="allow-scripts allow-downloads" style="width: 100%; height: '
            f"{FRAME_PIXELS}px; border: 1px solid #d9dde3; border-radius: 8px; "
            'box-sizing: border-box"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<Page: {self._title!r}. Call show() or save(path)>"

    def _html(self) -> str:
        title = self._title.encode(errors="replace").decode()
        return Template(_asset("page.html")).substitute(
            title=html.escape(title),
            style="\n".join(map(_asset, STYLES)),
            bokeh=bokeh_script(),
            data=self._data,
            script="\n".join(map(_asset, SCRIPTS)),
        )


@functools.cache
def bokeh_script() -> str:
    """BokehJS as its wheel ships it, with its licence."""
    folder = files(import_extra("bokeh")) / "server" / "static" / "js"
    return "\n".join((folder / name).read_text("utf-8") for name in BOKEH)


def _asset(name: str) -> str:
    return (files("lowdim._explore") / "assets" / name).read_text("utf-8")
