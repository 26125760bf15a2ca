"""The places that a model is saved to and loaded from."""

import gzip
import io
import os
import stat
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import cloud

import lowdim

FIT = lowdim.pca(cloud())

on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


@pytest.mark.parametrize(
    ("opened", "mode"), [(open, "wb"), (open, "ab"), (gzip.open, "wb")]
)
def test_open_files_work_from_their_position_and_stay_open(opened, mode, tmp_path):
    with opened(tmp_path / "fit", mode) as file:
        file.write(b"preamble")
        FIT.save(file)
        assert not file.closed
    with opened(tmp_path / "fit", "rb") as file:
        file.read(8)
        assert_array_equal(lowdim.load(file), FIT)
        assert not file.closed


def test_bytes_in_memory():
    buffer = io.BytesIO()
    FIT.save(buffer)
    assert_array_equal(lowdim.load(io.BytesIO(buffer.getvalue())), FIT)
    with pytest.raises(ValueError, match="not a lowdim model"):
        lowdim.load(io.BytesIO(buffer.getvalue()[:-30]))
    with pytest.raises(ValueError, match=r"seek\(0\)"):
        lowdim.load(buffer)


@pytest.mark.parametrize("thing", [io.StringIO(), None, 3])
def test_what_is_no_binary_file_is_refused(thing):
    for call in (FIT.save, lowdim.load):
        with pytest.raises(TypeError, match=r"mode '.b'"):
            call(thing)


@on_posix
def test_a_named_pipe_is_written_to_and_never_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        FIT.save(pipe)
        assert_array_equal(lowdim.load(reader), FIT)
    assert pipe.is_fifo()


@on_posix
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_a_draft_is_never_more_readable_than_its_target(mode, tmp_path, monkeypatch):
    target, write, seen = tmp_path / "fit", np.savez, []
    target.touch()
    target.chmod(mode)

    def spy(file, **arrays):
        seen.append(stat.S_IMODE(os.fstat(file.fileno()).st_mode))
        write(file, **arrays)

    monkeypatch.setattr(np, "savez", spy)
    FIT.save(target)
    assert seen[0] & ~mode == 0
    assert stat.S_IMODE(target.stat().st_mode) == mode


def test_a_loaded_model_can_be_saved_over_its_file(tmp_path):
    path = tmp_path / "мапа 地図.v1"
    FIT.save(path)
    lowdim.load(path).save(str(path))
    assert list(tmp_path.iterdir()) == [path]
    assert_array_equal(lowdim.load(path), FIT)


@pytest.mark.parametrize("mode", [0o644, 0o444])
def test_a_file_that_is_open_is_replaced_or_on_windows_left_whole(mode, tmp_path):
    path, other = tmp_path / "fit", lowdim.pca(cloud(seed=1))
    FIT.save(path)
    path.chmod(mode)
    with path.open("rb") as reader:
        if sys.platform == "win32":
            with pytest.raises(PermissionError, match=r"fit'$"):
                other.save(path)
        else:
            other.save(path)
        assert_array_equal(lowdim.load(reader), FIT)
    assert list(tmp_path.iterdir()) == [path]
    assert_array_equal(lowdim.load(path), FIT if sys.platform == "win32" else other)
