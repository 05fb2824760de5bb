"""The alignment heatmap, and the scatter behind one of its cells."""

from typing import Any

import numpy as np

from srm_core.charts import style
from srm_core.charts.style import Figure
from srm_core.records.alignment import Alignment, Cell
from srm_core.records.settings import CLUSTERERS, STARTS


def alignment_grid(alignment: Alignment, average: str) -> dict[str, Any]:
    """Return the data for frontend/cells.js: a table of r² per start, clusterers by k."""
    counts = sorted({cell.clusters for cell in alignment.cells})
    blocks: dict[str, dict[str, list[dict[str, Any]]]] = {}
    for cell in sorted(alignment.cells, key=lambda cell: cell.clusters):
        r = alignment.correlation(cell, average)
        fewer = f" It found {cell.found} clusters." if cell.found < cell.clusters else ""
        row = blocks.setdefault(STARTS[cell.start], {}).setdefault(CLUSTERERS[cell.clusterer], [])
        row.append(
            {
                "key": cell.key,
                "text": f"{r**2:.2f}{'↓' if r < 0 else ''}",
                "strength": round(r**2, 3),
                "label": f"{cell.title}: r² {r**2:.2f}, r {r:+.2f}.{fewer}",
            }
        )
    return {
        "columns": [f"k = {count}" for count in counts],
        "blocks": [[title, list(rows.items())] for title, rows in blocks.items()],
    }


def scatter_figure(alignment: Alignment, cell: Cell, average: str) -> Figure:
    fitness, accuracy = alignment.points(cell, average)
    ends = np.array([fitness.min(), fitness.max()])
    slope = alignment.correlation(cell, average) * accuracy.std() / (fitness.std() or 1)
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": fitness.tolist(),
        "y": accuracy.tolist(),
        "marker": {"color": style.SRM, "size": 7, "opacity": 0.7},
        "hovertemplate": "Fitness %{x:.1%}<br>Accuracy %{y:.1%}<extra></extra>",
    }
    trend = {
        "type": "scatter",
        "mode": "lines",
        "x": ends.tolist(),
        "y": (accuracy.mean() + slope * (ends - fitness.mean())).tolist(),
        "line": {"color": style.INK, "width": 1.5},
        "hoverinfo": "skip",
    }
    return style.figure(
        [points, trend],
        340,
        {"l": 64},
        xaxis=style.value_axis("Out-of-bag fitness", tickformat=".1%", nticks=6, tickangle=0),
        yaxis=style.value_axis(f"Accuracy on {alignment.split}", tickformat=".1%"),
    )
