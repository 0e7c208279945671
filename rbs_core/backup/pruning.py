"""Drops the backups beyond those to keep, and the files that no kept backup needs."""

import asyncio
import io
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryFile
from typing import Self

from rbs_core.backup import file
from rbs_core.backup.repository import Repository

_DIGITS = "0123456789abcdef"


async def prune(repository: Repository, keep: int) -> list[str]:
    """Keeps the newest backups that are whole, so that a damaged one never displaces a good one.

    It gives a sentence on each damaged one that it dropped. The newest must have been checked just before.
    """
    newest, *older = await repository.names()
    kept, dropped, damage = 1, [], []
    with _NeededFiles() as needed:
        await needed.add_those_of(repository, newest)
        for name in older:
            if kept == keep:
                dropped.append(name)
                continue
            try:
                await needed.add_those_of(repository, name)
                kept += 1
            except file.DamagedExport as error:
                dropped.append(name)
                damage.append(f"{error} It was dropped.")
        for name in dropped:
            await repository.drop(name)
        await repository.remove_unlisted_exports()
        for digit in _DIGITS:
            await asyncio.gather(*(_remove_unneeded(repository, needed, digit + second) for second in _DIGITS))
    return damage


async def _remove_unneeded(repository: Repository, needed: "_NeededFiles", prefix: str) -> None:
    if stored := await repository.files_starting_with(prefix):
        await repository.remove_files(list(set(stored) - needed.starting_with(prefix)))


class _NeededFiles:
    """The SHA-256 of files, kept on disk by their first digit, as there may be millions."""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._lists = {digit: stack.enter_context(TemporaryFile("w+", prefix="rbs-backup-")) for digit in _DIGITS}
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *details: object) -> None:
        self._stack.close()

    async def add_those_of(self, repository: Repository, name: str) -> None:
        """Reads the backup's whole export, and raises DamagedExport if it is not as it was written."""
        await repository.read_export(await repository.entry(name), partial(self._add, f"The backup {name}"))

    def starting_with(self, prefix: str) -> set[str]:
        digests = self._lists[prefix[0]]
        digests.seek(0)
        return {line.rstrip() for line in digests if line.startswith(prefix)}

    def _add(self, name: str, export: io.BufferedReader) -> None:
        for reference in file.references_in(export, name):
            self._lists[reference.sha256[0]].write(reference.sha256 + "\n")
