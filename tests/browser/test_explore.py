"""The app in a real Chromium."""

import re
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from srm_core import solve
from srm_core.charts.style import number
from srm_core.ui.frame import PAGES
from tests.support.browsing import chromium, hold_thumb, server, wait_until_drawn
from tests.support.synthetic import AWKWARD_NAMES, awkward_study

expect.set_options(timeout=20_000)
NETWORK = "document.querySelector('.srm-graph').network"
NODES = f"{NETWORK}.body.data.nodes.get()"
EDGE_COUNT = f"{NETWORK}.body.data.edges.length"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    studies = tmp_path_factory.mktemp("studies")
    awkward_study().save(studies / "awkward")
    with server(studies=studies) as (url, _):
        yield url


@pytest.fixture
def page(browser):
    """A page that fails its test on a script error, or on a request to any other host."""
    page = browser.new_page(viewport={"width": 1440, "height": 1000})
    hosts, errors = set(), []
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert hosts - {None} == {"127.0.0.1"}
    assert not errors


def visit(page, url):
    page.goto(url)
    wait_until_drawn(page)


def test_a_drag_redraws_while_the_mouse_is_down(page, address, adult):
    visit(page, address)
    canvas = page.query_selector(".srm-graph canvas")
    pictures = {canvas.evaluate("canvas => canvas.toDataURL()")}
    places = [(node["x"], node["y"]) for node in page.evaluate(NODES)]

    move_to = hold_thumb(page, "lam")
    for share in (0.5, 0.25, 0):
        move_to(share)
        solution = solve(adult, lam=float(page.inner_text("#srm-lam-value")))
        expect(page.locator("#srm-tau-value")).to_have_text(number(solution.tau))
        nodes = page.evaluate(NODES)
        assert f"q: {solution.mixture[2]:.1%}" in nodes[2]["title"]
        assert [(node["x"], node["y"]) for node in nodes] == places
        page.evaluate("new Promise(requestAnimationFrame)")
        pictures.add(canvas.evaluate("canvas => canvas.toDataURL()"))
    assert len(pictures) == 4
    assert "lam=" not in page.url

    page.mouse.up()
    expect(page).to_have_url(f"{address}/?lam=0")
    assert canvas.evaluate("canvas => canvas.isConnected")


def test_a_wild_drag_ends_on_its_last_value(page, address):
    visit(page, address)
    move_to = hold_thumb(page, "edges")
    for step in range(60):
        move_to(step * 0.37 % 1)
    move_to(0)
    page.wait_for_function(f"{EDGE_COUNT} === 9 + 2")  # the tree, and the ghost's two
    page.mouse.up()
    expect(page).to_have_url(f"{address}/?edges=0.2")
    expect(page.locator(".srm-shares")).to_contain_text("p unpruned")


def test_the_keyboard_and_the_back_button(page, address):
    visit(page, f"{address}/?lam=0.3")
    page.focus("#srm-tau")
    page.keyboard.press("Home")
    expect(page.locator("#srm-lam-value")).to_have_text("∞")
    expect(page).to_have_url(f"{address}/?tau=0")
    page.keyboard.press("End")
    expect(page.locator("#srm-lam-value")).to_have_text("0")
    expect(page).to_have_url(f"{address}/?tau=inf")
    expect(page.locator("#srm-tau")).to_be_focused()
    page.go_back()
    expect(page.locator("#srm-lam-value")).to_have_text("∞")


def test_settings_follow_to_the_next_page_and_back(page, address):
    visit(page, f"{address}/?study=adult-even&lam=0.3")
    page.get_by_role("link", name="Compare").click()
    expect(page).to_have_url(f"{address}/compare?study=adult-even&lam=0.3")
    expect(page.locator(".srm-graph canvas")).to_have_count(2)
    page.focus("#srm-lam")
    page.keyboard.press("Home")
    expect(page.get_by_text("SRM, λ = 0.", exact=True)).to_be_visible()
    page.get_by_role("link", name="Explore").click()
    expect(page.locator(".srm-live #srm-lam-value")).to_have_text("0")
    expect(page).to_have_url(re.compile(r"\?study=adult-even&lam=0$"))


def test_back_and_a_page_with_another_home_keep_the_study(page, address):
    visit(page, start := f"{address}/?study=adult-evolved")
    page.get_by_role("link", name="Gates").click()
    expect(page.get_by_role("heading", name="Table 2")).to_be_visible()
    expect(page).to_have_url(f"{address}/gates?study=adult-evolved")
    page.go_back()
    expect(page).to_have_url(start)
    expect(page.locator(".srm-shares")).to_contain_text("Evolved 1")


# A link to each page, something that only that link's view shows, and the page's last drawing.
LINKS = {
    "Explore": ("explore?lam=0.25", "#srm-lam-value:text-is('0.25')", ".srm-chart .main-svg"),
    "Compare": ("compare?lam=0.25", "#srm-lam-value:text-is('0.25')", ".srm-graph canvas"),
    "Evolution": ("evolution?generation=7", ".readout:has-text('Generation 7')", ".srm-cells"),
    "Gates": ("gates?beta=1&gamma=0", ".srm-finding:has-text('the oob gate')", ".main-svg"),
    "Learn": ("learn?lesson=3", "h1:has-text('budget')", "input[type=range]"),
    "Your data": ("your_data", "h1", "[data-testid=stFileUploader]"),
}


def test_every_page_has_a_link_here():
    assert list(LINKS) == list(PAGES.values())


@pytest.mark.parametrize("title", LINKS)
def test_a_direct_link_restores_its_view_on_a_fresh_server_and_a_phone(page, title):
    path, *marks = LINKS[title]
    page.set_viewport_size({"width": 390, "height": 844})
    with server() as (url, process):
        page.goto(f"{url}/{path}")
        for mark in (*marks, '[data-test-script-state="notRunning"]'):
            page.wait_for_selector(mark, timeout=60_000)
        expect(page).to_have_title(f"{title} · SRM Lab")
        expect(page.get_by_role("dialog")).to_have_count(0)
        expect(page.get_by_test_id("stException")).to_have_count(0)
        expect(page.get_by_role("link", name="Compare", exact=True)).to_have_count(1)
        assert page.get_by_test_id("stMain").evaluate("e => e.scrollWidth <= e.clientWidth")
        if psutil.LINUX:
            loaded = " ".join(each.path for each in psutil.Process(process.pid).memory_maps())
            assert "numpy" in loaded and "libtorch" not in loaded and "libxgboost" not in loaded


def test_names_are_shown_as_typed(page, address):
    visit(page, f"{address}/?study=awkward")
    assert set(page.locator(".srm-shares .name").all_inner_texts()) == set(AWKWARD_NAMES)
    assert set(page.locator(".srm-chart .ytick").all_text_contents()) == set(AWKWARD_NAMES) - {
        "=1+1"
    }
    names = [node["title"].split("\n")[0] for node in page.evaluate(NODES)]
    spot = page.evaluate(
        f"id => {NETWORK}.canvasToDOM({NETWORK}.getPosition(id))",
        names.index("<b>bold</b>"),
    )
    page.locator(".srm-graph canvas").hover(position=spot)
    expect(page.locator(".vis-tooltip")).to_contain_text("<b>bold</b>")


def test_the_benchmark_table_downloads(page, address):
    visit(page, f"{address}/compare?study=awkward")
    page.get_by_text("of this data set").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    lines = download.value.path().read_text(encoding="utf-8-sig").splitlines()
    assert lines[1].startswith("'=1+1,Uniform,accuracy,1,")
    expect(page).to_have_url(re.compile("benchmark=open"))
