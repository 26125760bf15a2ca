"""Choosing LDA's shrinkage by how it classifies rows that were left out.

Ledoit and Wolf's share gives the best estimate of S_w, which is not the same as the
best map. In a wide table the class means are mostly noise. If the classes differ
along directions in which they also vary most, whitening sinks that signal into the
noise, and far more shrinkage does better.
"""

import numpy as np

from lowdim._core.types import Bools, Floats, Ints

# The shrinkages to try. They crowd towards 1, where a small step matters most.
SHARES = (0.1, 0.3, 0.6, 0.8, 0.9, 0.95, 0.98, 0.99, 1.0)

# Ledoit and Wolf's shrinkage stays unless another wins by this many standard errors.
CLEAR_LEAD = 1.5

# Columns have unit length, so classes with less spread than this are single points.
NO_SPREAD = 1e-20


def validated_share(
    rows: Floats, codes: Ints, means: Floats, within: Floats, d: int, share: float
) -> float:
    """`share`, unless another clearly misplaces fewer rows, each left out in turn.

    The rows, their class means and S_w are given in a subspace of the d columns.
    """
    values, axes = np.linalg.eigh(within)
    level, sizes = values.sum() / d, np.bincount(codes)
    testable = sizes[codes] > 1  # A class of one row is gone once that is left out.
    if level <= NO_SPREAD or not testable.any():
        return share
    own, values = codes[testable], np.maximum(values, 0)
    deviations, centres = (rows[testable] - means[own]) @ axes, means @ axes
    # Leaving a row out takes growth · t·tᵀ from S_w, and moves its mean away from it.
    growth, at = sizes[own] / (sizes[own] - 1), np.arange(len(own))

    def misplaced(share: float) -> Bools:
        roots = np.sqrt((1 - share) * values + share * level)
        t, c = deviations / roots, centres / roots
        squares, products, gram = np.einsum("ij,ij->i", t, t), t @ c.T, c @ c.T
        # With v the offset from a row to each class, these are v·t and v·v.
        along = (squares + products[at, own])[:, None] - products
        apart = gram.diagonal()[own, None] + gram.diagonal() - 2 * gram[own]
        lengths = 2 * along - squares[:, None] + apart
        along[at, own], lengths[at, own] = growth * squares, growth**2 * squares
        # Sherman and Morrison's formula gives the inverse without the row.
        removed = (1 - share) * growth
        gain = removed / np.maximum(1 - removed * squares, 1e-12)
        return (lengths + gain[:, None] * along**2).argmin(axis=1) != own

    plain, others = misplaced(share), [misplaced(other) for other in SHARES]
    best = int(np.argmin([other.sum() for other in others]))
    lead = int(plain.sum()) - int(others[best].sum())
    return (
        SHARES[best]
        if lead > CLEAR_LEAD * np.sum(plain != others[best]) ** 0.5
        else share
    )
