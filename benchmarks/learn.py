"""The Learn page in Chromium, against a trivial Streamlit page with the same configuration."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.drag import WATCH, open_page, press_keys
from benchmarks.measure import Check
from srm_core.lessons.course import LESSONS
from tests.support.browsing import chromium, server

PRESSES = 12


def run() -> Iterator[Check]:
    with (
        server() as (address, _),
        server(Path(__file__).with_name("trivial_page.py")) as (trivial_address, _),
        chromium() as browser,
    ):
        trivial_page = open_page(browser, trivial_address, is_app=False)
        press_keys(trivial_page)
        trivial = median(trivial_page.evaluate("latencies"))
        page = browser.new_page(viewport={"width": 1440, "height": 1000})
        for key in LESSONS:
            page.goto(f"{address}/learn?lesson={key}")
            page.wait_for_selector(".canvas svg")
            page.wait_for_timeout(500)
            page.evaluate(WATCH, ".srm-learn .panels")
            page.locator(".srm-learn :is([role=application], [type=range])").first.focus()
            for press in range(PRESSES):
                page.keyboard.press("ArrowRight")
                page.wait_for_function(f"latencies.length > {press}", polling=50)
                page.wait_for_timeout(50)
            ours = median(page.evaluate("latencies"))
            yield Check(
                f"lesson {key}: input to paint, in trivial pages",
                ours / trivial,
                at_most=1,
                detail=f"{ours:.0f} ms against {trivial:.0f} ms",
            )
