"""Splits a long listing into pages. Every action that answers a page builds it here.

builder = PageBuilder[str](core.get(PageTokens), ("LIST_NOTES", project_id), payload.pagination_token)
for row in await core.store.scan(group, builder.after, builder.limit + 1):
    if not builder.take(row.order, row.key, row.size):
        break
return builder.page(builder.items)
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import attrgetter
from typing import Annotated, Generic, Protocol, TypedDict, TypeVar

from msgspec import Meta

from rbs_core.gateway.page_tokens import PageTokens

T = TypeVar("T")
Shown = TypeVar("Shown")

# A payload declares it as `pagination_token: PaginationToken = field(default=None, name="_paginationToken")`.
PaginationToken = Annotated[
    str | None, Meta(description="The _paginationToken of the page before. Leave it out for the first page.")
]


class Entry(Protocol):
    """An item of a listing, with its place there and its bytes."""

    @property
    def position(self) -> str: ...

    @property
    def size(self) -> int: ...


E = TypeVar("E", bound=Entry)


class Page(TypedDict, Generic[T]):
    """One page of a listing."""

    data: Annotated[list[T], Meta(description="This page's items.")]
    _paginationToken: Annotated[
        str | None, Meta(description="Send it back to get the next page. It is null on the last page.")
    ]


@dataclass(frozen=True)
class PageLimits:
    """A page ends at the first of these that it reaches."""

    max_items: int = 1000
    # One item that is larger still gets a page of its own.
    max_bytes: int = 1 << 20
    # Counts the entries that are left out too. Where the caller must not learn of those, it must stay None.
    max_examined: int | None = None


class PageBuilder(Generic[T]):
    """Collects the items of one page, and says when it is full.

    listing: any JSON value that tells this listing from all others. A token from another listing is refused.
    token: the one that the caller sent, if any.
    limit: how many items the caller asked for. It is cut to `limits.max_items`.
    """

    def __init__(
        self,
        tokens: PageTokens,
        listing: object,
        token: str | None,
        limit: int | None = None,
        limits: PageLimits = PageLimits(),
    ) -> None:
        # The position at which the page before ended, or None for the first page.
        self.after = tokens.open(token, listing)
        self.limit = min(limit or limits.max_items, limits.max_items)
        self.items: list[T] = []
        self._tokens = tokens
        self._listing = listing
        self._limits = limits
        self._last_position = ""
        self._bytes = self._examined = 0
        self._has_more = False

    def take(self, position: str, item: T | None, size: int = 0) -> bool:
        """Offers the listing's next entry. Returns false if the page ends before it, and then the caller must stop.

        `item` is None for an entry that was examined and is left out. A full page ends only at the next item to show,
        so that the last page is known to be the last.
        """
        is_full = self._is_too_much(len(self.items) + 1, self._bytes + size)
        if self._examined == self._limits.max_examined or (item is not None and is_full):
            self._has_more = True
            return False
        if item is not None:
            self.items.append(item)
            self._bytes += size
        self._last_position = position
        self._examined += 1
        return True

    def take_all(self, entries: Sequence[E]) -> Sequence[E]:
        """In place of `take`: gives those that fit. If the listing goes on, there must be one more than fit."""
        totals = list(accumulate(map(attrgetter("size"), entries)))
        count = bisect_left(range(len(entries)), True, key=lambda last: self._is_too_much(last + 1, totals[last]))
        if count < len(entries):
            self._has_more, self._last_position = True, entries[count - 1].position
        return entries[:count]

    def page(self, data: list[Shown], token_padded_to: int = 1) -> Page[Shown]:
        """The response, whose `data` is `items` or is made from them. Padding hides the length of the last position."""
        token = self._tokens.seal(self._last_position, self._listing, token_padded_to) if self._has_more else None
        return {"data": data, "_paginationToken": token}

    def _is_too_much(self, items: int, size: int) -> bool:
        return items > self.limit or (items > 1 and size > self._limits.max_bytes)
