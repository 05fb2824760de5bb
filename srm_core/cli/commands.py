"""The `srm-lab` command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from rich import box
from rich.console import Console
from rich.table import Table
from typer import Context, Option

from srm_core.charts import tables
from srm_core.charts.style import number
from srm_core.charts.text_table import TextTable
from srm_core.cli import running
from srm_core.cli.solver_options import SolverCommand, StudyName
from srm_core.errors import require_one_of
from srm_core.evaluation import comparison as comparing
from srm_core.evaluation.headline import headline_metric
from srm_core.evaluation.held_out import split_names
from srm_core.evaluation.methods import METHODS
from srm_core.evaluation.tuning import solve_with
from srm_core.evaluation.verdicts import small_groups
from srm_core.metrics import METRICS
from srm_core.output import save_text
from srm_core.reporting.weights import as_json_text, weights_document
from srm_core.study import Study
from srm_core.study.catalog import locate
from srm_core.study.saving import reserved_file
from srm_core.study.scores import summarise

app = running.make_app("Robust ensemble weights by Structure-informed Risk Minimization.")
console = Console(markup=False, highlight=False, emoji=False)

Split = Annotated[str | None, Option(help="The rows to score on; test-ood by default.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


@app.command(cls=SolverCommand)
def solve(context: Context, study: StudyName, as_json: AsJson = False) -> None:
    """Find the ensemble weights for a study."""
    opened, settings = Study.open(study), context.obj
    solution = solve_with(opened, settings)
    if as_json:
        print(as_json_text(weights_document(_short_name(study), opened, settings, solution)))
        return
    weights = zip(solution.models, solution.weights, strict=True)
    _print_table(TextTable(["Model", "Weight"], [[name, f"{each:.4f}"] for name, each in weights]))
    places = zip(
        solution.environments, solution.prior, solution.mixture, solution.risks, strict=True
    )
    rows = [[name, *(f"{value:.4f}" for value in values)] for name, *values in places]
    _print_table(TextTable(["Environment", "Prior", "Adversary", "Risk"], rows))
    console.print(
        f"λ = {number(solution.lam)}, τ = {number(solution.tau)}, value {solution.value:.6f}, "
        f"gap {solution.gap:.1e} ({'converged' if solution.converged else 'not converged'})",
        *solution.notes,
        sep="\n",
    )


@app.command(cls=SolverCommand)
def compare(
    context: Context,
    study: StudyName,
    split: Split = None,
    against: Annotated[str, Option(help=f"One of: {', '.join(METHODS)}.")] = "uniform",
    metric: Annotated[str | None, Option(help=f"For the verdict: {', '.join(METRICS)}.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say whether SRM beats uniform weights and the other baselines, with paired intervals."""
    opened = Study.open(study)
    metric = metric or headline_metric(opened).key
    require_one_of(metric, METRICS, "metric")
    found = comparing.compare(opened, context.obj, split or split_names(opened)[0], against)
    verdict = " ".join(found.verdict(METRICS[metric]))
    if as_json:
        document = {"verdict": verdict, "models": opened.models, **_comparison_document(found)}
        print(as_json_text(document))
        return
    console.print(verdict, found.against("erm", METRICS[metric]))
    for each in METRICS.values():
        _print_table(tables.methods_table(found, [each]))
    _print_table(tables.groups_table(found, also=()))
    _print_table(tables.learners_table(found))


@app.command(cls=SolverCommand)
def report(
    context: Context,
    study: StudyName,
    out: Annotated[Path, Option(metavar="FILE.html", help="The file to write.")],
    split: Split = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Write one HTML file with the verdict, the graph and a λ slider. It works offline."""
    from srm_core.reporting.report import report_html  # pyvis is slow to import

    with reserved_file(out, overwrite, [locate(study)]):
        opened = Study.open(study)
        page = report_html(_short_name(study), opened, context.obj, split or split_names(opened)[0])
        save_text(out, [page])
    print(f"Wrote {out}.")


@app.command("app")
def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int | None, Option(help="The default is the first free one from 8501.")] = None,
) -> None:
    """Open the dashboard."""
    from srm_core.ui.server import serve_app  # the other commands need no Streamlit

    serve_app(Path(__file__).parents[2], host, port)


def _short_name(source: str) -> str:
    return Path(source).resolve().name.removesuffix(".zip")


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
                **asdict(summarise(found.outcomes[key])),
                "differences": {
                    name: asdict(each[key]) for name, each in differences.items() if key in each
                },
            }
            for key, method in METHODS.items()
        },
        "small_groups": list(small_groups(found.split)),
        "learners": {key: found.learner_summary(metric) for key, metric in METRICS.items()},
    }


def _print_table(text: TextTable) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for position, title in enumerate(text.header):
        table.add_column(title, justify="right" if position else "left", overflow="fold")
    for row in text.rows:
        table.add_row(*row)
    console.print(table)
