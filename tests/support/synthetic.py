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


def regression_arrays(seed=0, rows=300, models=4, environments=5, features=4):
    """Each model's noise and bias differ by environment. The labels are far from standardised."""
    rng = np.random.default_rng(seed)
    places = rng.permutation(np.arange(rows) % environments)
    truth = rng.normal(size=rows)
    noise = rng.uniform(0.3, 1.5, (models, environments))[:, places]
    bias = rng.normal(0, 0.3, (models, environments))[:, places]
    centres = rng.normal(size=(environments, features))
    return {
        "predictions": 500 + 40 * (truth + bias + noise * rng.normal(size=(models, rows))),
        "labels": 500 + 40 * (truth + rng.normal(0, 0.5, rows)),
        "environments": places,
        "features": centres[places] + rng.normal(size=(rows, features)),
    }


def synthetic_study(seed=0, holdout=None, **sizes):
    return Study.from_arrays(**synthetic_arrays(seed, **sizes), holdout=holdout)


AWKWARD_NAMES = ["<b>bold</b>", "$x$ *y*", "=1+1", 'a "b" & `c`', "[l](x) :red[href]"]


def awkward_study():
    """A study whose every name is markup in some language."""
    arrays = synthetic_arrays()
    arrays["environments"] = np.array(AWKWARD_NAMES)[arrays["environments"]]
    return Study.from_arrays(
        **arrays,
        holdout=[AWKWARD_NAMES[2]],
        model_names=AWKWARD_NAMES[:4],
        tags={"dataset": "<i>set</i>", "held_out": AWKWARD_NAMES[2], "trial": 1},
    )


def degenerate_arrays():
    arrays = synthetic_arrays(rows=40, environments=4)
    probabilities, places = arrays["probabilities"], arrays["environments"]
    changes = {
        "one model": {"probabilities": probabilities[:1]},
        "duplicates": {"probabilities": probabilities[[0, 0, 0]]},
        "0/1 probabilities": {"probabilities": np.eye(3)[probabilities.argmax(axis=2)]},
        "one environment": {"environments": places * 0},
        "an environment of one row": {"environments": np.append(places[1:], 9)},
        "an environment of one class": {"labels": np.where(places == 0, 1, arrays["labels"])},
        "constant features": {"features": np.full((40, 3), 0.1)},
        "a far outlier": {"features": arrays["features"] + 1e4 * (places == 0)[:, None]},
        "no features": {"features": None},
    }
    return {kind: {**arrays, **change} for kind, change in changes.items()}
