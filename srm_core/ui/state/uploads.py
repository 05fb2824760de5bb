"""Each visitor's own files and studies: private, bounded, and gone soon after the visit."""

import re
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any
from uuid import uuid4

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
from srm_core.ui.state.visitor import visitor_id

MOST_PER_VISITOR = 5
MOST_STORED_BYTES = 500 * 10**6  # for all visitors together; open studies take as much memory
GRACE_SECONDS = 180  # for a reload, or a lost connection
SWEEP_SECONDS = 30

Files = Sequence[tuple[str, bytes]]


@dataclass
class Draft:
    """The files on the form, with the visitor's corrections."""

    files: Files
    key: str = field(default_factory=lambda: uuid4().hex)
    choices: dict[str, Any] = field(default_factory=dict)
    found: dict[str, Any] = field(default_factory=dict)  # what was computed from the files
    size: int = 0  # in memory, with what was found
    is_built: bool = False


class Upload:
    def __init__(self, name: str) -> None:
        self.name = name
        self.job: Job | None = None
        self._scratch = tempfile.TemporaryDirectory(prefix="srm-lab-", ignore_cleanup_errors=True)
        self.root = Path(self._scratch.name)
        self.folder = self.root / "studies" / name

    @property
    def is_ready(self) -> bool:
        return not (self.job and self.job.is_running) and (self.folder / MANIFEST).exists()

    def delete(self) -> None:
        if self.job:
            self.job.cancel()
        was_ready = self.is_ready
        self._scratch.cleanup()
        if was_ready:
            forget_studies()


@dataclass
class Visit:
    uploads: dict[str, Upload] = field(default_factory=dict)
    draft: Draft | None = None
    building: tuple[Upload, Draft] | None = None
    sessions: set[str] = field(default_factory=set)  # each tab and each reload is one
    last_seen: float = field(default_factory=time.monotonic)

    def discard(self, name: str) -> None:
        if upload := self.uploads.pop(name, None):
            upload.delete()


_visits: dict[str, Visit] = {}


def own_visit() -> Visit:
    _start_sweeping()
    visit = _visits.setdefault(visitor_id(), Visit())
    if context := get_script_run_ctx():
        visit.sessions.add(context.session_id)
    visit.last_seen = time.monotonic()
    return visit


def own_studies() -> dict[str, Path]:
    return {name: each.folder for name, each in own_visit().uploads.items() if each.is_ready}


def start_draft(files: Files) -> None:
    require_writable()
    own_visit().draft = None
    size = sum(len(content) for _, content in files)
    require_room(size)
    own_visit().draft = Draft(files, size=size)


def add_zip(content: bytes, file_name: str) -> Upload:
    with _new_upload(file_name, len(content)) as upload:
        archive.unpack(BytesIO(content), file_name, upload.folder, _room())
        study = Study.open(upload.folder)
        environments = max(len(each.environments) for each in study.groupings.values())
        limits.check_study(len(study.models), len(study.classes), environments, file_name)
        with reporting_damage(upload.folder):
            asked_frame(Selection("", study, split_names(study)[0], Settings()))
    return upload


def add_job(files: Files, command: str, options: Sequence[str]) -> Upload:
    """Start `python -m precompute COMMAND` on the files."""
    sources = [_safe(name) for name, _ in files]
    if len(set(sources)) < len(sources):
        raise InputError("Two of the files have nearly the same name. Rename one.")
    title = files[0][0] if len(files) == 1 else "predictions"
    with _new_upload(title, sum(len(content) for _, content in files)) as upload:
        (upload.root / "files").mkdir()
        for source, (_, content) in zip(sources, files, strict=True):
            (upload.root / "files" / source).write_bytes(content)
        paths = [f"files/{source}" for source in sources]
        upload.job = Job([command, *paths, *options, f"--out=studies/{upload.name}"], upload.root)
    return upload


def require_room(size: int) -> None:
    if size > _room():
        raise InputError("This server has no room for more uploads now. Try again later.")


@contextmanager
def _new_upload(file_name: str, size: int) -> Iterator[Upload]:
    require_writable()
    visit = own_visit()
    if len(visit.uploads) >= MOST_PER_VISITOR:
        raise InputError(f"You have {MOST_PER_VISITOR} uploads, which is the limit. Remove one.")
    require_room(size)
    stem = re.sub(r"\W+", "-", Path(_safe(file_name)).stem)
    taken = {*available_studies(), *visit.uploads}
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 3)))
    upload = Upload(next(name for name in names if name not in taken))
    visit.uploads[upload.name] = upload
    try:
        yield upload
    except OSError as error:
        visit.discard(upload.name)
        raise InputError(f"This server cannot store {file_name}: {error.strerror}.") from error
    except BaseException:
        visit.discard(upload.name)
        raise


def _safe(file_name: str) -> str:
    """Return a name that is one file's on any system."""
    return re.sub(r"[^\w. ]+", "-", file_name)[-60:].strip("-. ") or "upload"


def _room() -> int:
    used = 0
    for visit in list(_visits.values()):
        used += visit.draft.size if visit.draft else 0
        for upload in list(visit.uploads.values()):
            with suppress(OSError):  # its job has just renamed a folder
                used += sum(path.stat().st_size for path in upload.root.rglob("*"))
    return max(MOST_STORED_BYTES - used, 0)


def sweep(now: float) -> None:
    """Discard everything of the visitors who have left."""
    for visitor, visit in list(_visits.items()):
        if runtime.exists():
            is_active = runtime.get_instance().is_active_session
            visit.sessions -= {each for each in list(visit.sessions) if not is_active(each)}
        if visit.sessions:
            visit.last_seen = now
        elif now - visit.last_seen > GRACE_SECONDS:
            del _visits[visitor]
            for name in list(visit.uploads):
                visit.discard(name)


@cache
def _start_sweeping() -> None:
    def keep_sweeping() -> None:
        while True:
            time.sleep(SWEEP_SECONDS)
            sweep(time.monotonic())

    threading.Thread(target=keep_sweeping, daemon=True).start()
