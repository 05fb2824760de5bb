"""One HTML file with the verdict, the graph, a λ slider and the comparison. It works offline."""

import json
import re
from base64 import b64encode
from dataclasses import replace
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from srm_core.charts import tables
from srm_core.charts.cards import cards_html
from srm_core.charts.intervals import forest_html
from srm_core.charts.network import GraphLayout, distribution_network, graph_sentence, lay_out_graph
from srm_core.charts.shares import shares_html
from srm_core.charts.style import METHOD_COLOURS, RISK_COLOURS, number
from srm_core.charts.text_table import TextTable
from srm_core.charts.wording import paragraph_html, study_facts, verdict_html
from srm_core.evaluation import findings
from srm_core.evaluation.comparison import Comparison, compare
from srm_core.evaluation.headline import headline_metric, shown_metrics
from srm_core.evaluation.methods import METHODS
from srm_core.evaluation.path import PathScale
from srm_core.evaluation.snapshot import take_snapshot
from srm_core.evaluation.tuning import solve_with
from srm_core.metrics import Metric
from srm_core.solver import Problem, Settings
from srm_core.study import Study
from srm_core.study.scores import summarise

STOPS = 41
HERE = Path(__file__).parent
FRONTEND = HERE.parent / "ui" / "frontend"  # the report draws with the app's own scripts


def report_html(name: str, study: Study, asked: Settings, split: str) -> str:
    solution = solve_with(study, asked)
    # The slider is over λ, so a τ or "auto" is replaced by the λ that it came to.
    settings = replace(asked, lam=solution.lam, tau=None, shrinkage=solution.shrinkage)
    comparison, metric = compare(study, asked, split), headline_metric(study)
    graph_layout = lay_out_graph(study.grouping(settings.grouping), settings.distance)
    data = _slider_data(study, settings, comparison, graph_layout)
    facts = {**study_facts(study, graph_layout), "Settings.": asked.summary()}
    weights = zip(solution.models, solution.weights, strict=True)
    return Template(_text(HERE / "report.html")).substitute(
        **data["stops"][data["start"]]["html"],  # so that a mail preview without scripts has them
        title=escape(study.title or name),
        description=escape(study.description),
        lam=number(solution.lam),
        finding=paragraph_html(findings.against(comparison, "erm", metric), "finding"),
        comparison=_comparison_html(comparison, metric),
        weights=TextTable(["Model", "Weight"], [[m, f"{w:.6f}"] for m, w in weights]).html(
            "Weights"
        ),
        facts="".join(paragraph_html(text, "fact", lead) for lead, text in facts.items()),
        style=_text(FRONTEND / "page.css") + _text(HERE / "report.css"),
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),
        vis=_vis_network(),
        modules=json.dumps({"imports": _modules(HERE / "report.js")}),
    )


def _slider_data(
    study: Study, settings: Settings, comparison: Comparison, graph_layout: GraphLayout
) -> dict[str, Any]:
    scale = PathScale.from_problem(Problem.from_study(study, replace(settings, solver="exact")))
    chosen, split = float(settings.lam or 0), comparison.split_name
    others = [lam for lam in scale.lam_stops(STOPS) if number(lam) != number(chosen)]
    lams = sorted([*others, chosen])
    stops = []
    for lam in lams:
        snapshot = take_snapshot(study, replace(settings, lam=lam), split)
        if lam == chosen:  # when cross-fitting, each fold finds its own λ for a τ or "auto"
            leads = {
                each: comparison.against_reference(each)["srm"] for each in snapshot.differences
            }
            snapshot = replace(
                snapshot, srm=summarise(comparison.outcomes["srm"], leads), differences=leads
            )
        solution = snapshot.solution
        network = distribution_network(
            graph_layout, solution, settings.keep_edges, scale.risk_range
        )
        html = {
            "verdict": verdict_html(study, snapshot, split),
            "shares": shares_html(solution, snapshot.full_graph_prior),
            "cards": cards_html(snapshot, is_live=False),
        }
        sentence = graph_sentence(solution, settings.keep_edges)
        graph = {"nodes": network.nodes, "description": sentence}
        stops.append({"lam": number(lam), "graph": graph, "html": html})
    risks = [f"{risk:.2f}" for risk in scale.risk_range]
    return {
        "stops": stops,
        "start": lams.index(chosen),
        "graph": {"edges": network.edges, "risks": risks, "colours": RISK_COLOURS},  # same at any λ
    }


def _comparison_html(comparison: Comparison, metric: Metric) -> str:
    rows = [
        (METHODS[key].title, difference, METHOD_COLOURS[key])
        for key, difference in comparison.against_reference(metric).items()
    ]
    side = "right" if metric.greater_is_better else "left"
    caption = (
        f"{metric.title} minus that of uniform weights, in {metric.unit}; {side} is better. Lines "
        "are paired 95% intervals, and a dot is filled where its line misses 0. They cover chance "
        "in the test rows, not in training."
    )
    chosen_first = shown_metrics(comparison.study, metric)
    meanings = "".join(
        paragraph_html(method.explanation, "fact", f"{method.title}.")
        for method in METHODS.values()
    )
    return "".join(
        [
            forest_html(rows, metric),
            paragraph_html(caption, "note"),
            tables.methods_table(comparison, chosen_first).html("Every method's scores"),
            f"<details><summary>What the methods do</summary>{meanings}</details>",
            "<h2>Accuracy per group</h2>",
            tables.groups_table(comparison, metric).html("Accuracy per group"),
        ]
    )


def _modules(entry: Path) -> dict[str, str]:
    """Return a script and all that it imports as an import map, which needs no server."""
    relative = re.compile(r'(?<=from ")\./([\w.-]+)')
    found, waiting = {}, [entry]
    while waiting:
        source = _text(path := waiting.pop())
        content = b64encode(relative.sub(r"\1", source).encode()).decode()
        found[path.name] = f"data:text/javascript;base64,{content}"
        waiting += [FRONTEND / name for name in relative.findall(source) if name not in found]
    return found


def _vis_network() -> str:
    script = (files("pyvis") / "lib" / "vis-9.1.2" / "vis-network.min.js").read_text("utf-8")
    return re.sub(r"//# sourceMappingURL=.*", "", script).replace("</script", r"<\/script")


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")
