"""The `srm-lab` command."""

import json
import math
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from rich import box
from rich.console import Console
from rich.table import Table
from typer import Argument, Option

from srm_core import command_line
from srm_core.charts import sheets
from srm_core.charts.sheet import Sheet
from srm_core.charts.style import number
from srm_core.errors import InputError, require_one_of
from srm_core.evaluation import comparison as comparing
from srm_core.evaluation.baselines import METHODS
from srm_core.evaluation.held_out import split_names
from srm_core.evaluation.metrics import METRICS, headline_metric
from srm_core.evaluation.tuning import solve_with
from srm_core.evaluation.verdicts import small_groups
from srm_core.solver import Settings
from srm_core.study import Study

app = command_line.make_app("Robust ensemble weights by Structure-informed Risk Minimization.")
console = Console(markup=False, highlight=False, emoji=False)

StudyName = Annotated[str, Argument(metavar="STUDY", help="A name such as adult, or a folder.")]
Lam = Annotated[
    str | None,
    Option(metavar="X", help="From 0 (Group DRO) to inf (prior only), or auto. The default is 1."),
]
Tau = Annotated[float | None, Option(metavar="X", help="From 0 (prior only) to inf (Group DRO).")]
Divergence = Annotated[str, Option(help="l2, kl or laplacian.")]
Prior = Annotated[str, Option(help="closeness, katz, laplacian, betweenness, uniform or size.")]
KeepEdges = Annotated[float, Option(help="The share of the graph's edges to keep.")]
Distance = Annotated[str, Option(help="w2, bures, emd or diffusion.")]
Combine = Annotated[str, Option(help="probabilities or logits.")]
Shrinkage = Annotated[float, Option(help="Pulls the weights towards uniform.")]
Solver = Annotated[str, Option(help="exact, or gda for the paper's 100 steps.")]
Grouping = Annotated[str | None, Option(help="Which environments. The default is the first.")]
Models = Annotated[list[str] | None, Option("--model", help="Use only these; repeat the option.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


@app.command()
def solve(
    study: StudyName,
    lam: Lam = None,
    tau: Tau = None,
    divergence: Divergence = Settings.divergence,
    prior: Prior = "closeness",
    keep_edges: KeepEdges = Settings.keep_edges,
    distance: Distance = Settings.distance,
    combine: Combine = Settings.combine,
    shrinkage: Shrinkage = Settings.shrinkage,
    solver: Solver = Settings.solver,
    grouping: Grouping = None,
    models: Models = None,
    as_json: AsJson = False,
) -> None:
    """Find the ensemble weights for a study."""
    settings = _settings(locals())
    solution = solve_with(Study.open(study), settings)
    if as_json:
        _print_json({key: value for key, value in vars(solution).items() if key != "trajectory"})
        return
    weights = zip(solution.models, solution.weights, strict=True)
    _print_sheet(Sheet(["Model", "Weight"], [[name, f"{each:.4f}"] for name, each in weights]))
    places = zip(
        solution.environments, solution.prior, solution.mixture, solution.risks, strict=True
    )
    rows = [[name, *(f"{value:.4f}" for value in values)] for name, *values in places]
    _print_sheet(Sheet(["Environment", "Prior", "Adversary", "Risk"], rows))
    console.print(
        f"λ = {number(solution.lam)}, τ = {number(solution.tau)}, value {solution.value:.6f}, "
        f"gap {solution.gap:.1e} ({'converged' if solution.converged else 'not converged'})",
        *solution.notes,
        sep="\n",
    )


@app.command()
def compare(
    study: StudyName,
    lam: Lam = None,
    tau: Tau = None,
    divergence: Divergence = Settings.divergence,
    prior: Prior = "closeness",
    keep_edges: KeepEdges = Settings.keep_edges,
    distance: Distance = Settings.distance,
    combine: Combine = Settings.combine,
    shrinkage: Shrinkage = Settings.shrinkage,
    solver: Solver = Settings.solver,
    grouping: Grouping = None,
    models: Models = None,
    split: Annotated[str | None, Option(help="The rows to score on; test-ood by default.")] = None,
    against: Annotated[str, Option(help=f"One of: {', '.join(METHODS)}.")] = "uniform",
    metric: Annotated[str | None, Option(help=f"For the verdict: {', '.join(METRICS)}.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say whether SRM beats uniform weights and the other baselines, with paired intervals."""
    settings = _settings(locals())
    opened = Study.open(study)
    metric = metric or headline_metric(opened).key
    require_one_of(metric, METRICS, "metric")
    found = comparing.compare(opened, settings, split or split_names(opened)[0], against)
    verdict = " ".join(found.verdict(METRICS[metric]))
    if as_json:
        _print_json({"verdict": verdict, "models": opened.models, **_comparison_document(found)})
        return
    console.print(verdict, found.against_erm(METRICS[metric]))
    for each in METRICS.values():
        _print_sheet(sheets.methods_sheet(found, [each]))
    _print_sheet(sheets.groups_sheet(found, also=()))
    _print_sheet(sheets.learners_sheet(found))


@app.command("app")
def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int | None, Option(help="The default is the first free one from 8501.")] = None,
) -> None:
    """Open the dashboard."""
    from srm_core.ui.server import serve_app  # the other commands need no Streamlit

    serve_app(Path(__file__).parents[1], host, port)


def _settings(options: dict[str, Any]) -> Settings:
    given = {name: options[name] for name in Settings.__dataclass_fields__}
    if given["lam"] not in (None, "auto"):
        try:
            given["lam"] = float(given["lam"])
        except ValueError:
            raise InputError(f"--lam is {given['lam']!r}. Give a number, inf or auto.") from None
    return Settings(**{**given, "models": tuple(given["models"]) if given["models"] else None})


def _comparison_document(found: comparing.Comparison) -> dict[str, Any]:
    differences = {key: found.against_reference(metric) for key, metric in METRICS.items()}
    return {
        "split": found.split_name,
        "rows": len(found.split),
        "against": found.reference,
        "methods": {
            key: {
                "name": method.title,
                "weights": found.weights[key],
                **asdict(found.scores[key]),
                "differences": {
                    name: asdict(each[key]) for name, each in differences.items() if key in each
                },
            }
            for key, method in METHODS.items()
        },
        "small_groups": small_groups(found.split),
        "learners": {key: found.learner_summary(metric) for key, metric in METRICS.items()},
    }


def _print_json(document: dict[str, Any]) -> None:
    # JSON has no infinity. The text "inf" is what --lam takes, and what float() reads.
    finite = {
        key: "inf" if isinstance(value, float) and math.isinf(value) else value
        for key, value in document.items()
    }
    print(json.dumps(finite, indent=2, allow_nan=False, default=lambda array: array.tolist()))


def _print_sheet(sheet: Sheet) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for position, title in enumerate(sheet.header):
        table.add_column(title, justify="right" if position else "left", overflow="fold")
    for row in sheet.rows:
        table.add_row(*row)
    console.print(table)


def main() -> None:
    command_line.run(app, sys.argv[1:])
