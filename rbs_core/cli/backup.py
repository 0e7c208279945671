"""The commands `export` and `import`."""

import asyncio
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from os.path import exists, realpath
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from rbs_core.cli.import_sources import CheckedExport, checked_export
from rbs_core.cli.options import Data, FilesUrl, MongoUrl, RedisUrl, TakeOver
from rbs_core.cli.progress import progress, transfer_progress
from rbs_core.model import clock
from rbs_core.model.errors import CannotStart, Refusal, counted
from rbs_core.model.settings import Settings
from rbs_core.process.configuration import tell
from rbs_core.process.garbage import collect_seldom

if TYPE_CHECKING:
    from rbs_core.backup.summary import Summary

_STANDARD_STREAM = Path("-")


def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="`-` is standard output.")],
    data: Data = Settings.data,
    mongo_url: MongoUrl = "",
    redis_url: RedisUrl = "",
    files_url: FilesUrl = "",
    skip_damaged_files: Annotated[
        bool,
        typer.Option("--skip-damaged-files", help="Export a document without its file if that is damaged or missing."),
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace FILE even if it is not an earlier export of this store.")
    ] = False,
) -> None:
    """Write one consistent moment of the store to FILE, with its files. The server may be running."""
    from rbs_core.app import FEATURES
    from rbs_core.backup import exporting, replacing
    from rbs_core.backup.file import creating, is_export
    from rbs_core.backup.file_contents import FileExport
    from rbs_core.gateway.file_bytes import FilesOptions
    from rbs_core.storage.backends import open_snapshot

    async def run(stream: IO[bytes]) -> "Summary":
        source = FEATURES.file_bytes(FilesOptions(files_url, None if mongo_url else data))
        async with source.holding(), AsyncExitStack() as reading:
            snapshot = await reading.enter_async_context(open_snapshot(data, mongo_url))
            advance = reading.enter_context(progress("Exporting", snapshot.row_count))
            show_progress = partial(transfer_progress, "Exporting files")
            with FileExport(source, reading.aclose, tell, show_progress, skip_damaged=skip_damaged_files) as files:
                return await exporting.export(snapshot, FEATURES, stream, clock.now(), advance, files)

    _check_storage(mongo_url, redis_url)
    if file == _STANDARD_STREAM:
        with _standard_output() as stream:
            summary = asyncio.run(run(stream))
    else:
        if Path(realpath(file)).parent == Path(realpath(data)) and exists(file) and not is_export(file):
            raise CannotStart(f"Cannot write {file}: it is one of the store's own files.")
        if not force:
            replacing.refuse_other_file(file)
        with creating(file) as stream:
            summary = asyncio.run(run(stream))
            if not force and exists(file):
                with progress("Checking the earlier export", None) as advance:
                    replacing.refuse_unless_earlier(file, summary, advance)
    tell(f"Exported {_contents_of(summary)} to {'standard output' if file == _STANDARD_STREAM else file}.")
    tell(_which_secret_to_keep(data, mongo_url))
    if file != _STANDARD_STREAM and _would_git_add(file):
        tell(f"Git does not ignore {file}, which holds your users' data. Move it, or add it to .gitignore.")


