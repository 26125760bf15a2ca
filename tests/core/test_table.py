import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from support import cloud

from lowdim._data.table import Table


@pytest.mark.parametrize(
    "rows",
    [slice(3), slice(2, 7), slice(4, 4), slice(6, 2), slice(5, 99), slice(0, 9, 2)],
)
def test_a_slice_of_sparse_rows_is_that_of_dense_ones(rows):
    X = cloud(9, 3).clip(min=0)
    assert_array_equal(Table(csr_array(X)).take(rows).toarray(), X[rows])
