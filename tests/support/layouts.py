"""A synthetic pool's predictions, written in the layouts that tools write."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

MODELS, SITES = ["lgbm", "xgb", "ridge"], np.array(["coast", "hills", "marsh", "plain"])


@dataclass
class Pool:
    classes: list
    known: pd.DataFrame  # id, y and site
    shares: np.ndarray  # (models, rows, classes)

    def hard(self, model=0):
        return np.array(self.classes)[self.shares[model].argmax(axis=1)]

    def per_class(self, header, model=0):
        names = [
            header.format(m=MODELS[model], c=name, i=at) for at, name in enumerate(self.classes)
        ]
        return pd.DataFrame(self.shares[model], columns=names)

    def own(self, model):
        """One model's columns, without its name."""
        if len(self.classes) > 2:
            return self.per_class(".pred_{c}", model).assign(**{".pred_class": self.hard(model)})
        return pd.DataFrame({"probability": self.shares[model, :, 1]})

    def wide(self, header=None):
        if header is None:
            return self.known.join(pd.DataFrame(self.shares[..., 1].T, columns=MODELS))
        return self.known.join([self.per_class(header, model) for model in range(len(MODELS))])

    def long(self, column="model"):
        parts = [self.known.join(self.own(at)).assign(**{column: m}) for at, m in enumerate(MODELS)]
        return pd.concat(parts, ignore_index=True)

    def longer(self):
        melted = self.wide("{m}:{c}").melt(list(self.known), value_name="p")
        return melted.join(melted.pop("variable").str.extract("(?P<fit>.*?):(?P<level>.*)"))

    def files(self):
        own = {name: self.known[["id"]].join(self.own(at)) for at, name in enumerate(MODELS)}
        return {"labels": self.known, **own}


def make_pool(classes=(0, 1), rows=160, seed=0):
    rng = np.random.default_rng(seed)
    labels, count = rng.permutation(rows) % len(classes), len(classes)
    odds = np.exp(rng.normal(size=(len(MODELS), rows, count)) + 1.5 * np.eye(count)[labels])
    known = pd.DataFrame(
        {
            "id": [f"c{row:03d}" for row in range(rows)],
            "y": np.array(classes)[labels],
            "site": SITES[rng.permutation(rows) % len(SITES)],
        }
    )
    return Pool(list(classes), known, odds / odds.sum(axis=2, keepdims=True))
