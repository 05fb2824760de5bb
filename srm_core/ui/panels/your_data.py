"""The panels of the Your data page."""

import shlex
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from srm_core import samples
from srm_core.charts.wording import reading_notes
from srm_core.errors import InputError, listing
from srm_core.evaluation.held_out import split_names
from srm_core.frames.selection import Selection
from srm_core.readers.options import worded_for
from srm_core.readers.preview import Preview, preview_of
from srm_core.sections import live
from srm_core.solver import Settings
from srm_core.ui.panels import downloads as export_panels
from srm_core.ui.panels import upload_form
from srm_core.ui.state import caches, uploads
from srm_core.ui.state.jobs import is_read_only
from srm_core.ui.state.studies import switch_study
from srm_core.ui.state.url import UrlState
from srm_core.ui.widgets.blocks import draw
from srm_core.ui.widgets.text import paragraph, plain, showing_errors

SUFFIXES = ["csv", "tsv", "txt", "parquet", "xlsx", "npz", "zip"]
SAMPLES: dict[str, tuple[str, Callable[[], bytes]]] = {
    "adult-table.csv": ("table", samples.sample_table),
    "adult-predictions.csv": ("predictions", samples.sample_predictions),
}
LAYOUTS = {
    "A table.": "One row per example, a column of classes to predict, and if you have one, a "
    "column such as year or region. Text and blanks are fine. CSV, TSV, Parquet or xlsx.",
    "Predictions.": "The same two columns, and one per model with its probability. For more than "
    "two classes, use headers such as forest:cat. The models must not have trained on these rows.",
    "A zipped study.": "As downloaded here, or a zip of a folder that the commands wrote.",
}

_reading = threading.Lock()  # one file at a time, which bounds the memory that previews take


@dataclass(frozen=True)
class File:
    name: str
    content: bytes
    key: str


def heading() -> None:
    st.title("What about my models?", anchor=False)
    offer = "Bring a table or your models' predictions, and get a verdict and weights to deploy."
    terms = "An upload is visible to you alone, and lasts until you close or reload this tab."
    paragraph(offer if is_read_only() else f"{offer} {terms}", "note")
    for column, (lead, text) in zip(st.columns(3, gap="medium"), LAYOUTS.items(), strict=True):
        with column:
            paragraph(text, "fact", lead)


def read_only_notice() -> None:
    st.info("This server is read-only, so it takes no uploads. Run SRM Lab yourself for that:")
    st.code(
        "srm-precompute table adult-table.csv --target income --environment occupation \\\n"
        "  --holdout Sales --out studies/mine\nsrm-lab app",
        "sh",
    )
    _sample_buttons(can_try=False)


def choose_file() -> File | None:
    # A new key is the only way to empty an uploader.
    uploaded = st.file_uploader(
        "Your file",
        SUFFIXES,
        key=f"file-{st.session_state.get('files_done', 0)}",
        on_change=lambda: st.session_state.pop("sample", None),
        help="The separator, the encoding and the header row are detected.",
    )
    _sample_buttons(can_try=True)
    if name := st.session_state.get("sample"):
        return File(name, SAMPLES[name][1](), name)
    return File(uploaded.name, uploaded.getvalue(), uploaded.file_id) if uploaded else None


def _sample_buttons(can_try: bool) -> None:
    def choose(name: str) -> None:
        _put_file_away()
        st.session_state["sample"] = name

    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        for name, (kind, _) in SAMPLES.items() if can_try else ():
            st.button(f"Try the sample {kind}", on_click=choose, args=(name,), help=samples.CREDIT)
        for name, (_, content) in SAMPLES.items():
            st.download_button(
                name,
                content,
                name,
                "text/csv",
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
                help=samples.CREDIT,
            )


def _put_file_away() -> None:
    st.session_state["files_done"] = st.session_state.get("files_done", 0) + 1
    for key in ("sample", "preview", "built"):
        st.session_state.pop(key, None)


