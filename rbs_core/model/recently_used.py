"""A bounded cache for the paths that every call takes, where an exact LRU would cost more than the rest of a hit."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class RecentlyUsed(Generic[K, V]):
    """Keeps values of up to about `capacity` in all, by `size_of` each. No value may be None.

    It has two generations. Using a value moves it to the young one, and once that is full the old one is dropped.
    """

    __slots__ = ("_capacity", "_old", "_size_of", "_young", "_young_size")

    def __init__(self, capacity: int, size_of: Callable[[V], int]) -> None:
        self._capacity = capacity
        self._size_of = size_of
        self._young: dict[K, V] = {}
        self._old: dict[K, V] = {}
        self._young_size = 0

    def get(self, key: K) -> V | None:
        value = self._young.get(key)
        if value is None and (value := self._old.get(key)) is not None:
            self.put(key, value)
        return value

    def put(self, key: K, value: V) -> None:
        self.discard(key)
        size = self._size_of(value)
        if 2 * size > self._capacity:
            return
        if 2 * (self._young_size + size) > self._capacity:
            self._old, self._young, self._young_size = self._young, {}, 0
        self._young[key] = value
        self._young_size += size

    def discard(self, key: K) -> bool:
        """Forgets a key, and says whether it was there."""
        if key in self._young:
            self._young_size -= self._size_of(self._young.pop(key))
            return True
        return self._old.pop(key, None) is not None

    def clear(self) -> None:
        self._old, self._young, self._young_size = {}, {}, 0
