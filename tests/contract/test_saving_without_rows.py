"""A file that was saved with rows=False holds no row, label or rare level."""

import io

import numpy as np
import pandas as pd
import pytest
from catalogue import NEED_VECTORS, assert_close, every, rows, taking
from scipy.sparse import csr_array

import lowdim

X = rows(200)
FRAME = pd.DataFrame(X, [f"patient{at}" for at in range(200)], list("abcde"))
KEEP_NO_ROWS = {"autoencoder", "classical_mds", "lda", "nmf", "pca", "truncated_svd"}


def assert_holds_no_row(model):
    model.save(file := io.BytesIO(), rows=False)
    for encoding in ("utf-8", "utf-32-le"):  # The header's, and that of NumPy's text.
        assert "patient".encode(encoding) not in file.getvalue()
    file.seek(0)
    for array in np.load(file).values():
        assert len(X) not in array.shape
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
        assert "compact()" in str(error)
    else:
        assert_close(model.transform(X), fit.transform(X), 0)


@every(taking("metric"), but=NEED_VECTORS | {"som"})
def test_a_fit_to_precomputed_distances_refuses(method):
    fit = method.quietly(lowdim.distances(X[:40]), metric="precomputed")
    with pytest.raises(ValueError, match="rows=False"):
        fit.save(io.BytesIO(), rows=False)


WITH_LEVELS = {
    "mca": lambda c, **o: lowdim.mca((FRAME > 15).assign(who=c), **o),
    "famd": lambda c, **o: lowdim.famd(FRAME.assign(who=c), **o),
    "rda": lambda c: lowdim.rda(X, {"who": c}),
    "block": lambda c: lowdim.rda(X, {"all": pd.DataFrame({"who": c})}),
    "given": lambda c: lowdim.canonical_correspondence(X, X[:, 0], given={"who": c}),
    "lda": lambda c: lowdim.lda(X, c),
}
WARDS = ["north", "south", "east", "west"] * 50


@pytest.mark.parametrize("name", WITH_LEVELS)
@pytest.mark.filterwarnings("ignore::lowdim.DataWarning")
def test_a_rare_level_is_refused_and_an_unused_one_is_dropped(name):
    pairs = [f"patient{at // 2}" for at in range(200)]
    for column in (pairs, ["patient0"] * 4 + WARDS[4:]):
        with pytest.raises(ValueError, match=r"rows=False.*fewer than 5 rows"):
            WITH_LEVELS[name](column).save(io.BytesIO(), rows=False)
    assert_holds_no_row(
        WITH_LEVELS[name](pd.Categorical(WARDS, ["patient", *WARDS[:4]]))
    )


@pytest.mark.parametrize("name", ["mca", "famd"])
@pytest.mark.filterwarnings("ignore:X has a level that the fit never saw")
def test_a_row_of_weight_zero_leaves_no_level(name):
    column, weights = ["patient0", *WARDS[1:]], np.arange(200) > 0
    fit = WITH_LEVELS[name](column, sample_weight=weights)
    rows = (FRAME > 15 if name == "mca" else FRAME).assign(who=column)
    assert_close(assert_holds_no_row(fit).transform(rows), fit, 1e-9)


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
        lambda: lowdim.neighbors(lowdim.distances(X), 3, metric="precomputed"),
        lambda: lowdim.kernel_pca(X @ X.T, kernel="precomputed"),
        lambda: lowdim.tsne(lowdim.neighbors(X, 9).graph(), metric="precomputed"),
        lambda: lowdim.diffusion_map(np.exp(-lowdim.distances(X)), metric="affinity"),
    ],
)
@pytest.mark.filterwarnings("ignore::lowdim.DataWarning")
def test_whatever_would_keep_a_row_or_a_label_refuses(fit, tmp_path):
    with pytest.raises(ValueError, match="rows=False"):
        fit().save(tmp_path / "fit", rows=False)
    assert not list(tmp_path.iterdir())
