"""The form that gives an uploaded file's columns their roles, as a command's options."""

from dataclasses import dataclass, field

import streamlit as st

from srm_core.charts.text_table import TextTable
from srm_core.limits import MOST_ENVIRONMENTS
from srm_core.readers.holdout import BLANK
from srm_core.readers.preview import Preview, usual_holdout
from srm_core.readers.values import class_key
from srm_core.ui import components
from srm_core.ui.widgets.text import paragraph

SHOWN_COLUMNS, SHOWN_CHARACTERS = 60, 28
KINDS = {"table": "A table to train on", "predictions": "Models' predictions"}
POOLS = {"even": "Generalists", "specialists": "Specialists"}
MARKS = {".": "Point: 1,234.5", ",": "Comma: 1.234,5"}


@dataclass
class Request:
    command: str
    options: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)  # by column, in words

    def add(self, option: str, values: list[str], role: str = "") -> None:
        self.options += [f"--{option}={value}" for value in values]
        if role:
            self.roles = {**dict.fromkeys(values, role), **self.roles}


def role_controls(preview: Preview, key: str) -> Request:
    """Show the guesses as controls. `key` is the file's, so that a new one gets new guesses."""
    command = st.segmented_control(
        "This file holds",
        list(KINDS),
        default="predictions" if preview.outputs or preview.arrays else "table",
        format_func=KINDS.__getitem__,
        required=True,
        wrap=True,
        disabled=bool(preview.arrays),
        key=f"kind-{key}",
        help="On a table, ten XGBoost models are trained here. Predictions come from your own "
        "models, on rows that they did not train on.",
    )
    request = Request(str(command))
    target = _shared_controls(request, preview, key)
    first, second, third = st.columns(3)
    with first:
        _group_control(request, preview, key)
    free = [column for column in preview.head if column not in request.roles]
    ignored = second.multiselect(
        "Leave out",
        free,
        [column for column in preview.identifiers if column in free],
        placeholder="Nothing",
        wrap=True,
        key=f"ignore-{key}",
        help="Identifiers, and anything that is not known yet when a prediction is made.",
    )
    request.add("ignore", ignored, "left out")
    with third:
        if request.command == "table":
            _pool_control(request, key)
        elif not preview.arrays:
            _features_control(request, preview, [c for c in free if c not in ignored], key)
    if request.command == "predictions":
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            _output_controls(request, preview, target, key)
    if preview.decimal_question:
        _decimal_control(request, preview.decimal_question, key)
    return request


def _shared_controls(request: Request, preview: Preview, key: str) -> str:
    first, second, third = st.columns(3)
    columns = list(preview.values)
    target = first.selectbox(
        "Target",
        columns,
        columns.index(preview.target),
        key=f"target-{key}",
        help="The column with each row's true class. Rows without one are left out.",
    )
    request.add("target", [target], "target")
    coarse = [c for c in columns if c != target and len(preview.values[c]) <= MOST_ENVIRONMENTS]
    environments = second.multiselect(
        "Environments",
        coarse,
        [preview.environment] if preview.environment in coarse else [],
        placeholder="None: cluster the rows",
        wrap=True,
        key=f"environments-{key}",
        help="The column of years, regions or sites. Each further one is another grouping.",
    )
    request.add("environment", environments, "environment")
    values = preview.values[environments[0]] if environments else {}
    held_out = third.multiselect(
        "Hold out",
        list(values),
        usual_holdout(values),
        format_func=lambda value: f"{value} ({values[value]:,})",
        placeholder="Nothing" if values else "Needs an environment",
        disabled=not values,
        wrap=True,
        key=f"holdout-{key}-{environments[:1]}",
        help="Environments that stand in for the unseen place, with their numbers of rows. They "
        "are used only for the scores.",
    )
    request.add("holdout", held_out)
    return str(target)


