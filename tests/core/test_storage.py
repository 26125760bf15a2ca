"""Saving, and the files of every released format."""

import io
import json
import lzma
import os
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from catalogue import assert_close, restore
from numpy.testing import assert_array_equal
from saved_models import X, outputs, public_arrays
from scipy.sparse import csr_array
from support import DATA

import lowdim
from lowdim._core import migrations
from lowdim._core.migrations import FORMAT_VERSION
from lowdim._core.records import KINDS

RELEASED = sorted(DATA.glob("format_*/*.npz"))


def outputs_again(model, new, before):
    """The way back starts from the saved places, since where two rows share a place,
    its last bits choose between them, and those differ between processors."""
    found = outputs(model, new)
    if "back" in found and not isinstance(model, lowdim.Codebook):
        found["back"] = restore(model, before["there"], new)
    return found


@pytest.mark.parametrize("path", RELEASED, ids=lambda p: f"{p.parent.name}/{p.stem}")
def test_a_released_file_opens_whole_and_works_as_it_did(path):
    with np.load(path.parent / "expected" / path.name) as archive:
        expected = dict(archive)
    model = lowdim.load(path)
    found = outputs_again(model, expected.pop("new"), expected) | public_arrays(model)
    for name, value in expected.items():
        if name.startswith("field_"):
            assert_array_equal(found[name], value, name)
        else:
            assert_close(found[name], value, 1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize(
    "path", sorted(DATA.glob("format_*/pickles.xz")), ids=lambda p: p.parent.name
)
def test_released_pickles_work_as_they_did(path):
    models, others = pickle.loads(lzma.decompress(path.read_bytes()))
    for model, new, expected in models.values():
        for name, value in outputs_again(model, new, expected).items():
            assert_close(value, expected[name], 1e-4)
    pipeline, places = others["pipeline"]
    assert_close(pipeline.transform(X), places, 1e-4)
    assert_close(pipeline.fit_transform(X), places, 1e-4)
    ranking, shares = others["comparison"]
    assert_array_equal(ranking.quality["cda"].pointwise(), shares)


def test_files_and_pickles_pass_through_each_later_step(monkeypatch, tmp_path):
    def doubling(kind, fields):
        return fields | ({"mean": 2 * fields["mean"]} if kind == "pca_result" else {})

    fit = lowdim.pca(X)
    fit.save(tmp_path / "fit")
    pickled = pickle.dumps(fit)
    monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, doubling, doubling])
    for copy in (lowdim.load(tmp_path / "fit"), pickle.loads(pickled)):
        assert_array_equal(copy.mean, 4 * fit.mean)


def test_a_newer_pickle_asks_for_an_upgrade():
    rebuild, (_, fields, version) = lowdim.pca(X).__reduce__()
    with pytest.raises(ValueError, match="Upgrade lowdim"):
        rebuild("a kind to come", fields, version + 1)


def test_every_kind_of_record_is_in_a_released_file():
    files = RELEASED
    text = b"".join(path.read_bytes() for path in files)
    saved = {kind.decode() for kind in re.findall(rb'"kind": "(\w+)"', text)}
    assert set(KINDS) - saved == {"function_similarity"}  # It holds a callable.


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([f"é <{at}>\n" for at in range(30)], name="site"),
        pd.Index([None, 1.5, "a"] * 10),
        pd.RangeIndex(5, 65, 2),
        pd.date_range("2001-02-03", periods=30),
        pd.date_range("2001-02-03", periods=30, tz="Asia/Tokyo"),
        pd.MultiIndex.from_product([["a", "b"], range(15)], names=["plot", "year"]),
    ],
)
def test_row_labels_survive(index, tmp_path):
    lowdim.pca(pd.DataFrame(X, index)).save(tmp_path / "fit")
    found = lowdim.load(tmp_path / "fit").to_frame().index
    assert (list(found), found.names) == (list(index), index.names)


def test_a_callable_cannot_be_saved_and_leaves_no_file(tmp_path):
    fit = lowdim.sammon(X, metric=lambda a, b: abs(a - b).sum())
    with pytest.raises(TypeError, match="callable"):
        fit.save(tmp_path / "fit")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("failure", [OSError(28, "No space"), KeyboardInterrupt()])
def test_a_failed_save_keeps_the_old_file(failure, tmp_path, monkeypatch):
    def fail(descriptor):
        raise failure

    path = tmp_path / "fit"
    lowdim.pca(X).save(path)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        lowdim.sammon(X).save(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nowhere.*fit"):
        lowdim.pca(X).save(tmp_path / "nowhere" / "fit")


def test_foreign_files_are_refused(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("a,b\n1,2\n")
    (tmp_path / "pickle").write_bytes(pickle.dumps(lowdim.pca(X)))
    np.save(tmp_path / "array", X)
    np.savez(tmp_path / "arrays", X=X)
    np.savez(tmp_path / "objects", header=np.array([{}]))
    np.savez(tmp_path / "other_header", header=X)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f"{path.name} is not a lowdim model"):
            lowdim.load(path)


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    header = json.dumps({"format": "lowdim", "version": FORMAT_VERSION + 1})
    np.savez(tmp_path / "new", header=np.frombuffer(header.encode(), np.uint8))
    with pytest.raises(ValueError, match="Upgrade lowdim"):
        lowdim.load(tmp_path / "new.npz")


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_model_that_is_stored_again_keeps_its_size(form):
    X = np.random.default_rng(0).normal(size=(60, 200))
    fit = lowdim.laplacian_eigenmaps(form(X), metric="cosine")
    fit.save(first := io.BytesIO())
    lowdim.load(io.BytesIO(first.getvalue())).save(second := io.BytesIO())
    assert second.tell() == first.tell() < 1.9 * form(X).size * 8
    stored = pickle.dumps(fit)
    assert len(pickle.dumps(pickle.loads(stored))) < 1.05 * len(stored)
