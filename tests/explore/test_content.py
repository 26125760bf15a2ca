"""What a page holds, read back from its file."""

import base64
import io
import json
import re
import sys
import types
import webbrowser
import zlib
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics.pairwise import nan_euclidean_distances
from support import cloud, topic_texts

import lowdim

pytest.importorskip("bokeh")

X = cloud(60, 5) * [1, 2, 3, 4, 50]
Y = X[:, :2]
FRAME = pd.DataFrame(X, [f"site{at}" for at in range(60)], list("abcde"))


def file_of(page):
    page.save(stream := io.BytesIO())
    return stream.getvalue()


def content_of(page):
    lines = re.search(rb'id="data"[^>]*>([^<]*)', file_of(page))[1].split()
    stream = io.BytesIO(b"".join(zlib.decompress(base64.b64decode(x)) for x in lines))

    def revive(entry):
        if "arrayOf" not in entry:
            return entry
        dtype, size = np.dtype(entry["arrayOf"]), entry["size"]
        raw = np.zeros((size, dtype.itemsize), np.uint8)
        for plane in entry["planes"]:
            raw[:, plane] = np.frombuffer(stream.read(size), np.uint8)
        return raw.view(dtype).ravel()

    text = stream.read(int.from_bytes(stream.read(4), "little"))
    return json.loads(text, object_hook=revive)


def neighbors_in(page):
    content = content_of(page)
    return content["neighbors"].reshape(content["n"], -1)


def nearest(distances, k=10):
    return distances.argsort(axis=1)[:, 1 : k + 1]


def cells_of(field):
    return [[*field["levels"], None][code] for code in field["codes"]]


def test_neighbours_are_found_under_the_maps_own_metric():
    for fit, metric in (
        (Y, "euclidean"),
        (lowdim.pca(X, scale=True), "seuclidean"),
        (lowdim.compare(X, ["sammon"], metric="cosine"), "cosine"),
    ):
        expected = nearest(cdist(X, X, metric))
        assert_array_equal(neighbors_in(lowdim.explore(fit, X)), expected)


def test_distances_and_graphs_give_neighbours_and_no_features():
    distances = cdist(X, X)
    fit = lowdim.classical_mds(distances, metric="precomputed")
    for data in (distances, pdist(X), X):
        assert_array_equal(neighbors_in(lowdim.explore(fit, data)), nearest(distances))
    assert content_of(lowdim.explore(fit, distances))["features"] is None

    graph = lowdim.neighbors(X, 4)
    parts = graph.indices.ravel(), np.arange(61) * 4
    padded = np.column_stack([graph.indices, np.arange(60)])
    for metric, power in (("precomputed", 1), ("affinity", -1)):
        links = csr_array((graph.distances.ravel() ** power, *parts))
        assert_array_equal(
            neighbors_in(lowdim.explore(Y, links, metric=metric, k=5)), padded
        )


def test_the_shares_kept_are_those_of_quality_and_one_spot_keeps_by_chance():
    maps = content_of(lowdim.explore({"flat": Y, "spot": 0 * Y, "line": X[:, 4]}, X))[
        "maps"
    ]
    assert_allclose(maps[0]["kept"], lowdim.quality(X, Y).pointwise(10), atol=1e-6)
    assert_allclose(maps[1]["kept"], 10 / 59, atol=1e-6)
    assert_allclose(
        maps[2]["kept"], lowdim.quality(X, X[:, 4:]).pointwise(10), atol=1e-6
    )


def test_everything_with_labels_pairs_by_them():
    fit, other = lowdim.pca(FRAME), FRAME.sort_index()
    images = other.a.to_numpy().reshape(60, 1, 1)
    page = lowdim.explore(
        {"fit": fit, "again": fit.to_frame()[::-1]},
        other,
        fields={"b": other.b},
        color=FRAME.c[::-1],
        images=images,
    )
    content = content_of(page)
    assert cells_of(content["labels"]) == list(FRAME.index)
    assert_array_equal(content["maps"][0]["x"], content["maps"][1]["x"])
    assert_array_equal([field["values"] for field in content["fields"]], X[:, 1:3].T)
    assert content["color"] == 1
    assert_array_equal(neighbors_in(page), nearest(cdist(X, X)))
    assert np.corrcoef(content["images"]["pixels"], FRAME.a)[0, 1] > 0.999


