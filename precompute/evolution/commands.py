"""The commands for evolution."""

from typer import Typer

app = Typer()
