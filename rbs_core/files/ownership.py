"""The mark by which a location belongs to one store, so that a copy never removes what the original needs."""

import secrets

import msgspec
from msgspec import Struct

from rbs_core.files.locations.interface import Location, LocationFailed
from rbs_core.storage.interfaces import Store
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import Transaction


class StoreId(Struct, frozen=True):
    """Names a store in a location's mark. An import gets another."""

    id: str


class Mark(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """Says whose a location is. A copy of a store has the same `store`, and another `home`."""

    store: str = ""
    home: str = ""
    # The location is within the store's data folder, so a copy of that folder has a copy of the location.
    is_inside: bool = False


class NotOurs(LocationFailed):
    """The location has another store's mark."""

    def __init__(self) -> None:
        super().__init__(
            "it belongs to another store, of which this one may be a copy or an import. Give this store a location "
            "of its own. Or, if the other will never run again, start once with --take-over",
            is_lasting=True,
        )


class Ownership:
    """Claims a location for a store. `name` is the mark's object, and `ids` the table that keeps the store's id."""

    def __init__(
        self, location: Location, name: str, ids: Table[StoreId], *, take_over: bool, is_inside: bool = False
    ) -> None:
        self._location = location
        self._name = name
        self._ids = ids
        self._may_take_over = take_over
        self._is_inside = is_inside
        self._was_ever_claimed = False

    async def claim(self, store: Store) -> Mark:
        """Marks the location as this store's, or raises NotOurs."""
        earlier = await read_mark(self._location, self._name)
        mark = Mark(await self._id_of(store), await store.home(), self._is_inside)
        if earlier != mark:
            if earlier and not self._may_replace(earlier, mark):
                raise NotOurs
            await self._location.put(self._name, msgspec.json.encode(mark) + b"\n")
        self._was_ever_claimed = True
        return mark

    def _may_replace(self, earlier: Mark, mark: Mark) -> bool:
        if (earlier.store, earlier.home) == (mark.store, mark.home):
            return True
        # A store must not take the location back from one that took it over.
        return not self._was_ever_claimed and (self._may_take_over or (earlier.is_inside and mark.is_inside))

    async def _id_of(self, store: Store) -> str:
        key, new = self._ids.key(), StoreId(secrets.token_hex(16))

        def decide(transaction: Transaction) -> StoreId:
            stored = self._ids.get(transaction, key)
            if stored is None:
                self._ids.put(transaction, new)
            return stored or new

        record = await self._ids.read(store, key) or await store.commit([key], decide)
        return record.id


async def read_mark(location: Location, name: str) -> Mark | None:
    """None if there is no mark. One that cannot be read is nobody's that this store knows."""
    text = await location.get(name)
    try:
        return None if text is None else msgspec.json.decode(text, type=Mark)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return Mark()
