"""The commands for images."""

from typer import Typer

app = Typer()
