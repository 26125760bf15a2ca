"""Preconditioned L-BFGS with a backtracking line search."""

from collections.abc import Callable

import numpy as np

from lowdim._core.numerics.runs import Run
from lowdim._core.threads import tick
from lowdim._core.types import Floats
from lowdim._kernels.algebra import lbfgs

# From a flat float64 point to its value, which is 0 at best, and its gradient.
Objective = Callable[[Floats], tuple[float, Floats]]

# Each backtrack shortens the step to 0.3, so this many reach float32's rounding.
MAX_BACKTRACKS = 12
# The textbook share of the promised decrease that a step must achieve.
ARMIJO = 1e-4
# A goal is out of reach if it is further off than this many iterations would go.
PATIENCE = 20


def minimize(
    objective: Objective,
    start: Floats,
    scaling: Floats,
    max_iter: int,
    tol: float,
    goal: float = np.inf,
) -> Run[Floats]:
    """Descend until the value falls by less than a share `tol` an iteration.

    `scaling` estimates the diagonal of the inverse Hessian. The objective should be
    of order 1 at worst, since tol² counts as a perfect fit. The history has the
    value after each iteration. A descent that is too slow to pass `goal` is given up.
    """
    curvature = lbfgs.Curvature(scaling)
    point, step = start, np.empty_like(start)
    value, gradient = objective(point)
    values, fresh = [value], True
    while len(values) <= max_iter:
        tick("descent", len(values) - 1)
        slope = curvature.direction(point, gradient, step)
        for _ in range(MAX_BACKTRACKS):
            trial = point + step
            trial_value, trial_gradient = objective(trial)
            if trial_value <= value + ARMIJO * min(slope, 0):
                point, value, gradient = trial, trial_value, trial_gradient
                break
            step *= 0.3
            slope *= 0.3
        else:
            if not fresh:  # The curvature misled: try the plain gradient once.
                curvature.forget()
                fresh = True
                continue
            return Run(point, [*values[1:], value], True)
        values.append(value)
        fresh = False
        # One short step proves little, so the rule looks at the last three.
        pace = (values[-4] - value) / 3 if len(values) > 3 else np.inf
        if value <= tol**2 or pace <= tol * value:
            return Run(point, values[1:], True)
        if value - PATIENCE * pace > goal:
            break
    return Run(point, values[1:], False)
