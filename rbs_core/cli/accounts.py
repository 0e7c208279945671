"""The command `accounts import`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from rbs_core.cli.account_rows import FIELDS, Columns, accounts_in, field_of
from rbs_core.cli.callers import ProjectId, Url, Who, client_for
from rbs_core.cli.progress import progress
from rbs_core.cli.rows.files import NoHeader, RowFile
from rbs_core.cli.rows.row import Row
from rbs_core.model.errors import CannotStart
from rbs_core.process.configuration import tell

if TYPE_CHECKING:
    from rbs_core.sdk import Client

_IMPORT = "rbs.admin.request.IMPORT_ACCOUNTS"
_ROWS_IN_A_CALL = 100
# A plain password is hashed on the server, which takes far longer than storing its row.
_PASSWORDS_IN_A_CALL = 20
# A hundred such rows fit in a request.
_MAX_ROW_BYTES = 60_000
_ROWS_BETWEEN_LINES = 10_000

accounts = typer.Typer(help="Work with a project's accounts.", no_args_is_help=True)


@accounts.command("import")
def import_accounts(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=f"CSV or JSON, with: {', '.join(FIELDS)}.")],
    url: Url = "",
    project: ProjectId = "",
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column to leave out. May be repeated.")
    ] = None,
    restore_deleted: Annotated[
        bool, typer.Option("--restore-deleted", help="Make again the accounts that were imported and then deleted.")
    ] = False,
) -> None:
    """Add FILE's accounts to a running server, and change none that exists. Exits with 1 if any row is bad."""
    columns = Columns(ignore or [])
    rows = _opened(file, columns)
    # Read to its end first, so that a broken file is refused before anything is stored.
    total = sum(1 for _ in rows)
    outcomes: Counter[str] = Counter()
    with client_for(Who.of("", None, "", "", False), url, project) as admin:
        try:
            with progress("Importing", total, _ROWS_BETWEEN_LINES) as advance:
                for batch in _batches(accounts_in(rows, columns)):
                    for row, (outcome, error) in zip(batch, _send(admin, batch, restore_deleted), strict=True):
                        outcomes[outcome] += 1
                        if error:
                            tell(f"{file}:{row.line}: {error}.")
                    advance(len(batch))
        finally:
            if 0 < outcomes.total() < total:
                tell(f"Stopped after {outcomes.total():,} of {total:,} rows. Run it again to import the rest.")
    print(_summary(outcomes))
    if outcomes["refused"]:
        raise CannotStart("Correct the bad rows and run it again. It skips the rows that it has imported.")


def _opened(file: Path, columns: Columns) -> RowFile:
    try:
        rows = RowFile(file, lambda column: field_of(column) is not None)
        columns.fields_of(rows.columns or [])
    except NoHeader as error:
        raise CannotStart(f"{error} An account has: {', '.join(FIELDS)}.") from None
    except ValueError as error:
        raise CannotStart(f"Nothing was imported from {file}: {error}.") from None
    return rows


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    passwords = 0
    for row in rows:
        is_too_large = len(msgspec.json.encode(row.fields)) > _MAX_ROW_BYTES
        batch.append(Row(row.line, error=f"it holds over {_MAX_ROW_BYTES:,} bytes") if is_too_large else row)
        passwords += "newPassword" in row.fields
        if len(batch) == _ROWS_IN_A_CALL or passwords == _PASSWORDS_IN_A_CALL:
            yield batch
            batch, passwords = [], 0
    if batch:
        yield batch


def _send(admin: "Client", batch: list[Row], restore_deleted: bool) -> Iterator[tuple[str, str | None]]:
    """Each row's outcome, and its error if it has one."""
    payload = {"accounts": [row.fields for row in batch if not row.error], "restoreDeleted": restore_deleted}
    results = iter(admin.send(_IMPORT, payload)["data"])
    for row in batch:
        result = {"outcome": "refused", "error": row.error} if row.error else next(results)
        yield result["outcome"], result["error"]


def _summary(outcomes: Counter[str]) -> str:
    counts = [f"Imported: {outcomes['created']:,}.", f"Already there: {outcomes['exists']:,}."]
    if outcomes["deleted"]:
        counts.append(f"Deleted since an earlier import: {outcomes['deleted']:,} (see --restore-deleted).")
    return " ".join([*counts, f"Bad rows: {outcomes['refused']:,}."])
