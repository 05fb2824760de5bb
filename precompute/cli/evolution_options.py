"""One command-line option for each of a run's settings."""

from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any

from typer import Option

from srm_core.cli.running import spreading_settings
from srm_core.records.settings import CHOICES, RunSettings, flag

# By panel of --help. A default shown there is the guarded preset's.
HELP = {
    "The run": {
        "preset": "Paper is as printed; guarded keeps clusters scored; diverse adds crowding.",
        "algorithm": "EVE-OOD crosses ensembles; WEE-OOD mutates their weights.",
        "models": "N, the models in an ensemble.",
        "ensembles": "M, the ensembles in the population.",
        "generations": "Each breeds one model per ensemble, then two ensembles.",
        "seed": "Seeds evolution, and a file's splits.",
    },
    "Clusters": {
        "clusterer": "How the training rows are divided.",
        "clusters": "k, the number of clusters.",
        "unscaled": "Cluster the columns as they are, not standardised.",
        "start": "How many clusters a model has in generation 0.",
    },
    "Fitness": {
        "guard": "The fewest out-of-bag voters that any cluster may be left with.",
        "average": "Average the clusters' accuracies, or pool their rows.",
        "vote": "Add probabilities, or count predicted classes.",
        "alpha": "Eq. 5's reward for training on other clusters than the rest.",
        "beta": "Eq. 5's reward for training on few clusters.",
        "printed_sign": "Use α as the paper prints it, which rewards similarity.",
    },
    "Operators": {
        "mutation": "Whether all bits may flip, or a random subset.",
        "candidates": "The size of that subset.",
        "feature_share": "The chance that a mutation changes features and not clusters.",
        "flip_clusters": "The chance that a cluster bit flips. At least one does.",
        "flip_features": "The chance that a feature bit flips. At least one does.",
        "two_mutants": "Variant 1: one child with new features, one with new clusters.",
        "replacement": "Whom a child replaces. Random is Variant 2.",
        "model_crossover": "The chance that a model's genome is first mixed with a mate's.",
        "crossover": "How two ensembles exchange models.",
        "swaps": "How many models --crossover swap exchanges.",
    },
    "Trees": {"trees": "Per model.", "depth": "Of each tree.", "rate": "The learning rate."},
}


def with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    types = {field.name: field.type for field in fields(RunSettings)}
    options = [
        (name, _option(name, types[name], about, panel), None)
        for panel, helps in HELP.items()
        for name, about in helps.items()
    ]
    return spreading_settings(command, options, _settings)


def _settings(given: dict[str, Any]) -> RunSettings:
    return RunSettings.of(given.pop("preset") or RunSettings.preset, **given)


def _option(name: str, kind: Any, about: str, panel: str) -> Any:
    choices = f" One of: {', '.join(CHOICES[name])}." if name in CHOICES else ""
    option = Option(
        flag(name),
        help=about + choices,
        show_default=kind is not bool and str(getattr(RunSettings, name)),
        rich_help_panel=panel,
    )
    return Annotated[kind | None, option]
