"""Match a file's labels to the classes that its predictions are for."""

import numpy as np

from precompute.predictions.warnings import Ranking, require_distinct_models
from srm_core.arrays import Array, Mask
from srm_core.errors import InputError, listing, require_one_of
from srm_core.readers.options import Option
from srm_core.readers.outputs import class_key
from srm_core.readers.roles import LabelledTable
from srm_core.study.building import Categories
from srm_core.study.checks import Outputs


def two_classes(
    data: LabelledTable, outputs: Outputs, positive: str | None, is_fitted: Mask
) -> tuple[Categories, Array]:
    """Return the labels with the positive one second, and the log-odds of that one."""
    found, where = data.labels(), f"column {data.roles.target!r} of {data.table.name}"
    if outputs.classes:
        labels = match_classes(data, outputs, None)
    elif len(found.names) > 2:
        rarest = np.bincount(found.codes[data.usable]).argmin()
        raise InputError(
            f"{data.label_at(found, int(rarest))} is one of {len(found.names)} labels "
            f"({listing(found.names, 5)}), but one column a model covers two classes. Correct the "
            "label, or give each model a column per class, with headers such as forest:cat."
        )
    else:
        labels = found if found.names[0][:1] in "-0123456789" else _sorted_ignoring_case(found)
    if positive is not None:
        spelt = {class_key(name): name for name in labels.names}.get(class_key(positive), positive)
        require_one_of(spelt, labels.names, "label", where)
        if spelt == labels.names[0]:
            labels = Categories(labels.names[::-1], 1 - labels.codes)

    other, meant = labels.names
    require_distinct_models(outputs, labels.names, data.table.name)
    ranking = Ranking(outputs.logits[:, is_fitted], labels.codes[data.usable][is_fitted] == 1)
    if ranking.are_all_backwards:
        finding = f"Every model gives higher values to {other!r} than to {meant!r} in {where}."
        if positive is None:
            raise InputError(f"{finding} Name the label that they predict with {Option.POSITIVE}.")
        data.notes.append(f"{finding} Check {Option.POSITIVE}.")
    else:
        data.notes.extend(ranking.notes(outputs.models, other, meant))
    data.notes.append(f"Read each model's column as its prediction of {meant!r}.")
    return labels, outputs.logits


def _sorted_ignoring_case(labels: Categories) -> Categories:
    order = Categories.from_values(
        np.array([name.casefold() for name in labels.names], dtype=object)
    )
    return labels if order.codes[0] == 0 else Categories(labels.names[::-1], 1 - labels.codes)


def match_classes(data: LabelledTable, outputs: Outputs, positive: str | None) -> Categories:
    """Return the labels as positions among the predictions' classes."""
    if positive is not None:
        raise InputError(
            f"{Option.POSITIVE} is for one column a model, but {data.table.name} has one per "
            "class. Leave it out."
        )
    found, count = data.labels(), outputs.class_count
    positions = [str(position) for position in range(count)]
    are_positions = set(found.names) <= set(positions)
    if outputs.classes is None and not are_positions and len(found.names) != count:
        raise InputError(
            f"{data.table.name} has {len(found.names)} labels ({listing(found.names)}) and "
            f"predictions for {count} classes. Name those in order, in an array class_names."
        )
    classes = outputs.classes or (positions if are_positions else _scikit_order(data, found))
    keys = [class_key(name) for name in classes]
    # Positions stand for named classes only where no number could be mistaken for a name.
    if are_positions and not any(key.isdecimal() for key in keys):
        keys = positions
    for code, name in enumerate(found.names):
        if class_key(name) not in keys:
            raise InputError(
                f"{data.label_at(found, code)} is a label that no model knows: they predict "
                f"{listing(classes)}. Correct the label, or add that class to every model."
            )
    lookup = np.array([keys.index(class_key(name)) for name in found.names])
    return Categories(tuple(classes), lookup[found.codes])


def _scikit_order(data: LabelledTable, found: Categories) -> list[str]:
    is_numeric = data.typed[data.roles.target].dtype.kind == "f"
    return list(found.names) if is_numeric else sorted(found.names)
