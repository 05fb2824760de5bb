"""Sliders, graph and chart as components that update in place, with no other host involved."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import streamlit as st
from pyvis.network import Network
from streamlit.components import v1, v2

from srm_core.charts.style import RISK_COLOURS, Figure
from srm_core.charts.text_table import TextTable

FRONTEND = Path(__file__).with_name("frontend")


def serve_scripts() -> None:
    """Serve our scripts, and the ones that Plotly and pyvis ship, from where they are installed.

    Declaring a folder as a component serves it at component/<module>.<name>/, which needs no
    copy and no setting. Inside a component's `js` they would be resent with every update.
    """
    v1.declare_component("frontend", path=FRONTEND)
    v1.declare_component("plotly", path=_package_folder("plotly") / "package_data")
    v1.declare_component("vis", path=_package_folder("pyvis") / "lib" / "vis-9.1.2")


@cache
def _package_folder(name: str) -> Path:
    spec = find_spec(name)
    assert spec and spec.origin, f"{name} is a required dependency"
    return Path(spec.origin).parent


@cache
def component(name: str) -> Callable[..., Any]:
    address = json.dumps(f"component/{__name__}.frontend/{name}.js")
    loader = f"""export default (component) => {{
        import(new URL({address}, document.baseURI)).then((module) => module.default(component));
    }};"""
    return v2.component(f"srm_{name}", js=loader, isolate_styles=False)


def sliders(key: str, data: dict[str, Any]) -> None:
    component("sliders")(key=key, data=data, on_request_change=lambda: None)


def chart(key: str, figure: Figure, description: str) -> None:
    data = {"figure": figure, "description": description}
    component("chart")(key=key, data=data, height=figure["layout"]["height"])


@dataclass(frozen=True)
class GraphDrawing:
    network: Network
    risk_range: tuple[float, float]
    description: str

    def data(self) -> dict[str, Any]:
        return {
            "nodes": self.network.nodes,
            "edges": self.network.edges,
            "risks": [f"{risk:.2f}" for risk in self.risk_range],
            "colours": RISK_COLOURS,
            "description": self.description,
        }


def graph(key: str, drawing: GraphDrawing) -> None:
    component("graph")(key=key, data=drawing.data())


def live_view(key: str, controls: dict[str, Any], graph: GraphDrawing, **html: str) -> None:
    """Show sliders, a graph and three pieces of HTML. Names in that HTML must be escaped."""
    data = {"controls": controls, "graph": graph.data(), "html": html}
    component("live")(key=key, data=data, on_request_change=lambda: None)


def table(sheet: TextTable, description: str) -> None:
    st.html(sheet.html(description))
