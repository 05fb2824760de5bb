"""The Evolution and Gates pages, under AppTest and in Chromium."""

import json
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from precompute.evolution.champion import champion_of
from precompute.executors import InProcess
from srm_core import Study
from srm_core.records.alignment import Alignment, Cell
from srm_core.records.findings import alignment_finding, run_finding
from srm_core.records.gates import read_gates
from srm_core.records.history import read_runs
from srm_core.records.table_one import printed, read_table_one
from srm_core.study import BUNDLED, Part
from srm_core.study.writing import add_part
from tests.support.browsing import chromium, server
from tests.support.evolving import run_of, small_settings, small_source
from tests.ui.test_pages import open_app, text_of, url_of

PATIENCE = 60_000


@pytest.fixture(scope="module")
def evolved():
    return Study.open("adult-evolved")


@pytest.fixture(scope="module")
def page_at(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("studies"), small_source()
    champion_of(source, run_of(source, small_settings()), InProcess()).save(folder / "small")
    with server(studies=folder) as (address, _), chromium() as browser:

        def open_page(path):
            page = browser.new_page(viewport={"width": 1440, "height": 1000})
            page.set_default_timeout(PATIENCE)
            page.goto(address + path)
            return page

        yield open_page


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
        (bool(run.of_champion(run.unscored)[-1]), "honest" in run_finding(run)[0])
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


def test_the_player_draws_the_recorded_genomes_and_its_link_restores_them(page_at, evolved):
    history = read_runs(evolved)[1]["paper-eve"]
    page = page_at("/evolution")
    counts = page.locator(".srm-player section").first.locator(".count")

    def shows(genomes):
        expect(counts).to_have_text([str(each) for each in genomes.sum(axis=0)], timeout=PATIENCE)

    shows(history.of_champion(history.genomes)[-1])
    assert page.locator(".unscored").count() == history.of_champion(history.unscored)[-1]
    page.get_by_role("button", name="Play").click()
    page.wait_for_function(
        "[2, 3, 4, 5].includes(document.querySelector('#srm-generation').valueAsNumber)"
    )
    page.get_by_role("button", name="Pause").click()
    page.locator("#srm-generation").press("Home")
    page.get_by_label("Next generation").click()
    page.get_by_label("Which ensemble to show").select_option("all")
    shows(history.genomes[1].reshape(90, -1))
    page.wait_for_url(re.compile("(?=.*generation=1(&|$))(?=.*ensemble=all)"))
    page.reload()
    shows(history.genomes[1].reshape(90, -1))

    page.get_by_label(re.compile("^DBSCAN, k = 20, Gaussian")).click()
    for _ in range(3):
        page.keyboard.press("ArrowRight", delay=250)
    page.wait_for_url(re.compile("cell=dbscan-50-gaussian"))
    expect(page.get_by_text("DBSCAN, k = 50, Gaussian.")).to_be_visible(timeout=PATIENCE)
    expect(page.locator(".srm-cells :checked")).to_have_value("dbscan-50-gaussian")

    page.get_by_label("Next generation").click()
    page.wait_for_url(re.compile("generation=2"))
    for move, generation in ((page.go_back, 1), (page.go_forward, 2)):
        move()
        shows(history.genomes[generation].reshape(90, -1))
    page.close()


def test_your_own_run_on_your_own_table_ends_beside_the_first(page_at):
    page = page_at("/evolution?study=small&own=open&own-generations=2")
    names = page.locator(".srm-player .name")
    expect(names.last).to_have_text("shade", timeout=PATIENCE)
    assert {"age<30", "*size*", "=noise"} <= set(names.all_inner_texts())
    page.get_by_role("button", name="Start the run").click()
    expect(page.locator(".srm-key span")).to_have_count(2, timeout=PATIENCE)
    expect(page.locator(".srm-player h4").last).to_have_text("Guarded EVE-OOD, generations 2")
    expect(page.get_by_role("progressbar")).to_have_count(0, timeout=PATIENCE)
    assert "stopped" not in page.inner_text("body")
    page.close()


def test_your_own_run_streams_in_and_can_be_cancelled(page_at):
    page = page_at("/evolution?own=open&own-generations=50&own-start=all-but-2")
    page.get_by_role("button", name="Start the run").click()
    early = re.compile(r"Generation [1-9] of 50")
    expect(page.locator(".srm-player .readout")).to_have_text(early, timeout=PATIENCE)
    page.wait_for_url(re.compile("own-run="))
    page.reload()
    page.get_by_role("button", name="Cancel").click()
    stopped = page.get_by_text(re.compile(r"cancelled. Generations 0 to [1-4]?\d are kept"))
    expect(stopped).to_be_visible(timeout=PATIENCE)
    expect(page.locator(".srm-player section")).to_have_count(2)
    expect(page.locator(".srm-player .readout")).not_to_contain_text("of 50")
    page.close()
