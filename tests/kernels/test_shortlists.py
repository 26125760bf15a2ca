"""The kernel of the search, against SciPy's distances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from lowdim import _kernels
from lowdim._data.spaces.inverted_index import InvertedIndex
from lowdim._graph.search.points import Grid
from lowdim._graph.search.postings import Postings
from lowdim._graph.search.shortlists import Centres, Layout, Lists, two_way_links
from lowdim._kernels.distances import pairwise
from lowdim._kernels.search import shortlists


@pytest.fixture(autouse=True, params=sorted({False, _kernels.dot_products}))
def with_and_without_dot_products(request, build, monkeypatch):
    monkeypatch.setattr(_kernels, "dot_products", request.param)
    _kernels.select(_kernels.build)
    yield
    monkeypatch.undo()
    _kernels.select(_kernels.build)


def as_words(codes):
    return Grid(np.zeros(codes.shape[1]), 1.0).encode(codes.astype(float))


def scanned(words, kind, cell_of, length):
    """Lists of all the rows, after every row has visited every cell."""
    lists, n = Lists(Layout(words, kind, cell_of), words, length), len(words)
    cells = np.arange(cell_of.max() + 1)
    lists.visit(np.tile(np.arange(n), len(cells)), cells.repeat(n))
    return lists


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_row_is_rounded_and_clipped_to_bytes(dtype):
    X = np.random.default_rng(0).normal(size=(50, 37)).astype(dtype)
    X[0, :2] = np.inf, -1e30
    words = Grid(np.full(37, 0.5), 64.0).encode(X)
    expected = np.clip(np.round(64 * (X.astype(float) - 0.5)), -127, 127)
    assert_array_equal(words[:, :-1].view(np.int8), np.pad(expected, [(0, 0), (0, 3)]))
    assert_array_equal(words[:, -1].view(np.int32), np.square(expected).sum(axis=1))


@pytest.mark.parametrize("kind", ["BYTES", "DICE"])
@pytest.mark.parametrize("d", [1, 5, 64, 67, 200])
def test_bytes_are_scored_exactly_even_at_the_ends_of_their_range(kind, d):
    rng = np.random.default_rng(0)
    codes = rng.integers(-127, 128, (77, d))
    codes[:3] = [[127], [-127], [0]]
    expected = cdist(codes, codes, "sqeuclidean").astype(np.float32)
    if kind == "DICE":
        squares = np.square(codes).sum(axis=1)
        expected /= np.maximum(squares[:, None] + squares, 1).astype(np.float32)
    words, kind, expected = as_words(codes), getattr(shortlists, kind), expected**0.5

    lists = scanned(words, kind, rng.integers(3, size=77), 21)
    assert_array_equal(lists.distances(), np.sort(expected)[:, :21])
    listed = np.take_along_axis(expected, lists.candidates(), axis=1)
    assert_array_equal(lists.distances(), listed)
    assert_array_equal(lists.layout.distances(words, lists.candidates()), listed)
    assert_array_equal(Centres(words, kind).nearby(words, 77)[0], np.sort(expected))


def test_the_widest_rows_of_bytes_do_not_overflow():
    words = as_words(np.full((2, 2**15), [[127], [-127]]))
    lists = scanned(words, shortlists.BYTES, np.zeros(2, int), 2)
    assert_allclose(lists.radii(), 254 * 2**7.5, rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("kind", "metric"),
    [
        (pairwise.SQUARES, "euclidean"),
        (pairwise.MANHATTAN, "cityblock"),
        (pairwise.CHEBYSHEV, "chebyshev"),
    ],
)
@pytest.mark.parametrize(("d", "length"), [(1, 1), (19, 16), (40, 35)])
def test_numbers_are_scored_as_scipy_does(dtype, kind, metric, d, length):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(97, d)).astype(dtype)
    lists, expected = scanned(X, kind, np.arange(97) % 4, length), cdist(X, X, metric)
    for found in (
        lists.distances(),
        np.take_along_axis(expected, lists.candidates(), axis=1),
        lists.layout.distances(X, lists.candidates()),
        Centres(X, kind).nearby(X, 97).distances[:, :length],
    ):
        assert_allclose(found, np.sort(expected)[:, :length], rtol=1e-5)


def test_a_row_links_back_to_those_that_list_it_earliest():
    nearest = np.array([[1, 2], [0, 2], [1, 0], [2, 0], [0, -1], [3, 0]], np.int32)
    links = two_way_links(nearest, np.arange(6))
    assert_array_equal(links[:, 2:], [[4, 3], [1, 1], [3, 2], [5, 3], [4, 4], [5, 5]])
    assert_array_equal(links[4, :2], [0, 4])


@pytest.mark.parametrize("on_bytes", [False, True])
def test_exploring_offers_the_rows_within_two_links_once(on_bytes):
    rng, own = np.random.default_rng(0), np.arange(200)
    codes, cell_of = rng.integers(-127, 128, (200, 21)), own // 20
    words = as_words(codes) if on_bytes else codes.astype(float)
    kind = shortlists.BYTES if on_bytes else pairwise.SQUARES
    lists = Lists(Layout(words, kind, cell_of), words, 9)
    lists.visit(own, cell_of)
    links = rng.integers(200, size=(200, 5), dtype=np.int32)
    for _ in range(2):
        lists.explore(own, links)
    met = cell_of[:, None] == cell_of
    met[own[:, None], np.hstack([links, links[links].reshape(200, -1)])] = True
    expected = np.sort(np.where(met, cdist(codes, codes), np.inf))[:, :9]
    assert_allclose(lists.distances(), expected, rtol=1e-6)


def test_postings_list_the_nearest_sparse_rows():
    rng, d = np.random.default_rng(0), 90
    X = rng.normal(size=(2200, d)) * (rng.random((2200, d)) < 1 / np.arange(1, d + 1))
    squares = np.square(X).sum(axis=1)
    postings = Postings(InvertedIndex(csr_array(X), 2))
    last, listed = postings.shortlists(csr_array(X[-50:]), 19)
    true = cdist(X[-50:], X, "sqeuclidean")
    expected = np.sort(true)[:, :19]
    assert_allclose(np.take_along_axis(true, listed, axis=1), expected, atol=1e-5)
    assert_allclose(last + squares[-50:], expected[:, -1], atol=1e-5)
