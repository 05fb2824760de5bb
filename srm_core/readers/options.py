"""How a message names an option: as a command's flag, or as a control of the upload form."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum

INTERFACES = ("command", "form")
# The app sets the variable for the commands that it runs.
DEFAULT = os.environ.get("SRM_LAB_INTERFACE", "command")
_interface = ContextVar("interface", default=DEFAULT)


class Option(Enum):
    TARGET = "--target", "“Target”"
    ENVIRONMENT = "--environment", "“Environments”"
    CLUSTERS = "--clusters", "clusters"
    FEATURES = "--features", "“Features for the graph”"
    IGNORE = "--ignore", "“Leave out”"
    POSITIVE = "--positive", "“Probability of”"
    DECIMAL = "--decimal . or --decimal ,", "“Decimal mark”"
    EVEN_POOL = "--pool even", "“Generalists”"
    ADD_LOGITS = "add --logits", "tick “These are logits”"
    DROP_LOGITS = "Leave out --logits", "Untick “These are logits”"

    def __str__(self) -> str:
        return self.value[INTERFACES.index(_interface.get())]


@contextmanager
def worded_for(interface: str) -> Iterator[None]:
    token = _interface.set(interface)
    try:
        yield
    finally:
        _interface.reset(token)
