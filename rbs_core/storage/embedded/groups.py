"""Searches many groups, with one step through the index for each."""

from collections.abc import Callable
from typing import Any

from rbs_core.storage.rows import range_starting_with

_NEXT_GROUP = "SELECT min(grp) FROM rows WHERE grp > {} AND grp != '' AND grp < ?2"
_GROUPS_BEFORE = f"""
WITH RECURSIVE found (name) AS (
    {_NEXT_GROUP.format("?1")}
    UNION ALL SELECT ({_NEXT_GROUP.format("name")}) FROM found WHERE name IS NOT NULL
)
SELECT name FROM found WHERE EXISTS (SELECT 1 FROM rows WHERE grp = name AND grp != '' AND ord < ?3)
"""


def groups_before(prefix: str, order: str, read: Callable[..., list[Any]]) -> set[str]:
    """As `Store.groups_before`. `read` runs a statement with its parameters."""
    return {name for (name,) in read(_GROUPS_BEFORE, *range_starting_with(prefix), order)}