def _group_control(request: Request, preview: Preview, key: str) -> None:
    columns = [column for column in preview.values if column not in preview.outputs]
    group = st.selectbox(
        "Groups for the worst-group score",
        columns,
        columns.index("groups") if preview.arrays and "groups" in columns else None,
        placeholder="The environments",
        key=f"group-{key}",
        help="The worst-group score is the lowest accuracy among this column's values.",
    )
    request.add(
        "group", [group] if group else [], "groups" if request.command == "predictions" else ""
    )


def _pool_control(request: Request, key: str) -> None:
    pool = st.selectbox(
        "Pool",
        list(POOLS),
        format_func=POOLS.__getitem__,
        key=f"pool-{key}",
        help="Generalists all see every environment. Specialists each see a few, so the weights "
        "matter more, but each model is weaker.",
    )
    request.add("pool", [pool])


def _features_control(request: Request, preview: Preview, free: list[str], key: str) -> None:
    features = st.multiselect(
        "Features for the graph",
        free,
        [column for column in free if preview.outputs and column not in preview.outputs],
        placeholder="None: use the predictions",
        wrap=True,
        key=f"features-{key}",
        help="Columns that describe the rows. Every other column of numbers is taken as a model.",
    )
    request.add("features", features, "feature")


def _output_controls(request: Request, preview: Preview, target: str, key: str) -> None:
    labels = [label for label in preview.values[target] if label != BLANK]
    named = {class_key(column.rpartition(":")[2]) for column in preview.outputs if ":" in column}
    if len(labels) == 2 and named.isdisjoint(map(class_key, labels)):
        positive = st.selectbox(
            "Probability of",
            labels,
            None,
            placeholder="The label that sorts last",
            width=280,
            key=f"positive-{key}-{target}",
            help="The label that each model's one column predicts.",
        )
        request.add("positive", [positive] if positive else [])
    if st.checkbox(
        "These are logits",
        preview.are_logits,
        key=f"logits-{key}",
        help="Scores before the softmax or the sigmoid, rather than probabilities.",
    ):
        request.options.append("--logits")


def _decimal_control(request: Request, question: str, key: str) -> None:
    mark = st.selectbox(
        "Decimal mark",
        list(MARKS),
        None,
        format_func=MARKS.__getitem__,
        key=f"decimal-{key}",
        width=280,
        help="This file has numbers that read differently with each.",
    )
    paragraph(question, "note")
    request.add("decimal", [mark] if mark else [])


def preview_table(preview: Preview, request: Request) -> None:
    """Show the first rows, under what each column will be used for."""

    def role(column: str) -> str:
        if request.command == "table":
            return request.roles.get(column, "text input" if column in preview.texts else "input")
        is_unused = preview.arrays or column in (*preview.texts, *preview.identifiers)
        return request.roles.get(column, "left out" if is_unused else "model")

    def cut(cell: str) -> str:
        return cell if len(cell) <= SHOWN_CHARACTERS else f"{cell[: SHOWN_CHARACTERS - 1]}…"

    # The columns that the user must check come first: a wide table would hide them.
    chosen = {"target": 0, "environment": 1}
    columns = sorted(preview.head, key=lambda each: chosen.get(role(each), 2))[:SHOWN_COLUMNS]
    rows = [
        [f"{preview.unit} {line}", *map(cut, row)]
        for line, *row in preview.head[columns].itertuples()
    ]
    sheet = TextTable(
        ["Column", *columns], [["Used as", *map(role, columns)], *rows], highlighted=0
    )
    with st.container(key="preview"):
        components.table(sheet, "The first rows of the file")
    width = len(preview.head.columns)
    shown = f", of which the first {SHOWN_COLUMNS} are shown" if width > SHOWN_COLUMNS else ""
    arrays = f" It also has {preview.arrays}." if preview.arrays else ""
    size = f"{preview.rows:,} rows and {width:,} columns{shown}.{arrays}"
    paragraph(" ".join([size, *preview.notes]), "note")
