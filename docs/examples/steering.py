"""Steer a map of handwritten digits by classes, by pins and by given affinities."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import lowdim.plot

X, digit = load_digits(return_X_y=True)
rng = np.random.default_rng(0)

# Classes: a fifth of the rows are labelled. Shuffled labels earn no trust.
some = np.where(rng.random(len(X)) < 0.2, digit, -1)
guided = lowdim.multiscale_sne(X, 2, y=some)
shuffled = rng.permutation(digit)
unmoved = lowdim.multiscale_sne(X, 2, y=shuffled)

# Pins: a map of the other digits grows by the sixes.
is_old = digit != 6
old = lowdim.multiscale_sne(X[is_old], 2)
pins = np.full((len(X), 2), np.nan)
pins[is_old] = old.embedding
grown = lowdim.multiscale_sne(X, 2, pin=pins)

# Affinities: two rows are linked by the number of neighbours that they share.
links = lowdim.neighbors(X, 15).graph().astype(bool).astype(float)
network = lowdim.multiscale_sne((links @ links.T) * links, 2, metric="affinity")

panels = {
    f"A fifth labelled: supervision {guided.supervision:.2f}": (guided, digit),
    "transform puts the sixes among old digits": (old.transform(X), digit),
    "From shared neighbours alone": (network, digit),
    f"Shuffled labels: supervision {unmoved.supervision:.2f}": (unmoved, shuffled),
    "pin= gives them a cluster": (grown, digit),
    "From the rows": (lowdim.multiscale_sne(X, 2), digit),
}
figure, axes = plt.subplots(2, 3, figsize=(13, 8.5), layout="constrained")
for ax, (title, (fit, classes)) in zip(axes.flat, panels.items(), strict=True):
    named = classes is digit
    lowdim.plot.scatter(fit, classes.astype(str), ax=ax, legend=False, names=named, s=5)
    ax.set(title=title, xlabel="", ylabel="", xticks=[], yticks=[])
figure.savefig("steering.png", dpi=100)
print("wrote steering.png")
