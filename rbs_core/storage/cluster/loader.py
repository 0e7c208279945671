"""The Loader on MongoDB."""

from collections.abc import Sequence
from functools import partial

from pymongo.asynchronous.client_session import AsyncClientSession

from rbs_core.model.errors import TooLarge
from rbs_core.storage.cluster.mongo import Busy, Document, Mongo
from rbs_core.storage.cluster.row_documents import document_for
from rbs_core.storage.loader import Insert
from rbs_core.storage.rows import Row


class MongoLoader:
    """Inserts the rows of each load in one transaction."""

    def __init__(self, mongo: Mongo) -> None:
        self._mongo = mongo
        self._rows = mongo.database.rows

    def prepare(self, rows: Sequence[Row]) -> Insert:
        return partial(self._insert, list(map(document_for, rows)))

    async def flush(self) -> None:
        """Each insert has committed already."""

    async def _insert(self, documents: list[Document], guard: Row) -> bool:
        async def work(session: AsyncClientSession) -> bool:
            # Transactions conflict only over what they write, so the guard gets a field that nobody reads.
            unchanged = {"_id": guard.key, "data": guard.data}
            found = await self._rows.update_one(unchanged, {"$inc": {"loads": 1}}, session=session)
            if found.matched_count:
                await self._rows.insert_many(documents, session=session)
            return bool(found.matched_count)

        await self._mongo.confirm_format()
        try:
            return await self._mongo.transact(work, patience=0)
        except (Busy, TooLarge):
            return False
