"""Thirty visitors on loopback, each dragging a slider every few seconds.

They speak Streamlit's protocol as the page's script does: thirty browsers would leave the server
no processor time. Nearly every value is new to the server, so few answers come from a cache.
"""

import asyncio
import json
import random
import time
from collections.abc import Iterator
from statistics import median, quantiles
from typing import Any

import psutil
from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from benchmarks.measure import Check
from srm_core.study import available_studies
from tests.support.browsing import server

VISITORS, SECONDS = 30, 60
PAUSE_SECONDS = (2, 6)
STEPS_PER_MOVE = 2  # updates while the slider is held; letting go makes one more
PATIENCE_SECONDS = 60


class Visitor:
    def __init__(self, socket: ClientConnection, study: str) -> None:
        self.socket, self.query = socket, f"study={study}"
        self.page = self.fragment = self.widget = ""
        self.controls: dict[str, Any] = {}

    async def ask(self, request: dict[str, Any] | None = None) -> float:
        """Load the page, or send the sliders' request. Return the seconds until it was drawn."""
        message, started = BackMsg(), time.perf_counter()
        state = message.rerun_script
        state.query_string, state.page_script_hash = self.query, self.page
        if request:
            state.fragment_id = self.fragment
            state.widget_states.widgets.add(
                id=self.widget, json_value=json.dumps({"request": request})
            )
        await self.socket.send(message.SerializeToString())
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not self._is_last(ForwardMsg.FromString(await self.socket.recv(decode=False))):
                pass
        if not self.controls or (request and self.controls["echo"] != request["id"]):
            raise RuntimeError("The run ended without drawing what was asked for.")
        return time.perf_counter() - started

    def _is_last(self, message: ForwardMsg) -> bool:
        element = message.delta.new_element
        if element.HasField("exception") or element.alert.format == Alert.ERROR:
            raise RuntimeError(element.exception.message or element.alert.body)
        if element.bidi_component.component_name == "srm_live":
            self.widget, self.fragment = element.bidi_component.id, message.delta.fragment_id
            self.controls = json.loads(element.bidi_component.json)["controls"]
        if message.HasField("navigation"):
            self.page = message.navigation.page_script_hash
        if message.HasField("page_info_changed"):
            self.query = message.page_info_changed.query_string
        is_restarting = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN
        return message.HasField("script_finished") and not is_restarting


async def visit(address: str, study: str, seed: int, seconds: float) -> list[float]:
    rng, waits = random.Random(seed), []
    stream = f"{address.replace('http', 'ws')}/_stcore/stream"
    await asyncio.sleep(rng.uniform(0, seconds / 6))
    async with connect(stream, max_size=None, proxy=None, open_timeout=PATIENCE_SECONDS) as socket:
        visitor = Visitor(socket, study)
        await visitor.ask()
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            slider = rng.choice([s for s in visitor.controls["sliders"] if not s.get("disabled")])
            for step in range(STEPS_PER_MOVE + 1):
                if step < STEPS_PER_MOVE:
                    values = [[slider["name"], rng.choice(slider["values"])]]
                is_released = step == STEPS_PER_MOVE
                request = {"id": str(rng.random()), "values": values, "released": is_released}
                waits.append(await visitor.ask(request))
            await asyncio.sleep(rng.uniform(*PAUSE_SECONDS))
    return waits


async def crowd(address: str, process: psutil.Process) -> tuple[list[float], list[Exception], int]:
    """Return every wait, the errors, and the server's peak memory."""
    studies = list(available_studies())
    visits = [
        asyncio.create_task(visit(address, studies[seed % len(studies)], seed, SECONDS))
        for seed in range(VISITORS)
    ]
    peak = 0
    while not all(each.done() for each in visits):
        peak = max(peak, process.memory_info().rss)
        await asyncio.sleep(0.2)
    waits, errors = [], []
    for each in visits:
        try:
            waits += each.result()
        except (RuntimeError, OSError, WebSocketException) as error:
            errors.append(error)
    return waits, errors, peak


def run() -> Iterator[Check]:
    with server() as (address, process):
        alone = asyncio.run(visit(address, "adult", -1, SECONDS / 4))
        waits, errors, peak = asyncio.run(crowd(address, psutil.Process(process.pid)))
    detail = "; ".join(sorted({repr(error) for error in errors}))
    if len(waits) > 1:
        detail += (
            f"{len(waits):,} updates: median {median(waits) * 1e3:.0f} ms, 95th percentile "
            f"{quantiles(waits, n=20)[-1] * 1e3:.0f} ms, against {median(alone) * 1e3:.0f} ms alone"
        )
    yield Check("visitors who met an error", len(errors), at_most=0, detail=detail)
    yield Check("server's peak MB", peak / 1e6, at_most=1000)