@showing_errors()
def take_file(url: UrlState, file: File) -> None:
    if file.name.casefold().endswith(".zip"):
        with st.spinner("Checking the study…"):
            switch_study(url, uploads.add_zip(file.content, file.name).name)
        _put_file_away()
        st.rerun()
    preview = _preview(file)
    # The file stays, because a note on the result may call for another try.
    if st.session_state.get("built") == file.key:
        with st.expander("Change the columns and build again"):
            _form(file, preview)
    else:
        st.subheader("Check the columns", anchor=False)
        _form(file, preview)


def _form(file: File, preview: Preview) -> None:
    request = upload_form.role_controls(preview, file.key)
    upload_form.preview_table(preview, request)
    with st.expander("The same as a command"):
        words = ["srm-precompute", request.command, file.name, *request.options]
        out = f"--out=studies/{Path(file.name).stem}"
        st.code(shlex.join([*words, out]), "sh", wrap_lines=True)
    if "building" not in st.session_state and st.button(
        "Train the models" if request.command == "table" else "Find the weights",
        type="primary",
        help="Builds a study that every page can show.",
    ):
        started = uploads.add_job(file.content, file.name, request.command, request.options)
        st.session_state["building"] = started, file.key
        st.rerun()


def _preview(file: File) -> Preview:
    if st.session_state.get("preview", [None])[0] != file.key:
        with st.spinner("Reading the file…"), _reading, worded_for("form"):
            try:
                found: Preview | str = preview_of(file.content, file.name)
            except InputError as error:
                found = str(error)
        st.session_state["preview"] = file.key, found
    found = st.session_state["preview"][1]
    if isinstance(found, str):
        raise InputError(found)
    return found


def build_status(url: UrlState) -> None:
    """Follow the running job, or say why the last one failed."""
    if building := st.session_state.get("building"):
        _progress(url, *building)
    elif failure := st.session_state.pop("failure", None):
        st.error(plain(failure))


@st.fragment(run_every=0.5)
def _progress(url: UrlState, upload: uploads.Upload, file_key: str) -> None:
    job = upload.job
    assert job is not None
    if job.is_running:
        steps = [line for line in job.output if line.endswith("…")]
        with st.container(horizontal=True, vertical_alignment="center"):
            paragraph(f"{job.seconds:.0f} s", "fact", (steps or ["Starting…"])[-1])
            st.button("Cancel", on_click=job.cancel, help="Stops the job, and keeps nothing of it.")
        return
    st.session_state.pop("building", None)
    if upload.is_ready:
        switch_study(url, upload.name)
        st.session_state["built"] = file_key
    else:
        st.session_state["failure"] = job.failure
        upload.discard()
    st.rerun()


def own_studies(url: UrlState) -> None:
    ready = [each for each in uploads.own_uploads().values() if each.is_ready]
    if ready:
        st.subheader("Your studies", anchor=False)
    for upload in reversed(ready):
        with st.container(border=True), showing_errors():
            _study_card(url, upload)


def _study_card(url: UrlState, upload: uploads.Upload) -> None:
    name, study = upload.name, caches.open_study(upload.folder)
    selection = Selection(name, study, split_names(study)[0], Settings(lam=1.0))
    sizes = f"{len(study.models)} models ({listing(study.models, 3)}), "
    sizes += f"{len(study.environments)} environments, λ = 1."
    paragraph(f"{study.description} {sizes}", "fact", f"{name}.")
    draw(url, [live.verdict(selection)])
    for note in reading_notes(study):
        paragraph(note, "remark")
    with st.container(horizontal=True, vertical_alignment="center"):
        for page, kind in (("explore", "primary"), ("compare", "secondary")):
            text = f"Opens {page.title()} on this study. It is in every page's list of studies."
            if st.button(page.title(), f"{page}-{name}", text, type=kind):  # type: ignore[arg-type]
                switch_study(url, name)
                st.switch_page(f"pages/{page}.py")
        export_panels.download_buttons(selection)
        if st.button("Remove", f"remove-{name}", "Deletes it from the server.", type="tertiary"):
            upload.discard()
            if url.values.get("study") == [name]:
                switch_study(url, None)
            st.rerun()
