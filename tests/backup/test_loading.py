"""An import through a loader stores what the usual commits would, and stops as they do."""

from contextlib import asynccontextmanager

import pytest

from rbs_core.app import FEATURES
from rbs_core.backup import importing
from rbs_core.backup.summary import summarize
from rbs_core.model.errors import CannotStart
from rbs_core.storage.backends import open_loader, open_store
from rbs_core.storage.loader import ROWS_IN_A_LOAD
from rbs_core.storage.rows import Row, range_starting_with
from tests.backup.stores import export_lines, packed

COUNT = ROWS_IN_A_LOAD + 10


class Interrupted(Exception):
    pass


def interrupt(rows):
    raise Interrupted


@asynccontextmanager
async def opened(deployment):
    where = (deployment.folder / ".rbs", deployment.env.get("RBS_MONGO_URL", ""))
    async with open_store(*where) as store, open_loader(*where) as loader:

        async def restore(lines, advance=lambda rows: None):
            path = deployment.folder / "export.gz"
            path.write_bytes(packed(lines))
            await importing.restore(store, FEATURES, path, summarize(path, lambda rows: None), advance, loader=loader)

        yield store, loader, restore


async def test_of_a_repeated_key_the_last_line_counts(deploy):
    lines = export_lines(COUNT)
    lines[-2] |= {"key": "shop/notes/0"}
    async with opened(deploy()) as (store, _, restore):
        await restore(lines)

        assert (await store.get("shop/notes/0")).data == b'{"n":%d}' % (COUNT - 1)
        assert await store.count("shop/notes", "", "~", 2 * COUNT) == COUNT - 1
        assert await store.keys(*range_starting_with(importing.UNFINISHED_IMPORT.prefix), 9) == []


async def test_an_interrupted_import_is_not_whole_and_cannot_write_once_another_has_begun(deploy):
    async with opened(deploy()) as (store, loader, restore):
        with pytest.raises(Interrupted):
            await restore(export_lines(3, "others"), interrupt)
        with pytest.raises(CannotStart, match="did not finish"):
            await importing.refuse_unfinished_import(store)
        guard = await store.get(importing.UNFINISHED_IMPORT.key("0"))

        await restore(export_lines(1))

        assert not await loader.prepare([Row("shop/others/late", b"{}")])(guard)
        await loader.flush()
        assert [row.key for row in await store.keys("a", "~", 10)] == ["shop/notes/0"]
