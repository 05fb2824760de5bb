"""The live figure: prior against adversary per environment, above the model weights."""

from typing import Any

import numpy as np

from srm_core.arrays import Vector
from srm_core.charts import style
from srm_core.charts.style import Figure, as_text, hover
from srm_core.solver import Solution

HEADING, BETWEEN, BELOW = 46, 78, 42


def shares_height(solution: Solution) -> int:
    return HEADING + sum(_panel_heights(solution)) + BETWEEN + BELOW


def _panel_heights(solution: Solution) -> tuple[int, int]:
    environments, models = solution.environments, solution.models
    return len(environments) * style.row_pixels(environments), len(models) * style.row_pixels(
        models
    )


def shares_figure(solution: Solution, full_graph_prior: Vector) -> Figure:
    environments, models = solution.environments, solution.models
    upper, lower = _panel_heights(solution)
    plot = upper + BETWEEN + lower
    left = style.name_margin([*environments, *models])
    is_pruned = not np.allclose(full_graph_prior, solution.prior, atol=1e-12)

    traces = [
        _bars(environments, solution.mixture, "adversary q", style.ADVERSARY),
        _marks(environments, solution.prior, "prior p", "line-ns"),
        {
            **_marks(environments, full_graph_prior, "prior on the full graph", "circle-open"),
            "visible": is_pruned,
        },
        {**_bars(models, solution.weights, "weight", style.SRM), "xaxis": "x2", "yaxis": "y2"},
    ]
    even, top_of_lower = 1 / len(models), lower / plot
    key = f"{_swatch('■', style.ADVERSARY)} adversary q   <b>|</b> prior p"
    if is_pruned:
        key += "   ○ prior on the full graph"
    return style.figure(
        traces,
        shares_height(solution),
        {"l": left, "t": HEADING, "b": BELOW},
        xaxis=_share_axis(
            "Share of the mixture",
            max(2.2 * full_graph_prior.max(), solution.mixture.max(), solution.prior.max()),
        ),
        yaxis=style.name_axis(environments, domain=[1 - upper / plot, 1]),
        xaxis2=_share_axis("Weight w", max(3 * even, solution.weights.max()), anchor="y2"),
        yaxis2=style.name_axis(models, domain=[0, top_of_lower], anchor="x2"),
        shapes=[
            {
                **{"type": "line", "xref": "x2", "yref": "y2 domain"},
                **{"x0": even, "x1": even, "y0": 0, "y1": 1},
                "line": {"color": style.UNIFORM, "width": 1.5, "dash": "dot"},
            }
        ],
        annotations=[
            _heading(f"<b>Where the adversary puts its weight</b><br>{key}", 1, left),
            _heading("<b>Model weights</b>   (dotted: uniform)", top_of_lower, left),
        ],
        bargap=0.35,
    )


def _bars(names: list[str], shares: Vector, what: str, colour: str) -> dict[str, Any]:
    return {
        "type": "bar",
        "orientation": "h",
        "marker": {"color": colour},
        **_points(names, shares, what),
    }


def _marks(names: list[str], shares: Vector, what: str, symbol: str) -> dict[str, Any]:
    is_line = symbol == "line-ns"
    outline = {"color": style.INK, "width": 2 if is_line else 1}
    return {
        "type": "scatter",
        "mode": "markers",
        "cliponaxis": False,
        "marker": {
            "symbol": symbol,
            "size": 10 if is_line else 7,
            "color": style.INK,
            "line": outline,
        },
        **_points(names, shares, what),
    }


def _points(names: list[str], shares: Vector, what: str) -> dict[str, Any]:
    texts = [
        f"{as_text(name)}<br>{what}: {share:.1%}" for name, share in zip(names, shares, strict=True)
    ]
    return {
        "name": what,
        "x": shares.round(6).tolist(),
        "y": list(range(len(names))),
        **hover(texts),
    }


def _share_axis(title: str, largest: float, **options: Any) -> dict[str, Any]:
    span = [0, 1.06 * min(float(largest), 1.0)]
    return style.value_axis(title, range=span, tickformat=".0%", nticks=6, tickangle=0, **options)


def _swatch(symbol: str, colour: str) -> str:
    return f'<span style="color:{colour}">{symbol}</span>'


def _heading(text: str, y: float, left: int) -> dict[str, Any]:
    return {
        **{"text": text, "showarrow": False, "align": "left", "font": {"size": 13}},
        **{"xref": "paper", "x": 0, "xanchor": "left", "xshift": -left},
        **{"yref": "paper", "y": y, "yanchor": "bottom", "yshift": 4},
    }
