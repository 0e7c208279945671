"""Patterns of action names, in which * matches any run of characters and nothing else is special."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Generic, TypeVar

T = TypeVar("T")

# Every event's name, where ? stands for one or more characters other than a dot.
_EVENT = "?.?.event.?"
# One regular expression tries so many patterns faster than an index finds one.
_FEW = 32
_REMEMBERED_NAMES = 64


class ActionIndex(Generic[T]):
    """Items that each have a pattern, in their order. It finds a pattern by what stands before and after its stars."""

    __slots__ = ("_by_ends", "_by_name", "_entries", "_lengths", "first")

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self._entries = list(entries)
        self._by_name: dict[str, int] = {}
        self._by_ends: dict[tuple[str, str], list[tuple[int, re.Pattern[str]]]] = defaultdict(list)
        for place, (pattern, _) in enumerate(self._entries):
            first, *others = pattern.split("*")
            if others:
                self._by_ends[first, others[-1]].append((place, re.compile(_regex(pattern))))
            else:
                self._by_name.setdefault(pattern, place)
        self._lengths = {(len(start), len(end)) for start, end in self._by_ends}
        # The first item whose pattern matches the whole name.
        self.first: Callable[[str], T | None] = lru_cache(_REMEMBERED_NAMES)(self._find_first)

    def __len__(self) -> int:
        return len(self._entries)

    def _find_first(self, action_name: str) -> T | None:
        best = self._by_name.get(action_name, len(self._entries))
        for start, end in self._lengths:
            for place, regex in self._by_ends.get((action_name[:start], action_name[len(action_name) - end :]), ()):
                if place < best and regex.fullmatch(action_name):
                    best = place
        return self._entries[best][1] if best < len(self._entries) else None


class ActionPatterns:
    """A set of patterns, compiled into one regular expression or, if they are many, into an index."""

    __slots__ = ("_find",)

    def __init__(self, patterns: Iterable[str]) -> None:
        listed = list(dict.fromkeys(patterns))
        self._find: Callable[[str], object]
        if len(listed) <= _FEW:
            self._find = re.compile("|".join(map(_regex, listed)) or "(?!)").fullmatch
        else:
            self._find = ActionIndex((pattern, pattern) for pattern in listed).first

    def match(self, action_name: str) -> bool:
        """Whether any of the patterns matches the whole name."""
        return self._find(action_name) is not None


def _regex(pattern: str) -> str:
    first, *others = map(re.escape, pattern.split("*"))
    if not others:
        return first
    # Atomic groups take each piece at its first place, so that many stars cost no backtracking.
    return first + "".join(f"(?>.*?{piece})" for piece in others[:-1]) + ".*" + others[-1]


def can_match_an_event(pattern: str) -> bool:
    """Whether the pattern matches the name of some event."""

    @cache
    def overlap(mine: int, events: int) -> bool:
        """Whether some text fits both what remains of the pattern and what remains of an event's name."""
        if events == len(_EVENT):
            return not pattern[mine:].strip("*")
        if mine == len(pattern):
            return False
        if pattern[mine] == "*":
            return overlap(mine + 1, events) or overlap(mine, events + 1)
        if _EVENT[events] == "?":
            return pattern[mine] != "." and (overlap(mine + 1, events) or overlap(mine + 1, events + 1))
        return pattern[mine] == _EVENT[events] and overlap(mine + 1, events + 1)

    return overlap(0, 0)
