"""The connection to MongoDB: its checks at the start, its time limit, and its transactions."""

import asyncio
import logging
import random
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TypeVar

import pymongo
from bson import Int64
from bson.codec_options import CodecOptions, TypeDecoder, TypeRegistry
from pymongo import AsyncMongoClient, ReadPreference, WriteConcern
from pymongo.asynchronous.client_session import AsyncClientSession
from pymongo.asynchronous.database import AsyncDatabase
from pymongo.errors import BulkWriteError, OperationFailure, PyMongoError
from pymongo.read_concern import ReadConcern

from rbs_core.concurrency.batcher import Unreachable
from rbs_core.model.errors import CannotStart, Overloaded, TooLarge
from rbs_core.storage.cluster.schema import START_SECONDS, check_schema, update_schema
from rbs_core.storage.cluster.sessions import Sessions
from rbs_core.storage.format import FORMAT_KEY, FORMAT_VERSION, format_in, refuse_newer, too_new
from rbs_core.storage.limits import DEFAULT_LIMITS, StorageLimits
from rbs_core.storage.outages import Outage
from rbs_core.storage.rows import Row

logger = logging.getLogger(__name__)

T = TypeVar("T")
Document = dict[str, Any]

CALL_SECONDS = 6.0
# Longer than a call, so that writes which time out between reads that work are one outage.
CALM_SECONDS = 10.0
FORMAT_CHECK_SECONDS = 1.0
# This and CALL_SECONDS together are less than MAX_TRANSACTION_SECONDS, which a newer version waits before it migrates.
_FORMAT_TRUSTED_SECONDS = 3.0

_MAJORITY = WriteConcern("majority", j=True)
_DUPLICATE_KEY = 11000
# TransactionTooLarge, TransactionTooLargeForCache and BSONObjectTooLarge.
_TOO_LARGE = (257, 388, 10334)
_ONE_MEMBER = (
    "A cluster needs transactions, so a replica set. One member is enough: "
    "start mongod with --replSet rs0, then run rs.initiate() in mongosh."
)


class Busy(Overloaded):
    """The transaction met others until its time was up, and stored nothing."""

    # Those that it tried to write. A row that it only read is never the cause.
    keys: Collection[str] = ()


class _PlainIntegers(TypeDecoder):
    """The driver reads a large integer as its own subclass of int, which msgspec does not encode."""

    bson_type = Int64

    def transform_bson(self, value: Int64) -> int:
        return int(value)


class Mongo:
    """One process's connection to its database."""

    def __init__(self, client: AsyncMongoClient[Document], limits: StorageLimits) -> None:
        self.client = client
        self.limits = limits
        self.database: AsyncDatabase[Document] = client.get_default_database(
            codec_options=CodecOptions(type_registry=TypeRegistry([_PlainIntegers()])),
            # The promises rest on these three, so the URL's own choice does not count.
            read_preference=ReadPreference.PRIMARY,
            read_concern=ReadConcern("majority"),
            write_concern=_MAJORITY,
        )
        self.admin = client.admin
        self.sessions = Sessions(self.database)
        self._outage = Outage("MongoDB", "calls get a 503", CALM_SECONDS)
        self._stored_format = FORMAT_VERSION
        self._format_trusted_until = 0.0

    @property
    def address(self) -> str:
        hosts = sorted(f"{host}:{port}" for host, port in self.client.topology_description.server_descriptions())
        return f"{self.database.name} at {','.join(hosts)}"

    @property
    def has_bulk_write(self) -> bool:
        """Whether all members take the command bulkWrite. During their upgrade, that changes."""
        return (self.client.topology_description.common_wire_version or 0) >= self.limits.bulk_write_wire_version

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Goes around every use of the database, to limit its time and to refuse it once the format is a newer one."""
        self._refuse_newer_format()
        try:
            with pymongo.timeout(CALL_SECONDS):
                yield
        except PyMongoError as error:
            self._outage.begin(_without_data(error))
            raise Unreachable("the database cannot be reached; try again") from error
        self._outage.end()

    def check_format(self, mark: Row | None) -> None:
        """Takes the row at FORMAT_KEY. If a newer rbs-core has claimed the store, this process never uses it again."""
        target = format_in(mark).target
        if target > FORMAT_VERSION == self._stored_format:
            self._stored_format = target
            logger.error("%s Until then, this process answers with a 503.", too_new("The store", target))
        self._refuse_newer_format()

    async def read_format(self) -> None:
        """Reads the row at FORMAT_KEY, and checks it."""
        asked_at = time.monotonic()
        with self.guard():
            mark = await self._format_row()
        self.check_format(mark)
        self._format_trusted_until = asked_at + _FORMAT_TRUSTED_SECONDS

    async def confirm_format(self) -> None:
        """Goes before a write that does not load the row at FORMAT_KEY. A recent check spares it the round trip."""
        if time.monotonic() > self._format_trusted_until:
            await self.read_format()

    async def transact(self, work: Callable[[AsyncClientSession], Awaitable[T]], patience: float) -> T:
        """Runs `work` in a snapshot transaction, again and again while it meets another."""
        give_up_at = time.monotonic() + patience
        longest_pause = 0.004
        with self.guard():
            while True:
                try:
                    return await self._attempt(work)
                except PyMongoError as error:
                    if isinstance(error, OperationFailure) and error.code in _TOO_LARGE:
                        raise TooLarge("this is more than the database takes in one transaction") from error
                    if not _is_worth_repeating(error):
                        raise
                    if time.monotonic() > give_up_at:
                        raise Busy("other writes kept these documents busy; try again") from error
                await asyncio.sleep(random.uniform(0, longest_pause))
                longest_pause = min(longest_pause * 1.5, 0.05)

    async def _attempt(self, work: Callable[[AsyncClientSession], Awaitable[T]]) -> T:
        async with self.sessions.borrow() as session:
            await session.start_transaction(ReadConcern("snapshot"), _MAJORITY, ReadPreference.PRIMARY)
            result = await work(session)
            # Even work that wrote nothing commits: only then is what it read known to be on a majority.
            while True:
                try:
                    await session.commit_transaction()
                    return result
                except PyMongoError as error:
                    # It may have been stored, so only the commit is repeated, never the work.
                    if error.timeout or not error.has_error_label("UnknownTransactionCommitResult"):
                        raise
                await asyncio.sleep(0.05)

    async def end_abandoned_transactions(self) -> None:
        with self.guard():
            await self.sessions.end_abandoned()

    async def prepare(self, may_write: bool) -> None:
        """Refuses a database that rbs-core cannot use, and brings a usable one's schema up to date."""
        with pymongo.timeout(START_SECONDS):
            hello = await self.admin.command("hello")
            if "setName" not in hello and hello.get("msg") != "isdbgrid":
                raise CannotStart(f"The MongoDB at {self.address} is standalone. {_ONE_MEMBER}")
            refuse_newer(f"The database {self.address}", format_in(await self._format_row()).target)
            if may_write:
                await self.sessions.check_permission()
        if may_write:
            await update_schema(self.database, self.address, self.limits)
        else:
            await check_schema(self.database, self.address)

    async def _format_row(self) -> Row | None:
        found = await self.database.rows.find_one({"_id": FORMAT_KEY})
        return Row(FORMAT_KEY, found["data"]) if found else None

    def _refuse_newer_format(self) -> None:
        if self._stored_format > FORMAT_VERSION:
            raise Overloaded("a newer version of rbs-core has taken over the store, so this process must be upgraded")


