"""Run the two commands in this process, in a test's own folder."""

import shlex
import sys

import pytest

from precompute.__main__ import main as precompute_main
from srm_core.cli import main as srm_lab_main


def _runner(main):
    @pytest.fixture
    def fixture(tmp_path, monkeypatch, capsys):
        def run(options):
            monkeypatch.chdir(tmp_path)
            monkeypatch.setattr(sys, "argv", ["command", *shlex.split(options)])
            with pytest.raises(SystemExit) as exit_status:
                main()
            return exit_status.value.code, capsys.readouterr()

        return run

    return fixture


precompute, srm_lab = _runner(precompute_main), _runner(srm_lab_main)
