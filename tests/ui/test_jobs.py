"""The bounds on what the app runs for a visitor."""

import os
import time

import pytest

from srm_core import InputError
from srm_core.ui.state import jobs


def ended(job):
    deadline = time.monotonic() + 120
    while job.is_running and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not job.is_running
    return job


@pytest.fixture
def endless(tmp_path):
    """Arguments that never finish: nothing writes to this pipe."""
    os.mkfifo(tmp_path / "pipe.csv")
    return ["predictions", "pipe.csv", "--target=y", "--out=out"]


@pytest.mark.slow
def test_a_failure_is_the_commands_own_message(tmp_path):
    (tmp_path / "precompute.py").write_text("print('a visitor chose this name')")
    job = ended(jobs.Job(["predictions", "none.csv", "--out=out"], tmp_path))
    assert job.failure.startswith("Name the column of none.csv")


def test_one_job_runs_at_a_time_and_cancelling_frees_its_place(endless, tmp_path):
    for _ in range(2):
        job = jobs.Job(endless, tmp_path)
        try:
            assert job.failure is None
            with pytest.raises(InputError, match="Another job"):
                jobs.Job(endless, tmp_path)
        finally:
            job.cancel()
        assert job.failure == "The job was cancelled."


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [("MOST_SECONDS", 0.3, "stopped after 0.3 seconds"), ("MOST_BYTES", 10**7, "over 0.01 GB")],
)
def test_a_job_is_stopped_at_its_limit(endless, tmp_path, monkeypatch, limit, value, message):
    monkeypatch.setattr(jobs, limit, value)
    assert message in ended(jobs.Job(endless, tmp_path)).failure


def test_a_job_that_cannot_start_frees_its_place(endless, tmp_path):
    with pytest.raises(FileNotFoundError):
        jobs.Job(endless, tmp_path / "missing")
    jobs.Job(endless, tmp_path).cancel()


def test_a_read_only_server_starts_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("SRM_LAB_READ_ONLY", "1")
    with pytest.raises(InputError, match="read-only"):
        jobs.Job(["--help"], tmp_path)
    assert not list(tmp_path.iterdir())
    monkeypatch.setenv("SRM_LAB_READ_ONLY", "0")
    assert not jobs.is_read_only()
