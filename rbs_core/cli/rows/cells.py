"""How a value is written in a CSV cell, so that a spreadsheet leaves it alone and it reads back the same.

Text that a spreadsheet would run or convert gets an apostrophe in front, as when one types it there. One that
splits the file at semicolons or tabs ignores its quotes, and starts a cell at each of those and at each line break. So
a formula gets an apostrophe there too.
"""

import json
import re
from typing import Any

import msgspec

from rbs_core.cli.rows.csv_rows import DELIMITERS
from rbs_core.cli.rows.row import FENCE, PADDING
from rbs_core.model.errors import BadRequest
from rbs_core.model.jsontext import parse_json

KEY = "_documentKey"
# Ends the name of a column whose cells are JSON, as those of one that mixes text with other values must be.
JSON_SUFFIX = ":json"

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NEEDS_A_GUARD = re.compile(
    rf"""(?:
        \Z
      | [-=+@\u2212\uff0d\uff1d\uff0b\uff20\s{PADDING}\[{{]                      # a formula, even after space, or JSON
      | (?:true|false|null|\\N|{KEY}|{FENCE}|\#[a-z/0]+[!?]?)[\s{PADDING}]*\Z     # a word with a meaning
      | (?=.*\d)(?:[-+\d\s{PADDING}.,:/%()$€£¥e'’]|[ap]m|{_MONTH})++\Z    # a number, a date or a time
    )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_FORMULA = r"""['" \xa0\ufeff]*+[-=+@\u2212\uff0d\uff1d\uff0b\uff20]"""
_BEFORE_AN_INNER_FORMULA = re.compile(rf"[;\t\r\n](?={_FORMULA})")
_INNER_GUARD = re.compile(rf"(?<=[;\t\r\n])'(?={_FORMULA})")
# Longer text is no number or date, and matching it whole would be slow.
_TELLING_CHARACTERS = 400


def guarded(text: str) -> str:
    """The cell for a text."""
    cell = _BEFORE_AN_INNER_FORMULA.sub(r"\g<0>'", text)
    return f"'{cell}" if _needs_a_guard(cell) else cell


def unguarded(cell: str) -> str:
    """The reverse of `guarded`. An apostrophe that guards nothing, as in 's-Hertogenbosch, stays."""
    return _INNER_GUARD.sub("", cell[1:] if cell.startswith("'") and _needs_a_guard(cell[1:]) else cell)


def _needs_a_guard(text: str) -> bool:
    return _NEEDS_A_GUARD.match(text.lstrip("'")[:_TELLING_CHARACTERS]) is not None


def cell_of(value: Any, is_json: bool) -> str:
    if isinstance(value, str) and not is_json:
        return guarded(value)
    # JSON has no tab or line break, and a semicolon only in a string.
    return _BEFORE_AN_INNER_FORMULA.sub(r"\\u003b", msgspec.json.encode(value).decode())


def is_plain_name(field: str) -> bool:
    """Whether a field's name can stand in a header as it is."""
    has_meaning = field.endswith(JSON_SUFFIX) or field.startswith('"') or _needs_a_guard(field)
    return field.isprintable() and field == field.strip() and not has_meaning and set(field).isdisjoint(DELIMITERS)


def json_column(field: str) -> str:
    """The name of a field's column when its cells are JSON. An odd name is itself written as JSON."""
    if is_plain_name(field):
        return field + JSON_SUFFIX
    return re.sub(f"[{DELIMITERS}]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(field)) + JSON_SUFFIX


def field_of_json_column(column: str) -> str:
    name = column.removesuffix(JSON_SUFFIX)
    try:
        return str(parse_json(name.encode())) if name.startswith('"') else name
    except BadRequest:
        return name
