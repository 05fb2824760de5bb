"""Redraw the README's picture: `python -m docs.screenshot`."""

from pathlib import Path

from tests.support.browsing import chromium, server, wait_until_drawn

with server() as (address, _), chromium() as browser:
    page = browser.new_page(viewport={"width": 1440, "height": 1110})
    page.goto(address)
    wait_until_drawn(page)
    page.wait_for_timeout(1000)
    page.screenshot(path=Path(__file__).with_name("explore.png"))
