"""Makes one backup: writes it, reads it back, adds it to the catalog, and only then prunes.

A kill at any point leaves the catalog with whole backups alone, and the next backup removes what else it left.
"""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from typing import IO

from msgspec import Struct

from rbs_core.backup.exporting import export
from rbs_core.backup.file import DamagedExport
from rbs_core.backup.pruning import prune
from rbs_core.backup.repository import MARK, Backup, Repository
from rbs_core.backup.shared_files import SharedFiles
from rbs_core.backup.summary import summarize
from rbs_core.files.locations.interface import LocationFailed
from rbs_core.files.ownership import Mark, NotOurs, read_mark
from rbs_core.gateway.features import Features
from rbs_core.gateway.file_bytes import FilesOptions
from rbs_core.model.errors import CannotStart
from rbs_core.storage.backends import open_snapshot

_BLOCK_BYTES = 1 << 20
_FAILURES = (LocationFailed, CannotStart, OSError)


class BackupJob(Struct, frozen=True):
    """What to back up, and where to."""

    url: str
    keep: int
    # What the location's mark must say before anything there is changed.
    mark: Mark
    now: int
    # The data folder's path, which need not be UTF-8.
    data: bytes
    mongo_url: str
    files_url: str


class Outcome(Struct, frozen=True):
    """How a backup went. One that was made has an `error` too if it lacks a file, or if pruning failed."""

    backup: Backup | None = None
    error: str | None = None
    # On older backups that were found damaged.
    warnings: list[str] = []


async def make_backup(job: BackupJob, features: Features) -> Outcome:
    """Only one may run for a location at a time."""
    repository = Repository(job.url)
    try:
        await _remove_unfinished(job, repository)
        backup, lack = await _write_and_check(job, repository, features)
        await _check_mark(job, repository)
        await repository.add(backup)
    except _FAILURES as error:
        with suppress(LocationFailed):
            await _remove_unfinished(job, repository)
        return Outcome(error=describe_failure(error, repository))
    try:
        return Outcome(backup, lack, await prune(repository, job.keep))
    except _FAILURES as error:
        return Outcome(backup, f"Old backups were not pruned. {describe_failure(error, repository)}")


def describe_failure(error: Exception, repository: Repository) -> str:
    """A sentence for the operator."""
    if isinstance(error, LocationFailed):
        return f"Cannot keep backups at {repository.location.description}: {error.detail}."
    return str(error)


async def _check_mark(job: BackupJob, repository: Repository) -> None:
    if await read_mark(repository.location, MARK) != job.mark:
        raise NotOurs


async def _remove_unfinished(job: BackupJob, repository: Repository) -> None:
    await _check_mark(job, repository)
    await repository.remove_unlisted_exports()


async def _write_and_check(job: BackupJob, repository: Repository, features: Features) -> tuple[Backup, str | None]:
    """Gives the backup, and a sentence on the files that it lacks, if any."""
    name, data = await repository.next_name(job.now), Path(os.fsdecode(job.data))
    source = features.file_bytes(FilesOptions(job.files_url, None if job.mongo_url else data))
    async with source.holding(), AsyncExitStack() as reading:
        snapshot = await reading.enter_async_context(open_snapshot(data, job.mongo_url))
        with SharedFiles(source, repository, reading.aclose) as files:
            read_end, write_end = os.pipe()
            upload = asyncio.create_task(_upload(repository, name, read_end))
            try:
                with os.fdopen(write_end, "wb", buffering=0) as stream:
                    written = await export(snapshot, features, stream, job.now, lambda rows: None, files)
            finally:
                # If the upload broke the pipe, its error is the cause.
                size = await upload
    backup = Backup(name, written.header.made_at, size, files.total_bytes)
    found = await repository.read_export(backup, partial(summarize, advance=lambda rows: None, name="The new backup"))
    if (found.header, found.lines, found.files) != (written.header, written.lines, written.files):
        raise DamagedExport("The new backup read back as another export than was written.")
    lack = (
        f"The backup {name} lacks {written.lost_files:,} of {written.files:,} files, which are damaged or missing. "
        f"{files.first_damage}"
    )
    return backup, lack if written.lost_files else None


async def _upload(repository: Repository, name: str, read_end: int) -> int:
    """Stores what comes through a pipe as an export, and gives its size."""
    size = 0

    async def blocks(pipe: IO[bytes]) -> AsyncIterator[bytes]:
        nonlocal size
        while block := await asyncio.to_thread(pipe.read, _BLOCK_BYTES):
            size += len(block)
            yield block

    with os.fdopen(read_end, "rb") as pipe:
        await repository.write_export(name, blocks(pipe))
    return size