def import_(
    source: Annotated[
        str, typer.Argument(metavar="FILE|URL", help="An export, `-` for standard input, or a server's --backup-url.")
    ],
    data: Data = Settings.data,
    mongo_url: MongoUrl = "",
    redis_url: RedisUrl = "",
    files_url: FilesUrl = "",
    take_over: TakeOver = False,
    keep_logins: Annotated[
        bool, typer.Option("--keep-logins", help="For a move: the old server has not run since the export.")
    ] = False,
    backup: Annotated[
        str, typer.Option(metavar="NAME", help="Which of the backups at URL. By default, the newest whole one.")
    ] = "",
    skip_damaged_files: Annotated[
        bool,
        typer.Option("--skip-damaged-files", help="Import a document without its file if the backup has lost that."),
    ] = False,
) -> None:
    """Fill an empty store from an export or a backup, and end all logins but anonymous ones.

    No server may be running on it.
    """
    from rbs_core.app import FEATURES
    from rbs_core.backup import importing
    from rbs_core.gateway.file_bytes import FilesOptions
    from rbs_core.storage.backends import open_loader, open_store

    async def run(export: CheckedExport) -> None:
        summary, options = export.summary, FilesOptions(files_url, None if mongo_url else data, take_over)
        files = FEATURES.file_bytes(options) if summary.files or (take_over and files_url) else None
        async with open_store(data, mongo_url) as store, open_loader(data, mongo_url) as loader:
            with progress("Importing", summary.lines + summary.files) as advance:
                await importing.restore(
                    store,
                    FEATURES,
                    export.path,
                    summary,
                    advance,
                    keep_logins=keep_logins,
                    loader=loader,
                    files=files,
                    read_file=export.read_file,
                )

    _check_storage(mongo_url, redis_url)
    collect_seldom()
    with checked_export(source, backup, skip_damaged_files=skip_damaged_files) as export:
        if export.summary.files and mongo_url and not files_url:
            raise CannotStart(
                f"A cluster needs --files-url (RBS_FILES_URL) to import {export.name}, which holds files."
            )
        try:
            asyncio.run(run(export))
        except Refusal as error:
            raise CannotStart(
                f"The import failed: {error}. Run it again; until then no server starts on this store."
            ) from None
    tell(f"Imported {_contents_of(export.summary)} from {export.name}.")
    if not keep_logins:
        tell("All logins but anonymous ones have ended. For a move, import with --keep-logins to keep them.")
    tell(_how_to_give_the_secret(data, mongo_url))


def _contents_of(summary: "Summary") -> str:
    files = f" and {counted(summary.files - summary.lost_files, 'file')}" if summary.files else ""
    lost = f", without {counted(summary.lost_files, 'damaged file')}," if summary.lost_files else ""
    return f"{counted(summary.documents, 'document')}{files}{lost}"


def _would_git_add(file: Path) -> bool:
    """`git check-ignore` exits with 1 for a file that is not ignored, and with 128 outside a work tree."""
    if not shutil.which("git"):
        return False
    target = Path(realpath(file))
    command = ["git", "check-ignore", "--quiet", "--", f"./{target.name}"]
    return subprocess.run(command, cwd=target.parent, capture_output=True, check=False).returncode == 1


def _which_secret_to_keep(data: Path, mongo_url: str) -> str:
    is_generated = not mongo_url and not os.environ.get("RBS_SECRET") and exists(data / "secret")
    secret = f"the file {data / 'secret'} (or of RBS_SECRET, if the server has one)" if is_generated else "RBS_SECRET"
    return (
        f"The export does not hold the secret. Keep a copy of {secret} apart from it: "
        "a restore without the secret locks out every anonymous user."
    )


def _how_to_give_the_secret(data: Path, mongo_url: str) -> str:
    if mongo_url:
        step = "set RBS_SECRET to the file's text."
    else:
        step = f"copy the file: cp -p OLD_DATA/secret {shlex.quote(str(data / 'secret'))}"
    return (
        "Before you start a server, give it the old server's secret, or every anonymous user is locked out.\n"
        "  If the old server had RBS_SECRET, set the same one.\n"
        f"  If not, its secret is the file `secret` in its --data folder, so {step}"
    )


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    if sys.stdout.isatty():
        raise CannotStart("An export is not text for a terminal. Name a file, or pipe `-` into another command.")
    try:
        # With a buffer of its own, so that Python has nothing to flush into a broken pipe when it exits.
        with open(sys.stdout.fileno(), "wb", closefd=False) as output:
            yield output
    except OSError as error:
        raise CannotStart(f"Cannot write to standard output: {error.strerror}.") from None


def _check_storage(mongo_url: str, redis_url: str) -> None:
    if redis_url and not mongo_url:
        raise CannotStart("A cluster's data is in MongoDB: give --mongo-url too, or neither to use --data.")
