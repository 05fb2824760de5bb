"""SRM written again for cvxpy, sharing no code with the solver.

The inner maximum is replaced by its Lagrange dual, which leaves one convex minimisation.
"""

import warnings
from contextlib import suppress

import cvxpy as cp
import numpy as np


def cvxpy_risks(weights, arrays, combine="probabilities"):
    probabilities, labels = arrays["probabilities"], arrays["labels"]
    _, rows, classes = probabilities.shape
    floored = np.maximum(probabilities, 1e-12)
    of_label = floored[:, np.arange(rows), labels].T
    if combine == "probabilities":
        losses = -cp.log(of_label @ weights)
    else:
        scores = cp.vstack([np.log(floored[:, :, each]).T @ weights for each in range(classes)])
        losses = cp.log_sum_exp(scores, axis=0) - np.log(of_label) @ weights
    members = np.unique(arrays["environments"])[:, None] == arrays["environments"]
    return (members / members.sum(axis=1, keepdims=True)) @ losses


def cvxpy_solve(
    arrays,
    prior,
    *,
    lam=None,
    tau=None,
    divergence="l2",
    laplacian=None,
    combine="probabilities",
    shrinkage=0.0,
    **solver_options,
):
    """Return the optimal value and weights."""
    models = len(arrays["probabilities"])
    weights = cp.Variable(models, nonneg=True)
    risks = cvxpy_risks(weights, arrays, combine)
    constraints = [cp.sum(weights) == 1]
    if lam == np.inf or tau == 0:
        worst = prior @ risks
    elif lam == 0 or tau == np.inf:
        worst = cp.max(risks)
    else:
        bounds = cp.Variable(len(prior))  # their slack is the multiplier of q ≥ 0
        constraints.append(bounds >= risks)
        if divergence == "kl":
            worst = _kl_dual(bounds, prior, lam, tau, constraints)
        else:
            form = np.eye(len(prior)) if divergence == "l2" else laplacian
            worst = _quadratic_dual(bounds, prior, form, lam, tau)
    if shrinkage:
        worst += shrinkage * cp.sum_squares(weights - 1 / models)
    problem = cp.Problem(cp.Minimize(worst), constraints)
    problem.solve(solver=cp.CLARABEL, **solver_options)
    return problem.value, weights.value


def _quadratic_dual(bounds, prior, form, lam, tau):
    centring = np.eye(len(prior)) - 1 / len(prior)
    values, vectors = np.linalg.eigh(centring @ form @ centring)
    whitened = (vectors[:, 1:] / np.sqrt(values[1:])).T @ bounds
    if tau is None:
        return prior @ bounds + cp.sum_squares(whitened) / (4 * lam)
    return prior @ bounds + np.sqrt(tau) * cp.norm(whitened)


def _kl_dual(bounds, prior, lam, tau, constraints):
    if tau is None:
        return lam * cp.log_sum_exp(bounds / lam + np.log(prior))
    multiplier, level, cones = cp.Variable(nonneg=True), cp.Variable(), cp.Variable(len(prior))
    constraints.append(cp.ExpCone(bounds - level, multiplier * np.ones(len(prior)), cones))
    return multiplier * (tau - 1) + level + prior @ cones


def cvxpy_optimum(*arguments, **options):
    """Return what `cvxpy_solve` does, at the longest step with which Clarabel is accurate."""
    for step in (0.99, 0.9, 0.8, 0.7, 0.6, 0.5):
        with warnings.catch_warnings(), suppress(cp.SolverError, UserWarning):
            warnings.filterwarnings("error", "Solution may be inaccurate")
            return cvxpy_solve(*arguments, **options, max_step_fraction=step)
    raise cp.SolverError("Clarabel failed at every step length.")
