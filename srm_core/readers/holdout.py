"""Choose the held-out rows by value or by range."""

import re
from collections.abc import Sequence

import numpy as np

from srm_core.arrays import Mask
from srm_core.errors import InputError, listing, require_one_of
from srm_core.readers.table import folded
from srm_core.study.building import Categories

NUMBER = r"-?\d+(?:\.\d+)?"
ISO_DATE = r"\d{4}(Q\d|-\d\d(-\d\d([ T].*)?)?)?"
BLANK = "(blank)"


def choose_rows(values: Categories, holdout: Sequence[str], where: str) -> Mask:
    """Mark the rows whose value is named, or lies in a range such as 2018..2020, 2018.. or ..5."""
    chosen = [code for each in holdout for code in _codes(values.names, str(each), where)]
    is_held_out = np.isin(values.codes, chosen)
    if is_held_out.all():
        raise InputError(f"The holdout covers every row of {where}. Leave some to fit on.")
    return is_held_out


def _codes(names: Sequence[str], wanted: str, where: str) -> list[int]:
    for spelling in (wanted, re.sub(r"^(-?\d+)\.0+$", r"\1", wanted)):
        if same := [code for code, name in enumerate(names) if folded(name) == folded(spelling)]:
            return same
    is_dated = all(re.fullmatch(ISO_DATE, name) for name in names if name != BLANK)
    ends = re.fullmatch(r"(.*?)\s*\.\.\s*(.*)", wanted.strip())
    if not ends and all(re.fullmatch(r"\d+", name) for name in names if name != BLANK):
        ends = re.fullmatch(r"(\d+)[-–](\d+)", wanted)
    if not ends or not any(ends.groups()):
        require_one_of(wanted, names, "holdout value", where)
    assert ends
    low, high = ends.groups()
    known = {code: name for code, name in enumerate(names) if name != BLANK}
    given = [end for end in (low, high) if end]
    kinds = {each[4:5] for each in [*known.values(), *given]} - {""}  # quarters, or months
    if all(re.fullmatch(NUMBER, each) for each in [*known.values(), *given]):
        least, most = float(low or "-inf"), float(high or "inf")
        inside = [code for code, name in known.items() if least <= float(name) <= most]
    elif is_dated and all(re.fullmatch(ISO_DATE, end) for end in given) and len(kinds) < 2:
        # Cut to the end's own length, so that ..2013-06 takes all of June.
        inside = [code for code, name in known.items() if low <= name and name[: len(high)] <= high]
    else:
        raise InputError(
            f"The range {wanted!r} needs plain numbers or dates such as 2024-01-31, but {where} "
            f"has {listing(names, 5)}. Name each held-out value instead."
        )
    if not inside:
        raise InputError(
            f"No value of {where} lies in the range {wanted!r}. Its values are: {listing(names)}."
        )
    return inside
