"""One function for each promise. Each yields the ways in which a history breaks it.

Those of the documents and their events are here, and the others are in features/.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from math import inf

from torture.features.all import FEATURE_PROMISES
from torture.history import History, Watch, Write
from torture.project import ITEMS
from torture.revocations import objections_to
from torture.versions import Documents, by_document


def no_write_is_lost(history: History, documents: Documents) -> Iterator[str]:
    for path in sorted({*documents, *history.documents}):
        data = history.documents.get(path)
        if objection := documents[path].objection_to(data["op"] if data else None, inf, inf):
            yield f"at the end, {path} {objection}"
    # A delete's reply has no updateToken, and a later put hides from the final state that it was lost.
    for write in history.writes:
        is_sure_delete = write.kind == "delete" and write.is_acknowledged
        if is_sure_delete and not documents[write.path].may_be_absent(write.began, write.ended):
            yield f"the delete {write.op} of {write.path} was acknowledged, and the document stayed"


def no_batch_is_partial(history: History, documents: Documents) -> Iterator[str]:
    def took_effect(write: Write) -> bool:
        versions = documents[write.path]
        may_be_overwritten = len(versions.writes) > 1
        is_stored = history.documents.get(write.path, {}).get("op") == write.op
        return is_stored or (may_be_overwritten and write.op in versions.place_of_op)

    batches = defaultdict(list)
    for write in history.writes:
        if write.kind == "batch":
            batches[write.op].append(write)
    for op, writes in batches.items():
        missing = [write.path for write in writes if not took_effect(write)]
        if 0 < len(missing) < len(writes):
            yield f"the batch {op} took effect without {', '.join(missing)}"


def no_increment_counts_twice(history: History, documents: Documents) -> Iterator[str]:
    for path, versions in documents.items():
        increments = [write for write in versions.writes if write.kind == "increment"]
        if not increments:
            continue
        count = history.documents.get(path, {}).get("count", 0)
        acknowledged = sum(write.is_acknowledged for write in increments)
        if not acknowledged <= count <= len(increments):
            yield f"{path} counts {count} after {len(increments)} increments, of which {acknowledged} were acknowledged"
        effects = Counter(change.new["op"] for change in versions.changes if change.new)
        for write in increments:
            if effects[write.op] > 1 or len(set(write.tokens)) > 1:
                yield f"the increment {write.op} of {path} ran more than once"


def no_event_is_lost(history: History, documents: Documents) -> Iterator[str]:
    for event in history.events.values():
        if event.is_acknowledged and not event.delivery_ids:
            yield f"the event {event.op} was acknowledged and never arrived"
        if len(set(event.delivery_ids)) > 1:
            yield f"the event {event.op} arrived under several delivery ids"


def no_change_is_lost(history: History, documents: Documents) -> Iterator[str]:
    for path, versions in documents.items():
        for write in versions.writes:
            if any(token not in versions.place_of_token for token in write.tokens):
                yield f"the {write.kind} {write.op} of {path} was acknowledged, and its change never arrived"
        last = versions.changes[-1].new if versions.changes else None
        if last != history.documents.get(path):
            yield f"the changes of {path} end in {last}, and the document is {history.documents.get(path)}"
    for read in history.reads:
        if read.op and read.op not in documents[read.path].place_of_op:
            yield f"a read saw {read.op} in {read.path}, and its change never arrived"
    for path, token in dict.fromkeys(frame for watch in history.watches for frame in watch.frames):
        if token and token not in documents[path].place_of_token:
            yield f"a watch saw the version {token} of {path}, and its change never arrived"


def changes_chain_in_order(history: History, documents: Documents) -> Iterator[str]:
    for path, versions in documents.items():
        writes = {write.op: write for write in versions.writes}
        data, latest_start = None, -inf
        for change in versions.changes:
            if change.old != data:
                yield f"a change of {path} has the oldData {change.old}, and follows {data}"
            if change.type != ("DELETED" if change.new is None else "UPDATED" if change.old else "CREATED"):
                yield f"a change of {path} from {change.old} to {change.new} is called {change.type}"
            if change.new and (write := writes.get(change.new["op"])):
                if write.ended < latest_start:
                    yield f"the change {write.op} of {path} follows one that was sent after its acknowledgement"
                latest_start = max(latest_start, write.began)
            data = change.new


def watches_equal_their_queries(history: History, documents: Documents) -> Iterator[str]:
    for watch in history.watches:
        name = f"the watch of {watch.path} on {watch.process}"
        held: dict[str, str] = {}
        for path, token in watch.frames:
            if token is None:
                if held.pop(path, None) is None:
                    yield f"{name} was told to remove {path}, which it did not hold"
                continue
            places = documents[path].place_of_token
            if path in held and (token == held[path] or places.get(token, inf) < places.get(held[path], -inf)):
                yield f"{name} got a version of {path} that was no newer than its own"
            held[path] = token
        if watch.query is not None and held != watch.query:
            paths = sorted({path for path, _ in held.items() ^ watch.query.items()})
            yield f"{name} differs from its query in {', '.join(paths)}"
        if watch.path == ITEMS and (missed := sorted(_items_due(watch, history, documents) - held.keys())):
            yield f"{name} got later changes, and never {', '.join(missed)}"


def _items_due(watch: Watch, history: History, documents: Documents) -> set[str]:
    """What a watch must hold even if a fault cut it off: what was acknowledged before one of its changes was sent.

    Only the items that are written once, as a watch may skip a version that has been replaced.
    """
    tokens = {token for _, token in watch.frames[watch.snapshot_size :]}
    reached = max((write.began for write in history.writes if not tokens.isdisjoint(write.tokens)), default=-inf)
    return {
        write.path
        for write in history.writes
        if write.ended < reached and write.path.startswith(ITEMS) and len(documents[write.path].writes) == 1
    }


def consistent_reads_are_fresh(history: History, documents: Documents) -> Iterator[str]:
    for read in history.reads:
        if objection := documents[read.path].objection_to(read.op, read.began, read.ended):
            yield f"a read says that {read.path} {objection}"


def logouts_last(history: History, documents: Documents) -> Iterator[str]:
    for logout in history.logouts:
        yield from objections_to(logout, "a token")


def all_recovers(history: History, documents: Documents) -> Iterator[str]:
    for recovery in history.recoveries:
        if recovery.seconds > recovery.allowed_seconds:
            limit = f"{recovery.allowed_seconds:g} s"
            yield f"{recovery.process} did not {recovery.task} within {limit} of: {recovery.after}"
    yield from history.surprises


PROMISES: dict[str, Callable[[History, Documents], Iterator[str]]] = {
    "writes": no_write_is_lost,
    "batches": no_batch_is_partial,
    "increments": no_increment_counts_twice,
    "events": no_event_is_lost,
    "changes": no_change_is_lost,
    "order": changes_chain_in_order,
    "watches": watches_equal_their_queries,
    "reads": consistent_reads_are_fresh,
    "logouts": logouts_last,
    **FEATURE_PROMISES,
    "recovery": all_recovers,
}

# Each of the others may still be waiting for an arrival or a removal.
NEVER_MENDED = {"reads", "logouts", "roles", "overlaps", "cancels", "indexes", "deadlines", "pruning", "recovery"}


def check(history: History) -> dict[str, list[str]]:
    """The broken promises, each with its violations."""
    documents = by_document(history)
    found = {name: list(promise(history, documents)) for name, promise in PROMISES.items()}
    return {name: violations for name, violations in found.items() if violations}
