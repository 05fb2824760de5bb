"""The Your data page under AppTest. tests/test_upload_browser.py goes through a real browser."""

import time
from types import SimpleNamespace

import pytest

from srm_core.study import archive
from srm_core.ui.state import uploads
from tests.reporting.test_exports import FROZEN, zip_of
from tests.ui.test_pages import open_app, text_of


def upload(app, name, content):
    assert not app.file_uploader[0].set_value((name, content, "text/csv")).run().exception
    return app


@pytest.fixture(autouse=True)
def _no_uploads_are_left():
    yield
    for each in list(uploads._everyones):
        each.discard()


def test_a_zip_is_listed_for_its_visitor_alone_until_it_is_removed():
    app = upload(open_app("your_data"), "../adult.zip", archive.pack(FROZEN, "s"))
    folder = app.session_state["uploads"]["adult-2"].folder
    assert "uniform" in text_of(app).casefold()
    stranger = open_app(study="adult-2")
    assert "no study" in stranger.warning[0].value
    for page in ("explore", "compare", "evolution", "gates"):
        assert (
            app.switch_page(f"pages/{page}.py").run().selectbox("control-study").value == "adult-2"
        )
        assert not app.exception
    app.switch_page("pages/your_data.py").run().button("remove-adult-2").click().run()
    assert not app.exception
    assert not folder.exists()


def test_uploads_are_bounded_and_go_when_their_visitor_has(monkeypatch):
    monkeypatch.setattr(uploads, "MOST_PER_VISITOR", 1)
    app = upload(open_app("your_data"), "one.zip", archive.pack(FROZEN, "s"))
    assert "limit" in upload(app, "two.zip", archive.pack(FROZEN, "s")).error[0].value
    monkeypatch.setattr(uploads, "MOST_STORED_BYTES", 1000)
    assert "no room" in upload(open_app("your_data"), "b.zip", b"x").error[0].value

    root = app.session_state["uploads"]["one"].root
    server = SimpleNamespace(is_active_session=lambda session: False)
    runtime = SimpleNamespace(exists=lambda: True, get_instance=lambda: server)
    monkeypatch.setattr(uploads, "runtime", runtime)
    uploads.sweep(time.monotonic())
    assert root.exists()
    uploads.sweep(time.monotonic() + uploads.GRACE_SECONDS + 1)
    assert not root.exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("broken.zip", zip_of(**{"study.json": "{"}).getvalue(), "damaged"),
        ("deep.zip", zip_of(**{"study.json": "[" * 100_000}).getvalue(), "damaged"),
        ("broken.parquet", b"PAR1....", "damaged Parquet"),
        ("broken.npz", b"nothing", "not a whole"),
        ("ragged.csv", b"a,b,y\n1,2,0\n1,2,3,0\n1,2,1\n", "Line 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_is_refused_by_name(name, content, message):
    shown = upload(open_app("your_data"), name, content).error[0].value
    assert message in shown
    assert name.split(".")[0] in shown
    assert not uploads._everyones


def test_a_doubtful_decimal_mark_is_asked_for():
    app = upload(open_app("your_data"), "t.csv", b"a;y\n950;0\n1,234;1\n3;1\n")
    [mark] = [each for each in app.selectbox if each.label == "Decimal mark"]
    assert "could be 1234 or 1.234" in text_of(app)
    assert "--decimal=," in mark.select(",").run().code[0].value


@pytest.mark.parametrize(
    ("headers", "is_asked"), [("gpt:4,llama:8b", True), ("forest:yes,linear:yes", False)]
)
def test_the_predicted_label_can_be_chosen_unless_the_headers_name_it(headers, is_asked):
    content = f"y,{headers}\nno,0.1,0.2\nyes,0.7,0.8\nyes,0.5,0.6\n".encode()
    app = upload(open_app("your_data"), "t.csv", content)
    assert app.code[0].value.startswith("srm-precompute predictions")
    assert ("Probability of" in [each.label for each in app.selectbox]) == is_asked


def test_a_read_only_server_takes_no_upload(monkeypatch):
    monkeypatch.setenv("SRM_LAB_READ_ONLY", "1")
    app = open_app("your_data")
    assert (len(app.file_uploader), len(app.button), len(app.get("download_button"))) == (0, 0, 2)
