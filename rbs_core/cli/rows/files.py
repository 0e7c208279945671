"""Reads the rows of a CSV or JSON file, as people, databases and spreadsheets save them.

A file may hold secrets, so no message quotes a row's values.
"""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from rbs_core.cli.rows.csv_rows import csv_rows, find_header
from rbs_core.cli.rows.json_rows import json_lines, json_values
from rbs_core.cli.rows.row import NOT_UTF_8, PADDING, Row, is_blank_or_comment
from rbs_core.model.errors import CannotStart

# How much of a file is enough to tell its kind and find its header.
_TOP_CHARACTERS = 1 << 20
_TOP_LINES = 100
_ARRAY = re.compile(r'\[\s*([{\]"\[]|-?\d+\s*,|$)')


class NoHeader(CannotStart):
    """The caller may add which columns it knows."""


class RowFile:
    """A file of rows, which can be read any number of times. Its content tells its kind, whatever its name.

    A CSV file's header is its first line with a name that `is_column` knows, so titles may stand above it. With
    `takes_any_columns`, a file with no such line has its header in the first line that is as wide as its rows.
    `header` and `columns` are None for JSON. What makes the whole file unreadable is raised as `CannotStart`.
    """

    def __init__(
        self, path: Path, is_column: Callable[[str], bool], *, takes_any_columns: bool = False, name: str = ""
    ) -> None:
        self._path = path
        self.name = name or str(path)
        with self._open() as file:
            top = io.StringIO(file.read(_TOP_CHARACTERS), newline="").readlines()[:_TOP_LINES]
        filled = [line.strip(PADDING) for line in top if not is_blank_or_comment(line)]
        first = filled[0] if filled else ""
        if "\x00" in first:
            raise CannotStart(f"Cannot read {self.name}: {NOT_UTF_8}.")
        # An object over several lines has not ended where the next line starts, with a key.
        is_spread = first.startswith("{") and not first.endswith("}") and "".join(filled[1:2]).startswith('"')
        self._is_json_lines = not (is_spread or _ARRAY.match(first))
        self.header = None
        if self._is_json_lines and not first.startswith("{"):
            if not filled and not takes_any_columns:
                raise CannotStart(f"{self.name} is empty.")
            self.header = find_header(top, is_column, takes_any_columns, self.name) if filled else None
            if filled and not self.header:
                raise NoHeader(f"{self.name} is not JSON, and has no header line that names its columns.")
        self.columns = [name for name in self.header.names if name] if self.header else None

    def __iter__(self) -> Iterator[Row]:
        with self._open() as file:
            if self.header:
                yield from csv_rows(file, self.header, self.name)
            else:
                yield from json_lines(file) if self._is_json_lines else json_values(file, self.name)

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        if self._path.exists() and not self._path.is_file():
            raise CannotStart(f"Cannot read {self.name}: it is not a file.")
        try:
            with self._path.open("rb") as raw:
                # A spreadsheet's "Unicode text" is UTF-16 with a byte order mark.
                is_wide = raw.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
                encoding, errors = ("utf-16", "surrogatepass") if is_wide else ("utf-8-sig", "surrogateescape")
                with io.TextIOWrapper(raw, encoding, errors, newline="") as file:
                    yield file
        except OSError as error:
            raise CannotStart(f"Cannot read {self.name}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise CannotStart(f"Cannot read {self.name}: it ends in the middle of a character.") from None
