"""Sentences that the app and the report share."""

from html import escape

from srm_core.charts.network import GraphLayout
from srm_core.errors import listing
from srm_core.evaluation.headline import headline_metric
from srm_core.evaluation.snapshot import Snapshot
from srm_core.evaluation.verdicts import against_uniform
from srm_core.metrics import ACCURACY, WORST_GROUP
from srm_core.study import Study


def paragraph_html(text: str, kind: str, lead: str = "") -> str:
    opening = f"<strong>{escape(lead)}</strong> " if lead else ""
    return f'<p class="srm-{kind}">{opening}{escape(text)}</p>'


def verdict_html(study: Study, snapshot: Snapshot, split: str, kind: str = "verdict") -> str:
    metric = WORST_GROUP if headline_metric(study) is WORST_GROUP else ACCURACY
    scores = snapshot.srm.metrics[metric.key], snapshot.uniform.metrics[metric.key]
    finding, backing = against_uniform(
        metric, *scores, snapshot.differences[metric], split, len(snapshot.split)
    )
    warning = "" if snapshot.solution.converged else "The solver stopped short. "
    return paragraph_html(backing, kind, warning + finding)


def reading_notes(study: Study) -> list[str]:
    """Return what was left out, or looked doubtful, in the file that the study was made from."""
    notes = study.provenance.get("notes")
    return list(map(str, notes)) if isinstance(notes, list) else []


def study_facts(study: Study, graph_layout: GraphLayout) -> dict[str, str]:
    source = "the models' outputs" if study.graph_source == "outputs" else "the rows' features"
    splits = {"fitting": study.fit, **study.splits}
    facts = {
        "Pool.": f"{len(study.models)} models. {study.pool.description}",
        "Classes.": listing(study.classes),
        "Rows.": ", ".join(f"{len(split):,} {name}" for name, split in splits.items()),
        "Graph.": f"Built from {source}. {graph_layout.noise_sentence()}",
        "Notes on the file.": " ".join(reading_notes(study)),
        "Data.": study.provenance.get("credit"),
        "Made by.": study.provenance.get("command"),
    }
    return {lead: str(text) for lead, text in facts.items() if text}
