"""The Evolution and Gates pages, under AppTest."""

import json
import re
import shutil

import numpy as np
import pytest

from srm_core import Study
from srm_core.records.alignment import Alignment, Cell
from srm_core.records.findings import alignment_finding, run_finding
from srm_core.records.gates import read_gates
from srm_core.records.history import read_runs
from srm_core.records.table_one import printed, read_table_one
from srm_core.study import BUNDLED, Part
from srm_core.study.saving import add_part
from tests.ui.test_pages import open_app, text_of, url_of


@pytest.fixture(scope="module")
def evolved():
    return Study.open("adult-evolved")


def test_the_papers_grid_and_every_row_of_table_one_are_bundled(evolved):
    listed = read_runs(evolved)[0].values()
    grid = {
        (s.algorithm, s.clusters, s.models, s.alpha, s.beta) for s in listed if s.preset == "paper"
    }
    assert len(grid) == 2 * 3 * 2 * 5
    assert {row["method"] for row in printed("1")} < set(read_table_one(evolved).methods)


def test_the_bundled_history_belongs_to_the_bundled_pool(evolved):
    history = next(iter(read_runs(evolved)[1].values()))
    uniform = evolved.evaluate(np.ones(15)).accuracy
    assert uniform == pytest.approx(history.scores("test-ood")[-1])
    assert uniform == pytest.approx(
        read_gates(evolved)["evolved"].scores.accuracy("uniform", "test-ood").estimate
    )


def test_evolution_opens_on_gamed_fitness_beside_the_guard(evolved):
    text, runs = text_of(open_app("evolution")), read_runs(evolved)[1]
    assert f"games its fitness:</strong> {runs['paper-eve'].fitness[-1].max():.1%}" in text
    assert "Guarded EVE-OOD keeps its fitness honest" in text


@pytest.mark.parametrize(
    ("query", "phrase"),
    [
        ({"cell": "decorr-30-gaussian", "average": "rows"}, "Decorr, k = 30, Gaussian."),
        ({"topic": "diversity"}, "val-ood minus paper"),
        ({"topic": "terms", "term": "beta"}, "How far fitness overrates"),
        ({"topic": "table-1"}, "SRM over EVE-OOD"),
    ],
)
def test_each_topic_opens_by_its_link(query, phrase):
    app = open_app("evolution", **query)
    assert phrase in text_of(app) and url_of(app) == query


def test_no_run_with_an_unscored_cluster_is_called_honest(evolved):
    verdicts = {
        (bool(run.champion(run.unscored)[-1]), "honest" in run_finding(run)[0])
        for run in read_runs(evolved)[1].values()
    }
    assert (True, True) not in verdicts and {(True, False), (False, True)} <= verdicts


def test_the_alignment_headline_follows_the_numbers():
    def headline(fitness, accuracy):
        cell = Cell("kmeans", 4, "gaussian", 4)
        found = Alignment(
            [cell], "val-ood", 25, 100, np.array([[fitness] * 2]), np.array([accuracy])
        )
        return alignment_finding(found, "rows")[0]

    assert headline([1, 2, 3], [2, 4, 7]) == "Fitness tracks val-ood accuracy."
    assert "do worse" in headline([1, 2, 3], [7, 4, 2])
    assert "says little" in headline([1, 2, 3], [5, 5, 5])


def test_bad_values_fall_back():
    bad = {"left": "x", "generation": "99", "ensemble": "7", "cell": "?", "topic": "no"}
    assert url_of(open_app("evolution", **bad)) == {}
    assert url_of(open_app("gates", alpha="0.3", experts="x", row="-1")) == {}


def test_the_gate_sliders_choose_from_the_grid(evolved):
    scores = read_gates(evolved)["specialists"].scores
    text = text_of(open_app("gates", experts="specialists", alpha="0.5", beta="0.5", gamma="0"))
    assert "ib-oob gate" in text
    assert f"{scores.accuracy('ib-oob', 'test-ood').estimate:.1%} against" in text
    assert "nothing to learn" in open_app("gates", gamma="0").info[0].value


@pytest.mark.parametrize(("page", "command"), [("evolution", "evolve"), ("gates", "gates")])
def test_a_study_without_the_part_names_the_command_and_offers_another(page, command):
    app = open_app(page, study="wages-late-1")
    assert f"python -m precompute {command}" in app.code[0].value
    app.button[0].click().run()
    assert "Adult, evolved" in text_of(app) and app.get("bidi_component")


def test_a_damaged_part_is_a_message_and_spares_the_rest(studies_folder):
    folder = shutil.copytree(BUNDLED / "adult-evolved", studies_folder / "mine")
    about = json.loads((folder / "parts/gates/part.json").read_text())["description"]
    add_part(folder, "gates", Part(about, {"0-gates.npz": b"not arrays"}))
    assert re.search("part .*gates.* is damaged", open_app("gates", study="mine").error[0].value)
    assert not open_app("evolution", study="mine").error


def test_a_read_only_server_offers_the_command_instead(monkeypatch):
    monkeypatch.setenv("SRM_LAB_READ_ONLY", "1")
    app = open_app("evolution", own="open", **{"own-clusters": "20"})
    assert not app.button and "--clusters 20" in app.code[0].value


def test_one_difference_has_one_interval_on_compare_and_on_gates():
    # Both pages set SRM against uniform weights on Adult's specialists.
    pages = open_app("compare"), open_app("gates", experts="specialists")
    on_compare, on_gates = (set(re.findall(r"\+1\.56 \(.*?\)", text_of(each))) for each in pages)
    assert len(on_compare) == 1 and on_compare <= on_gates
