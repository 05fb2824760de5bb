"""The tables of results, shared by the Compare page and the command line."""

from collections.abc import Sequence
from dataclasses import astuple

from srm_core.charts.text_table import TextTable
from srm_core.evaluation.ablations import Result
from srm_core.evaluation.baselines import METHODS
from srm_core.evaluation.benchmark import BenchmarkRow
from srm_core.evaluation.comparison import Comparison
from srm_core.metrics.intervals import SMALL_GROUP
from srm_core.metrics.table import ACCURACY, METRICS, Metric


def methods_table(comparison: Comparison, metrics: Sequence[Metric]) -> TextTable:
    header, reference = ["Method"], METHODS[comparison.reference].title
    rows = {key: [method.title] for key, method in METHODS.items()}
    for metric in metrics:
        header += [metric.title, f"minus {reference}, {metric.unit} (95% interval)"]
        differences = comparison.against_reference(metric)
        for key, row in rows.items():
            change = differences[key].text(metric) if key in differences else ""
            row += [metric.level(metric.of(comparison.scores[key])), change]
    return TextTable(header, list(rows.values()), list(METHODS).index("srm"))


def groups_table(
    comparison: Comparison, also: Sequence[str] = ("uniform", "erm", "group-dro")
) -> TextTable:
    split, rival = comparison.split, METHODS[comparison.rival].title
    sizes = comparison.scores["srm"].group_sizes

    def size_of(group: str) -> str:
        flags = ["too few to trust"] * (sizes[group] < SMALL_GROUP)
        flags += ["never the worst"] * (group in split.unranked_groups)
        return f"{sizes[group]:,} ({'; '.join(flags)})" if flags else f"{sizes[group]:,}"

    keys = list(dict.fromkeys(["srm", comparison.rival, *also]))
    rows = [
        [
            group,
            size_of(group),
            *(ACCURACY.level(comparison.scores[key].group_accuracy[group]) for key in keys),
            difference.text(ACCURACY),
        ]
        for group, difference in zip(split.group_names, comparison.group_differences, strict=True)
    ]
    titles = [METHODS[key].title for key in keys]
    return TextTable(["Group", "Rows", *titles, f"SRM minus {rival}, points (95% interval)"], rows)


def learners_table(comparison: Comparison) -> TextTable:
    rows = []
    for metric in METRICS.values():
        *levels, spread = comparison.learner_summary(metric).values()
        ensembles = [metric.of(comparison.scores[key]) for key in ("uniform", "srm")]
        deviation = metric.change(spread).lstrip("+")
        rows.append(
            [metric.title, *map(metric.level, levels), deviation, *map(metric.level, ensembles)]
        )
    return TextTable(["Score", "Min", "Max", "Mean", "SD", "Uniform", "SRM"], rows)


def ablation_table(results: Sequence[Result], title: str, metric: Metric, rival: str) -> TextTable:
    header = [title, "SRM", METHODS[rival].title, f"Difference, {metric.unit} (95% interval)"]
    rows = [
        [
            each.variant.label,
            metric.level(each.srm),
            metric.level(each.rival),
            each.difference.text(metric),
        ]
        for each in results
    ]
    if results[0].variant.seconds is not None:
        header.append("Time to measure")
        for row, each in zip(rows, results, strict=True):
            row.append(f"{each.variant.seconds:.3g} s")
    return TextTable(header, rows)


def benchmark_table(rows: Sequence[BenchmarkRow], metric: Metric, rival: str) -> TextTable:
    digits = 2 if metric.is_accuracy else 4
    body = []
    for row in rows:
        cells = [f"{metric.scale * mean:.{digits}f}" for mean in row.means]
        if (errors := row.standard_errors) is not None:
            cells = [
                f"{cell} ± {metric.scale * error:.{digits}f}"
                for cell, error in zip(cells, errors, strict=True)
            ]
        lead = row.srm_minus(rival)
        body.append(
            [
                row.held_out,
                str(len(row.values)),
                *cells,
                lead.text(metric) if lead else "needs 2 trials",
            ]
        )
    titles = [method.title for method in METHODS.values()]
    return TextTable(
        ["Held out", "Trials", *titles, f"SRM minus {METHODS[rival].title} (95% interval)"], body
    )


def benchmark_data(
    rows: Sequence[BenchmarkRow], metric: Metric, split: str, setting: str
) -> TextTable:
    """Return the same table with one plain number per cell, for a CSV file."""
    body = []
    for row in rows:
        errors = row.standard_errors
        for position, (key, method) in enumerate(METHODS.items()):
            lead = row.srm_minus(key)
            spread = ["", "", "", ""]
            if errors is not None and lead is not None:
                spread = [f"{value:.6f}" for value in (errors[position], *astuple(lead))]
            names = [row.held_out, method.title, metric.key, str(len(row.values))]
            body.append([*names, f"{row.means[position]:.6f}", *spread, split, setting])
    header = "held_out method metric trials mean standard_error srm_minus low high split settings"
    return TextTable(header.split(), body)


def paper_table(rows: Sequence[dict[str, str]]) -> TextTable:
    keys = [key for key in METHODS if key in rows[0]]
    return TextTable(
        ["Held out", *(METHODS[key].title for key in keys), "Source"],
        [[row["held_out"], *(row[key] for key in keys), row["source"]] for row in rows],
    )
