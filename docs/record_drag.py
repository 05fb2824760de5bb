"""Record the README's animation from the running app: `python -m docs.record_drag`."""

from io import BytesIO
from pathlib import Path

from PIL import Image

from tests.support.browsing import chromium, hold_thumb, server, wait_until_drawn

STEPS = 30

with server() as (address, _), chromium() as browser:
    page = browser.new_page(viewport={"width": 1280, "height": 1000})
    page.goto(f"{address}/?lam=inf")
    page.wait_for_selector(".srm-chart .main-svg", timeout=180_000)
    wait_until_drawn(page)
    move_to = hold_thumb(page, "lam", hover_ms=5000)  # the stops are solved meanwhile
    title, graph = page.locator("h1").bounding_box(), page.locator(".srm-graph").bounding_box()
    view = {"x": title["x"] - 16, "y": 40, "width": title["width"] + 32}
    view["height"] = graph["y"] + graph["height"] + 16 - view["y"]
    frames = []
    for step in range(STEPS + 1):
        move_to(1 - step / STEPS)
        page.wait_for_timeout(200)
        frames.append(Image.open(BytesIO(page.screenshot(clip=view))).convert("RGB"))

frames[0].save(
    Path(__file__).with_name("drag.webp"),
    append_images=frames[1:],
    duration=[1000, *[100] * (STEPS - 1), 2000],
    quality=80,
)
