"""The connection to Redis. Nothing lives only there, so its calls get little time, no retries and a breaker."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from redis.asyncio import Redis
from redis.asyncio.connection import AbstractConnection
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ReadOnlyError, RedisError

from rbs_core.concurrency.periodic import repeating
from rbs_core.concurrency.sliced_timeout import SlicedTimeout
from rbs_core.model.errors import CannotStart, Overloaded, Unavailable
from rbs_core.storage.cluster.redis_errors import ERROR_REPLIES, cause_and_remedy
from rbs_core.storage.outages import Outage

T = TypeVar("T")

CALL_SECONDS = 0.25
CONNECT_SECONDS = 3.0
PROBE_SECONDS = 0.5
CALM_SECONDS = 5.0

# A call may have to open a connection first: TCP, TLS, the password and the database each take a turn or two.
_ROUND_TRIPS_IN_A_CALL = 12


class RedisUse(Outage):
    """One use of Redis, which Redis may refuse while the others work."""

    def __init__(self, subject: str, consequence: str) -> None:
        super().__init__(subject, consequence, CALM_SECONDS)

    def refused(self, error: Exception) -> Unavailable:
        self.begin(cause_and_remedy(error))
        return Unavailable("Redis refused the call, and the server's log says why; try again")


class RedisLink:
    """Runs commands in Redis, and knows whether it is down."""

    def __init__(self, client: Redis, namespace: Callable[[], str]) -> None:
        self.client = client
        self.is_down = False
        # How often the URL came to lead to another server. A connection from before that is to the wrong one.
        self.moves = 0
        self._is_replica = False
        self._namespace = namespace
        # The connections for scripts that are not in use.
        self._spare: list[AbstractConnection] = []
        self._round_trips: deque[float] = deque(maxlen=10)
        self._outage = Outage(
            "Redis", "rate limits count in each process, and nothing is pushed to sockets", CALM_SECONDS
        )

    @property
    def prefix(self) -> str:
        """The braces put all keys in one slot, which a script needs wherever Redis has slots."""
        return f"rbs:{{{self._namespace()}}}:"

    @property
    def address(self) -> str:
        options = self.client.connection_pool.connection_kwargs
        return str(options.get("path") or f"{options.get('host', 'localhost')}:{options.get('port', 6379)}")

    async def call(self, use: RedisUse, command: Callable[[Redis], Awaitable[T]]) -> T:
        """Fails at once while Redis is down. Only the probe finds that it is back."""
        if self.is_down:
            raise Overloaded("Redis cannot be reached; try again")
        try:
            return await self._try(command, self._call_seconds)
        except ERROR_REPLIES as error:
            raise use.refused(error) from None

    def run_script(self, use: RedisUse, script: str, keys: Sequence[str], values: Sequence[int]) -> Awaitable[Any]:
        """As `call`. Most calls wait for a script, so it spares them the client and its pool, which cost the most."""
        return self.call(use, lambda _: self._evaluate((script, len(keys), *keys, *values)))

    async def disconnect_idle(self) -> None:
        """Closes the connections that are not in use."""
        await self.client.connection_pool.disconnect(inuse_connections=False)
        spare, self._spare = self._spare, []
        for connection in spare:
            await connection.disconnect(nowait=True)

    async def probe(self) -> None:
        with suppress(Unavailable):
            # After a failover the old primary may keep its connections, while its name leads to the new one.
            if self._is_replica or not self._round_trips:
                await self.disconnect_idle()
                await self._try(self._ask_if_replica, CONNECT_SECONDS)
            asked_at = time.monotonic()
            is_replica = await self._try(
                self._ask_if_replica, self._call_seconds if self._round_trips else CONNECT_SECONDS
            )
            self._round_trips.append(time.monotonic() - asked_at)
            if self._is_replica and not is_replica:
                self.moves += 1
            self.is_down, self._is_replica = False, is_replica
            self._outage.end()

    async def _ask_if_replica(self, client: Redis) -> bool:
        """By a write that changes nothing. Any other error reply still shows that Redis is there."""
        try:
            await client.pexpire(f"{self.prefix}probe", 1)
        except ERROR_REPLIES as error:
            return isinstance(error, ReadOnlyError)
        return False

    @property
    def _call_seconds(self) -> float:
        """By the quickest of the last probes, which tells the distance and not this process's load."""
        return min(CALL_SECONDS + _ROUND_TRIPS_IN_A_CALL * min(self._round_trips, default=0), CONNECT_SECONDS)

    async def _try(self, command: Callable[[Redis], Awaitable[T]], seconds: float) -> T:
        try:
            async with SlicedTimeout(seconds):
                return await command(self.client)
        except ERROR_REPLIES:
            raise
        except (RedisError, OSError) as error:
            self.is_down = True
            self._round_trips.clear()
            self._outage.begin(error)
            raise Unavailable("Redis cannot be reached; try again") from error

    async def _evaluate(self, arguments: Sequence[str | int]) -> Any:
        pool = self.client.connection_pool
        connection = self._spare.pop() if self._spare else pool.make_connection()  # type: ignore[no-untyped-call]
        try:
            # Redis may have closed it since its last use.
            if connection.is_connected and not await _is_usable(connection):
                await connection.disconnect(nowait=True)
            await connection.send_command("EVAL", *arguments, check_health=False)
            return await connection.read_response()
        except ReadOnlyError:
            # The probe has found a primary, so this one was in use while the others left the old one.
            if not self._is_replica:
                await connection.disconnect(nowait=True)
            raise
        finally:
            # One that failed has closed itself, and connects again when it is next used.
            self._spare.append(connection)


async def _is_usable(connection: AbstractConnection) -> bool:
    try:
        return not await connection.can_read()
    except RedisError:
        return False


@asynccontextmanager
async def connect_redis(url: str, namespace: Callable[[], str]) -> AsyncIterator[RedisLink]:
    """Connects to Redis. `namespace` gives the name that starts the deployment's keys and channels."""
    try:
        client = Redis.from_url(
            url,
            protocol=2,
            retry=Retry(NoBackoff(), 0),
            socket_timeout=None,
            socket_connect_timeout=CONNECT_SECONDS,
            # Naming the driver takes a round trip, and a command that an ACL would have to allow.
            driver_info=None,
        )
        # Only this finds an option that redis-py does not know.
        client.connection_pool.make_connection()  # type: ignore[no-untyped-call]
    except (ValueError, TypeError, RedisError):
        raise CannotStart(
            "--redis-url is not a Redis URL such as redis://localhost:6379, or has an unknown option. "
            "For TLS, write rediss://"
        ) from None
    link = RedisLink(client, namespace)
    try:
        await link.probe()
        async with repeating(link.probe, PROBE_SECONDS):
            yield link
    finally:
        with suppress(RedisError, OSError):
            async with asyncio.timeout(1):
                await link.disconnect_idle()
                await client.aclose()
