"""The names that `describe` gives, and its reading of texts."""

import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import CountVectorizer
from support import cloud, topic_texts

import lowdim
from lowdim._data.texts import words_of

TEXTS, TOPICS = topic_texts()


def test_the_words_are_those_of_scikit_learn():
    texts = [*TEXTS, "It's a Well-known fact:\0 fact!", "", "x 2024 B12"]
    counter = CountVectorizer(binary=True, token_pattern=r"\b(?!\d+\b)\w\w+")
    expected, words = counter.fit_transform(texts), words_of(texts)
    assert words.vocabulary == list(counter.get_feature_names_out())
    assert (words.matrix != expected).nnz == 0


def test_words_of_other_scripts_stay_whole():
    accented = unicodedata.normalize("NFD", "Café")
    words = words_of(
        ["हिन्दी भाषा।", "Кошка, кошка…", f"«{accented}» café", "می\u200cروم"]
    )
    assert {*words.vocabulary} == {"हिन्दी", "भाषा", "кошка", "café", "می\u200cروم"}


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.array,
        pd.Series,
        pl.Series,
        pa.array,
        lambda texts: pd.Series(texts, dtype="string"),
        lambda texts: pd.DataFrame({"body": texts}),
        lambda texts: pl.DataFrame(
            {"id": np.arange(len(texts)) // 3 % 2, "body": texts}
        ),
    ],
)
def test_texts_are_named_by_one_word_for_each_stem(form):
    names = lowdim.describe(form(TEXTS), TOPICS).names
    stems = [{word[:4] for word in name.split(", ")} for name in names.values()]
    assert stems == [
        {"font", "prin", "pape"},
        {"oven", "flou", "suga"},
        {"goal", "matc", "team"},
    ]


def test_the_means_of_a_word_are_the_shares_of_the_texts_that_have_it():
    table = lowdim.describe([*TEXTS, None], [*TOPICS, 0], top=30).to_frame()
    assert not {"the", "of", "and"} & set(table.feature)
    has = np.array(["oven" in text.lower().split() for text in [*TEXTS, ""]])
    row = table.query("group == 1 and feature == 'oven'").iloc[0]
    assert_allclose([row.inside, row.outside], [has[:-1][TOPICS == 1].mean(), 0])


def test_the_cohesion_of_texts_is_by_their_words():
    assert min(lowdim.describe(TEXTS, TOPICS).cohesion.values()) > 0.9
    assert max(lowdim.describe(TEXTS, np.sort(TOPICS)).cohesion.values()) < 0.45


def test_labels_of_several_words_stay_a_category():
    kinds = np.array(["Old oak wood", "Young elm wood", "Wet ash wood"])[TOPICS]
    names = lowdim.describe(pd.DataFrame({"kind": kinds}), TOPICS).names
    assert names[0] == "kind=Old oak wood"


@pytest.mark.parametrize("form", [lambda nn: nn, lambda nn: nn.graph()])
def test_cohesion_is_that_of_the_given_neighbours(form):
    found_in = cloud(len(TOPICS), 3) + 2 * np.eye(3)[TOPICS]
    near = cdist(found_in, found_in).argsort(axis=1)[:, 1:16]
    nn = form(lowdim.neighbors(found_in, 24))
    found = lowdim.describe(cloud(len(TOPICS), 50, seed=1), TOPICS, neighbors=nn)
    assert found.cohesion[2] == pytest.approx(np.mean(TOPICS[near[TOPICS == 2]] == 2))
    with pytest.raises(ValueError, match="same rows"):
        lowdim.describe(found_in[1:], TOPICS[1:], neighbors=nn)


def test_a_rare_level_or_an_outlier_names_no_group():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(cloud(3000, 3)).assign(plane=rng.integers(1500, size=3000))
    table.iloc[:20, 0], table["plane"] = 1e3, "N" + table.plane.astype(str)
    names = lowdim.describe(table, np.arange(3000) // 300).names
    assert names == {group: f"nothing stands out ({group})" for group in range(10)}


def test_a_group_on_many_subjects_is_called_mixed():
    texts = [f"the subject{at % 40}" for at in range(400)] + ["the cats"] * 400
    names = lowdim.describe(texts, np.arange(800) // 400).names
    assert names[0].startswith("mixed: subject") and names[1] == "cats"


def test_groups_with_the_same_leading_features_get_different_names():
    groups = np.arange(600) // 100
    X = cloud(600, 2) / 100 + np.array([0, 0, 0, 0, 10, 12])[groups, None] * [1, 0]
    X[:, 1] = np.arange(600) % 2
    names = lowdim.describe(X, groups, feature_names=["size", "side"]).names
    assert (names[4], names[5]) == ("size ≈ 10", "size ≈ 12")
    assert len(set(names.values())) == 6


def test_genes_that_begin_alike_are_not_one_stem():
    counts = csr_array(np.eye(3)[TOPICS][:, [0, 0, 0, 1, 2]])
    genes = ["CD3D", "CD3E", "CD3G", "LYZ", "NKG7"]
    names = lowdim.describe(counts, TOPICS, feature_names=genes).names
    assert names[0] == "CD3D, CD3E, CD3G"


@pytest.mark.parametrize("gaps", [["b"], ["a", "b"]])
def test_a_group_of_gaps_is_named_by_them(gaps):
    table = pd.DataFrame(cloud(len(TOPICS), 2), columns=["a", "b"])
    table.loc[TOPICS == 2, gaps] = np.nan
    found = lowdim.describe(table, TOPICS)
    assert found.names[2] == ", ".join(f"missing {name}" for name in gaps)
    assert all(np.all(TOPICS[rows] == x) for x, rows in found.typical.items())


def test_a_serial_number_names_no_group():
    groups = np.arange(90) // 30
    table = pd.DataFrame({"id": np.arange(90), "size": 3 * groups + cloud(90, 1)[:, 0]})
    names = lowdim.describe(table, groups).names
    assert (names[0], names[2]) == ("low size", "high size")


def test_a_metric_of_columns_is_refused_for_texts():
    with pytest.raises(ValueError, match="only prose"):
        lowdim.describe(["red wine", "green tea"] * 2, [0, 1] * 2, metric="mixed")
