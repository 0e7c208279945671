"""Decides whether an export may replace a file: only if that is an earlier export of the same store.

A store that was imported continues the history of its export. So it may replace that export and earlier ones, but
none that the old store made later, and none of another import's.
"""

from collections.abc import Callable
from os.path import isfile
from pathlib import Path

from rbs_core.backup import file
from rbs_core.backup.summary import Summary, summarize
from rbs_core.model.errors import CannotStart, counted


def refuse_other_file(path: Path) -> None:
    """Refuses to replace a file that is no export. This part of the check is quick, and needs no store."""
    if isfile(path) and not file.is_export(path):
        raise _refusal(f"{path} exists, and cannot be read as an rbs-core export.")


def refuse_unless_earlier(path: Path, new: Summary, advance: Callable[[int], None]) -> None:
    """Refuses to replace a file unless it is an earlier export of the store that `new` is of."""
    if not isfile(path):
        return
    try:
        old = summarize(path, advance)
    except CannotStart as error:
        raise _refusal(str(error)) from None
    sizes = f"It holds {counted(old.documents, 'document')}, and this store {new.documents:,}."
    if not _is_same_store(old, new):
        raise _refusal(f"{path} is an export of another store. {sizes} Check --data or --mongo-url.")
    if not _is_earlier(old, new):
        raise _refusal(f"{path} is newer than the backup that this store was restored from. {sizes}")


def _is_same_store(old: Summary, new: Summary) -> bool:
    if not old.projects and not old.imports:
        # No server wrote it, so it is known only to a store that imported it.
        return old.moment in new.imports.values()
    return old.projects <= new.projects and old.imports.keys() <= new.imports.keys()


def _is_earlier(old: Summary, new: Summary) -> bool:
    imported_since = [moment for key, moment in new.imports.items() if key not in old.imports]
    return old.last_position <= new.last_position and all(old.moment <= moment for moment in imported_since)


def _refusal(cause: str) -> CannotStart:
    return CannotStart(f"{cause}\nNothing was written. Export to another file, or replace this one with --force.")
