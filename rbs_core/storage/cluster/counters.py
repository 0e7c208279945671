"""Counts across processes, in Redis."""

from collections import Counter

from rbs_core.concurrency.batcher import Batcher
from rbs_core.model.errors import Unavailable
from rbs_core.storage.cluster.redis_link import RedisLink, RedisUse
from rbs_core.storage.local_counters import LocalCounters

# ARGV holds an amount and a window for each key. Gives, for each, the count before and the milliseconds left.
_ADD = """
local found = {}
for i, key in ipairs(KEYS) do
    local amount = tonumber(ARGV[2 * i - 1])
    local before = redis.call('INCRBY', key, amount) - amount
    if before == 0 then redis.call('PEXPIRE', key, ARGV[2 * i]) end
    found[i] = {before, redis.call('PTTL', key)}
end
return found
"""

Hit = tuple[str, int]


class RedisCounters:
    """The Counters of a cluster. While Redis is down, each process counts for itself."""

    def __init__(self, redis: RedisLink) -> None:
        self._redis = redis
        self._hits: Batcher[Hit, tuple[int, int]] = Batcher(self._add)
        self._counting = RedisUse("Counting in Redis", "rate limits count in each process")
        self._without_redis = LocalCounters()

    async def count(self, name: str, window: int) -> tuple[int, int]:
        try:
            return await self._hits.submit((name, window))
        except Unavailable:
            return await self._without_redis.count(name, window)

    async def _add(self, hits: list[Hit]) -> list[tuple[int, int]]:
        amounts = Counter(hits)
        keys = [f"{self._redis.prefix}count:{name}" for name, _ in amounts]
        arguments = [number for (_, window), amount in amounts.items() for number in (amount, window)]
        found = await self._redis.run_script(self._counting, _ADD, keys, arguments)
        self._counting.end()
        windows = dict(zip(amounts, found, strict=True))
        counts = []
        for hit in hits:
            windows[hit][0] += 1
            counts.append((windows[hit][0], windows[hit][1]))
        return counts