def test_features_explain_and_x_gives_only_the_neighbours():
    texts, topics = topic_texts(60)
    labelled = pd.DataFrame({"text": texts, "topic": topics}, FRAME.index)[::-1]
    page = lowdim.explore(
        lowdim.pca(FRAME), FRAME, features=labelled.text, groups=labelled.topic
    )
    content = content_of(page)
    assert_array_equal(neighbors_in(page), nearest(cdist(X, X)))
    assert content["features"]["numbers"] == []
    assert [cells_of(field) for field in content["fields"]] == [texts]
    (level,) = content["groups"]["levels"]
    assert_array_equal(level["codes"], topics)
    assert level["names"] == list(lowdim.describe(texts, topics).names.values())


def test_a_sample_keeps_each_row_with_its_text_and_its_group(monkeypatch):
    monkeypatch.setattr("lowdim._explore.explore.MOST_ROWS", 40)
    texts, topics = topic_texts(60)
    content = content_of(lowdim.explore(Y, texts, groups=topics))
    kept = content["positions"]
    assert cells_of(content["fields"][0]) == [texts[row] for row in kept]
    assert_array_equal(content["groups"]["levels"][0]["codes"], topics[kept])
    assert np.mean(topics[kept][content["neighbors"][::10]] == topics[kept]) > 0.9


def test_a_page_holds_only_what_it_was_given_to_show():
    fit = lowdim.sammon(FRAME.add_prefix("secret "))
    unused = pd.Categorical(["shown"] * 60, ["secret", "shown"])
    content = content_of(lowdim.explore(fit, color=unused))
    assert content["features"] is content["neighbors"] is None
    assert "secret" not in repr(content)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_sample_keeps_small_groups_and_outliers_and_nothing_of_the_rest(
    monkeypatch, frame
):
    monkeypatch.setattr("lowdim._explore.explore.MOST_ROWS", 1000)
    rows, kinds = cloud(8000, 3), np.array(["common"] * 8000)
    rows[4321], kinds[:12] = 40, "rare"
    names = [f"name{at}" for at in range(8000)]
    table = frame({"a": rows[:, 0], "b": rows[:, 1], "kind": kinds})
    page = lowdim.explore(rows[:, :2], table, fields={"kind": kinds, "name": names})
    content = content_of(page)
    kept = content["positions"]
    assert 900 <= len(kept) <= 1100 and {*range(12), 4321} <= set(kept.tolist())
    assert f"{len(kept):,} of the 8,000 rows" in content["notes"][0]
    assert cells_of(content["fields"][1]) == [names[at] for at in kept]
    assert len(content["fields"][1]["levels"]) == len(kept)
    assert neighbors_in(page)[:12].max() < 12


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_of_too_many_columns_those_that_mark_a_region_stay(monkeypatch, form):
    monkeypatch.setattr("lowdim._explore.explore.PAGE_BYTES", 200_000)
    monkeypatch.setattr("lowdim._explore.explore.FEATURE_BYTES", 100_000)
    wide, places = cloud(1000, 400).clip(0), cloud(1000, 2, seed=1)
    wide[:15, 333] += 6
    places[:15] = 30
    page = lowdim.explore(places, form(wide))
    content = content_of(page)
    held = content["features"]
    names = (
        held["sparse"]["names"]
        if "sparse" in held
        else [x["name"] for x in held["numbers"]]
    )
    assert "x333" in names and f"{len(names)} of the 400 columns" in content["notes"][0]
    assert len(file_of(page)) - len(file_of(lowdim.explore(Y))) < 200_000 * 4 / 3
    for column in held.get("numbers", ()):
        values = column["origin"] + column["unit"] * column["values"]
        assert_allclose(values, wide[:, int(column["name"][1:])], rtol=0.032)


