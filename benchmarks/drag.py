"""Explore's sliders in Chromium, against a bare page with a range input and a line of text.

The pointer rests on a slider for a second, and then moves it one stop every sixtieth of a second,
to and fro. An update counts when the results of its stop are painted. The server has solved none
of the stops before the pointer arrives.
"""

import time
from collections.abc import Iterator
from itertools import cycle
from statistics import median

from playwright.sync_api import Browser, Page, ViewportSize

from benchmarks.measure import Check
from tests.support.browsing import chromium, hold_thumb, server, wait_until_drawn

STUDIES = {"adult": "Adult", "wages-late-1": "24 years"}
HOVER_MS, DRAG_SECONDS, PRESSES = 1000, 3, 30
VIEWPORT: ViewportSize = {"width": 1440, "height": 1000}
BARE_PAGE = """<input id="srm-bare" type="range" style="width: 300px"><p></p><script>
    const input = document.querySelector("#srm-bare");
    input.oninput = () => (input.nextSibling.textContent = input.value);
</script>"""
# Each frame rewrites the graph's description, in the same step as it draws the graph and bars.
APP_OUTPUT, BARE_OUTPUT = ".srm-graph .canvas", "p"
# A resize is reported just before a paint, and a message posted then arrives just after it.
WATCH = """(output) => {
    let pressed = null;
    Object.assign(window, { paints: 0, latencies: [] });
    addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
    const channel = new MessageChannel();
    channel.port1.onmessage = () => {
        paints++;
        if (pressed !== null) latencies.push(performance.now() - pressed);
        pressed = null;
    };
    const probe = document.body.appendChild(document.createElement("div"));
    let width = 1;
    probe.style = "position: fixed; height: 1px; width: 1px; contain: strict";
    new ResizeObserver(() => channel.port2.postMessage(null)).observe(probe);
    new MutationObserver(() => (probe.style.width = `${(width = 1 + (width % 100))}px`)).observe(
        document.querySelector(output),
        { subtree: true, childList: true, characterData: true, attributeFilter: ["aria-label"] },
    );
}"""
# What the app's page costs, before anything of ours is drawn.
ADD_BARE_PAGE = """(html) => document.querySelector(".srm-live").before(
    document.createRange().createContextualFragment(`<div id="bare">${html}</div>`),
)"""


def open_page(browser: Browser, address: str | None) -> Page:
    page = browser.new_page(viewport=VIEWPORT)
    if address:
        page.goto(address)
        wait_until_drawn(page)
    else:
        page.set_content(BARE_PAGE)
    page.evaluate(WATCH, APP_OUTPUT if address else BARE_OUTPUT)
    return page


def measure(page: Page, slider: str) -> tuple[float, float]:
    """Return the updates a second of a drag, and the median time from a key press to paint."""
    position, last = page.locator(f"#srm-{slider}").evaluate("e => [+e.value, +(e.max || 100)]")
    move_to = hold_thumb(page, slider, HOVER_MS)
    stops = cycle([*range(position, 0, -1), *range(last), *range(last, position, -1)])
    page.evaluate("paints = 0")
    started = due = time.monotonic()
    while (elapsed := time.monotonic() - started) < DRAG_SECONDS:
        move_to(next(stops) / last)
        due += 1 / 60
        time.sleep(max(0, due - time.monotonic()))
    rate = page.evaluate("paints") / elapsed
    move_to(0.5)
    page.mouse.up()
    page.wait_for_timeout(1000)
    for press in range(PRESSES):
        page.keyboard.press("ArrowRight" if press // 10 % 2 else "ArrowLeft")
        time.sleep(0.05 + 0.017 * (press * 0.618 % 1))  # at every moment of the screen's cycle
    return rate, median(page.evaluate("latencies"))


def bare_latency_in_the_app(browser: Browser, address: str) -> float:
    with browser.new_page(viewport=VIEWPORT) as page:
        page.goto(address)
        wait_until_drawn(page)
        page.evaluate(ADD_BARE_PAGE, BARE_PAGE)
        page.evaluate(WATCH, "#bare p")
        return measure(page, "bare")[1]


def run() -> Iterator[Check]:
    with server() as (address, _), chromium() as browser:
        bare = open_page(browser, None)
        bare_rate, bare_latency = measure(bare, "bare")
        bare.close()
        least = bare_latency_in_the_app(browser, address)
        print(f"  the bare page's input, put into the app's page, takes {least:.1f} ms to paint")
        for study, title in STUDIES.items():
            for slider in ("lam", "tau", "edges"):
                page = open_page(browser, f"{address}/?study={study}")
                rate, latency = measure(page, slider)
                page.close()
                yield Check(
                    f"{title}, {slider}: updates a second, in bare pages",
                    rate / bare_rate,
                    at_least=0.8,
                    detail=f"{rate:.0f} against {bare_rate:.0f}",
                )
                yield Check(
                    f"{title}, {slider}: input to paint, in bare pages",
                    latency / bare_latency,
                    at_most=1.5,
                    detail=f"{latency:.1f} ms against {bare_latency:.1f} ms",
                )