@asynccontextmanager
async def connect_mongo(
    url: str, *, may_write: bool = True, limits: StorageLimits = DEFAULT_LIMITS
) -> AsyncIterator[Mongo]:
    """Connects and checks the database, or raises CannotStart. Without `may_write` it changes nothing there."""
    client = _client(url)
    try:
        mongo = Mongo(client, limits)
        try:
            await mongo.prepare(may_write)
        except PyMongoError as error:
            raise CannotStart(_why_not(mongo, error)) from None
        try:
            yield mongo
        finally:
            await mongo.sessions.close()
    finally:
        with pymongo.timeout(1):
            await client.close()


def _client(url: str) -> AsyncMongoClient[Document]:
    try:
        name = pymongo.uri_parser.parse_uri(url)["database"]
        if not name:
            raise CannotStart("The MongoDB URL must name the database, as in mongodb://localhost/rbs?replicaSet=rs0")
        return AsyncMongoClient(url, appname=f"rbs-core:{name}", heartbeatFrequencyMS=2000)
    except (PyMongoError, ValueError, OSError) as error:
        # Unless it is escaped, the parser takes parts of a password for other things, and its messages quote those.
        is_ambiguous = re.search(r"[/?#@]|%(?![0-9a-fA-F]{2})|:.*:", url.partition("://")[2].rpartition("@")[0])
        cause = "check that its password is percent-encoded" if is_ambiguous else str(error)
        raise CannotStart(f"--mongo-url is not a usable MongoDB URL: {cause}") from None


def _why_not(mongo: Mongo, error: PyMongoError) -> str:
    if isinstance(error, OperationFailure):
        return f"MongoDB refused to open {mongo.address}: {(error.details or {}).get('errmsg', error)}"
    cause = str(error).partition(", Timeout:")[0].partition(" (configured timeouts")[0]
    return f"Cannot reach the primary of a MongoDB replica set for {mongo.address}: {cause}\n{_ONE_MEMBER}"


def _without_data(error: PyMongoError) -> str:
    """MongoDB quotes the command or the key that it refused, in braces."""
    return str(error).partition("{")[0].removesuffix(", full error: ").strip() or type(error).__name__


def _is_worth_repeating(error: PyMongoError) -> bool:
    """Whether the transaction certainly stored nothing, and may succeed if it runs again."""
    if error.timeout:
        return False
    if isinstance(error, BulkWriteError):
        return all(failed["code"] == _DUPLICATE_KEY for failed in error.details["writeErrors"])
    is_duplicate = isinstance(error, OperationFailure) and error.code == _DUPLICATE_KEY
    return is_duplicate or error.has_error_label("TransientTransactionError")
