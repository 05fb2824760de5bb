"""Progress and remarks, on standard error."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")

# No markup, because messages quote users' column names.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def tracked(items: Sequence[Item], description: str) -> Iterable[Item]:
    if not console.is_terminal:
        console.print(f"{description}…")
        return items
    return track(items, description, console=console, transient=True)
