"""The arguments of `solve` as options, for every command that solves."""

from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

from srm_core.cli.running import spreading_settings
from srm_core.errors import InputError
from srm_core.solver import Settings

StudyName = Annotated[
    str, Argument(metavar="STUDY", help="A name such as adult, a folder, or a zipped study.")
]


def _option(kind: Any, text: str, *names: str, **options: Any) -> Any:
    return Annotated[kind, Option(*names, help=text, rich_help_panel="Solver", **options)]


OPTIONS = {
    "lam": _option(
        str | None,
        "From 0 (Group DRO) to inf (prior only), or auto. The default is 1.",
        metavar="X",
    ),
    "tau": _option(float | None, "From 0 (prior only) to inf (Group DRO).", metavar="X"),
    "divergence": _option(str, "l2, kl or laplacian."),
    "prior": _option(str, "closeness, katz, laplacian, betweenness, uniform or size."),
    "keep_edges": _option(float, "The share of the graph's edges to keep."),
    "distance": _option(str, "w2, bures, emd or diffusion."),
    "combine": _option(str, "probabilities or logits."),
    "shrinkage": _option(float, "Pulls the weights towards uniform."),
    "solver": _option(str, "exact, or gda for the paper's 100 steps."),
    "grouping": _option(str | None, "Which environments. The default is the first."),
    "models": _option(list[str] | None, "Use only these; repeat the option.", "--model"),
}


def with_solver_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [(name, option, getattr(Settings, name)) for name, option in OPTIONS.items()]
    return spreading_settings(command, options, _settings)


def _settings(given: dict[str, Any]) -> Settings:
    if given["lam"] not in (None, "auto"):
        try:
            given["lam"] = float(given["lam"])
        except ValueError:
            raise InputError(f"--lam is {given['lam']!r}. Give a number, inf or auto.") from None
    return Settings(**{**given, "models": tuple(given["models"]) if given["models"] else None})
