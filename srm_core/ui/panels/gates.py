"""The panels of the Gates page."""

from dataclasses import dataclass

import streamlit as st

from srm_core.charts import evolution_tables as tables
from srm_core.charts import gates as figures
from srm_core.charts import style
from srm_core.charts.differences import forest_figure
from srm_core.metrics import ACCURACY
from srm_core.records.findings import gate_finding, hardest_split
from srm_core.records.gates import GRID, NAMED, STOPS, GateResults, Loss, name_of_loss
from srm_core.ui import components
from srm_core.ui.panels.part_pages import NamedStudy, figure_grid
from srm_core.ui.state import caches
from srm_core.ui.state.url import UrlState
from srm_core.ui.widgets.text import paragraph

TERMS = {
    "alpha": ("α, in-bag loss", "Choosing among the experts that trained on the row's cluster."),
    "beta": ("β, out-of-bag loss", "Choosing among the experts that never saw the row's cluster."),
    "gamma": ("γ, overall loss", "Choosing among all experts. Alone, it is the vanilla gate."),
}


@dataclass(frozen=True)
class Choice:
    results: GateResults
    loss: Loss

    @property
    def name(self) -> str:
        return name_of_loss(self.loss)

    @property
    def listed(self) -> list[str]:
        """The paper's four gates, any that were trained off the grid, and this one."""
        extra = [name_of_loss(loss) for loss in self.results.losses if loss not in GRID]
        return list(dict.fromkeys([*NAMED, *extra, self.name]))


def controls(url: UrlState, named: NamedStudy) -> Choice:
    ensembles = caches.read_gates(named.study)
    first, *columns = st.columns([4, 3, 3, 3], gap="medium")
    name = url.pick(
        first.segmented_control,
        "experts",
        "Experts",
        {name: name.capitalize() for name in ensembles},
        required=True,
        help="The fixed models that the gate weights: evolution's champion, or specialists that "
        "each saw a few clusters.",
    )
    loss = []
    for column, (term, (label, about)), default in zip(
        columns, TERMS.items(), NAMED["vanilla"], strict=True
    ):
        stops = {f"{stop:g}": f"{stop:g}" for stop in STOPS}
        about = f"{about} Only the ratios of α, β and γ matter."
        loss.append(
            float(url.pick(column.select_slider, term, label, stops, f"{default}", help=about))
        )
    if not any(loss):
        st.info("With all three at 0 a gate has nothing to learn, so the vanilla gate is shown.")
    return Choice(ensembles[name], tuple(loss) if any(loss) else NAMED["vanilla"])


def verdict(choice: Choice) -> None:
    finding, backing = gate_finding(choice.results, choice.loss)
    paragraph(backing, "finding", finding)
    scores = choice.results.scores
    split = hardest_split(list(scores.hits))
    rows = [
        (
            name,
            scores.lead(name, "uniform", split),
            figures.GATE if name == choice.name else style.UNIFORM,
        )
        for name in choice.listed
    ]
    rows.append((tables.FIXED_WEIGHTS["srm"], scores.lead("srm", "uniform", split), style.SRM))
    figure = forest_figure(rows, ACCURACY, f"minus Uniform, on {split}")
    components.chart("gates-forest", figure, "Each gate's difference from uniform weights")
    paragraph(
        "The paper names its gates after their losses: vanilla is γ alone, oob is β alone, ib-oob "
        "is α and β, and ib-oob-vanilla is all three. Lines are paired 95% intervals, and a dot "
        "is filled where its line misses 0.",
        "note",
    )


def table_two(url: UrlState, named: NamedStudy, choice: Choice) -> None:
    scores = choice.results.scores
    st.subheader("Table 2", anchor=False)
    with st.container(key="wide-table"):
        components.table(tables.table_two_rows(scores, choice.listed, choice.name), "Table 2")
    split = hardest_split(list(scores.hits))
    lowest, highest = scores.seed_range(choice.name, split)
    paragraph(
        f"{choice.results.description} Accuracy (%), the mean of {scores.seeds} seeds, with paired "
        f"95% intervals for chance in the rows. Over the seeds, this gate scores {lowest:.2%} to "
        f"{highest:.2%} on {split}. Gates stop and SRM is fitted on val-id, which flatters both "
        "there. The oracle picks a right expert for each row whenever there is one: it is a "
        "ceiling, not a method. Choosing a loss by its test score is peeking.",
        "note",
    )
    if named.study.tags.get("dataset") == "Adult":
        with url.expander("printed", "The paper's Table 2, as printed"):
            components.table(tables.printed_table_two_rows(), "The paper's Table 2")
            paragraph(
                "These are for two of the paper's own ensembles, and were not computed here. "
                "The 87.62 looks like a misprint.",
                "note",
            )


def weights_by_cluster(choice: Choice) -> None:
    results = choice.results
    st.subheader("Whom the gate trusts", anchor=False)
    weights = results.mean_weights[results.position(choice.loss)]
    share = (weights * results.in_bag).sum(axis=1).mean()
    paragraph(
        "Outlines mark in-bag cells, where the expert trained on the cluster. Averaged over the "
        f"clusters, the {choice.name} gate gives those {share:.0%} "
        f"of its weight on the training rows; uniform weights give {results.in_bag.mean():.0%}.",
        "note",
    )
    figure = figures.weights_figure(results, choice.loss)
    components.chart("gate-weights", figure, "Gate weight by cluster and expert")


def learning_curves(choice: Choice) -> None:
    st.subheader("Learning curves", anchor=False)
    paragraph(
        "A line per seed, with a dot at the epoch that was kept: the best on val-id. Epoch 0 is "
        "uniform weights.",
        "note",
    )
    figure_grid("curve", figures.learning_figures(choice.results, choice.loss))


def one_row(url: UrlState, choice: Choice) -> None:
    samples = choice.results.samples
    st.subheader("One row", anchor=False)
    titles = {
        str(each.row_id): f"Row {each.row_id:,} ({each.split}): {each.cluster}" for each in samples
    }
    about = f"One of {len(samples)} held-out rows that were drawn at random."
    position = list(titles).index(url.pick(st.selectbox, "row", "Row", titles, help=about))
    sample = samples[position]
    values = ", ".join(f"{name} {value}" for name, value in sample.values.items())
    paragraph(f"{values}.", "note", f"The true class is {sample.label}.")
    figure_grid("row", figures.row_figures(choice.results, choice.loss, position))
    paragraph(
        "• marks the experts that trained on this row's cluster. The gate is the first seed's.",
        "note",
    )
