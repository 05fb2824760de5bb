"""The docs' examples run, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command
from typer.testing import CliRunner

from precompute.cli import make_app
from srm_core.cli.commands import app as lab
from tests.support.browsing import ROOT
from tests.support.evolving import small_table

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})


def commands_in(page):
    """Yield each of our commands in a page's shell examples: its app, words and output file."""
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        if found := re.match(r"(srm-lab|srm-precompute|python -m precompute) ([^>]*)>?(.*)", line):
            app = lab if found[1] == "srm-lab" else make_app()
            yield app, shlex.split(found[2], comments=True), found[3].strip()


@pytest.mark.parametrize("page", ["README.md"])
def test_the_table_examples_run_as_printed(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = small_table().rename(columns={"label": "churned"})
    table["year"] += 1
    table.to_csv("sales.csv", index=False)
    table.drop(columns="churned").assign(customer=range(len(table))).to_csv("new.csv", index=False)
    scores = {f"model {n}": 1 / (1 + np.exp(-n * table["age<30"])) for n in (1, 2)}
    table[["churned", "year"]].assign(**scores).to_csv("scores.csv", index=False)
    for app, words, output in commands_in(ROOT / page):
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        if output:
            Path(output).write_text(result.stdout, encoding="utf-8")
    assert (tmp_path / "sales.html").stat().st_size


def test_the_other_commands_parse():
    """Those need PACS, a cluster or minutes of training, so only their options are checked."""
    commands = [each for page in PAGES for each in commands_in(page)]
    assert {"images", "evolve", "align", "gates", "bundled"} <= {each[1][0] for each in commands}
    for app, (name, *words), _ in commands:
        get_command(app).commands[name].make_context(name, words)


def test_links_resolve():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
