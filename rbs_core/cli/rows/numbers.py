"""Reads numbers as spreadsheets write them, with a point or a comma before the decimals."""

import math
import re

from rbs_core.model.numbers import is_storable_number

MARKS = ".,"

_SPACES = " \xa0\u202f'\u2019"


def _pattern(mark: str) -> re.Pattern[str]:
    other = MARKS.replace(mark, "")
    whole = rf"(?:[1-9]\d{{0,2}}(?P<group>[{other}{_SPACES}])\d{{3}}(?:(?P=group)\d{{3}})*|\d+)"
    return re.compile(rf"[-+\u2212]?(?=[{mark}]?\d){whole}?(?P<decimals>[{mark}]\d*)?(?:[eE][-+]?\d+)?", re.ASCII)


_PATTERNS = {mark: _pattern(mark) for mark in MARKS}
_LEADING_ZERO_OR_PLUS = re.compile(r"\+|[-\u2212]?0\d")
_MAX_CHARACTERS = 400


def readings(text: str) -> dict[str, int | float]:
    """The number that a text is, for each decimal mark with which it is one: `1,234` is 1234 or 1.234."""
    if len(text) < 16 and text.isascii() and text.isdigit():
        return dict.fromkeys(MARKS, int(text))
    found: dict[str, int | float] = {}
    for mark, pattern in _PATTERNS.items():
        if len(text) <= _MAX_CHARACTERS and (match := pattern.fullmatch(text)):
            plain = text.replace(match["group"] or " ", "").replace(mark, ".").replace("\u2212", "-")
            number = int(plain) if plain.lstrip("+-").isdigit() else float(plain)
            if is_storable_number(number) if isinstance(number, int) else math.isfinite(number):
                found[mark] = number
    return found


def may_be_a_code(text: str) -> bool:
    """Whether a number is written as postcodes, telephone numbers and addresses are, and so is better kept as text."""
    if _LEADING_ZERO_OR_PLUS.match(text) or text[-1] in MARKS:
        return True
    matches = [match for pattern in _PATTERNS.values() if (match := pattern.fullmatch(text))]
    return all(match["group"] and not match["decimals"] and not match["group"].startswith(",") for match in matches)
