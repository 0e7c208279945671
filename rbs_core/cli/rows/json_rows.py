"""Reads objects from JSON lines, from a JSON array, or from JSON values that each take several lines."""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from rbs_core.cli.rows.row import FENCE, MAX_ROW_CHARACTERS, NOT_TEXT, NOT_UTF_8, PADDING, Row, is_blank_or_comment
from rbs_core.model.errors import BadRequest, CannotStart
from rbs_core.model.jsontext import parse_json

_CHUNK_CHARACTERS = 1 << 20
_BETWEEN_VALUES = re.compile(rf"(?:[{PADDING},]+|(?:#|//|{FENCE})[^\r\n]*)*+")
# It only finds where a value ends, so it spares the work of numbers, and leaves control characters to the row's check.
_SCANNER = json.JSONDecoder(parse_int=len, parse_float=len, strict=False)


def json_lines(file: TextIO) -> Iterator[Row]:
    for number, line in enumerate(file, 1):
        if not is_blank_or_comment(line):
            yield _row(number, line.strip(PADDING).removesuffix(","))


def json_values(file: TextIO, name: str) -> Iterator[Row]:
    """The items of the file's arrays, and the values outside of them. Only a part of the file is held at a time."""
    reader, is_in_array = _Reader(file), False
    while letter := reader.next_letter():
        if letter == ("]" if is_in_array else "["):
            is_in_array = not is_in_array
            reader.take(1)
            continue
        try:
            length = reader.length_of_value()
        except json.JSONDecodeError as error:
            reader.take(error.pos - reader.position)
            raise CannotStart(f"{name}:{reader.line}: it is not valid JSON: {error.msg.removesuffix(' at')}.") from None
        except RecursionError:
            raise CannotStart(f"{name}:{reader.line}: the JSON is nested too deeply.") from None
        yield _row(reader.line, reader.take(length))
    if is_in_array:
        raise CannotStart(f"{name}:{reader.line}: the file ends before its array does, so it may have been cut short.")


class _Reader:
    """A position in a file, with the text that follows it."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self.position = 0
        self.line = 1

    def next_letter(self) -> str:
        """Moves on to the next value or bracket. It is empty at the end of the file."""
        while True:
            between = _BETWEEN_VALUES.match(self._text, self.position)
            end = between.end() if between else self.position
            if end < len(self._text) or not self._read_more():
                self.take(end - self.position)
                return self._text[end : end + 1]

    def length_of_value(self) -> int:
        while True:
            try:
                end = _SCANNER.raw_decode(self._text, self.position)[1]
            except json.JSONDecodeError:
                if len(self._text) - self.position > MAX_ROW_CHARACTERS or not self._read_more():
                    raise
            else:
                # A number may go on in the next chunk.
                if end < len(self._text) or not self._read_more():
                    return end - self.position

    def take(self, length: int) -> str:
        taken = self._text[self.position : self.position + length]
        self.position += length
        self.line += taken.count("\n") + taken.count("\r") - taken.count("\r\n")
        return taken

    def _read_more(self) -> bool:
        if chunk := self._file.read(_CHUNK_CHARACTERS):
            self._text, self.position = self._text[self.position :] + chunk, 0
        return bool(chunk)


def _row(line: int, text: str) -> Row:
    if NOT_TEXT.search(text):
        return Row(line, error=NOT_UTF_8)
    try:
        value = parse_json(text.encode())
    except BadRequest as error:
        return Row(line, error=f"it is {error}")
    return Row(line, value) if isinstance(value, dict) else Row(line, error="it is not a JSON object")
