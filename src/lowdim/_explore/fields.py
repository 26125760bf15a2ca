"""What the page shows of each row: its label, its fields and its picture."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from lowdim._assess.groups import holds_classes, read_entries
from lowdim._core.threads import spans
from lowdim._core.types import Data, Ints
from lowdim._data.classes import means_unknown
from lowdim._data.columns import as_cells
from lowdim._data.matching import match_rows, row_index, row_order
from lowdim._data.variables import Variable, read_variable, split_variables
from lowdim._explore.packing import narrowed, packed_size

# Pictures are shrunk to between so many pixels a side. The larger is about the size at
# which they are shown, and below the smaller a sample of the rows says more.
IMAGE_SIDES = (32, 96)

# Within those limits, all the pictures together have this many values.
IMAGE_VALUES = 24_000_000

# Count on at most this compression ratio, since the browser holds pictures unpacked.
MOST_COMPRESSION = 10

HEX_COLOR = re.compile(r"#[0-9a-fA-F]{6}")


class Field(NamedTuple):
    """With `is_text`, the variable is a category of texts, which can be searched."""

    name: str
    variable: Variable
    is_text: bool

    @property
    def codes(self) -> Ints | None:
        """Of classes. The code after the last level's stands for missing."""
        if self.variable.kind != "category":
            return None
        count = len(self.variable.levels)
        return np.nan_to_num(self.variable.values, nan=count).astype(np.intp)

    def bytes_per_row(self, sample: Ints) -> float:
        content = self.content(sample)
        parts = (content.get(name) for name in ("values", "codes", "levels"))
        return sum(packed_size(part) for part in parts if part is not None) / len(
            sample
        )

    def content(self, rows: Ints) -> dict[str, Any]:
        """For the page. A level that none of these rows has is left out."""
        kind, values, levels, zone = self.variable[:4]
        if kind != "category":
            zone = None if zone is None else str(zone)
            return {
                "name": self.name,
                "kind": kind,
                "values": values[rows],
                "zone": zone,
            }
        known = ~np.isnan(values[rows])
        used, positions = np.unique(values[rows][known], return_inverse=True)
        codes = np.full(len(rows), len(used))
        codes[known] = positions
        texts = [str(levels[int(code)]) for code in used]
        is_noise = means_unknown(levels)[used.astype(np.intp)]
        return {
            "name": self.name,
            "kind": "classes",
            "codes": narrowed(codes),
            "levels": texts,
            "noise": int(is_noise.argmax()) if is_noise.any() else None,
            "isText": self.is_text,
            "areColors": all(map(HEX_COLOR.fullmatch, texts)),
        }


def read_fields(
    fields: Data, color: Any, of: Data, n: int
) -> tuple[list[Field], int | None]:
    """The fields of the n rows `of` a map, and which of them colours it at first."""
    named = [] if fields is None else split_variables(match_rows(fields, of, "fields"))
    found = [_field(name, cells, of, n, f"The field {name!r}") for name, cells in named]
    if color is None:
        return found, None
    names = [field.name for field in found]
    if np.isscalar(color):
        if str(color) not in names:
            listed = ", ".join(map(repr, names[:20])) or "none"
            raise ValueError(
                f"color must be a value for each row, or the name of a field, not "
                f"{color!r}. The fields are: {listed}."
            )
        return found, names.index(str(color))
    own = _field(None, color, of, n, "color")
    for at, field in enumerate(found):  # As with fields=frame, color=frame.kind.
        is_equal = np.array_equal(field.variable.values, own.variable.values, True)
        if is_equal and field.variable.levels == own.variable.levels:
            return found, at
    return [*found, own], len(found)


def with_texts(fields: list[Field], texts: list[str]) -> list[Field]:
    """The fields, and the texts that explain the map unless one holds them already."""
    distinct = set(texts) - {""}
    if any(distinct.issubset(field.variable.levels) for field in fields):
        return fields
    return [*fields, Field("text", _as_text([x or None for x in texts]), is_text=True)]


