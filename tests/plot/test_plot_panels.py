import matplotlib.pyplot as plt
import pytest
from numpy.testing import assert_array_equal
from support import cloud

import lowdim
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


def test_a_comparison_is_drawn_best_first_with_one_key():
    ranking = lowdim.compare(cloud(), {r"$\bad$": "pca", "sammon": "sammon"}, p=3)
    axes = plot.comparison(ranking, ["a", "b"] * 30)
    for ax, (label, fit) in zip(axes, ranking.items(), strict=True):
        assert ax.get_title() == f"{label}, auc {ranking.auc[label]:.3f}"
        assert_array_equal(ax.collections[0].get_offsets(), fit[:, :2])
    assert sum(ax.get_legend() is not None for ax in axes) == 1
    axes[0].figure.canvas.draw()  # As a formula, the first label would raise.


def test_any_maps_of_the_same_rows_can_be_compared():
    axes = plot.comparison({"line": cloud(9, 1), "plane": cloud(9, 2)})
    assert [ax.get_title() for ax in axes] == ["line", "plane"]
    with pytest.raises(ValueError, match="same rows"):
        plot.comparison({"a": cloud(9), "b": cloud(8)})
    with pytest.raises(TypeError, match="dict of label"):
        plot.comparison([cloud()])
