"""What the two commands share: how they start, and how they end on bad input."""

import io
import sys
from collections.abc import Sequence

import typer

from srm_core.errors import InputError


def make_app(description: str) -> typer.Typer:
    app = typer.Typer(
        help=description, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
    )
    app.callback()(lambda: None)  # keeps subcommands named, however few there are
    return app


def run(app: typer.Typer, arguments: Sequence[str]) -> None:
    """Run a command. Bad input prints its message, without a traceback, and exits with 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal can show λ
    try:
        app(args=list(arguments))
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
