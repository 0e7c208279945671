"""Finds a CSV file's header and delimiter, and reads its rows as text."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from statistics import median_low
from typing import TextIO

from rbs_core.cli.rows.row import FENCE, MAX_ROW_CHARACTERS, NOT_TEXT, NOT_UTF_8, PADDING, Row
from rbs_core.model.errors import CannotStart

DELIMITERS = ",;\t|"

_MAX_LINES_ABOVE_HEADER = 50
# Excel's first line, with which a file names its delimiter.
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?\1*\s*', re.IGNORECASE)

csv.field_size_limit(MAX_ROW_CHARACTERS)


@dataclass(frozen=True)
class Header:
    """The line that names a file's columns."""

    line: int
    delimiter: str
    names: list[str]
    # Whether a space follows each delimiter, and so is no part of the next cell.
    is_spaced: bool


def find_header(top: list[str], is_column: Callable[[str], bool], takes_any_columns: bool, name: str) -> Header | None:
    """The header among a file's first lines."""
    stated = _SEPARATOR_LINE.fullmatch(top[0])
    delimiters = stated[1] if stated else DELIMITERS
    lines = ["", *top[1:]] if stated else top
    header = _with_known_names(lines, delimiters, is_column)
    if takes_any_columns and not header:
        header = _as_wide_as_the_rows(lines, delimiters)
    if header and (repeated := [each for each, count in Counter(header.names).items() if each and count > 1]):
        raise CannotStart(f"{name}:{header.line}: two columns are named {repeated[0]!r}.")
    if header and any(map(NOT_TEXT.search, header.names)):
        raise CannotStart(f"{name}:{header.line}: {NOT_UTF_8}.")
    return header


def _with_known_names(lines: list[str], delimiters: str, is_column: Callable[[str], bool]) -> Header | None:
    """A title may be a column's name too, so a line of one cell counts only where no wider one follows."""
    narrow = None
    for number, line in enumerate(lines[: _MAX_LINES_ABOVE_HEADER + 1], 1):
        readings = [_header_at(number, line, each) for each in delimiters]
        header = max(readings, key=lambda reading: sum(map(is_column, reading.names)))
        if any(map(is_column, header.names)):
            if _width(header.names) > 1:
                return header
            narrow = narrow or header
    return narrow


def _as_wide_as_the_rows(lines: list[str], delimiters: str) -> Header | None:
    """The first line with as many filled cells as most lines have. A title has fewer."""
    widths = {delimiter: _usual_width(lines, delimiter) for delimiter in delimiters}
    readings = (
        _header_at(number, line, delimiter)
        for number, line in enumerate(lines[: _MAX_LINES_ABOVE_HEADER + 1], 1)
        for delimiter in sorted(widths, key=lambda each: -widths[each])
        if widths[delimiter] > 1 or max(widths.values()) == 1
    )
    return next((each for each in readings if _width(each.names) >= widths[each.delimiter]), None)


def _usual_width(lines: list[str], delimiter: str) -> int:
    widths: list[int] = []
    with suppress(csv.Error):
        widths.extend(map(_width, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
    wide = [width for width in widths if width > 1]
    # Titles and notes have one cell. Where most lines do, the delimiter is only a letter of some values.
    return median_low(wide) if len(wide) * 3 > sum(map(bool, widths)) else 1


def _width(cells: list[str]) -> int:
    return sum(bool(cell.strip(PADDING)) for cell in cells)


def _header_at(number: int, line: str, delimiter: str) -> Header:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        cells = []
    is_spaced = line.count(f"{delimiter} ") >= max(len(cells) - 1, 1)
    return Header(number, delimiter, [cell.strip(PADDING) for cell in cells], is_spaced)


def csv_rows(file: TextIO, header: Header, name: str) -> Iterator[Row]:
    """The rows beneath the header, but for empty ones and those that repeat it."""
    # Strict, or a quote that is never closed would swallow the rows after it unnoticed.
    lines = islice(file, header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=header.is_spaced, strict=True)
    while True:
        line = header.line + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if header.line + reader.line_num > line:
                raise CannotStart(f"{name}:{line}: a quote that opens in this row is not closed.") from None
            yield Row(line, error=f"it is not valid CSV: {error}")
            continue
        trimmed = [cell.strip(PADDING) for cell in cells]
        if any(trimmed) and trimmed not in (header.names, [FENCE]):
            yield _row(line, header, cells)


def _row(line: int, header: Header, cells: list[str]) -> Row:
    """A row may leave out its last cells. The cells' text is kept as it is, since spaces can matter."""
    if NOT_TEXT.search("".join(cells)):
        return Row(line, error=NOT_UTF_8)
    fields = {}
    for position, cell in enumerate(cells):
        if position < len(header.names) and header.names[position]:
            fields[header.names[position]] = cell
        elif cell.strip(PADDING):
            advice = f"Name the column, or put quotes around a value that holds {header.delimiter!r}"
            return Row(line, error=f"it has a value in column {position + 1}, which has no name. {advice}")
    return Row(line, fields)
