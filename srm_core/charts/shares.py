"""The live bars: prior against adversary per environment, and the model weights.

They are plain HTML, because Plotly takes longer to redraw them than all else in an update.
"""

from collections.abc import Sequence
from html import escape

import numpy as np

from srm_core.arrays import Vector
from srm_core.solver import Solution


def shares_html(solution: Solution, full_graph_prior: Vector) -> str:
    marks = {"prior": ("prior p", solution.prior)}
    if not np.allclose(full_graph_prior, solution.prior, rtol=0, atol=1e-9):
        marks["unpruned"] = ("p unpruned", full_graph_prior)
    even = np.full(len(solution.models), 1 / len(solution.models))
    adversary = _bars(
        "The adversary's mixture",
        solution.environments,
        ("adversary", "adversary q", solution.mixture),
        marks,
        spans=(0.1, 0.25, 0.5, 1.0),
    )
    weights = _bars(
        "Model weights",
        solution.models,
        ("weight", "SRM's w", solution.weights),
        {"prior": ("uniform", even)},
        spans=(1.0,),
    )
    return f'<div class="srm-shares">{adversary}{weights}</div>'


def _bars(
    title: str,
    names: Sequence[str],
    bars: tuple[str, str, Vector],
    marks: dict[str, tuple[str, Vector]],
    spans: Sequence[float],
) -> str:
    """`bars` is a CSS class, a label and the shares; `marks` maps a class to the other two."""
    kind, label, shares = bars
    series = {kind: (label, shares), **marks}
    longest = min(1.0, max(values.max() for _, values in series.values()))
    span = next(each for each in spans if each >= longest)
    key = "".join(
        f'<span><i class="{each}"></i>{text}</span>' for each, (text, _) in series.items()
    )
    key += f'<span class="span">scale 0–{span:.0%}</span>'
    rows = []
    for position, name in enumerate(map(escape, names)):
        tip = ", ".join(f"{text} {values[position]:.1%}" for text, values in series.values())
        drawn = "".join(
            f'<i class="{each}" style="--at:{values[position] / span:.2%}"></i>'
            for each, (_, values) in series.items()
        )
        rows.append(
            f'<li title="{name}: {tip}"><span class="name">{name}</span>'
            f'<span class="track">{drawn}</span>'
            f'<span class="share">{shares[position]:.1%}</span></li>'
        )
    density = "dense" if len(names) > 15 else "roomy"
    return f'<h4>{title}</h4><p class="key">{key}</p><ul class="{density}">{"".join(rows)}</ul>'
