"""Finds which of many path patterns match a path, at a cost that follows the path and not their number."""

from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from rbs_core.model.path_patterns import Names, PathPattern

T = TypeVar("T")

# So many are tried one by one, which is faster than the tree.
_FEW = 4


class _Node:
    """The patterns that start alike, by their places in the index."""

    __slots__ = ("by_name", "ending", "for_any_name", "with_rest")

    def __init__(self) -> None:
        self.by_name: dict[str, _Node] = {}
        self.for_any_name: _Node | None = None
        self.ending: list[int] = []
        self.with_rest: list[int] = []

    def child(self, literal: str | None) -> "_Node":
        """It is added if it is missing. None stands for an {x}."""
        if literal is not None:
            return self.by_name.setdefault(literal, _Node())
        self.for_any_name = self.for_any_name or _Node()
        return self.for_any_name


class PathIndex(Generic[T]):
    """Items that each have a path pattern, in their order."""

    __slots__ = ("_entries", "_root")

    def __init__(self, entries: Iterable[tuple[PathPattern, T]]) -> None:
        self._entries = list(entries)
        self._root = _Node()
        for place, (pattern, _) in enumerate(self._entries):
            node, literals = self._root, dict(pattern.literals)
            for position in range(pattern.length):
                node = node.child(literals.get(position))
            (node.ending if pattern.rest is None else node.with_rest).append(place)

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[T]:
        return (item for _, item in self._entries)

    def matching(self, names: Names) -> list[T]:
        """The items whose patterns match, or may match if a name is not known."""
        entries = self._entries
        if len(entries) <= _FEW:
            return [item for pattern, item in entries if pattern.matches(names) is not False]
        places: list[int] = []
        nodes = [self._root]
        for name in names:
            parents, nodes = nodes, []
            for node in parents:
                places += node.with_rest
                if node.for_any_name:
                    nodes.append(node.for_any_name)
                if name is None:
                    nodes += node.by_name.values()
                elif name in node.by_name:
                    nodes.append(node.by_name[name])
        for node in nodes:
            places += node.ending + node.with_rest
        return [entries[place][1] for place in sorted(places)]
