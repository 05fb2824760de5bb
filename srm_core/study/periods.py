"""Tell when environments are periods."""

import re
from collections.abc import Sequence

from srm_core.study.pieces import Grouping
from srm_core.study.study import Study

YEAR_OR_DATE = re.compile(r"(18|19|20|21)\d\d([-/ ]?[QHW]\d\d?|-\d\d(-\d\d([T ].*)?)?)?")


def are_periods(names: Sequence[str]) -> bool:
    """Say whether all are years or dates, such as 2024, 2024-Q1, 2024-01 or 2024-01-31."""
    return all(YEAR_OR_DATE.fullmatch(name) for name in names)


def has_periods(study: Study, grouping: Grouping) -> bool:
    """Format 1 cannot record an order, so there the commands' rule is applied to the names."""
    if study.ordered and grouping is study.grouping():
        return True
    command = str(study.provenance.get("command", ""))
    is_left_open = "precompute" in command and "--unordered" not in command
    return is_left_open and are_periods(grouping.environments)
