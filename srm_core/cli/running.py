"""What the two commands share: how they start, and how they end on bad input."""

import inspect
import io
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import typer

from srm_core.errors import InputError
from srm_core.graph.transport import keep_pot_from_importing_torch


def make_app(description: str) -> typer.Typer:
    app = typer.Typer(
        help=description, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
    )
    app.callback()(lambda: None)  # keeps subcommands named, however few there are
    return app


def spreading_settings(
    command: Callable[..., None],
    options: Sequence[tuple[str, Any, Any]],
    gather: Callable[[dict[str, Any]], object],
) -> Callable[..., None]:
    """Show a command's `settings` parameter to Typer as (name, annotation, default) options."""

    @wraps(command)
    def spread(**given: Any) -> None:
        settings = gather({name: given.pop(name) for name, _, _ in options})
        command(**given, settings=settings)

    own = inspect.signature(command).parameters
    parameters = [each for name, each in own.items() if name != "settings"] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
        for name, kind, default in options
    ]
    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {each.name: each.annotation for each in parameters}
    return spread


def run(app: typer.Typer, arguments: Sequence[str]) -> None:
    """Run a command. Bad input prints its message, without a traceback, and exits with 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal can show λ
    keep_pot_from_importing_torch()
    try:
        app(args=list(arguments))
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
