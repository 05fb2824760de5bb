"""SRM as a scikit-learn classifier over models that are already fitted."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from srm_core.api import solve
from srm_core.arrays import Array, Matrix
from srm_core.errors import InputError, listing, require_one_of
from srm_core.readers.features import graph_features
from srm_core.study import Study, checks
from srm_core.tasks import TASKS

GRAPHS = ("features", "outputs")


class SRMEnsemble(ClassifierMixin, BaseEstimator):
    """Weight fitted classifiers by Structure-informed Risk Minimization.

    The members are never refitted, also not by `clone`, so give `fit` rows that they did not
    train on. A member gives probability 0 to the classes that it does not know.

    Args:
        estimators: Fitted classifiers with `predict_proba` and `classes_`: a list of them, a list
            of (name, classifier) pairs, or a dictionary.
        graph: Build the graph from the "features" in X, or from the members' "outputs". The
            outputs are also used when X is sparse, or is not a table.
        lam, tau, divergence, prior, keep_edges, distance, combine, shrinkage: As in `solve`.

    Attributes:
        weights_: One per member, summing to 1.
        classes_: Every class that a member knows, sorted.
        solution_: The whole `Solution`, with the adversary's mixture and the gap.

    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = make_classification(400, random_state=0)  # synthetic
    >>> members = {f"C={C}": LogisticRegression(C=C).fit(X[:200], y[:200]) for C in (0.01, 1)}
    >>> ensemble = SRMEnsemble(members).fit(X[200:], y[200:], environments=X[200:, 0] > 0)
    >>> ensemble.weights_.shape, ensemble.predict_proba(X[:5]).shape
    ((2,), (5, 2))
    """

    # Fitting is impossible without them, so a router passes them on unless it is told not to.
    __metadata_request__fit: ClassVar = {"environments": True}

    def __init__(
        self,
        estimators: Sequence[Any] | Mapping[str, Any],
        *,
        lam: float | Literal["auto"] | None = None,
        tau: float | None = None,
        divergence: str = "l2",
        prior: str | ArrayLike = "closeness",
        keep_edges: float = 1.0,
        distance: str = "w2",
        combine: str = "probabilities",
        shrinkage: float = 0.0,
        graph: str = "features",
    ) -> None:
        self.estimators = estimators
        self.lam = lam
        self.tau = tau
        self.divergence = divergence
        self.prior = prior
        self.keep_edges = keep_edges
        self.distance = distance
        self.combine = combine
        self.shrinkage = shrinkage
        self.graph = graph

    def fit(self, X: Any, y: ArrayLike, environments: ArrayLike | None = None) -> Self:
        """Find the weights. `environments` has one value per row, such as its year or site."""
        if environments is None:
            raise InputError(
                "fit needs environments=, with one value per row. In a pipeline or a search, turn "
                "on metadata routing and pass environments= to its fit."
            )
        require_one_of(self.graph, GRAPHS, "source of the graph called")
        members = _named(self.estimators)
        classes = _all_classes(members)
        # Looked up as Python does it, where 1, 1.0 and True are one label.
        positions = {label: position for position, label in enumerate(classes.tolist())}
        labels = np.array([positions.get(label, -1) for label in np.ravel(y).tolist()])
        if len(labels) != (rows := X.shape[0] if hasattr(X, "shape") else len(X)):
            raise InputError(f"X has {rows} rows, but y has {len(labels)} labels. Pass one a row.")
        if np.shape(environments) == (rows, 1):  # such as frame[["site"]]
            environments = np.ravel(environments)
        if (labels < 0).any():
            row = int(labels.argmin())
            raise InputError(
                f"The label {np.ravel(y).tolist()[row]!r} at row {row} is unknown: the members "
                f"predict {listing(map(repr, classes.tolist()))}. Correct it, or add a member."
            )
        study = Study.from_arrays(
            probabilities=_aligned(members, classes, X),
            labels=labels,
            environments=environments,
            features=_features(X) if self.graph == "features" else None,
            model_names=list(members),
        )
        options = self.get_params(deep=False)
        del options["estimators"], options["graph"]
        self.solution_ = solve(study, **options)
        self.weights_, self.classes_, self._members = self.solution_.weights, classes, members
        first = next(iter(members.values()))
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(first, name):
                setattr(self, name, getattr(first, name))
        return self

    def predict_proba(self, X: Any) -> Matrix:
        """Return (rows, classes), in the order of `classes_`."""
        check_is_fitted(self)
        probabilities = _aligned(self._members, self.classes_, X)
        checks.read_outputs(probabilities, None, list(self._members), None)
        return TASKS["classification"].combine(probabilities, self.weights_, self.solution_.combine)

    def predict(self, X: Any) -> Array:
        """Return each row's likeliest class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_clone__(self) -> Self:
        options = {
            name: value if name == "estimators" else clone(value, safe=False)
            for name, value in self.get_params(deep=False).items()
        }
        copy = type(self)(**options)
        if hasattr(self, "_metadata_request"):
            copy._metadata_request = clone(self._metadata_request, safe=False)
        return copy

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # X goes to the members as it is, so they decide what it may hold.
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


def _named(estimators: Any) -> dict[str, Any]:
    if isinstance(estimators, Mapping):
        estimators = list(estimators.items())
    if not isinstance(estimators, list | tuple) or not estimators:
        raise InputError("estimators must be a list or a dictionary of fitted classifiers.")
    pairs = [
        each if isinstance(each, tuple) else (f"{type(each).__name__} {number}", each)
        for number, each in enumerate(estimators, 1)
    ]
    members = {str(name): member for name, member in pairs}
    if len(members) < len(pairs):
        raise InputError("Two members have the same name. Give each a name of its own.")
    for name, member in members.items():
        if not hasattr(member, "classes_"):
            raise InputError(f"{name!r} is not a fitted classifier. Fit it first, on other rows.")
        if not hasattr(member, "predict_proba"):
            raise InputError(f"{name!r} has no predict_proba. Wrap it in CalibratedClassifierCV.")
    return members


def _all_classes(members: Mapping[str, Any]) -> Array:
    known = [np.asarray(member.classes_) for member in members.values()]
    if len({isinstance(each[0], str) for each in known}) > 1:
        raise InputError(
            "Some members' classes are text and others' are numbers. Fit them on the same labels."
        )
    return np.unique(np.concatenate(known))


def _aligned(members: Mapping[str, Any], classes: Array, X: Any) -> Array:
    """Return (members, rows, classes) of probabilities."""
    blocks = []
    for member in members.values():
        own = np.asarray(member.predict_proba(X))
        blocks.append(np.zeros((len(own), len(classes))))
        blocks[-1][:, np.searchsorted(classes, member.classes_)] = own
    return np.stack(blocks)


def _features(X: Any) -> Matrix | None:
    if issparse(X) or np.ndim(X) != 2:
        return None
    frame = pd.DataFrame(X).infer_objects()
    columns = {
        position: column.astype(float).replace([np.inf, -np.inf], np.nan)
        if column.dtype.kind in "fiu"
        else column.astype(object).map(str)
        for position, (_, column) in enumerate(frame.items())
    }
    return graph_features(pd.DataFrame(columns), np.arange(len(frame)), without=[])
