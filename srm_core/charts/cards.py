"""The live score cards, as plain HTML."""

from html import escape

from srm_core.evaluation.snapshot import Snapshot
from srm_core.evaluation.verdicts import small_groups
from srm_core.metrics import ACCURACY, WORST_GROUP, Metric

FINDINGS = {1: "better", 0: "unclear", -1: "worse"}


def cards_html(snapshot: Snapshot, is_live: bool = True) -> str:
    """Without `is_live`, leave out the solve time: a saved page solves nothing."""
    solution, group = snapshot.solution, snapshot.srm.worst_group
    small = small_groups(snapshot.split)
    doubt = ", too few to trust" if group in small else ""
    others = ". Small groups widen the interval." if small and not doubt else ""
    gap = (
        f"{solution.gap:.0e}".replace("e-0", "e-")
        if 0 < solution.gap < 0.01
        else f"{solution.gap:.2g}"
    )
    cards = [
        _score(snapshot, ACCURACY, f"All {len(snapshot.split):,} rows"),
        _score(
            snapshot,
            WORST_GROUP,
            f"{group} ({snapshot.srm.group_sizes[group]:,} rows{doubt}){others}",
        ),
        _card(
            "Optimality gap",
            gap,
            "",
            "Solved exactly" if solution.converged else "Stopped short",
            "At most this far from the best objective",
        ),
        _card(
            "Solve time",
            f"{snapshot.seconds * 1000:.1f} ms",
            "",
            "On the server",
            "Graph, prior and weights, with no warm start",
        ),
    ]
    notes = "".join(f'<p class="srm-note">{escape(note)}</p>' for note in solution.notes)
    return f'<div class="srm-cards">{"".join(cards if is_live else cards[:-1])}</div>{notes}'


def _score(snapshot: Snapshot, metric: Metric, rows: str) -> str:
    difference = snapshot.differences[metric]
    return _card(
        metric.title,
        metric.level(snapshot.srm.metrics[metric.key]),
        f"uniform {metric.level(snapshot.uniform.metrics[metric.key])}",
        f"{metric.change(difference.estimate)} points (95%: {difference.span(metric)})",
        rows,
        FINDINGS[difference.sign(metric)],
    )


def _card(title: str, value: str, beside: str, line: str, detail: str, tone: str = "") -> str:
    return (
        f'<div class="card"><span class="title">{title}</span>'
        f'<span class="value"><b>{value}</b> {beside}</span>'
        f'<span class="line {tone}">{line}</span><span class="detail">{escape(detail)}</span></div>'
    )
