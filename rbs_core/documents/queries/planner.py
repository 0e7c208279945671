"""Chooses how to find a query's documents. Whatever it chooses, the result is the same.

A plan is a list of walks that together find the whole result. The planner has no statistics. Where one index gives the
order and another narrows more, it offers both plans, and the runner takes turns until either is done.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import product, takewhile

from msgspec import Struct

from rbs_core.documents.queries.branches import Branch, shared_by, substrings_of
from rbs_core.documents.queries.indexes import Index
from rbs_core.documents.queries.key_plans import key_walks
from rbs_core.documents.queries.ordering import END, SEPARATOR, Order
from rbs_core.documents.queries.query import Query
from rbs_core.documents.queries.search_plans import scan_by_relevance, search_plans
from rbs_core.documents.queries.walks import KeyWalk, Part, RangeWalk, SortKey, Source, Walk
from rbs_core.storage.rows import range_beneath

# The most combinations of values, from IN and OR, that a plan looks up one by one.
MAX_WALKS = 1000
_MOST_KEPT_WALKS = 8
# How much it narrows to fix one field, to bound one, and to name the documents.
_FIXED, _BOUNDED, _NAMED = 2, 1, 100

Plan = list[Walk]


class Route(Struct, frozen=True):
    """One way to find a branch's documents, and how good it is."""

    branch: Branch
    # None for the collection itself.
    index: Index | None = None
    by_key: bool = False
    fixed_count: int = 0
    narrowness: int = 0
    # For how many sort keys it gives the order, and whether it gives the whole order.
    sorted_keys: int = 0
    is_sorted: bool = False


