"""Panels that more than one page shows."""

from collections.abc import Mapping
from typing import TypeVar

import streamlit as st

from srm_core.evaluation.headline import headline_metric, offered_metrics
from srm_core.metrics import METRICS, Metric
from srm_core.study import Study
from srm_core.ui.state.url import UrlState

Panel = TypeVar("Panel")


def look_closer(url: UrlState, field: str, panels: Mapping[str, tuple[str, Panel]]) -> Panel:
    """Offer (title, panel) pairs, and return the chosen panel, so that only it is computed."""
    st.subheader("Look closer", anchor=False)
    chosen = url.pick(
        st.pills,
        field,
        "Look closer",
        {key: title for key, (title, _) in panels.items()},
        required=True,
        wrap=True,
        label_visibility="collapsed",
    )
    return panels[chosen][1]


def metric_control(url: UrlState, study: Study) -> Metric:
    key = url.pick(
        st.segmented_control,
        "metric",
        "Score",
        {key: metric.title for key, metric in offered_metrics(study).items()},
        default=headline_metric(study).key,
        required=True,
        wrap=True,
        help="Accuracy over all rows, accuracy in the worst group of rows, or log loss, which "
        "also rewards honest probabilities.",
    )
    return METRICS[key]
