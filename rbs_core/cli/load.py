"""`rbs-core load`."""

import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from typer import Argument, Option

from rbs_core.cli.callers import ProjectId, Url, Who, client_for
from rbs_core.cli.progress import progress
from rbs_core.cli.rows.cells import KEY
from rbs_core.cli.rows.documents import DocumentFile, Reading
from rbs_core.cli.rows.numbers import MARKS
from rbs_core.cli.rows.row import Row
from rbs_core.model.document import MAX_DOCUMENT_BYTES
from rbs_core.model.errors import BadRequest, CannotStart, quoted
from rbs_core.model.jsontext import check_nesting
from rbs_core.model.path import MAX_PATH_BYTES, collection_path
from rbs_core.model.path_patterns import InvalidPattern, parse_path_pattern
from rbs_core.process.configuration import tell
from rbs_core.project.json_schema.field_types import FieldTypes

if TYPE_CHECKING:
    from rbs_core.sdk import Client
    from rbs_core.sdk.loading import IfDifferent

_DIFFERENT = "a document with this key exists, and has other data. To change it, give --merge or --replace"


def load(
    path: Annotated[str, Argument(metavar="PATH", help="The collection, such as /products.")],
    file: Annotated[Path, Argument(metavar="FILE", help="CSV, JSON lines or a JSON array. - reads standard input.")],
    url: Url = "",
    project: ProjectId = "",
    key: Annotated[str, Option(metavar="COLUMN", help=f"The column that names the documents, if not {KEY}.")] = "",
    merge: Annotated[bool, Option("--merge", help="Set the file's fields in the documents that exist.")] = False,
    replace: Annotated[bool, Option("--replace", help="Replace the data of the documents that exist.")] = False,
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column to leave out. May be repeated.")
    ] = None,
    text: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A CSV column to read as text. May be repeated.")
    ] = None,
    decimal_mark: Annotated[str, Option(metavar="MARK", help=". or , for a CSV file that does not show which.")] = "",
) -> None:
    """Put FILE's rows into a collection of a running server. It is safe to repeat. Exits with 1 if any row is bad."""
    if merge and replace:
        raise CannotStart("Give only one of --merge and --replace.")
    if decimal_mark not in ("", *MARKS):
        raise CannotStart("--decimal-mark must be a point or a comma.")
    try:
        names = collection_path(path, "PATH").names
    except BadRequest as error:
        raise CannotStart(f"{error}.") from None
    name = "standard input" if str(file) == "-" else str(file)
    with client_for(Who.of("", None, "", "", False), url, project) as admin, _readable_twice(file) as source:
        reading = Reading(key, ignore or [], text or [], decimal_mark)
        documents = DocumentFile(source, name, _field_types(admin, names), reading)
        _tell_how_it_is_read(documents, name)
        outcomes = _load(admin, path, "merge" if merge else "replace" if replace else "refuse", documents, name)
    bad = outcomes["refused"] + outcomes["different"]
    print(
        f"Created: {outcomes['created']:,}. Changed: {outcomes['changed']:,}. "
        f"Already there: {outcomes['unchanged']:,}. Bad rows: {bad:,}."
    )
    if bad:
        raise CannotStart("Correct the bad rows and run it again. It skips the rows that it has loaded.")


@contextmanager
def _readable_twice(file: Path) -> Iterator[Path]:
    if str(file) != "-":
        yield file
        return
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
        copy.flush()
        yield Path(copy.name)


def _field_types(admin: "Client", collection: tuple[str, ...]) -> FieldTypes:
    """By the server's schemas that bind every document of the collection."""

    def binds_all(path: str) -> bool:
        try:
            return parse_path_pattern(path).matches([*collection, None]) is True
        except InvalidPattern:
            return False

    entries = admin.send("rbs.admin.request.DESCRIBE_PROJECT")["documentSchemas"]
    return FieldTypes(entry["schema"] for entry in entries if binds_all(entry["path"]))


def _tell_how_it_is_read(documents: DocumentFile, name: str) -> None:
    """Says each thing that was guessed, and not given."""
    if documents.header_line > 1:
        tell(f"Line {documents.header_line} of {name} is its header. The lines above it are left out.")
    columns = documents.columns.by_name if documents.columns else {}
    if guessed := [quoted(column) for column, read_as in columns.items() if read_as.has_values and not read_as.is_text]:
        tell(f"No schema gives a type to {', '.join(guessed)}, whose cells are not read as text. See --text.")
    for column, read_as in columns.items():
        if read_as.has_values and read_as.is_text:
            tell(f"No schema gives a type to {quoted(column)}. Line {read_as.first_text_line} makes it all text.")
    if not documents.count:
        tell(f"There are no rows in {name}.")
    elif not documents.has_keys:
        tell("Each document is named by a digest of its data. To name them by a column, give --key.")


@dataclass(frozen=True)
class _Encoded:
    line: int
    document: bytes = b""
    error: str = ""


def _load(admin: "Client", path: str, if_different: "IfDifferent", documents: DocumentFile, name: str) -> Counter[str]:
    from rbs_core.sdk.loading import Loaded, in_batches

    outcomes: Counter[str] = Counter()

    def send(batch: list[_Encoded]) -> None:
        sound = [msgspec.Raw(row.document) for row in batch if not row.error]
        results = iter(admin.load(path, sound, if_different=if_different))
        for row in batch:
            result = Loaded("refused", row.error) if row.error else next(results)
            outcomes[result.outcome] += 1
            if error := _DIFFERENT if result.outcome == "different" else result.error:
                tell(f"{name}:{row.line}: {error}.")
        advance(len(batch))

    try:
        # One call at a time keeps the rows' order, and the next batch is read meanwhile.
        with progress("Loading", documents.count) as advance, ThreadPoolExecutor(1) as sender:
            sending = sender.submit(lambda: None)
            for batch in in_batches(map(_encoded, documents), lambda row: len(row.document)):
                sending.result()
                sending = sender.submit(send, batch)
            sending.result()
    finally:
        if 0 < outcomes.total() < documents.count:
            tell(f"Stopped after {outcomes.total():,} of {documents.count:,} rows. Run it again to load the rest.")
    return outcomes


def _encoded(row: Row) -> _Encoded:
    """Refuses here what would fail the whole call."""
    document = msgspec.json.encode(row.fields)
    if len(document) > 2 * (MAX_DOCUMENT_BYTES + MAX_PATH_BYTES):
        return _Encoded(row.line, error="the document would be larger than 1 MiB")
    try:
        check_nesting(b"[[" + document + b"]]")
    except BadRequest:
        return _Encoded(row.line, error="it is nested too deeply")
    return _Encoded(row.line, document, row.error)
