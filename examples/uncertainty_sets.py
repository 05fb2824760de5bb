"""See which environments each kind of adversary favours, and what that does to held-out scores.

The bundled study `adult` predicts a high income, and holds out government workers. Its data is
from Becker and Kohavi, UCI Machine Learning Repository, 1996 (CC BY 4.0).
"""

import pandas as pd

from srm_core import Study, solve

study = Study.open("adult")
solutions = {
    divergence: solve(study, lam=0.1, divergence=divergence)
    for divergence in ("l2", "kl", "chi2", "tv", "cvar", "wasserstein")
}

print("The adversary's share for each environment:")
mixtures = {name: solution.mixture for name, solution in solutions.items()}
print(pd.DataFrame(mixtures, study.environments).round(2).to_string())

# These are for looking at. To choose a set by them would be fitting to the test rows.
for name, solution in solutions.items():
    print(f"Held-out accuracy, {name}: {study.evaluate(solution).accuracy:.1%}")
