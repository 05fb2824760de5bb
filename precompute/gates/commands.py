"""The commands for gates."""

from typer import Typer

app = Typer()
