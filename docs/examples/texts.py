"""From texts to a figure and a page: the paragraphs of Python's language reference.

Sentence embeddings can take the place of the tf-idf `vectors`.
"""

from pydoc_data.topics import topics

from sklearn.feature_extraction.text import TfidfVectorizer

import lowdim

paragraphs = "\n\n".join(topics.values()).split("\n\n")
texts = sorted({text for text in paragraphs if text[:1].isupper() and len(text) > 80})
vectors = TfidfVectorizer(stop_words="english", min_df=2).fit_transform(texts)
fit = lowdim.multiscale_sne(vectors, metric="cosine")
groups = lowdim.cluster(vectors, 20, metric="cosine")
names = lowdim.describe(texts, groups)
lowdim.plot.scatter(fit, groups, names=names).figure.savefig("texts.png", dpi=150)
lowdim.explore(fit, vectors, features=texts, groups=groups).save("texts.html")
