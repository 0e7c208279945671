"""Finds what an entry of deleteWithAccount names, where {x} may stand for any document's name."""

from collections.abc import AsyncIterator

from rbs_core.documents.scans import scan_parent_names
from rbs_core.model.path import Path, split_names
from rbs_core.project.accounts import ANY_NAME
from rbs_core.storage.interfaces import Store
from rbs_core.storage.rows import document_key, range_beneath

_KEYS_IN_A_READ = 50


async def deleted_paths(store: Store, project_id: str, pattern: str) -> AsyncIterator[Path]:
    """Each path that fits `pattern`, whose user id is filled in, and that has a document at or beneath it."""
    names = split_names(pattern)
    place = next((place for place, name in enumerate(names) if ANY_NAME.fullmatch(name)), len(names))
    known = Path.trusted("/" + "/".join(names[:place]))
    key = document_key(project_id, known)
    if place == len(names):
        if await store.get(key, consistent=True) or await store.keys(*range_beneath(key), 1):
            yield known
        return
    async for name, _ in scan_parent_names(store, key, None, _KEYS_IN_A_READ):
        if name is not None:
            narrower = "/".join([known.text, name, *names[place + 1 :]])
            async for path in deleted_paths(store, project_id, narrower):
                yield path
