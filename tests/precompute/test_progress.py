import threading

from precompute import progress


def test_a_long_task_reports_its_time_remaining(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LOOKS", 0.01)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    looks, has_printed = iter([0, 25]), threading.Event()

    def measure():
        if (done := next(looks, None)) is None:
            has_printed.set()
        return 25 if done is None else done

    list(progress.tracked(map(has_printed.wait, [30]), "Training", [100], measure))
    assert "Training: 25%, 0:00:" in capsys.readouterr().err
