"""Writes documents back as they were, in steps. Each is compared with its present row in the step that changes it."""

from collections import Counter
from functools import partial
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from rbs_core.documents.lapses import LAPSES, account_lapse_key, tie_lapse_key
from rbs_core.documents.orphans import preventing_orphans
from rbs_core.documents.steps import MAX_WRITES_IN_A_STEP
from rbs_core.documents.writes import author_of, keys_to_write, remove, restore
from rbs_core.files.reattaching import can_reattach, keys_to_reattach, reattach
from rbs_core.gateway.core import Core
from rbs_core.gateway.plans import Commit
from rbs_core.history.earlier_rows import Earlier
from rbs_core.model.path import split_names
from rbs_core.project.accounts import USER_ID_PLACEHOLDER
from rbs_core.project.call import Call
from rbs_core.storage.rows import Row, is_live, path_in
from rbs_core.storage.transaction import MAX_RECORD_BYTES, Transaction, in_chunks

# Calls that arrive during a step wait for its commit.
_DOCUMENTS_IN_A_STEP = 250

_Outcome = Literal["restored", "deleted", "skipped", "unchanged"]


class Rewound(Struct):
    """What a rewind did, in numbers of documents."""

    restored: Annotated[int, Meta(description="Those that got back what they had, or were created again.")]
    deleted: Annotated[int, Meta(description="Those that did not exist at that time.")]
    skipped: Annotated[
        int, Meta(description="Those left as they are, since their account, socket, deadline or file has gone.")
    ]


class Rewinder:
    """One rewind to the time `moment`."""

    def __init__(self, core: Core, call: Call, moment: int, *, is_dry_run: bool) -> None:
        self._core = core
        self._call = call
        self._moment = moment
        self._is_dry_run = is_dry_run
        self._author = author_of(call)
        self._outcomes: Counter[_Outcome] = Counter()
        accounts = call.project.template.accounts
        self._account_paths = [split_names(path) for path in accounts.delete_with_account] if accounts else []

    @property
    def counts(self) -> Rewound:
        """What it has done so far."""
        return Rewound(self._outcomes["restored"], self._outcomes["deleted"], self._outcomes["skipped"])

    async def rewind(self, documents: list[Earlier]) -> None:
        """Rewinds some documents, in as few transactions as their sizes and their index entries allow."""
        sizes = {row.key: row.size for row in await self._core.store.metadata_of([each.key for each in documents])}
        for part, _ in in_chunks(
            documents, lambda each: sizes.get(each.key, 0), _DOCUMENTS_IN_A_STEP, MAX_RECORD_BYTES
        ):
            while part:
                outcomes = await self._commit(part)
                self._outcomes.update(outcomes)
                part = part[len(outcomes) :]

    async def _commit(self, documents: list[Earlier]) -> list[_Outcome]:
        rows = [each.row for each in documents if each.row]
        lapse_keys = {row.key: self._lapse_keys(row) for row in rows}
        keys = keys_to_write([each.key for each in documents]).union(*lapse_keys.values(), *map(keys_to_reattach, rows))
        step = Commit(keys, partial(self._decide, documents, lapse_keys), sum(len(row.data) for row in rows))
        step = await preventing_orphans(self._core, self._call, step, puts=[path_in(row.key) for row in rows])
        return await self._core.store.commit(step.keys, step.decide, step.size)

    def _lapse_keys(self, row: Row) -> list[str]:
        """The keys of the Lapses that could concern a document."""
        keys, names = [tie_lapse_key(row.key, row.order)], path_in(row.key).names
        for pattern in self._account_paths:
            if len(pattern) <= len(names):
                filled = [
                    own if USER_ID_PLACEHOLDER in name else name for name, own in zip(pattern, names, strict=False)
                ]
                if all(name == own or name.startswith("{") for name, own in zip(filled, names, strict=False)):
                    keys.append(account_lapse_key(self._call.project.id, filled))
        return keys

    def _decide(
        self, documents: list[Earlier], lapse_keys: dict[str, list[str]], transaction: Transaction
    ) -> list[_Outcome]:
        outcomes = []
        for document in documents:
            if len(transaction.writes) >= MAX_WRITES_IN_A_STEP:
                break
            current = transaction.get(document.key)
            outcomes.append(self._outcome(transaction, document, current, lapse_keys.get(document.key, [])))
            if not self._is_dry_run:
                self._write(transaction, outcomes[-1], document.row, current)
        return outcomes

    def _outcome(self, transaction: Transaction, document: Earlier, current: Row | None, keys: list[str]) -> _Outcome:
        earlier, now = document.row, transaction.now
        has_expired = current is not None and not is_live(current, now)
        if earlier is None:
            return "deleted" if current and not has_expired else "unchanged"
        if current and not has_expired and _is_same(current, earlier):
            return "unchanged"
        lapses = (LAPSES.get(transaction, key) for key in keys)
        is_gone = (
            document.has_lapsed
            or not is_live(earlier, now)
            or (has_expired and current is not None and current.order == earlier.order)
            or any(lapse and lapse.at > self._moment for lapse in lapses)
        )
        return "skipped" if is_gone or not can_reattach(transaction, current, earlier) else "restored"

    def _write(self, transaction: Transaction, outcome: _Outcome, earlier: Row | None, current: Row | None) -> None:
        if outcome == "deleted" and current:
            remove(transaction, current, self._author, "rewind")
        elif outcome == "restored" and earlier:
            # Version 0.1 kept the spelling of an export that someone had edited, and queries search the stored text.
            data = msgspec.json.encode(msgspec.json.decode(earlier.data))
            restore(transaction, replace(earlier, data=data), self._author)
            reattach(transaction, earlier)


def _is_same(current: Row, earlier: Row) -> bool:
    def traits(row: Row) -> tuple[object, ...]:
        return row.order, row.created_at, row.deadline, row.file, len(row.data)

    return traits(current) == traits(earlier) and _sorted(current.data) == _sorted(earlier.data)


def _sorted(data: bytes) -> bytes:
    """The order of an object's keys makes no difference, but that between 1 and true does."""
    return msgspec.json.encode(msgspec.json.decode(data), order="sorted")