class Planner:
    """Plans the runs of a query.

    branches: of its filter and the access rules together.
    indexes: the ready ones for its collections.
    order: None if the documents may come in any order, or are ranked by a search.
    """

    def __init__(self, query: Query, branches: list[Branch], indexes: Sequence[Index], order: Order | None) -> None:
        self._query = query
        self._collections = query.collections
        self._branches = branches
        self._order = order
        self._sort_fields = [key.field for key in order.keys] if order else []
        self._indexes = [index for index in indexes if not index.is_search]
        searched = query.search.fields if query.search else None
        self._search_index = next((index for index in indexes if index.is_search and index.fields == searched), None)
        self._routes = [self._routes_for(branch) for branch in branches]
        self._choices = self._choose_routes()
        self._first_plans: list[Plan] | None = None

    def plans(self, after: str | None) -> list[Plan]:
        """Plans that each find all results past a position, the likeliest to end soon first. None asks for no order."""
        if after == "" and self._first_plans:
            return self._first_plans
        plans = self._make_plans(after)
        if after == "" and sum(map(len, plans)) <= _MOST_KEPT_WALKS:
            self._first_plans = plans
        return plans

    def _make_plans(self, after: str | None) -> list[Plan]:
        if not self._branches or (self._query.search and not self._query.search.words):
            return [[]]
        narrowest, worthwhile = self._choices
        plans = [self._plan(routes, after or "") for routes in worthwhile]
        if self._search_index:
            return search_plans(self._query, self._search_index, after) + plans
        return plans or [self._plan(narrowest, after or "")]

    def reserve_plan(self, after: str) -> Plan | None:
        """One to try too, once the others prove costly.

        Where many words start with a search's last, the index lists each apart, and the newest documents hold plenty.
        """
        is_ranked = self._search_index and not self._query.order and not self._collections.is_across
        return scan_by_relevance(self._query, after) if is_ranked else None

    @cached_property
    def may_miss_a_move(self) -> bool:
        """Whether a write can take a document that goes on matching, and keeps its position, past a plan's walks."""
        if self._search_index:
            return True
        narrowest, worthwhile = self._choices
        return any(
            route.index and (len(routes) > 1 or _walk_count([route]) > 1 or _is_unsorted_range(route))
            for routes in worthwhile or [narrowest]
            for route in routes
        )

    def _choose_routes(self) -> tuple[list[Route], list[list[Route]]]:
        """The routes that narrow most, and those choices of routes that save work."""
        # Among equals they choose from opposite ends, so that both of two indexes that look as good are tried.
        narrowest = self._choose(lambda routes: max(reversed(routes), key=_by_narrowness))
        in_order = self._choose(lambda routes: max(routes, key=_by_order))
        choices = [narrowest] if in_order == narrowest else [narrowest, in_order]
        return narrowest, [routes for routes in choices if all(map(self._saves_work, routes))]

    def unserved_branch(self) -> Branch | None:
        """A branch for which the query has to scan or to sort, if there is one."""
        if self._query.search:
            return None if self._search_index else Branch([])
        return next((routes[0].branch for routes in self._routes if not any(map(self._serves, routes))), None)

    def _serves(self, route: Route) -> bool:
        if self._collections.is_across and not route.index:
            return False
        is_sorted = route.is_sorted or not self._sort_fields
        is_only_sorted = route.sorted_keys > 0 and not (route.branch.fixed or route.branch.bounds)
        return is_sorted and (route.narrowness > 0 or is_only_sorted or not route.branch.conditions)

    def _saves_work(self, route: Route) -> bool:
        return route.narrowness > 0 or route.sorted_keys > 0 or route.is_sorted

    def _choose(self, best: Callable[[list[Route]], Route]) -> list[Route]:
        """A route for each branch. If one has to read everything anyway, it serves the others too."""
        chosen = [best(routes) for routes in self._routes]
        if len(chosen) > 1 and (min(route.narrowness for route in chosen) == 0 or _walk_count(chosen) > MAX_WALKS):
            return [best(self._routes_for(shared_by(self._branches)))]
        return chosen

    def _routes_for(self, branch: Branch) -> list[Route]:
        routes = [route for index in self._indexes if (route := self._route_through(index, branch))]
        if self._collections.is_across:
            # A path that starts with a certain document may cover a small share of what the index lists.
            if self._collections.names[1] is not None:
                return [*routes, Route(branch, narrowness=_BOUNDED)]
            lists_all = any(not index.fields for index in self._indexes)
            return routes if lists_all else [*routes, Route(branch)]
        if "_documentKey" in branch.fixed:
            return [Route(branch, by_key=True, narrowness=_NAMED, is_sorted=True)]
        routes.append(Route(branch, is_sorted=self._order is not None and not self._open_keys(branch, ())))
        is_bounded = "_documentKey" in branch.bounds
        if is_bounded or self._is_by_key:
            narrowness, is_sorted = is_bounded * _BOUNDED, self._is_by_key
            routes.append(Route(branch, by_key=True, narrowness=narrowness, sorted_keys=is_sorted, is_sorted=is_sorted))
        return routes

    @property
    def _is_by_key(self) -> bool:
        keys = self._order.keys if self._order else []
        return bool(keys) and keys[0].field == "_documentKey" and not keys[0].descending

    def _route_through(self, index: Index, branch: Branch) -> Route | None:
        fixed = tuple(takewhile(branch.fixed.__contains__, index.fields))
        rest, open_keys = index.fields[len(fixed) :], self._open_keys(branch, fixed)
        is_bounded = bool(rest) and rest[0] in branch.bounds
        follows_order = self._order is not None and rest == open_keys[: len(rest)]
        if not (follows_order or len(rest) == is_bounded):
            return None
        route = Route(
            branch,
            index,
            fixed_count=len(fixed),
            narrowness=len(fixed) * _FIXED + is_bounded * _BOUNDED,
            sorted_keys=len(rest) if follows_order else 0,
            is_sorted=follows_order and rest == open_keys,
        )
        return route if _walk_count([route]) <= MAX_WALKS else None

    def _open_keys(self, branch: Branch, looked_up: tuple[str, ...]) -> tuple[str, ...]:
        """The sort keys in which the documents of one walk may differ."""
        return tuple(field for field in self._sort_fields if field not in looked_up and branch.choice_count(field) != 1)

    def _plan(self, routes: list[Route], after: str) -> Plan:
        walks = [walk for route in routes for walk in self._walks(route, after)]
        return list(dict.fromkeys(walks)) if len(routes) > 1 else walks

    def _walks(self, route: Route, after: str) -> list[Walk]:
        collections, branch = self._collections, route.branch
        if route.by_key:
            return key_walks(collections, branch, after if self._is_by_key else None)
        if route.index:
            fields, source = route.index.fields, Source(route.index.group_for(collections.key), is_index=True)
        elif collections.is_across:
            return [KeyWalk(collections, *range_beneath(collections.key))]
        else:
            fields, source = (), Source(collections.key, substrings=substrings_of(self._branches))
        fixed, rest = fields[: route.fixed_count], fields[route.fixed_count :]
        bounds = branch.bounds.get(rest[0]) if rest else None
        constants = {
            field: branch.choices(field)[0].sort_code for field in self._sort_fields if branch.choice_count(field) == 1
        }
        walks: list[Walk] = []
        for choices in product(*map(branch.choices, fixed)):
            prefix = "".join(choice.index_code + SEPARATOR for choice in choices)
            if self._order is None or _is_unsorted_range(route):
                low, high = bounds or ("", END)
                walks.append(RangeWalk("", source, prefix + low, prefix + high))
                continue
            constants |= {field: choice.sort_code for field, choice in zip(fixed, choices, strict=True)}
            keys = tuple(
                SortKey(key.descending, key.field in rest, constants.get(key.field)) for key in self._order.keys
            )
            part = Part(source, prefix, "", keys, self._order.newest_first)
            walks += part.walks(after.split(SEPARATOR) if after else (), bounds)
        return walks


def _is_unsorted_range(route: Route) -> bool:
    return route.index is not None and len(route.index.fields) > route.fixed_count and not route.sorted_keys


def _by_narrowness(route: Route) -> tuple[int, bool, int]:
    return route.narrowness, route.is_sorted, route.sorted_keys


def _by_order(route: Route) -> tuple[bool, int, int]:
    return route.is_sorted, route.sorted_keys, route.narrowness


def _walk_count(routes: list[Route]) -> int:
    looked_up = ((route, route.index.fields[: route.fixed_count]) for route in routes if route.index)
    named = sum(route.branch.choice_count("_documentKey") or 0 for route in routes if route.by_key)
    return named + sum(
        math.prod(route.branch.choice_count(each) or 0 for each in fields) for route, fields in looked_up
    )
