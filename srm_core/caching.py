"""Bounded caches, shared by all visitors. Studies are keyed by identity, settings by value."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
_clearers: list[Callable[[], None]] = []


def shared(size: int) -> Callable[[Function], Function]:
    """Keep a function's last `size` results, until `forget_studies`."""

    def decorate(function: Function) -> Function:
        cached = lru_cache(size)(function)
        _clearers.append(cached.cache_clear)
        return cast(Function, cached)

    return decorate


def forget_studies() -> None:
    """Empty every shared cache, so that a removed study does not stay in memory."""
    for clear in _clearers:
        clear()
