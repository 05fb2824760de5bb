"""Open each of the checkout's pages on the installed server, with its own libraries alone."""

import sys
import time
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

port, checkout = sys.argv[1:]
assert not find_spec("torch"), "The plain install must not bring torch."
assert packages_distributions()["xgboost"] == ["xgboost"], "Another build overwrites xgboost."


def visit() -> ClientConnection:
    for _ in range(300):
        try:
            return connect(f"ws://127.0.0.1:{port}/_stcore/stream", max_size=None, proxy=None)
        except ConnectionRefusedError:
            time.sleep(0.2)
    sys.exit("`srm-lab app` did not start.")


for page in sorted(Path(checkout, "pages").glob("*.py")):
    with visit() as socket:
        request, shown = BackMsg(), set()
        request.rerun_script.page_name = page.stem
        socket.send(request.SerializeToString())
        while True:
            message = ForwardMsg.FromString(socket.recv(timeout=120))
            element = message.delta.new_element
            assert not message.HasField("page_not_found"), f"{page.name} is not in the wheel."
            assert not element.HasField("exception"), f"{page.name}: {element.exception.message}"
            assert element.alert.format != element.alert.ERROR, f"{page.name}: {element.alert.body}"
            if message.HasField("new_session"):
                theme = message.new_session.custom_theme
                assert theme.light.primary_color, "The installed app lacks its configuration."
            shown.add(element.WhichOneof("type"))
            is_finished = message.HasField("script_finished")
            if is_finished and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                break
        assert shown & {"heading", "bidi_component"}, f"{page.name} showed only {shown}."
        print(f"Opened {page.name}.")
