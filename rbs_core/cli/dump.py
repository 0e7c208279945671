"""`rbs-core dump`."""

import sys
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from rbs_core.cli.callers import ProjectId, Url, Who, client_for
from rbs_core.cli.progress import progress
from rbs_core.cli.rows.cells import KEY
from rbs_core.cli.rows.writing import set_aside, write_csv, write_json_array, write_json_lines
from rbs_core.model.errors import BadRequest, CannotStart
from rbs_core.model.path import collection_path
from rbs_core.process.configuration import tell

if TYPE_CHECKING:
    from rbs_core.sdk import Client


class Format(StrEnum):
    JSON_LINES = "jsonl"
    JSON = "json"
    CSV = "csv"


_WRITERS = {Format.JSON_LINES: write_json_lines, Format.JSON: write_json_array, Format.CSV: write_csv}
_BY_SUFFIX = {f".{each}": each for each in Format}
_OTHER_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers", ".tsv", ".gz", ".zip")


def dump(
    path: Annotated[str, Argument(metavar="PATH", help="The collection, such as /products.")],
    file: Annotated[Path, Argument(metavar="[FILE]", help="By default, standard output.")] = Path("-"),
    url: Url = "",
    project: ProjectId = "",
    form: Annotated[Format | None, Option("--format", help="By default as FILE's name ends, or else jsonl.")] = None,
) -> None:
    """Write a collection's documents from a running server, oldest first, in a form that `load` reads back."""
    try:
        collection_path(path, "PATH")
    except BadRequest as error:
        raise CannotStart(f"{error}.") from None
    if not form and file.suffix.lower() in _OTHER_SUFFIXES:
        raise CannotStart(f"A dump cannot be a {file.suffix} file. End its name with .csv, .json or .jsonl.")
    write = _WRITERS[form or _BY_SUFFIX.get(file.suffix.lower(), Format.JSON_LINES)]
    counts: Counter[str] = Counter()
    with client_for(Who.of("", None, "", "", False), url, project) as admin:
        documents = _documents(admin, path, counts)
        try:
            if str(file) == "-":
                # A buffer of its own, so that Python does not try a failed write again as it exits.
                with open(sys.stdout.fileno(), "wb", closefd=False) as output:
                    write(documents, output)
            else:
                # All is fetched first, so that a lost server leaves no file that looks whole.
                with set_aside(documents) as fetched, file.open("wb") as output:
                    write(fetched, output)
        except BrokenPipeError:
            raise Exit(1) from None
        except OSError as error:
            raise CannotStart(f"Cannot write the dump: {error.strerror}.") from None
    tell(f"Dumped: {counts['documents']:,}.")
    for what, count in (("a file", counts["files"]), ("an expiry", counts["expiries"])):
        if count:
            tell(f"Documents with {what}: {count:,}. A dump holds only their data; `rbs-core export` holds all.")


def _documents(admin: "Client", path: str, counts: Counter[str]) -> Iterator[dict[str, Any]]:
    token = None
    with progress("Dumping", None) as advance:
        while True:
            page = admin.send("QUERY_DOCUMENTS", {"path": path, "_paginationToken": token})
            for document in page["data"]:
                counts["files"] += "file" in document
                counts["expiries"] += "expiresAt" in document
                yield {KEY: document[KEY], **document["data"]}
            counts["documents"] += len(page["data"])
            advance(len(page["data"]))
            if not (token := page["_paginationToken"]):
                return
