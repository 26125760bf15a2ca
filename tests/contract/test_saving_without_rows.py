"""A file that was saved with rows=False holds no training row, and no label of one."""

import io

import numpy as np
import pandas as pd
import pytest
from catalogue import assert_close, every, rows, taking
from scipy.sparse import csr_array

import lowdim

X = rows(200)
FRAME = pd.DataFrame(X, [f"patient{at}" for at in range(200)], list("abcde"))
KEEP_NO_ROWS = {"autoencoder", "classical_mds", "lda", "nmf", "pca", "truncated_svd"}


def assert_holds_no_row(model):
    model.save(file := io.BytesIO(), rows=False)
    assert b"patient" not in file.getvalue()
    file.seek(0)
    for array in np.load(file).values():
        if array.dtype.kind == "f" and array.size % 5 == 0:
            assert not np.isclose(array.reshape(-1, 1, 5), X).all(axis=2).any()
    file.seek(0)
    return lowdim.load(file)


@every()
def test_a_model_leaves_its_rows_out_or_refuses(method):
    fit = method.quietly(FRAME)
    try:
        model = assert_holds_no_row(fit)
    except ValueError as error:
        assert "rows=False" in str(error) and method.name not in KEEP_NO_ROWS
        assert ("prototypes=" in str(error)) == method.takes("prototypes")
    else:
        assert_close(model.transform(X), fit.transform(X), 0)


@every(taking("prototypes"))
def test_means_of_rows_may_be_kept(method):
    fit = method.quietly(FRAME, prototypes=12)
    assert_close(assert_holds_no_row(fit).transform(X), fit.transform(X), 0)


@pytest.mark.parametrize(
    "fit",
    [
        lambda: lowdim.quantize(X, 5, metric="canberra"),
        lambda: lowdim.quantize(np.vstack([X, 9 * X[:1], 9 * X[:1]]), 5),
        lambda: lowdim.sammon(X, prototypes=150),
        lambda: lowdim.sammon(csr_array(X), landmarks=20),
        lambda: lowdim.sammon(FRAME.assign(sex=["f", "m"] * 100), metric="gower"),
        lambda: lowdim.sammon(
            lowdim.distances(FRAME, as_frame=True), metric="precomputed"
        ),
        lambda: lowdim.kernel_pca(csr_array(X)),
        lambda: lowdim.local_pca(np.vstack([X, 9 * X[:1]]), 4, partition="euclidean"),
        lambda: lowdim.neighbors(X, 3),
    ],
)
@pytest.mark.filterwarnings("ignore::lowdim.DataWarning")
def test_whatever_would_keep_a_row_or_a_label_refuses(fit, tmp_path):
    with pytest.raises(ValueError, match="rows=False"):
        fit().save(tmp_path / "fit", rows=False)
    assert not list(tmp_path.iterdir())
