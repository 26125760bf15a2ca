"""Map a table with no optional package, for a platform that cannot run the tests."""

import lowdim

lowdim.show_config()
X = lowdim.datasets.swiss_roll(1000).data
flat = lowdim.quality(X, lowdim.pca(X)).auc
for method in (lowdim.isomap, lowdim.cda, lowdim.multiscale_sne):
    assert lowdim.quality(X, method(X)).auc > flat, method.__name__
