"""Reads a file's rows as a collection's documents, each with its key."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from rbs_core.cli.rows.cells import JSON_SUFFIX, KEY, field_of_json_column, unguarded
from rbs_core.cli.rows.columns import Columns
from rbs_core.cli.rows.files import RowFile
from rbs_core.cli.rows.row import PADDING, Row
from rbs_core.model.document import RESERVED_KEYS
from rbs_core.model.errors import CannotStart, quoted
from rbs_core.project.json_schema.field_types import FieldTypes

_SHORTENED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+")
_TOTALS = ("total", "totals", "grand total")


@dataclass(frozen=True)
class Reading:
    """What the user said about how to read a file."""

    key: str = ""
    ignored: list[str] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    decimal_mark: str = ""


class DocumentFile:
    """A file whose rows are documents. It is read to its end at once, so that a broken one is refused whole."""

    def __init__(self, path: Path, name: str, types: FieldTypes, reading: Reading) -> None:
        self._reading = reading
        self._key = reading.key or KEY
        known = {_letters_of(each) for each in (*types.names, KEY, self._key)} - {""}
        self._rows = RowFile(path, lambda column: _letters_of(column) in known, takes_any_columns=True, name=name)
        self.columns: Columns | None = None
        self.has_keys = False
        if header := self._rows.header:
            fields = self._fields_of_columns(types)
            texts = [*reading.text_columns, *(column for column, each in fields.items() if each == KEY)]
            self.columns = Columns(fields, types.of, texts, header.delimiter, reading.decimal_mark)
            self.has_keys = self._key in (self._rows.columns or ())
            self.count = self.columns.survey(self._rows)
        else:
            keys = Counter(self._key in row.fields for row in self._rows)
            self.count, self.has_keys = keys.total(), bool(keys[True])
        if reading.key and self.count and not self.has_keys:
            raise CannotStart(f"{name} has no column {quoted(reading.key)}.")

    @property
    def header_line(self) -> int:
        return self._rows.header.line if self._rows.header else 0

    def __iter__(self) -> Iterator[Row]:
        """Each row with its `_documentKey`, or with an error."""
        keys = _Keys()
        for number, row in enumerate(self._rows, 1):
            try:
                if number == self.count > 1 and self._is_a_total(row):
                    raise ValueError("it looks like a total. Delete it, or move it up if it is a document")
                yield row if row.error else Row(row.line, self._document(row, keys))
            except ValueError as error:
                yield Row(row.line, error=str(error))

    def _is_a_total(self, row: Row) -> bool:
        # A dump starts with its keys, and any key is a document's.
        first_column, first_cell = next(iter(row.fields.items()), (KEY, ""))
        return bool(self.columns) and first_column != KEY and first_cell.strip(f"{PADDING}:").lower() in _TOTALS

    def _document(self, row: Row, keys: "_Keys") -> dict[str, Any]:
        data = self.columns.values_of(row.fields) if self.columns else row.fields
        # A CSV key is its cell's text, even in a column of numbers.
        is_cell = self.columns and self._key != KEY
        given = unguarded(row.fields.get(self._key, "").strip(PADDING)) if is_cell else data.get(self._key)
        if self.columns and _SHORTENED_NUMBER.fullmatch(row.fields.get(self._key, "")):
            raise ValueError("its key has lost digits in a spreadsheet. Format its column as text")
        for name in (KEY, *self._reading.ignored):
            data.pop(name, None)
        if self._reading.key and given in (None, ""):
            raise ValueError(f"it has no {quoted(self._key)}")
        return {KEY: keys.made_from(data) if given is None else keys.taken(given, row.line), **data}

    def _fields_of_columns(self, types: FieldTypes) -> dict[str, str]:
        names = self._rows.columns or []
        for name in (*self._reading.ignored, *self._reading.text_columns):
            if name not in names:
                raise CannotStart(f"{self._rows.name} has no column {quoted(name)}.")
        # `Price in cents` is the schema's priceInCents. A dump's names are exact already.
        by_letters = {} if KEY in names else {_letters_of(each): each for each in types.names if each not in names}
        by_letters.pop("", None)
        fields = {
            name: name if name in types.names else by_letters.get(_letters_of(name), name)
            for name in names
            if name not in self._reading.ignored
        }
        stored = [field_of_json_column(name) if name.endswith(JSON_SUFFIX) else each for name, each in fields.items()]
        if reserved := sorted(RESERVED_KEYS.intersection(stored) - {KEY}):
            advice = "Rename the column, or leave it out with --ignore"
            raise CannotStart(f"Nothing was loaded: no document can have a field {quoted(reserved[0])}. {advice}.")
        if repeated := [each for each, count in Counter(stored).items() if count > 1]:
            raise CannotStart(f"Nothing was loaded: two columns are the field {quoted(repeated[0])}.")
        return fields


class _Keys:
    """The keys of one reading of a file. It keeps digests, which take less room than long keys."""

    def __init__(self) -> None:
        self._lines: dict[int, int] = {}
        self._copies: Counter[int] = Counter()

    def taken(self, given: Any, line: int) -> str:
        if type(given) not in (str, int):
            raise ValueError("its key must be text or a whole number")
        key = str(given)
        digest = _digest(key.encode())
        if digest in self._lines:
            raise ValueError(f"it has the same key as line {self._lines[digest]}")
        self._lines[digest] = line
        return key

    def made_from(self, data: dict[str, Any]) -> str:
        """The same at each load, wherever the row stands in its file. Equal rows are numbered."""
        present = {name: value for name, value in data.items() if value is not None}
        digest = _digest(msgspec.json.encode(present, order="sorted"))
        self._copies[digest] += 1
        return f"{digest:024x}" if self._copies[digest] == 1 else f"{digest:024x}-{self._copies[digest]}"


def _digest(text: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(text, digest_size=12).digest())


def _letters_of(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()
