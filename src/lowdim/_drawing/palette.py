"""Colours for classes, each of which can be told from the others."""

import functools

import numpy as np

from lowdim._core.types import Floats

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

# Further colours would look like earlier ones, so these are repeated.
MOST_COLORS = 256

# In Oklab, a dot outside this range of lightness passes for black or fades into the
# paper, and one of less chroma passes for grey.
LIGHTNESS = (0.35, 0.88)
LEAST_CHROMA = 0.06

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
        while len(colors) < min(count, MOST_COLORS):
            best = nearest.argmax()
            colors.append(candidates[best])
            nearest = np.minimum(nearest, np.linalg.norm(places - places[best], axis=1))
    return np.resize(colors, (count, 4))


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
