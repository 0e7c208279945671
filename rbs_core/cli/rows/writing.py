"""Writes documents as JSON lines, a JSON array or CSV, each in the form that loads back as the same documents."""

import csv
import io
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import msgspec

from rbs_core.cli.rows.cells import KEY, cell_of, is_plain_name, json_column

Documents = Iterable[dict[str, Any]]


def write_json_lines(documents: Documents, file: BinaryIO) -> None:
    file.writelines(msgspec.json.encode(document) + b"\n" for document in documents)


def write_json_array(documents: Documents, file: BinaryIO) -> None:
    file.write(b"[")
    file.writelines(
        (b",\n" if position else b"\n") + msgspec.json.encode(document) for position, document in enumerate(documents)
    )
    file.write(b"\n]\n")


def write_csv(documents: Documents, file: BinaryIO) -> None:
    """With a byte order mark, without which Excel does not read UTF-8."""
    # For each field, whether its values are texts that a cell can hold as they are, are no texts, or must be JSON.
    kinds: dict[str, set[str]] = {KEY: set()}

    def surveyed() -> Iterator[dict[str, Any]]:
        for document in documents:
            for name, value in document.items():
                kinds.setdefault(name, set()).add(_kind_of(value))
            yield document

    with set_aside(surveyed()) as again:
        is_json = {name: len(each) > 1 or "json" in each or not is_plain_name(name) for name, each in kinds.items()}
        is_json[KEY] = False
        text = io.TextIOWrapper(file, "utf-8", newline="")
        text.write("\ufeff")
        writer = csv.writer(text)
        writer.writerow(json_column(name) if is_json[name] else name for name in kinds)
        writer.writerows(
            [cell_of(document[name], is_json[name]) if name in document else "" for name in kinds] for document in again
        )
        text.detach()


def _kind_of(value: Any) -> str:
    if not isinstance(value, str):
        return "other"
    return "json" if "\0" in value else "text"


@contextmanager
def set_aside(documents: Documents) -> Iterator[Documents]:
    """Takes all the documents into a temporary file, and gives them again from there."""
    with tempfile.TemporaryFile() as file:
        write_json_lines(documents, file)
        file.seek(0)
        yield map(msgspec.json.decode, file)
