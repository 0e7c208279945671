"""What `import` reads: a file, standard input or a location of backups. Each becomes a file that has been checked."""

import asyncio
import re
import shutil
import sys
from collections.abc import AsyncIterable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING

from rbs_core.cli.progress import progress
from rbs_core.model.errors import CannotStart
from rbs_core.process.configuration import tell

if TYPE_CHECKING:
    from rbs_core.backup.file import FileReference
    from rbs_core.backup.summary import Summary


@dataclass(frozen=True)
class CheckedExport:
    """An export that was read to its end, and is sound."""

    path: Path
    # What messages call it.
    name: str
    summary: "Summary"
    read_file: Callable[["FileReference"], AsyncIterable[bytes] | None] = lambda reference: None


@contextmanager
def checked_export(source: str, backup: str, *, skip_damaged_files: bool) -> Iterator[CheckedExport]:
    """`backup` names one of those at a URL."""
    from rbs_core.backup.repository import MARK

    if (Path(source) / MARK).is_file():
        source = Path(source).resolve().as_uri()
    is_url = re.match(r"[a-z0-9]+://", source) is not None
    if not is_url and (backup or skip_damaged_files):
        raise CannotStart("--backup and --skip-damaged-files need the URL of backups, such as file:///var/backups/rbs.")
    if not is_url and source != "-":
        yield _checked_file(Path(source), source)
        return
    with NamedTemporaryFile(prefix="rbs-import-") as temporary:
        copy = Path(temporary.name)
        if is_url:
            yield _checked_backup(source, backup, copy, skip_damaged_files)
        else:
            _copy_standard_input(copy)
            yield _checked_file(copy, "standard input")


def _checked_file(path: Path, name: str) -> CheckedExport:
    from rbs_core.backup.summary import summarize

    with progress("Checking", None) as advance:
        summary = summarize(path, advance, name)
    if summary.referenced_files:
        raise CannotStart(
            f"{name} is only a part of a backup, whose files lie beside it. "
            "Import the URL that the server had as its --backup-url, with --backup NAME."
        )
    return CheckedExport(path, name, summary)


def _checked_backup(url: str, name: str, copy: Path, skip_damaged_files: bool) -> CheckedExport:
    from rbs_core.backup.choosing import choose_backup
    from rbs_core.backup.repository import Repository
    from rbs_core.files.locations.interface import LocationFailed

    repository = Repository(url, "As a URL, `import`")
    try:
        with progress("Checking", None) as advance:
            choosing = choose_backup(repository, name, copy, advance, tell, skip_damaged_files=skip_damaged_files)
            chosen = asyncio.run(choosing)
    except LocationFailed as error:
        raise CannotStart(f"Cannot read the backups at {repository.location.description}: {error.detail}.") from None
    description = f"the backup {chosen.backup.name}, made at {chosen.backup.made_at}"
    return CheckedExport(copy, description, chosen.summary, chosen.read_file)


def _copy_standard_input(copy: Path) -> None:
    if sys.stdin.isatty():
        raise CannotStart("`-` reads standard input, which is a terminal. Name a file, or pipe an export in.")
    try:
        with copy.open("wb") as output:
            shutil.copyfileobj(sys.stdin.buffer, output)
    except OSError as error:
        raise CannotStart(f"Cannot copy standard input to {copy}: {error.strerror}.") from None
