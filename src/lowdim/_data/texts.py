"""Free text, and the words in it, in any language that parts its words by spaces."""

import itertools
import unicodedata
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from lowdim._core.types import Data
from lowdim._data import frames
from lowdim._data.columns import as_cells, is_missing

# A column is prose if its cells average the higher count of words, or average the lower
# count and seldom repeat.
PROSE_WORDS = (3, 6)

# Persian and Indic scripts write these two inside words.
JOINERS = "\u200c\u200d"


class Words(NamedTuple):
    """`matrix` has a 1 where a text has a word. The `vocabulary` is sorted."""

    matrix: csr_array
    vocabulary: list[str]

    def weighted(self) -> csr_array:
        """By inverse document frequency, so that common words count for little."""
        rows = self.matrix
        weights = np.log((rows.shape[0] + 1) / np.bincount(rows.indices))
        values = weights.astype(np.float32)[rows.indices]
        return csr_array((values, rows.indices, rows.indptr), rows.shape)


def as_texts(cells: Data) -> list[str] | None:
    """The strings of a list, a vector or a series, with "" for a missing one.

    It is None for anything else.
    """
    if issparse(cells) or len(getattr(cells, "shape", [0])) != 1:
        return None
    if (series := frames.as_series(cells)) is not None:
        cells = [] if series.dtype.is_numeric() else as_cells(cells).tolist()
    elif isinstance(cells, np.ndarray):
        cells = cells.tolist()
    if not isinstance(cells, list | tuple):
        return None
    others = [cell for cell in cells if not isinstance(cell, str)]
    if len(others) == len(cells) or not all(map(_is_blank, others)):
        return None
    return [cell if isinstance(cell, str) else "" for cell in cells]


def as_prose(column: Any) -> list[str] | None:
    """The texts of a frame's column, if they are prose and not labels."""
    if frames.is_categorical(column) or (texts := as_texts(column)) is None:
        return None
    sample = [text for text in texts[:: len(texts) // 1000 + 1] if text]
    length = sum(len(text.split()) for text in sample) / max(len(sample), 1)
    if length < PROSE_WORDS[0]:
        return None
    is_varied = len(set(texts)) > max(len(texts) / 10, min(len(texts) / 2, 12))
    return texts if is_varied or length >= PROSE_WORDS[1] else None


def words_of(texts: list[str]) -> Words:
    """In lower case and without punctuation. Numbers and lone letters are no words."""
    # One long string, with a null after each text, is split far faster than many.
    joined = " \0 ".join(text.replace("\0", " ") for text in [*texts, ""])
    joined = unicodedata.normalize("NFC", joined).lower()
    breaks = {ord(each): " " for each in set(joined) if not _is_in_word(each)}
    tokens = joined.translate(breaks | {0: "\0"}).split()

    number_of: dict[str, int] = defaultdict(itertools.count(1).__next__, {"\0": 0})
    numbers = np.fromiter(map(number_of.__getitem__, tokens), np.int32, len(tokens))
    vocabulary = sorted(x for x in number_of if len(x) > 1 and not x.isnumeric())
    column_of = np.full(len(number_of), -1, np.int32)
    column_of[[number_of[word] for word in vocabulary]] = range(len(vocabulary))

    columns = column_of[numbers]
    is_word = columns >= 0
    starts = np.append(0, is_word.cumsum()[numbers == 0])
    entries = np.ones(starts[-1], np.float32), columns[is_word], starts
    matrix = csr_array(entries, (len(texts), len(vocabulary)))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return Words(matrix, vocabulary)


def _is_in_word(character: str) -> bool:
    """Letters, digits and marks. A regular expression's \\w would miss the marks."""
    return unicodedata.category(character)[0] in "LMN" or character in JOINERS


def _is_blank(cell: Any) -> bool:
    return np.ndim(cell) == 0 and is_missing(cell)
