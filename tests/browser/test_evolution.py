"""The Evolution and Gates pages, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from precompute.evolution.champion import champion_study
from precompute.executors import InProcess
from srm_core import Study
from srm_core.records.history import read_runs
from tests.support.browsing import chromium, server
from tests.support.evolving import run_of, small_settings, small_source

pytestmark = pytest.mark.browser
PATIENCE = 60_000


@pytest.fixture(scope="module")
def evolved():
    return Study.open("adult-evolved")


@pytest.fixture(scope="module")
def page_at(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("studies"), small_source()
    champion_study(source, run_of(source, small_settings()), InProcess()).save(folder / "small")
    with server(studies=folder) as (address, _), chromium() as browser:

        def open_page(path):
            page = browser.new_page(viewport={"width": 1440, "height": 1000})
            page.set_default_timeout(PATIENCE)
            page.goto(address + path)
            return page

        yield open_page


def test_the_player_draws_the_recorded_genomes_and_its_link_restores_them(page_at, evolved):
    history = read_runs(evolved)[1]["paper-eve"]
    page = page_at("/evolution")
    counts = page.locator(".srm-player section").first.locator(".count")

    def shows(genomes):
        expect(counts).to_have_text([str(each) for each in genomes.sum(axis=0)], timeout=PATIENCE)

    shows(history.champion(history.genomes)[-1])
    assert page.locator(".unscored").count() == history.champion(history.unscored)[-1]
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
