"""Synthetic pools, for tests and benchmarks only."""

import numpy as np
from scipy.special import softmax

from srm_core import Study


def synthetic_arrays(seed=0, rows=300, models=4, environments=5, classes=3, features=4):
    """Each model is a noisy view of the truth, with a skill that differs by environment."""
    rng = np.random.default_rng(seed)
    places = rng.permutation(np.arange(rows) % environments)
    truth = rng.normal(size=(rows, classes)) * rng.uniform(1.5, 2.5, environments)[places, None]
    labels = (truth + rng.gumbel(size=truth.shape)).argmax(axis=1)
    noise = rng.uniform(0.3, 2.0, (models, environments))[:, places, None]
    logits = truth + noise * rng.normal(size=(models, rows, classes))
    centres = rng.normal(size=(environments, features))
    spreads = rng.uniform(0.5, 1.5, (environments, features))
    return {
        "probabilities": softmax(logits, axis=2),
        "labels": labels,
        "environments": places,
        "features": centres[places] + spreads[places] * rng.normal(size=(rows, features)),
    }


def synthetic_study(seed=0, holdout=None, **sizes):
    return Study.from_arrays(**synthetic_arrays(seed, **sizes), holdout=holdout)
