"""Finds the documents of a search in a search index. Each word gives a plan of its own, so the rarest sets the cost."""

from collections.abc import Iterable

from msgspec.structs import replace

from rbs_core.documents.queries.entries import OVERFLOW, word_code
from rbs_core.documents.queries.indexes import Index
from rbs_core.documents.queries.ordering import END, SEPARATOR
from rbs_core.documents.queries.query import Query
from rbs_core.documents.queries.walks import CreationWalk, RangeWalk, Source, Walk, WordStartWalk


def search_plans(query: Query, index: Index, after: str | None) -> list[list[Walk]]:
    """Plans that each find all results past a position. None asks for no order."""
    assert query.search
    source = Source(index.group_for(query.collections.key), is_index=True)
    *whole_words, last_word = query.search.words
    # Without a separator, the last word's code stands for every word that starts with it.
    codes = dict.fromkeys([*(word_code(word) + SEPARATOR for word in whole_words), word_code(last_word)])
    plans = []
    for code in codes:
        plan: list[Walk] = []
        for place in range(len(index.fields)):
            for prefix in (f"{place}{SEPARATOR}{code}", f"{place}{SEPARATOR}{OVERFLOW}{SEPARATOR}"):
                if after is None or (query.order and query.order.keys):
                    plan.append(RangeWalk("", source, prefix, prefix + END))
                else:
                    plan += [_over_words(walk) for walk in _by_creation(query, source, prefix, place, after)]
        plans.append(plan)
    return plans


def scan_by_relevance(query: Query, after: str) -> list[Walk]:
    """A plan that needs no index: the collection, newest first, once for each relevance."""
    assert query.search
    return [*_for_relevances(Source(query.collections.key), "", range(len(query.search.fields) + 1), after)]


def _by_creation(query: Query, source: Source, prefix: str, place: int, after: str) -> list[CreationWalk]:
    """The walks over one field's entries for a word, one for each relevance that it may give a document."""
    assert query.search
    if query.order:
        return [CreationWalk(source, prefix, "", query.order.newest_first, after)]
    may_be_spread = len(query.search.words) > 1 and len(query.search.fields) > 1
    return _for_relevances(source, prefix, [place, len(query.search.fields)] if may_be_spread else [place], after)


def _for_relevances(source: Source, prefix: str, relevances: Iterable[int], after: str) -> list[CreationWalk]:
    reached, _, creation = after.partition(SEPARATOR)
    return [
        CreationWalk(source, prefix, relevance + SEPARATOR, True, creation if relevance == reached else "")
        for relevance in map(str, relevances)
        if relevance >= reached
    ]


def _over_words(walk: CreationWalk) -> Walk:
    if walk.prefix.endswith(SEPARATOR):
        return walk
    return WordStartWalk(replace(walk, prefix=""), walk.prefix, walk.prefix + END)
