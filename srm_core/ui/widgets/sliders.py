"""The λ, τ and edges sliders. frontend/sliders.js is their other half."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import streamlit as st

from srm_core.charts.style import number
from srm_core.evaluation.path import tau_stops
from srm_core.graph.pruning import edge_count
from srm_core.ui import components
from srm_core.ui.state import caches
from srm_core.ui.state.selection import Selection
from srm_core.ui.state.url import UrlState

KEY = "sliders"
STOPS = 101
# λ and τ determine each other, so only the one that moved last is kept.
CLEARS = {"lam": ["tau"], "tau": ["lam"], "edges": []}


def take_request(url: UrlState) -> dict[str, Any] | None:
    """Apply the sliders' newest request to the URL, and return it, unless that was done."""
    request = (st.session_state.get(KEY) or {}).get("request")
    if not isinstance(request, dict) or request.get("id") == st.session_state.get("echo"):
        return None
    st.session_state["echo"] = request.get("id")  # tells the sliders that it was drawn
    for name, text in request.get("values", []):
        if name in CLEARS:
            url.set(name, str(text))
            for other in CLEARS[name]:
                url.set(other)
    return request


def follow_drag(url: UrlState, selection: Selection) -> Selection:
    """Return the selection as the sliders now have it. Call this in a fragment."""
    request = take_request(url)
    if request and request.get("released"):
        # The URL and the panels outside the fragment catch up once, on release.
        st.session_state["was_released"] = True
        st.rerun()
    return selection.with_sliders(url)


def still_sliders(selection: Selection) -> None:
    """Show sliders that report on release, for a page that takes longer to compute."""
    components.sliders(KEY, describe(selection, is_live=False))


def describe(selection: Selection, is_live: bool) -> dict[str, Any]:
    sliders = [_lam_slider(selection), _tau_slider(selection), _edges_slider(selection)]
    return {"sliders": sliders, "echo": st.session_state.get("echo"), "live": is_live}


def _lam_slider(selection: Selection) -> dict[str, Any]:
    lam = selection.snapshot.solution.lam
    stops = caches.path_scale(selection.study, selection.settings).lam_stops(STOPS)
    return {
        "name": "lam",
        "label": "Penalty λ",
        "ends": ["Group DRO", "prior only"],
        "help": "An adversary reweights the environments to make your models look bad, and pays λ "
        "for straying from the prior. At 0 it is free to pick the worst environment (Group DRO). "
        "At ∞ it cannot move.",
        **_scale(stops, list(map(number, stops)), lam, number(lam)),
    }


def _tau_slider(selection: Selection) -> dict[str, Any]:
    settings = selection.settings
    widest = caches.widest_tau(selection.study, settings)
    stops = tau_stops(widest, STOPS)
    tau = selection.snapshot.solution.tau
    is_at_end = tau >= widest * (1 - 1e-6) > 0 or tau == math.inf
    texts = [number(min(stop, widest)) for stop in stops]
    return {
        "name": "tau",
        "label": "Budget τ",
        "ends": ["prior only", "Group DRO"],
        "help": "How far the adversary may stray from the prior. It is λ seen from the other side, "
        "so moving one moves the other. The scale ends where more budget would change nothing. "
        "The paper's gradient method takes λ only.",
        "disabled": settings.solver == "gda",
        **_scale(stops, texts, math.inf if is_at_end else tau, number(min(tau, widest))),
    }


def _edges_slider(selection: Selection) -> dict[str, Any]:
    count = len(selection.snapshot.solution.environments)
    total = edge_count(count)

    def text(edges: int) -> str:
        return f"{edges} of {total}"

    # Geometric steps: an edge matters more, the fewer there are.
    few = total - count + 2 <= STOPS
    counts = range(count - 1, total + 1) if few else np.geomspace(count - 1, total, STOPS)
    kept = sorted({round(edges) for edges in counts})
    stops = [round(edges / max(total, 1), 4) for edges in kept]
    now = edge_count(count, selection.settings.keep_edges)
    return {
        "name": "edges",
        "label": "Edges kept",
        "ends": ["spanning tree", "all"],
        "help": "Sparsity. The longest edges go first, and the shortest tree that connects all "
        "environments always stays. The prior is computed on what is left.",
        "disabled": len(kept) < 2,
        **_scale(stops, list(map(text, kept)), now / max(total, 1), text(now)),
    }


def _scale(stops: Sequence[float], texts: list[str], value: float, text: str) -> dict[str, Any]:
    """Describe a slider's stops, with the thumb at the one nearest to `value`."""
    squashed = np.arctan([*stops, value])  # finite at ∞
    return {
        "values": [f"{stop:g}" for stop in stops],
        "texts": texts,
        "position": int(np.abs(squashed[:-1] - squashed[-1]).argmin()),
        "text": text,
    }
