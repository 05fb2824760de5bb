"""Each visitor's own studies: in temporary folders, private, and gone after the visit."""

import re
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from pathlib import Path

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from srm_core import limits
from srm_core.caching import forget_studies
from srm_core.errors import InputError
from srm_core.evaluation.held_out import split_names
from srm_core.frames.selection import Selection
from srm_core.frames.solving import asked_frame
from srm_core.solver import Settings
from srm_core.study import Study, archive, available_studies
from srm_core.study.files import MANIFEST, reporting_damage
from srm_core.ui.state.jobs import Job, require_writable

MOST_PER_VISITOR = 5
MOST_STORED_BYTES = 500 * 10**6  # for all visitors together; open studies take as much memory
GRACE_SECONDS = 180  # Streamlit lets a visitor who lost the connection come back for two minutes
SWEEP_SECONDS = 30

_everyones: set["Upload"] = set()


class Upload:
    def __init__(self, name: str) -> None:
        self.name = name
        self.job: Job | None = None
        self._scratch = tempfile.TemporaryDirectory(prefix="srm-lab-", ignore_cleanup_errors=True)
        self.root = Path(self._scratch.name)
        self.folder = self.root / "studies" / name
        context = get_script_run_ctx()
        self.session, self.last_seen = context.session_id if context else "", time.monotonic()

    @property
    def is_ready(self) -> bool:
        return not (self.job and self.job.is_running) and (self.folder / MANIFEST).exists()

    def discard(self) -> None:
        if self.job:
            self.job.cancel()
        was_ready = self.is_ready
        _everyones.discard(self)
        self._scratch.cleanup()
        if was_ready:
            forget_studies()


def own_uploads() -> dict[str, Upload]:
    uploads: dict[str, Upload] = st.session_state.setdefault("uploads", {})
    for name in [name for name, each in uploads.items() if each not in _everyones]:
        del uploads[name]
    return uploads


def own_studies() -> dict[str, Path]:
    return {name: each.folder for name, each in own_uploads().items() if each.is_ready}


def add_zip(content: bytes, file_name: str) -> Upload:
    with _new_upload(file_name, len(content)) as upload:
        archive.unpack(BytesIO(content), file_name, upload.folder, _room())
        study = Study.open(upload.folder)
        environments = max(len(each.environments) for each in study.groupings.values())
        limits.check_study(len(study.models), len(study.classes), environments, file_name)
        with reporting_damage(upload.folder):
            asked_frame(Selection("", study, split_names(study)[0], Settings()))
    return upload


def add_job(content: bytes, file_name: str, command: str, options: Sequence[str]) -> Upload:
    """Start `python -m precompute COMMAND` on a file."""
    with _new_upload(file_name, len(content)) as upload:
        source = _safe(file_name)
        (upload.root / source).write_bytes(content)
        upload.job = Job([command, source, *options, f"--out=studies/{upload.name}"], upload.root)
    return upload


@contextmanager
def _new_upload(file_name: str, size: int) -> Iterator[Upload]:
    require_writable()
    if len(own_uploads()) >= MOST_PER_VISITOR:
        raise InputError(f"You have {MOST_PER_VISITOR} uploads, which is the limit. Remove one.")
    if size > _room():
        raise InputError("This server has no room for more uploads now. Try again later.")
    stem, taken = (
        Path(_safe(file_name)).stem.replace(".", "-"),
        {*available_studies(), *own_uploads()},
    )
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 3)))
    upload = Upload(next(name for name in names if name not in taken))
    _everyones.add(upload)
    _start_sweeping()
    try:
        yield upload
    except OSError as error:
        upload.discard()
        raise InputError(f"This server cannot store {file_name}: {error.strerror}.") from error
    except BaseException:
        upload.discard()
        raise
    own_uploads()[upload.name] = upload


def _safe(file_name: str) -> str:
    """Return a name that is one file's on any system, and no option to a command."""
    return re.sub(r"[^\w.]+", "-", file_name)[-60:].strip("-.") or "upload"


def _room() -> int:
    used = 0
    for upload in list(_everyones):
        try:
            used += sum(path.stat().st_size for path in upload.root.rglob("*"))
        except OSError:  # its job has just renamed a folder
            continue
    return max(MOST_STORED_BYTES - used, 0)


def sweep(now: float) -> None:
    """Discard the uploads of visitors who have left."""
    for upload in list(_everyones):
        if not runtime.exists() or runtime.get_instance().is_active_session(upload.session):
            upload.last_seen = now
        elif now - upload.last_seen > GRACE_SECONDS:
            upload.discard()


@cache
def _start_sweeping() -> None:
    def keep_sweeping() -> None:
        while True:
            time.sleep(SWEEP_SECONDS)
            sweep(time.monotonic())

    threading.Thread(target=keep_sweeping, daemon=True).start()
