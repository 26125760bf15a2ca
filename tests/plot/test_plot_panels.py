import matplotlib.pyplot as plt
import pytest
from numpy.testing import assert_array_equal
from support import cloud

from lowdim import plot

BASIS = cloud(5, 12)


def test_basis_images_centre_signed_rows_on_zero():
    for ax, row in zip(plot.basis_images(BASIS, (3, 4)), BASIS, strict=True):
        assert_array_equal(ax.images[0].get_array(), row.reshape(3, 4))
        assert ax.images[0].get_clim() == (-abs(row).max(), abs(row).max())


def test_colour_images_fill_the_valid_range():
    image = plot.basis_images(abs(BASIS), (2, 2, 3))[0].images[0].get_array()
    assert image.shape == (2, 2, 3) and image.max() == 1


def test_panels_go_on_several_axes_or_inside_one():
    axes = plt.subplots(2, 3)[1]
    assert plot.basis_images(BASIS, (3, 4), ax=axes) is axes
    assert [len(ax.images) for ax in axes.flat] == [1, 1, 1, 1, 1, 0]
    one = plt.subplots()[1]
    assert plot.basis_images(BASIS, (3, 4), ax=one) is one
    assert len(one.child_axes) == 5
    with pytest.raises(ValueError, match="5 panels"):
        plot.basis_images(BASIS, (3, 4), ax=axes[0])


def test_a_wrong_image_shape():
    with pytest.raises(ValueError, match="16 pixels"):
        plot.basis_images(BASIS, (4, 4))
