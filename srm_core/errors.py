"""The one exception for bad input, and the wording that its messages share."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the fix.

    >>> from srm_core import Study
    >>> try:
    ...     Study.open("adult").grouping("ocupation")
    ... except InputError as error:
    ...     print(error)
    There is no grouping 'ocupation' in this study. Did you mean 'occupation'? Choose from: ...
    """


def listing(names: Iterable[object], most: int = 20) -> str:
    """Return the names joined by commas, cut short after `most` of them."""
    words = [str(name) for name in names]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def require_one_of(name: object, known: Collection[str], what: str, where: str = "") -> None:
    """Raise an InputError that suggests the nearest known name, unless `name` is known."""
    if isinstance(name, str) and name in known:
        return
    by_folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    place = f" in {where}" if where else ""
    raise InputError(f"There is no {what} {name!r}{place}.{hint} Choose from: {listing(known)}.")
