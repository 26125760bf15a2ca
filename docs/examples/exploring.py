"""Write two interactive pages: of handwritten digits, and of Python's docstrings."""

import importlib
import inspect

import pandas as pd
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfVectorizer

import lowdim

# Images: two maps of the same 1,797 digits, side by side.
digits = load_digits()
lowdim.explore(
    lowdim.compare(digits.data, ["multiscale_sne", "pca"]),
    digits.data,
    fields={"digit": digits.target, "ink": digits.data.sum(axis=1)},
    images=digits.images,
    feature_names=[f"pixel {row}, {column}" for row in range(8) for column in range(8)],
    title="Handwritten digits",
).save("digits.html")

# Text: what some modules of the standard library say of their functions and classes.
MODULES = """
    argparse asyncio calendar collections datetime decimal difflib inspect ipaddress
    logging mailbox math os pathlib random re socket statistics tarfile threading
    unittest zipfile
"""


def docstrings(holder, prefix, depth=2):
    for name, member in vars(holder).items():
        text = inspect.getdoc(member) if callable(member) else None
        if text and not name.startswith("_") and len(text.split()) >= 12:
            yield f"{prefix}.{name}", prefix.partition(".")[0], text
            if inspect.isclass(member) and depth > 1:
                yield from docstrings(member, f"{prefix}.{name}", depth - 1)


found = [
    row
    for module in MODULES.split()
    for row in docstrings(importlib.import_module(module), module)
]
texts = pd.DataFrame(found, columns=["name", "module", "docstring"])
texts = texts.drop_duplicates("docstring").set_index("name")

vectorizer = TfidfVectorizer(stop_words="english", min_df=2, sublinear_tf=True)
words = vectorizer.fit_transform(texts.docstring)
vocabulary = vectorizer.get_feature_names_out()

about = lowdim.describe(words, texts.module, feature_names=vocabulary, metric="cosine")
for module, name in about.names.items():
    print(f"{module:12} cohesion {about.cohesion[module]:.2f}  {name}")

lowdim.explore(
    lowdim.multiscale_sne(words, metric="cosine"),
    words,
    fields=texts,
    feature_names=vocabulary,
    title="Python's docstrings",
).save("docstrings.html")
print("wrote digits.html and docstrings.html")
