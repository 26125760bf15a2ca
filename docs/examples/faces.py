"""Eigenfaces beside the parts that NMF finds, for 100 faces from scikit-image."""

import matplotlib.pyplot as plt
from skimage.data import lfw_subset

import lowdim.plot

# The first hundred images are faces. Their margins are mostly background.
faces = lfw_subset()[:100, 2:-3, 4:-4]
X, shape = faces.reshape(len(faces), -1), faces.shape[1:]
fits = {
    "pca: whole faces, added or subtracted": lowdim.pca(X, 16),
    "nmf: pieces of faces, only added": lowdim.nmf(X, 16),
}

figure = plt.figure(figsize=(10, 6), layout="constrained")
for (title, fit), half in zip(fits.items(), figure.subfigures(1, 2), strict=True):
    misses = fit.inverse_transform(fit.embedding) - X
    error, zeros = (misses**2).mean() ** 0.5, (fit.components == 0).mean()
    print(f"{title:40}RMS error {error:.3f}, {zeros:.0%} of the pixels are 0")
    lowdim.plot.basis_images(fit, shape, ax=half.subplots(4, 4))
    half.suptitle(title)

figure.savefig("faces.png", dpi=120)
print("wrote faces.png")
