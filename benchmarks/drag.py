"""The Explore page in Chromium, against a trivial Streamlit page with the same configuration.

Every slider position is new to the server, so no update comes from a cache of solutions.
"""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import Browser, Page

from benchmarks.measure import HEADLINE, Check
from tests.support.browsing import chromium, hold_thumb, server, wait_until_drawn
from tests.support.synthetic import synthetic_study

PRESSES, ROUNDS = 15, 4
DRAG_SECONDS = 3
# Each update rewrites the graph's description, in the same step as it draws the graph and bars.
APP_OUTPUT, TRIVIAL_OUTPUT = ".srm-graph .canvas", '[data-testid="stText"]'
# A message posted from a frame callback arrives after that frame has been painted.
WATCH = """(output) => {
    let pressed = null;
    Object.assign(window, { paints: [], latencies: [] });
    addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
    const channel = new MessageChannel();
    channel.port1.onmessage = () => {
        paints.push(performance.now());
        if (pressed !== null) latencies.push(performance.now() - pressed);
        pressed = null;
    };
    const afterPaint = () => requestAnimationFrame(() => channel.port2.postMessage(null));
    new MutationObserver(afterPaint).observe(
        document.querySelector(output),
        { subtree: true, childList: true, attributeFilter: ["aria-label"], characterData: true },
    );
}"""


def open_page(browser: Browser, address: str, is_app: bool = True) -> Page:
    page = browser.new_page(viewport={"width": 1440, "height": 1000})
    page.goto(address)
    if is_app:
        wait_until_drawn(page)
    else:
        page.wait_for_selector('[data-testid="stText"]')
    page.wait_for_timeout(1000)
    page.evaluate(WATCH, APP_OUTPUT if is_app else TRIVIAL_OUTPUT)
    return page


def press_keys(page: Page) -> None:
    page.focus("#srm-lam")
    for _ in range(PRESSES):
        count = page.evaluate("latencies.length")
        page.keyboard.press("ArrowRight")
        page.wait_for_function(f"latencies.length > {count}", polling=50)
        page.wait_for_timeout(50)
    page.wait_for_timeout(1500)


def updates_a_second(page: Page, slider: str) -> float:
    move_to = hold_thumb(page, slider)
    started = time.monotonic()
    while (elapsed := time.monotonic() - started) < DRAG_SECONDS:
        move_to(1 - elapsed / DRAG_SECONDS)
        time.sleep(1 / 60)
    count = page.evaluate("paints.length")
    page.mouse.up()
    return count / elapsed


def run() -> Iterator[Check]:
    with (
        tempfile.TemporaryDirectory() as studies,
        server(studies=studies) as (address, process),
        server(Path(__file__).with_name("trivial_page.py")) as (trivial_address, _),
        chromium() as browser,
    ):
        sizes = {**HEADLINE, "rows": HEADLINE["rows"] * 16 // 15, "environments": 16}
        synthetic_study(holdout=[15], **sizes).save(Path(studies, "synthetic"))
        for study in ("synthetic", "adult"):
            link = f"{address}/?study={study}"
            pages = (
                open_page(browser, f"{link}&lam=0.03"),
                open_page(browser, trivial_address, False),
            )
            for page in pages * ROUNDS:
                press_keys(page)
            ours, trivial = (median(page.evaluate("latencies")) for page in pages)
            detail = f"{ours:.0f} ms against {trivial:.0f} ms"
            yield Check(
                f"{study}: input to paint, in trivial pages",
                ours / trivial,
                at_most=4,
                detail=detail,
            )
            for page in pages:
                page.close()
            # Other settings than above, so that nothing is cached.
            for slider, start in (
                ("lam", "lam=inf&edges=0.9"),
                ("tau", "tau=inf"),
                ("edges", "lam=0.5"),
            ):
                page = open_page(browser, f"{link}&{start}")
                yield Check(
                    f"{study}: updates a second, dragging {slider}",
                    updates_a_second(page, slider),
                    at_least=8,
                )
                page.close()
        yield Check(
            "server's MB afterwards",
            psutil.Process(process.pid).memory_info().rss / 1e6,
            at_most=400,
        )
