import numpy as np
from scipy.optimize import rosen, rosen_der

from lowdim._core.numerics.lbfgs import minimize


def test_a_step_that_overshoots_is_cut_back():
    start = np.array([-1.2, 1.0])
    run = minimize(lambda x: (rosen(x), rosen_der(x)), start, np.ones(2), 200, 1e-8)
    assert np.all(np.diff([rosen(start), *run.history]) <= 0)
    np.testing.assert_allclose(run.state, 1, atol=1e-5)
