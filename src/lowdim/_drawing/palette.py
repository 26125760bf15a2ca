"""Colours for classes, each of which can be told from the others."""

import functools

import numpy as np
from scipy.spatial import KDTree

from lowdim._core.types import Floats, Ints

# For missing values, and for the noise of a clustering.
GREY = np.array([0.78, 0.78, 0.78, 1])

# Matplotlib's tab20 without its greys: the strong colours, then the pale ones.
TAB20 = (
    "1f77b4 ff7f0e 2ca02c d62728 9467bd 8c564b e377c2 bcbd22 17becf "
    "aec7e8 ffbb78 98df8a ff9896 c5b0d5 c49c94 f7b6d2 dbdb8d 9edae5"
)
PALETTE = (
    np.reshape(list(bytes.fromhex(TAB20.replace(" ", "ff") + "ff")), (-1, 4)) / 255
)

# Dots whose colours are closer than this, in Oklab, look alike.
ALIKE = 0.04

# Beyond about this difference, two regions that touch are easy to tell apart.
UNLIKE = 0.15

# So many rows of each group show which groups touch.
CONTACT_ROWS = 20

# Further colours would look like earlier ones, so these are repeated.
MOST_COLORS = 256

# In Oklab, a dot outside this range of lightness passes for black or fades into the
# paper, and one of less chroma passes for grey.
LIGHTNESS = (0.35, 0.88)
LEAST_CHROMA = 0.06

# Darker or more vivid colours than these would outshine the rest, and hide the names
# that are written on them. They count as only a third as unlike the others.
CALM_LIGHTNESS = 0.52
CALM_CHROMA = 0.16

# Lighter text is hard to read on white.
TEXT_LIGHTNESS = 0.36

# Ottosson (2020), "A perceptual color space for image processing".
TO_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
TO_OKLAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)


def distinct_colors(
    count: int, first: Floats = PALETTE, taken: Floats = PALETTE[:0]
) -> Floats:
    """`count` RGBA colours: those of `first` that are not `taken`, and then others.

    Each further one is the farthest from all before it (Glasbey et al., 2007).
    """
    colors = list(first[differences(first, taken).min(axis=1, initial=1) > ALIKE])
    if len(colors) < count:
        candidates = _candidates()
        used = np.vstack([GREY, *colors, *taken])
        nearest = differences(candidates, used).min(axis=1)
        places = _oklab(candidates)
        chroma = np.linalg.norm(places[:, 1:], axis=1)
        is_calm = (places[:, 0] > CALM_LIGHTNESS) & (chroma < CALM_CHROMA)
        while len(colors) < min(count, MOST_COLORS):
            best = np.argmax(nearest * (1 + 2 * is_calm))
            colors.append(candidates[best])
            nearest = np.minimum(nearest, np.linalg.norm(places - places[best], axis=1))
    return np.resize(colors, (count, 4))


def arranged(colors: Floats, points: Floats, codes: Ints) -> Floats:
    """The colours in a new order, so that groups which touch on the map look unlike.

    There is one colour for each group. Rows with a higher code are in none. This is
    greedy graph colouring: each group, the largest first, takes the free colour that is
    least like those of its neighbours so far.
    """
    contact = _contacts(points, codes, len(colors))
    likeness = np.exp(-((differences(colors, colors) / UNLIKE) ** 2))
    choice = np.full(len(colors), -1)
    for group in np.argsort(-np.bincount(codes, minlength=len(colors)), kind="stable"):
        if group < len(colors):
            done = choice >= 0
            clashes = contact[group, done] @ likeness[choice[done]]
            # Of colours that do about as well, the earlier are the better looking.
            clashes += 0.05 * np.arange(len(colors)) / len(colors)
            clashes[choice[done]] = np.inf
            choice[group] = clashes.argmin()
    return colors[choice]


def _contacts(points: Floats, codes: Ints, count: int) -> Floats:
    """From 0 to 1 for each two groups: how many of their rows are neighbours."""
    rng, sample = np.random.default_rng(0), []
    for group in range(count):
        sample.append(rng.permutation(np.flatnonzero(codes == group))[:CONTACT_ROWS])
    rows = np.concatenate(sample)
    # k exceeds a group's own sample, so that even an isolated group touches others.
    k = min(2 * CONTACT_ROWS, len(rows))
    near = rows[KDTree(points[rows]).query(points[rows], range(1, k + 1))[1]]
    contact = np.zeros((count, count))
    np.add.at(contact, (codes[rows, None], codes[near]), 1)
    np.fill_diagonal(contact, 0)
    contact /= np.maximum(contact.max(axis=1, keepdims=True), 1)
    return np.sqrt(np.maximum(contact, contact.T))


def darkened(color: Floats) -> Floats:
    """Red, green and blue of the same hue, dark enough to be read on white."""
    lightness = _oklab(color[None])[0, 0]
    return color[:3] * min(1, TEXT_LIGHTNESS / max(lightness, 1e-9)) ** 1.3


def differences(a: Floats, b: Floats) -> Floats:
    """How unlike each colour of `a` looks to each of `b`."""
    return np.linalg.norm(_oklab(a)[:, None] - _oklab(b), axis=2)


def _oklab(colors: Floats) -> Floats:
    rgb = colors[:, :3]
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    return np.cbrt(linear @ TO_CONES.T) @ TO_OKLAB.T


@functools.cache
def _candidates() -> Floats:
    steps = np.linspace(0.05, 0.95, 16)
    colors = np.stack(np.meshgrid(steps, steps, steps, [1.0]), axis=-1).reshape(-1, 4)
    lightness, a, b = _oklab(colors).T
    is_seen = (lightness > LIGHTNESS[0]) & (lightness < LIGHTNESS[1])
    return colors[is_seen & (np.hypot(a, b) > LEAST_CHROMA)]