def test_large_pictures_are_shrunk_and_share_one_scale():
    images = np.zeros((60, 200, 100))
    images[0, :, :51], images[1] = -2, 2
    held = content_of(lowdim.explore(Y, images=images))["images"]
    pixels = held["pixels"].reshape(60, held["height"], held["width"])
    assert pixels.shape == (60, 67, 34)
    assert pixels[0, -1].tolist() == [0] * 17 + [128] * 17 and pixels[1].min() == 255


def test_workers_change_no_byte():
    pages = (lowdim.explore(Y, FRAME, workers=workers) for workers in (1, 3))
    assert len(set(map(file_of, pages))) == 1


def test_show_opens_a_file_or_displays_in_a_notebook(monkeypatch, tmp_path):
    page, seen = lowdim.explore(Y), []
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(webbrowser, "open", lambda url: seen.append(url) or True)
    page.show()
    assert Path(url2pathname(urlparse(seen[0]).path)).read_bytes() == file_of(page)
    notebook = types.SimpleNamespace(
        get_ipython=lambda: types.SimpleNamespace(kernel=None),
        display=lambda forms, raw: seen.append(forms),
    )
    monkeypatch.setitem(sys.modules, "IPython", notebook)
    monkeypatch.setitem(sys.modules, "IPython.display", notebook)
    page.show()
    assert seen[1]["text/html"] == page._repr_html_()
    assert "save(path)" in seen[1]["text/plain"]
    monkeypatch.setitem(sys.modules, "spyder_kernels", types.ModuleType("spyder"))
    page.show()
    assert seen[2].startswith("file:")


def test_a_notebook_gets_one_byte_a_character():
    assert lowdim.explore(Y, title="地図")._repr_html_().isascii()


def test_a_symmetric_table_is_rows_if_the_fit_took_it_so():
    A = cdist(X, X)
    page = lowdim.explore(lowdim.sammon(A, metric="euclidean"), A)
    assert_array_equal(neighbors_in(page), nearest(cdist(A, A)))


def test_rows_with_no_column_in_common_are_no_neighbours():
    gappy = X.copy()
    gappy[0, :3] = gappy[1, 3:] = np.nan
    distances = np.nan_to_num(nan_euclidean_distances(gappy), nan=np.inf)
    assert_array_equal(neighbors_in(lowdim.explore(Y, gappy)), nearest(distances))
    near, groups = nearest(distances, 15), np.arange(60) % 2
    found = lowdim.describe(gappy, groups)
    assert found.cohesion[0] == pytest.approx(np.mean(groups[near[::2]] == 0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maps": {}}, "at least one"),
        ({"maps": {"a": Y, "b": Y[1:]}}, "same rows"),
        ({"maps": [Y, Y]}, "as a dict"),
        ({"X": cdist(X, X)}, "metric='precomputed'"),
        ({"X": X[1:]}, "59 rows and the map has 60"),
        ({"X": X, "k": 0}, "k must be at least 1"),
        ({"X": X, "metric": "precomputed"}, "must be 60 × 60"),
        ({"X": X, "feature_names": ["a"]}, "each of the 5 columns"),
        ({"metric": "cosine"}, "Pass X too"),
        ({"names": {0: "a"}}, "Pass groups too"),
        ({"groups": np.arange(60) % 2, "names": {"a": "b"}}, "the same labels"),
        ({"features": X[1:]}, "features has 59 rows"),
        ({"features": ["?"] * 60}, "hold no words"),
        ({"fields": {"age": [1, 2]}}, "'age' must have one entry for each of the 60"),
        ({"fields": FRAME, "color": "z"}, "The fields are: 'a', 'b'"),
        ({"images": X}, "Reshape flat rows"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        lowdim.explore(**{"maps": Y} | options)
