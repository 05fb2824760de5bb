"""See what 50 labelled rows from a new place buy.

The bundled study `hotel-rates` predicts the price of a night, and holds out one market segment.
Its data is from Antonio, de Almeida and Nunes, Hotel booking demand datasets, 2019 (CC BY 4.0).
"""

import numpy as np
from sklearn.metrics import root_mean_squared_error

from srm_core import Destination, Study, recommend

study = Study.open("hotel-rates")
predictions, prices = study.predictions("test-ood"), study.labels("test-ood")
labelled, scored = np.split(np.random.default_rng(0).permutation(len(prices)), [50])

blind = recommend(study)
informed = recommend(study, Destination(predictions[:, labelled], prices[labelled]))
print(informed.summary, *informed.reasons, sep="\n")

forecasts = {
    "plain average": predictions[:, scored].mean(axis=0),
    "plan with no labels": blind.predict(predictions[:, scored]),
    "plan with 50 labels": informed.predict(predictions[:, scored]),
}
for name, forecast in forecasts.items():
    print(f"RMSE in euros, {name}: {root_mean_squared_error(prices[scored], forecast):.1f}")
