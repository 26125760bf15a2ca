"""A page with two maps of the same 1,797 handwritten digits, and a picture of each."""

from sklearn.datasets import load_digits

import lowdim

digits = load_digits()
lowdim.explore(
    lowdim.compare(digits.data, ["multiscale_sne", "pca"]),
    digits.data,
    fields={"digit": digits.target, "ink": digits.data.sum(axis=1)},
    images=digits.images,
    feature_names=[f"pixel {row}, {column}" for row in range(8) for column in range(8)],
    title="Handwritten digits",
).save("digits.html")
print("wrote digits.html")
