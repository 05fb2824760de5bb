"""Small problems over the probability simplex."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs
from scipy.optimize import nnls

from srm_core.arrays import Matrix, Vector


def uniform(count: int) -> Vector:
    return np.full(count, 1 / count)


def project_to_simplex(point: Vector) -> Vector:
    """Return the nearest point on the simplex (Duchi et al., 2008)."""
    point = point - point.max()  # changes nothing, and keeps huge entries from swamping the 1
    shifts = (np.sort(point)[::-1].cumsum() - 1) / np.arange(1, len(point) + 1)
    return np.maximum(point - shifts.max(), 0)


def minimise_quadratic(curvature: Matrix, slope: Vector, origin: Vector) -> Vector:
    """Return the x on the simplex that minimises slope·d + ½·dᵀ·curvature·d, d = x − origin."""
    count = len(origin)
    slope = slope - slope @ origin
    scale = max(curvature.trace() / count, 1e-6 * np.abs(slope).max(), 1e-300)
    # Adding 1 everywhere changes nothing on the simplex. The ridge covers duplicate models.
    identity = np.eye(count)
    factor, failed = dpotrf(curvature / scale + 1 + 1e-12 * identity)
    if failed:
        raise np.linalg.LinAlgError("The curvature is not positive definite.")
    # On the simplex the objective is ½‖Ax‖² plus a constant. Non-negative least squares on A
    # with a row of ones appended has the same minimiser, up to scale.
    offset = dtrtrs(factor, slope / scale, trans=1)[0] - factor @ origin
    system = np.ones((count + 1, count))
    system[:-1] = factor + offset[:, None]
    target = np.zeros(count + 1)
    target[-1] = 1
    solution = nnls(system, target, maxiter=30 * count)[0]
    return solution / solution.sum()