def read_labels(of: Data) -> Field | None:
    """The rows' labels, unless they are 0, 1, 2, …"""
    index = row_index(of)
    if index is None or (labels := index.tolist()) == list(range(len(index))):
        return None
    if index.nlevels > 1:
        labels = [", ".join(map(str, label)) for label in labels]
    return Field(str(index.name or "label"), _as_text(labels), is_text=True)


def _field(name: str | None, cells: Any, of: Data, n: int, what: str) -> Field:
    cells = match_rows(cells, of, what)
    try:
        variable, title = read_entries(cells, n, f"{what} must have one entry")
    except TypeError:  # Its cells are lists, or other such objects.
        variable, title = _as_text(cells), None
    is_text = any(isinstance(level, str) for level in variable.levels)
    if holds_classes(variable):
        variable = variable.as_category()
    unnamed = "class" if variable.kind == "category" else "value"
    return Field(name or title or unnamed, variable, is_text)


def _as_text(cells: Any) -> Variable:
    cells = cells if isinstance(cells, list) else as_cells(cells)
    return read_variable([None if cell is None else str(cell) for cell in cells])


class Images:
    """A picture of each row, which is read only for the rows that the page holds."""

    def __init__(self, images: Any, X: Data, of: Data, n: int) -> None:
        if not hasattr(images, "shape"):
            images = np.asarray(images)
        # An array of images has no labels, so take it to be in the order of X.
        self._order = None if X is None else row_order(X, of, "X")
        shape, count = images.shape, n if self._order is None else len(X)
        is_picture = len(shape) == 3 or (len(shape) == 4 and shape[3] in (1, 3, 4))
        if (
            not is_picture
            or shape[0] != count
            or 0 in shape
            or images.dtype.kind not in "biuf"
        ):
            raise ValueError(
                f"images must be numbers of shape ({count}, height, width) or "
                f"({count}, height, width, 3), not {images.dtype} of shape {shape}. "
                "Reshape flat rows."
            )
        self._images = images
        side = np.clip(math.sqrt(IMAGE_VALUES / n / math.prod(shape[3:])), *IMAGE_SIDES)
        self._step = math.ceil(max(shape[1:3]) / side)

    def bytes_per_row(self, sample: Ints) -> float:
        pixels = self.content(sample)["pixels"]
        return max(packed_size(pixels), pixels.size / MOST_COMPRESSION) / len(sample)

    def content(self, rows: Ints) -> dict[str, Any]:
        """8-bit pixels. All pictures share one scale, from black to white."""
        rows = rows if self._order is None else self._order[rows]
        blocks = spans(len(rows), cost=math.prod(self._images.shape[1:]))
        pixels = np.concatenate([self._shrunk(rows[block]) for block in blocks])
        known = pixels[np.isfinite(pixels)]
        low, high = (known.min(), known.max()) if known.size else (0, 0)
        is_photo = pixels.shape[3] > 1 or self._images.dtype == np.uint8
        if is_photo and 0 <= low <= high <= 255:  # Keep a photo's own brightness.
            low, high = 0, 1 if high <= 1 else 255
        pixels = np.nan_to_num((pixels - low) * (255 / ((high - low) or 1)))
        _, height, width, channels = pixels.shape
        return {
            "pixels": pixels.clip(0, 255).round().astype(np.uint8),
            "height": height,
            "width": width,
            "channels": channels,
        }

    def _shrunk(self, rows: Ints) -> Any:
        """Each square of pixels becomes their mean."""
        pixels: Any = np.asarray(self._images[rows], np.float32)
        pixels = pixels.reshape(*pixels.shape[:3], -1)
        for axis in (1, 2) if self._step > 1 else ():
            starts = np.arange(0, pixels.shape[axis], self._step)
            sizes = np.diff(starts, append=pixels.shape[axis]).astype(np.float32)
            sums = np.add.reduceat(pixels, starts, axis)
            pixels = sums / sizes.reshape(-1, *[1] * (3 - axis))
        return pixels
