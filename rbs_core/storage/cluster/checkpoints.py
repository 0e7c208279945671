"""Checkpoints in Redis."""

from rbs_core.concurrency.batcher import Batcher
from rbs_core.concurrency.tasks import Tasks
from rbs_core.storage.cluster.redis_link import RedisLink, RedisUse
from rbs_core.storage.interfaces import CHECKPOINT_LIFETIME

# ARGV holds a count and a lifetime for each key. It uses only the commands that rate limits need of an ACL.
_ADVANCE = """
local counts = {}
for i, key in ipairs(KEYS) do
    local before = redis.call('INCRBY', key, 0)
    counts[i] = redis.call('INCRBY', key, math.max(tonumber(ARGV[2 * i - 1]) - before, 0))
    redis.call('PEXPIRE', key, ARGV[2 * i])
end
return counts
"""

# A name, a count and a lifetime in milliseconds.
Update = tuple[str, int, int]


class RedisCheckpoints:
    """The Checkpoints of a cluster."""

    def __init__(self, redis: RedisLink) -> None:
        self._redis = redis
        self._updates: Batcher[Update, int] = Batcher(self._send)
        self._use = RedisUse("Keeping checkpoints in Redis", "each of a document's changes is delivered more slowly")
        self._forgetting = Tasks()

    async def advance(self, name: str, count: int) -> int:
        return await self._updates.submit((name, count, CHECKPOINT_LIFETIME))

    def forget(self, name: str) -> None:
        self._forgetting.start(self._expire(name))

    async def _expire(self, name: str) -> None:
        await self._updates.submit((name, 0, 0))

    async def _send(self, updates: list[Update]) -> list[int]:
        keys = [f"{self._redis.prefix}checkpoint:{name}" for name, _, _ in updates]
        arguments = [number for _, count, lifetime in updates for number in (count, lifetime)]
        counts = await self._redis.run_script(self._use, _ADVANCE, keys, arguments)
        self._use.end()
        return list(counts)
