"""Each model's risk in each environment."""

from dataclasses import dataclass

import numpy as np

from srm_core.arrays import Mask, Matrix
from srm_core.charts import style
from srm_core.charts.style import Figure, as_text
from srm_core.solver import Problem, Settings, Solution
from srm_core.solver.simplex import uniform
from srm_core.study import Study


@dataclass(frozen=True)
class RiskGrid:
    environments: list[str]
    columns: list[str]  # the models, then the two ensembles
    risks: Matrix  # (environments, columns)
    trained_on: Mask


def risk_grid(study: Study, settings: Settings, solution: Solution) -> RiskGrid:
    risk, count = Problem.of(study, settings).game.risk, len(solution.models)
    risks = [risk.at(weights).risks for weights in (*np.eye(count), uniform(count))]
    grouping = settings.grouping or next(iter(study.groupings))
    seen: list[list[str]] = [
        study.pool.details[position].get("trained_on", {}).get(grouping, [])
        for position in study.model_positions(solution.models)
    ]
    seen += [[], []]
    return RiskGrid(
        solution.environments,
        [*solution.models, "Uniform", "SRM"],
        np.column_stack([*risks, solution.risks]),
        np.array([[name in each for each in seen] for name in solution.environments]),
    )


def risk_figure(grid: RiskGrid) -> Figure:
    columns = style.name_axis(grid.columns, side="top", automargin=True, autotickangles=[0, -90])
    columns["range"] = columns["range"][::-1]
    hovers = [
        [
            f"{as_text(column)} on {as_text(environment)}<br>Risk: {risk:.3f} nats"
            + ("<br>It trained on this environment." if seen else "")
            for column, risk, seen in zip(grid.columns, risks, marks, strict=True)
        ]
        for environment, risks, marks in zip(
            grid.environments, grid.risks, grid.trained_on, strict=True
        )
    ]
    heatmap = {
        "type": "heatmap",
        "z": grid.risks.round(4).tolist(),
        "zmin": float(grid.risks.min()),
        # A few hopeless cells would otherwise take the whole colour scale.
        "zmax": float(np.quantile(grid.risks, 0.95)),
        "colorscale": [
            [step / (len(style.RISK_COLOURS) - 1), colour]
            for step, colour in enumerate(style.RISK_COLOURS)
        ],
        "colorbar": {
            **{"orientation": "h", "y": 0, "yanchor": "top", "thickness": 10, "outlinewidth": 0},
            "title": {"text": "Risk (log loss, nats)", "side": "bottom"},
        },
        "texttemplate": "%{z:.2f}",
        "xgap": 2,
        "ygap": 2,
        "hovertext": hovers,
        "hoverinfo": "text",
    }
    outlines = [
        {
            "type": "rect",
            **{"x0": column - 0.43, "x1": column + 0.43, "y0": row - 0.36, "y1": row + 0.36},
            "line": {"color": "#1c1c1c", "width": 1.5},
        }
        for row, column in np.argwhere(grid.trained_on).tolist()
    ]
    return style.figure(
        [heatmap],
        150 + len(grid.environments) * max(24, style.row_pixels(grid.environments)),
        {"l": style.name_margin(grid.environments), "t": 36, "b": 70},
        xaxis=columns,
        yaxis=style.name_axis(grid.environments),
        shapes=outlines,
    )
