"""A short name for each group, from the features that set it apart."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from lowdim._assess.features import Contrast, Features
from lowdim._core.types import Ints

# A name must fit on a cluster, so it has this many features at most.
MOST_PHRASES = 3

# They are chosen among this many, since several may share a column or a stem.
CANDIDATES = 30

# A feature joins the first in a name only if it has this share of the first's score.
LEAST_SCORE = 0.4

# A feature must hold for this share of the group. Texts on one subject use many
# different words for it, so a word or another sparse feature needs less.
LEAST_SHARE = 0.25
LEAST_SPARSE_SHARE = 0.05

# A group on many subjects has no such word. It is then called mixed, and named by words
# that hold for this share.
LEAST_MIXED_SHARE = 0.01

# A smaller effect never sets a group apart, and a larger one always does. In between,
# it must exceed what chance would give to the best of so many features.
EFFECTS = (0.3, 1.0)

# What stands before a feature of each kind, for a negative and for a positive effect.
PREFIXES = {"number": ("low ", "high "), "date": ("early ", "late ")}

NOTHING = "nothing stands out"


class Phrase(NamedTuple):
    """One feature of a name, and its mean in the group."""

    text: str
    feature: int
    mean: float


def name_groups(
    features: Features, members: Mapping[Any, Ints], contrasts: Mapping[Any, Contrast]
) -> dict[Any, str]:
    """No two groups get the same name."""
    phrases = {
        group: _distinct(features, _phrases(features, rows, contrasts[group]))
        for group, rows in members.items()
    }
    namesakes = defaultdict(list)
    for group, own in phrases.items():
        namesakes[frozenset(phrase.text for phrase in own)].append(group)
    for shared, groups in namesakes.items():
        if shared and len(groups) > 1:
            among = np.concatenate([members[group] for group in groups])
            for group in groups:
                phrases[group] = _told_apart(
                    features, phrases[group], members[group], among
                )

    names = {
        group: _joined(own) or _vague_name(features, members[group], contrasts[group])
        for group, own in phrases.items()
    }
    uses = Counter(frozenset(name.split(", ")) for name in names.values())
    return {
        group: name if uses[frozenset(name.split(", "))] == 1 else f"{name} ({group})"
        for group, name in names.items()
    }


def _joined(phrases: list[Phrase]) -> str:
    return ", ".join(phrase.text for phrase in phrases)


def _vague_name(features: Features, rows: Ints, contrast: Contrast) -> str:
    """For a group of which no feature sets much apart."""
    is_clear = contrast.effect > _chance(features, rows)
    is_used = contrast.stored >= max(LEAST_MIXED_SHARE, 5 / len(rows))
    is_word = contrast.feature >= features.n_dense
    words = contrast.take(is_clear & is_used & is_word)
    leading = words.leading(CANDIDATES, _scores(features, words)).feature
    phrases = _distinct(features, (Phrase(features.name(x), x, 0) for x in leading))
    return f"mixed: {_joined(phrases)}" if phrases else NOTHING


def _chance(features: Features, rows: Ints) -> float:
    """An effect that even the best feature of as many random rows seldom reaches."""
    return math.sqrt((2 * math.log(len(features.kinds) or 1) + 9) / len(rows))


def _phrases(features: Features, rows: Ints, contrast: Contrast) -> Iterator[Phrase]:
    """What sets the rows apart and holds for much of them, the best first."""
    is_large = np.abs(contrast.effect) >= np.clip(_chance(features, rows), *EFFECTS)
    least = max(LEAST_SPARSE_SHARE, min(2 / len(rows), 1))
    contrast = contrast.take(is_large & (contrast.stored >= least))
    contrast = contrast.leading(CANDIDATES, _scores(features, contrast))
    best = 0.0
    for score, feature, effect, inside, outside in zip(
        _scores(features, contrast), *contrast[:4], strict=True
    ):
        if score <= LEAST_SCORE * best:
            return
        if feature < features.n_dense:
            # It holds for the rows that are nearer the inner mean than the outer one.
            offsets = features.values(feature, rows) - (inside + outside) / 2
            holds = np.sign(effect) * offsets > 0
            if holds.mean() < LEAST_SHARE or features.counts_rows(feature):
                continue
        best = max(best, score)
        prefix = PREFIXES.get(features.kinds[feature], ("not ", ""))[int(effect > 0)]
        yield Phrase(prefix + features.name(feature), feature, inside)


def _scores(features: Features, contrast: Contrast) -> Any:
    """A sparse feature scores more if the group has it often, and others seldom."""
    scores = np.abs(contrast.effect) * np.sqrt(contrast.stored)
    is_sparse = contrast.feature >= features.n_dense
    inside, outside = contrast.inside[is_sparse], contrast.outside[is_sparse]
    with np.errstate(divide="ignore", invalid="ignore"):
        scores[is_sparse] *= np.clip(1 - np.nan_to_num(outside / inside), 0.1, 1) ** 4
    return scores


def _distinct(features: Features, phrases: Iterator[Phrase]) -> list[Phrase]:
    """The first few, each of a column and a stem of its own."""
    chosen: list[Phrase] = []
    for phrase in phrases:
        if not any(_are_alike(features, phrase, other) for other in chosen):
            chosen.append(phrase)
            if len(chosen) == MOST_PHRASES:
                break
    return chosen


def _told_apart(
    features: Features, name: list[Phrase], rows: Ints, among: Ints
) -> list[Phrase]:
    """The name, with what sets the rows apart from the other groups of that name.

    "High" would now mean only higher than in those, so a number is given by its mean.
    """
    for phrase in (*_phrases(features, rows, features.contrast(rows, among)), *name):
        alike = [each for each in name if _are_alike(features, phrase, each)]
        if features.kinds[phrase.feature] in PREFIXES:
            phrase = phrase._replace(text=_with_mean(features, phrase))
        elif alike:
            continue
        if alike:
            return [phrase if each is alike[0] else each for each in name]
        return [*name[: MOST_PHRASES - 1], phrase]
    return name


def _with_mean(features: Features, phrase: Phrase) -> str:
    mean = phrase.mean
    text = f"{mean:.3g}"
    if 100 <= abs(mean) < 1e9:  # Four digits may be a year, so they get no comma.
        text = f"{mean:.0f}" if abs(mean) < 1e4 else f"{mean:,.0f}"
    if features.kinds[phrase.feature] == "date":
        text = str(np.datetime64(int(mean // 1), "D"))
    return f"{features.name(phrase.feature)} ≈ {text}"


def _are_alike(features: Features, a: Phrase, b: Phrase) -> bool:
    if features.column_of[a.feature] == features.column_of[b.feature]:
        return True
    pairs = itertools.product(_words(features, a.feature), _words(features, b.feature))
    return any(_share_a_stem(*pair) for pair in pairs)


def _share_a_stem(a: str, b: str) -> bool:
    """Whether they begin alike, for three letters and two thirds of the shorter."""
    length = max(3, min(len(a), len(b)) * 2 // 3)
    return a[:length] == b[:length]


def _words(features: Features, feature: int) -> list[str]:
    """The ordinary words of a feature's name.

    Codes such as CD3D and x12, and the names of a table's measurements, have none.
    """
    name = features.name(feature)
    is_phrase = " " in name and feature < features.n_dense
    is_code = name != name.lower() or re.search(r"[\d_=.]", name)
    return [] if is_phrase or is_code else name.split()
