"""Known classes: the links between two of them are weakened, and none is added.

With added links, a map could draw clusters from labels that mean nothing.
"""

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from lowdim._core.types import Floats, Ints

UNKNOWN = -1

Supervision: TypeAlias = Literal["auto"] | float

# Even full trust leaves this share of a link, so that a row whose neighbours are all of
# other classes still has a place.
WEAKEST = 1e-3

# This many labelled rows, but at most half, are held out to test the labels.
HELD_OUT = 2000

# Agreement counts only beyond this many standard errors, so that luck is not trusted.
STANDARD_ERRORS = 2.5

# Labels spread along at most this many links.
LONGEST_WALK = 12

# A row takes a label if its walks meet labels at least this often, as a share of what
# evenly spread labels would give. So a group without labels stays unknown.
LEAST_REACH = 0.3

# Smaller shares of a row's votes are dropped, so that many classes cost no more.
LEAST_VOTE = 0.02


def supervise(
    kinds: Sequence[csr_array], classes: Ints, supervision: Supervision
) -> float:
    """Weaken the links between classes, and return how far the classes are trusted.

    `kinds` holds the matrix of the near links, and then any of far links.
    """
    near = kinds[0]
    trust = earned_trust(near, classes) if supervision == "auto" else float(supervision)
    if trust:
        weaken_between_classes(kinds, spread_classes(near, classes), trust)
    return trust


def classes_of_vertices(codes: Ints, vertex_of: Ints) -> Ints:
    """Equal rows have the class on which their labels agree, if there is one."""
    known = codes != UNKNOWN
    classes = np.full(vertex_of.max() + 1, UNKNOWN)
    classes[vertex_of[known]] = codes[known]
    classes[vertex_of[known & (classes[vertex_of] != codes)]] = UNKNOWN
    return classes


def earned_trust(near: csr_array, classes: Ints) -> float:
    """1 − (1 − κ)², where Cohen's κ says how well held-out labels are predicted."""
    known = np.random.default_rng(0).permutation(np.flatnonzero(classes != UNKNOWN))
    held, others = known[: min(HELD_OUT, len(known) // 2)], classes.copy()
    others[held] = UNKNOWN
    guesses = spread_classes(near, others)[held]
    truths, guesses = classes[held][guesses != UNKNOWN], guesses[guesses != UNKNOWN]
    if not (n := len(guesses)):
        return 0.0
    chance = np.bincount(truths, minlength=classes.max() + 1)[guesses].sum() / n**2
    error = math.sqrt(chance * (1 - chance) / n)
    excess = np.mean(truths == guesses) - chance - STANDARD_ERRORS * error
    return float(1 - (1 - excess / (1 - chance)) ** 2) if excess > 0 else 0.0


def spread_classes(near: csr_array, classes: Ints) -> Ints:
    """Give each unknown row the class that a walk along its links most often meets."""
    n, unknown = len(classes), np.flatnonzero(classes == UNKNOWN)
    if len(unknown) in (0, n):
        return classes
    known = np.flatnonzero(classes != UNKNOWN)
    walks, share = near[unknown], len(known) / n
    _scale_rows(walks, 1 / np.maximum(walks.sum(axis=1), 1e-30))
    labels = np.ones(len(known), np.float32), (np.arange(len(known)), classes[known])
    votes = direct = walks[:, known] @ csr_array(labels)
    onward, length = walks[:, unknown], min(math.ceil(2 / share), LONGEST_WALK)
    for _ in range(length - 1):
        votes = direct + onward @ votes
        totals = _for_each_link(votes.sum(axis=1), votes)
        votes.data *= votes.data >= LEAST_VOTE * totals
        votes.eliminate_zeros()
    reached = votes.sum(axis=1) >= LEAST_REACH * (1 - (1 - share) ** length)
    spread = classes.copy()
    spread[unknown] = np.where(reached, votes.argmax(axis=1).ravel(), UNKNOWN)
    return spread


def weaken_between_classes(
    kinds: Sequence[csr_array], classes: Ints, trust: float
) -> None:
    """Multiply those links by 1 − trust, and rescale each row to its former sum."""
    before = sum(links.sum(axis=1) for links in kinds)
    for links in kinds:
        own, theirs = _for_each_link(classes, links), classes[links.indices]
        between = (own != theirs) & (own != UNKNOWN) & (theirs != UNKNOWN)
        links.data[between] *= max(1 - trust, WEAKEST)
    after = sum(links.sum(axis=1) for links in kinds)
    for links in kinds:
        _scale_rows(links, before / np.maximum(after, 1e-30))


def _scale_rows(links: csr_array, factors: Floats) -> None:
    links.data *= _for_each_link(factors.astype(np.float32), links)


def _for_each_link(of_rows: np.ndarray, links: csr_array) -> np.ndarray:
    return of_rows.repeat(np.diff(links.indptr))
