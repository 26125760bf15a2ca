"""A damaged file gives a clear error or a working model, and nothing else.

LOWDIM_FUZZ_ROUNDS sets how many copies of each released file are damaged.
"""

import contextlib
import json
import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from saved_models import outputs
from support import DATA

import lowdim

ROUNDS = int(os.environ.get("LOWDIM_FUZZ_ROUNDS", 20))
VALUES = [None, True, -1, 0, 1, 2, 7, 10**9, 10**30, -0.5, 1e-320, 1e300, np.nan]
VALUES += ["", "euclidean", "haversine", "precomputed", "kl", [], [1, 2], {}]

each_file = pytest.mark.parametrize(
    "path", sorted(DATA.glob("format_*/*.npz")), ids=lambda path: path.stem
)


def new_rows(path):
    with np.load(path.parent / "expected" / path.name) as expected:
        return expected["new"]


def pick(rng, options):
    return options[rng.integers(len(options))]


@each_file
def test_damaged_bytes_are_noticed_or_harmless(path, tmp_path):
    rng, whole, new = np.random.default_rng(0), path.read_bytes(), new_rows(path)
    expected = outputs(lowdim.load(path), new)["there"]
    for _ in range(ROUNDS):
        at, noise = rng.integers(len(whole)), rng.bytes(pick(rng, [1, 2, 8]))
        tail = pick(rng, [b"", noise + whole[at + len(noise) :], noise + whole[at:]])
        (tmp_path / "fit").write_bytes(whole[:at] + tail)
        try:
            model = lowdim.load(tmp_path / "fit")
        except ValueError as error:
            assert "Save the model again" in str(error)
        else:
            assert_array_equal(outputs(model, new)["there"], expected)


def slots(tree):
    """Every place in a JSON tree, as a container and a key."""
    for key in tree if isinstance(tree, dict) else range(min(len(tree), 3)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from slots(tree[key])


def damage_header(header, rng):
    places = list(slots(header["model"]))
    (tree, key), (other, other_key) = pick(rng, places), pick(rng, places)
    borrowed = json.loads(json.dumps(other[other_key]))
    tree[key] = borrowed if rng.random() < 0.3 else pick(rng, VALUES)


def damage_array(array, rng):
    spiked, numbers = array.copy(), array.dtype.kind in "if"
    if numbers and array.size:
        spikes = [-1, 0, 10**6] + [np.nan, 1e30, 1e-30] * (array.dtype.kind == "f")
        with np.errstate(over="ignore"):  # In float16.
            spiked.flat[rng.integers(array.size)] = pick(rng, spikes)
    reshaped = [array[:0], array[:-1], array[..., :-1], array[..., :0], array.T]
    reshaped += [array[::-1], array[None], np.concatenate([array, array])]
    changed = [spiked] * 4 + [np.zeros_like(array)]
    if numbers:
        dtype = pick(rng, ["f4", "f8", "i4", "i8", ">f8"])
        changed += [-array, np.nan_to_num(array).astype(dtype)]
    return pick(rng, reshaped + changed)


@pytest.mark.filterwarnings("ignore:X has a level that the fit never saw")
@each_file
def test_a_sound_archive_of_unsound_parts_is_refused_or_works(path, tmp_path):
    rng, new, refused = np.random.default_rng(0), new_rows(path), 0
    with np.load(path) as archive:
        original = dict(archive)
    text = original.pop("header").tobytes()
    for _ in range(ROUNDS):
        header, arrays = json.loads(text), dict(original)
        if rng.random() < 0.5:
            damage_header(header, rng)
        else:
            name = pick(rng, list(arrays))
            arrays[name] = damage_array(arrays[name], rng)
        encoded = np.frombuffer(json.dumps(header).encode(), np.uint8)
        np.savez(tmp_path / "fit", header=encoded, **arrays)
        try:
            model = lowdim.load(tmp_path / "fit.npz")
        except ValueError as error:
            assert "Save the model again" in str(error)
            refused += 1
            continue
        assert repr(model).startswith("<")
        with refusing_the_rows():
            assert all(np.isfinite(out).all() for out in outputs(model, new).values())
    assert refused > ROUNDS / 4


@contextlib.contextmanager
def refusing_the_rows():
    """Another model than the one saved may have its own reasons to refuse them."""
    try:
        yield
    except ValueError as error:
        reasons = ("columns", "overflow", "not given vectors", "latitude", "units")
        assert any(reason in str(error) for reason in reasons), error


@pytest.mark.parametrize("label", [-1, 5])
def test_an_index_that_points_outside_the_model_is_refused(label, tmp_path):
    codebook = lowdim.load(DATA / "format_2" / "codebook.npz")
    codebook.labels[0] = label
    codebook.save(tmp_path / "fit")
    with pytest.raises(ValueError, match="labels points outside"):
        lowdim.load(tmp_path / "fit")
