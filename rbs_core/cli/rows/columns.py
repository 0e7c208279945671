"""Turns a CSV file's cells into values: by the collection's schema, and where that is silent by the whole column."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from rbs_core.cli.rows import numbers
from rbs_core.cli.rows.cells import JSON_SUFFIX, field_of_json_column, unguarded
from rbs_core.cli.rows.row import PADDING, Row
from rbs_core.model.errors import BadRequest, quoted
from rbs_core.model.jsontext import parse_json

# How databases write a missing value into CSV.
NULLS = ("null", "\\n")
BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(("false", "f", "no", "n", "0"), False)

# A column that is text is looked at for this long, only to tell the user if it holds numbers too.
_ROWS_TO_COMPARE = 100
_WORDS = {"true": True, "false": False, **dict.fromkeys(NULLS)}
_IN_WORDS = {"number": "a number", "boolean": "true or false", "array": "a JSON array", "object": "a JSON object"}
# A spreadsheet shows a long number so, and saves what it shows.
_SHORTENED = re.compile(r"\d([.,]\d{1,5})?E\+1[1-9]")


@dataclass
class Column:
    """One column, and how its cells are read."""

    field_name: str
    # The JSON types that the schema allows for the field, without null.
    types: frozenset[str]
    is_json: bool = False
    # The line of its first cell that is plainly text, and whether any cell is not.
    first_text_line: int = 0
    has_values: bool = False
    # The decimal marks that its numbers prove.
    marks: set[str] = field(default_factory=set)

    @property
    def is_text(self) -> bool:
        return not self.is_json and "string" in self.types and (self.first_text_line > 0 or len(self.types) == 1)


class Columns:
    """A CSV file's columns. `survey` must see every row before `values_of` is asked for one."""

    def __init__(
        self,
        fields: dict[str, str],
        types_of: Callable[[str], frozenset[str]],
        text_columns: Collection[str],
        delimiter: str,
        decimal_mark: str,
    ) -> None:
        """`fields` gives the field of each column that is read. `decimal_mark` is empty unless the user gave one."""
        self.by_name = {
            name: Column(field_of_json_column(name), frozenset(), is_json=True)
            if name.endswith(JSON_SUFFIX)
            else Column(each, frozenset({"string"}) if name in text_columns else types_of(each) - {"null"})
            for name, each in fields.items()
        }
        self._given_marks = set(decimal_mark)
        # Where commas separate the cells, 1.234 has decimals unless another number shows otherwise.
        self._usual_marks = {"."} if delimiter == "," else set()
        self._marks: set[str] = set()

    def survey(self, rows: Iterable[Row]) -> int:
        """Learns which columns hold text, and how the file writes decimals. Gives the number of rows."""
        undecided = {name: column for name, column in self.by_name.items() if not (column.is_text or column.is_json)}
        count = 0
        for row in rows:
            count += 1
            for name, column in undecided.items():
                if (count <= _ROWS_TO_COMPARE or not column.is_text) and (
                    text := row.fields.get(name, "").strip(PADDING)
                ):
                    _survey_cell(column, text, row.line)
        self._marks = {mark for column in undecided.values() if not column.is_text for mark in column.marks}
        return count

    def values_of(self, cells: dict[str, str]) -> dict[str, Any]:
        """A row's fields. An empty cell is None. Raises ValueError."""
        return {column.field_name: self._value(column, cells.get(name, "")) for name, column in self.by_name.items()}

    def _value(self, column: Column, cell: str) -> Any:
        text = cell.strip(PADDING)
        if not text:
            return None
        if column.is_text:
            return unguarded(cell)
        if column.is_json or text[0] in "[{":
            try:
                return parse_json(text.encode())
            except BadRequest as error:
                raise ValueError(f"{quoted(column.field_name)} is {error}") from None
        if "string" not in column.types:
            text = text.removeprefix("'")
        if found := numbers.readings(text) if "number" in column.types else None:
            return self._number(column, text, found)
        words = _WORDS | BOOLEANS if "boolean" in column.types else _WORDS
        if text.lower() in words:
            return words[text.lower()]
        wanted = " or ".join(words for name, words in _IN_WORDS.items() if name in column.types) or "empty"
        raise ValueError(f"{quoted(column.field_name)} must be {wanted}")

    def _number(self, column: Column, text: str, found: dict[str, int | float]) -> int | float:
        if _SHORTENED.fullmatch(text):
            raise ValueError(f"{quoted(column.field_name)} has lost digits in a spreadsheet. Format its column as text")
        if len(set(found.values())) == 1:
            return next(iter(found.values()))
        marks = self._given_marks or column.marks or self._marks or (self._usual_marks & set(text))
        if len(marks) != 1:
            advice = "Give the file's --decimal-mark"
            raise ValueError(f"in {quoted(column.field_name)}, {text} may have decimals or thousands. {advice}")
        return found[next(iter(marks))]


def _survey_cell(column: Column, text: str, line: int) -> None:
    found = numbers.readings(text) if "number" in column.types else {}
    if len(found) == 1:
        column.marks.update(found)
    if "string" not in column.types:
        return
    if (found and not numbers.may_be_a_code(text)) or text.lower() in _WORDS or _is_array_or_object(text):
        column.has_values = True
    elif not column.first_text_line:
        column.first_text_line = line


def _is_array_or_object(text: str) -> bool:
    try:
        return text[0] in "[{" and parse_json(text.encode()) is not None
    except BadRequest:
        return False
