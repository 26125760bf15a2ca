"""Compress a photograph by SVD and by vector quantization, to like sizes."""

import math

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import camera

import lowdim

image = camera().astype(float)  # 512 × 512 pixels of one byte.
SIDE = 4
ACROSS = len(image) // SIDE


def by_svd(rank):
    """Keep the leading singular triples. Each number counts as one byte."""
    fit = lowdim.truncated_svd(image, rank)
    return fit.inverse_transform(fit.embedding), fit.compression_ratio


def by_quantization(m):
    """Replace each 4 × 4 tile by the number of the nearest of m prototypes."""
    tiles = image.reshape(ACROSS, SIDE, ACROSS, SIDE).swapaxes(1, 2)
    codebook = lowdim.quantize(tiles.reshape(-1, SIDE**2), m)
    restored = codebook.decode(codebook.labels).reshape(tiles.shape)
    n_bytes = codebook.prototypes.size + len(codebook.labels) * math.log2(m) / 8
    return restored.swapaxes(1, 2).reshape(image.shape), image.size / n_bytes


versions = {
    "SVD, rank 8": by_svd(8),
    "SVD, rank 20": by_svd(20),
    "16 prototypes": by_quantization(16),
    "256 prototypes": by_quantization(256),
}
figure, axes = plt.subplots(2, 2, figsize=(9, 9.4), layout="constrained")
for ax, (name, (restored, ratio)) in zip(axes.flat, versions.items(), strict=True):
    error = np.sqrt(np.mean((restored - image) ** 2))
    title = f"{name}: {ratio:.0f} times smaller, RMS error {error:.1f}"
    print(title)
    ax.imshow(restored, cmap="gray", vmin=0, vmax=255)
    ax.set(title=title, xticks=[], yticks=[])

figure.savefig("compressed_image.png", dpi=120)
print("wrote compressed_image.png")
