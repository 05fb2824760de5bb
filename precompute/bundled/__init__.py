"""Recipes for the studies that ship with the app."""

from collections.abc import Callable
from functools import partial

from precompute.bundled import adult, wages
from srm_core.study import Study

Recipes = dict[str, Callable[[], Study]]

FAMILIES: dict[str, Recipes] = {
    "adult": {
        "adult": partial(adult.study, "specialists"),
        "adult-even": partial(adult.study, "even"),
    },
    "wages": {
        f"wages-{scheme}-{trial}": partial(wages.study, scheme, trial)
        for scheme in wages.SCHEMES
        for trial in wages.TRIALS
    },
}
