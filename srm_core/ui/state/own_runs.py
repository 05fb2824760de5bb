"""Runs of evolution that visitors start. The server keeps the last few, in temporary folders."""

import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from srm_core.records.history import CHECKPOINT, History, read_runs
from srm_core.records.settings import RunSettings
from srm_core.study import Study
from srm_core.study.saving import working_folder
from srm_core.ui.state.jobs import Job

MOST_KEPT = 8
# How much of a run's time has passed when generation 0 and the last generation are done.
FIRST_SHARE, LAST_SHARE = 0.25, 0.8


class OwnRun:
    def __init__(self, source: Path, settings: RunSettings, owner: str) -> None:
        self.source, self.settings, self.owner = source, settings, owner
        # The folder is removed when the run is forgotten.
        self._scratch = TemporaryDirectory(prefix="srm-lab-", ignore_cleanup_errors=True)
        self.folder = Path(self._scratch.name, "study")
        words = ["evolve", str(source), *settings.flags(), "--out", self.folder.name]
        self.job = Job(words, self.folder.parent)
        self._latest: History | None = None

    @property
    def is_finished(self) -> bool:
        return not self.job.is_running and not self.job.failure

    def history(self) -> History | None:
        """Return the generations so far."""
        if self._latest is None or self._latest.last < self.settings.generations:
            with suppress(OSError):  # not written yet, or just removed
                content = (working_folder(self.folder) / CHECKPOINT).read_bytes()
                self._latest = History.from_bytes(content)
            if self.folder.exists():
                self._latest = read_runs(Study.open(self.folder))[1][self.settings.key]
        return self._latest


def progress(history: History | None) -> tuple[float, str]:
    """Return the share that is done and the stage, for a run that has not ended."""
    if history is None:
        return FIRST_SHARE / 4, "Step 1 of 3: clustering the rows and training the first models"
    done, planned = history.last, history.settings.generations
    share = FIRST_SHARE + (LAST_SHARE - FIRST_SHARE) * done / planned
    if done < planned:
        return share, f"Step 2 of 3: evolving, generation {done} of {planned}"
    return share, "Step 3 of 3: making the champion a study"


# By the token in the URL, so that a reloaded page or a shared link finds the run again.
_recent: dict[str, OwnRun] = {}


def start(source: Path, settings: RunSettings, owner: str) -> str:
    """Start a run on a study's table, and return its token."""
    token = secrets.token_urlsafe(9)
    _recent[token] = OwnRun(source, settings, owner)
    for old in list(_recent)[:-MOST_KEPT]:
        del _recent[old]
    return token


def find(token: str) -> OwnRun | None:
    return _recent.get(token)
