"""Chooses the backup to import from a location, and fetches its export. It changes nothing there."""

import asyncio
import io
import shutil
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from rbs_core.backup import file
from rbs_core.backup.file_contents import file_named
from rbs_core.backup.repository import Backup, Repository
from rbs_core.backup.shared_files import FILES_AT_ONCE
from rbs_core.backup.summary import Summary, summarize
from rbs_core.model.errors import CannotStart, quoted


@dataclass
class ChosenBackup:
    """A backup whose export and files have been checked."""

    repository: Repository
    backup: Backup
    summary: Summary
    # The SHA-256 of the files to go without.
    damaged_files: set[str] = field(default_factory=set)

    def read_file(self, reference: file.FileReference) -> AsyncGenerator[bytes] | None:
        """The bytes of one of its files, or None if they are damaged."""
        return None if reference.sha256 in self.damaged_files else self.repository.read_file(reference)


async def choose_backup(
    repository: Repository,
    name: str,
    copy: Path,
    advance: Callable[[int], None],
    report: Callable[[str], None],
    *,
    skip_damaged_files: bool = False,
) -> ChosenBackup:
    """The backup of that name, or else the newest whole one, with its export in `copy`.

    `report` is told of each that is passed over. That is only ever for damage: any other failure ends the search.
    """
    where, names = repository.location.description, await repository.names()
    if not names:
        raise CannotStart(f"There are no backups at {where}. Give the URL that the server had as its --backup-url.")
    if name and name not in names:
        raise CannotStart(f"There is no backup {quoted(name)} at {where}. The newest are: {', '.join(names[:10])}.")
    for candidate in [name] if name else names:
        try:
            backup = await repository.entry(candidate)
            await repository.read_export(backup, partial(_save, copy))
            chosen = ChosenBackup(repository, backup, summarize(copy, advance, f"The backup {candidate}"))
            await _check_files(chosen, copy, report if skip_damaged_files else None)
            return chosen
        except file.DamagedExport as damage:
            report(str(damage))
    raise CannotStart("Nothing was imported." if name else f"No backup at {where} is whole, so nothing was imported.")


def _save(copy: Path, export: io.BufferedReader) -> None:
    try:
        with copy.open("wb") as output:
            shutil.copyfileobj(export, output)
    except OSError as error:
        raise CannotStart(f"Cannot copy the backup to {copy}: {error.strerror}.") from None


async def _check_files(chosen: ChosenBackup, copy: Path, report_skipped: Callable[[str], None] | None) -> None:
    if not chosen.summary.referenced_files:
        return
    references = file.references_in(copy, f"The backup {chosen.backup.name}")
    while some := list(islice(references, FILES_AT_ONCE)):
        for reference, is_whole in zip(
            some, await asyncio.gather(*map(chosen.repository.has_whole, some)), strict=True
        ):
            if is_whole:
                continue
            damage = f"{file_named(reference.key)} is damaged or missing in the backup {chosen.backup.name}."
            if report_skipped is None:
                raise file.DamagedExport(f"{damage} To import it without such files, add --skip-damaged-files.")
            report_skipped(damage)
            chosen.damaged_files.add(reference.sha256)
            chosen.summary.lost_files += 1
