"""The calls of each kind of work on one server, and the documents that they need."""

import random
from dataclasses import replace
from typing import Any, cast

from benchmarks.contenders.workload import (
    CARDS,
    PAGE,
    REPORTS,
    USERS,
    BatchingContender,
    Contender,
    Stored,
    new_client,
    note,
    report,
    send,
    store,
)
from benchmarks.load import ANY_NUMBER, Mix, Target

BATCH = 50

_FOLDERS = [f"folder{number}" for number in range(5)]
_CARD_OWNER = 0
_SCANNED_TITLES = 20


class Calls:
    """The load only looks for one text in each reply, so a reply of each kind is first checked in full."""

    def __init__(self, contender: Contender, cards: int) -> None:
        self._contender = contender
        self._ranks = range(cards // len(_FOLDERS))
        self._report = report()
        self._reports = store(contender, [(user, REPORTS, self._report) for user in range(len(USERS))])
        self._store_cards()

    def reads(self) -> Mix:
        return self._contender.reads

    def creates(self) -> Mix:
        return self._contender.creates

    def pages(self) -> Mix:
        top = list(self._ranks[::-1][:PAGE])
        targets = [self._contender.find_cards(_CARD_OWNER, "folder", folder, by_rank=True) for folder in _FOLDERS]
        found = [(card["folder"], card["rank"]) for card in self._fetch(targets[0])]
        self._require(found == [(_FOLDERS[0], rank) for rank in top], "a page")
        return _expecting(f'"rank":{top[-1]}', targets)

    def scans(self) -> Mix:
        """Each finds one card in every folder."""
        titles = [_title_of(rank) for rank in self._ranks[:_SCANNED_TITLES]]
        targets = [self._contender.find_cards(_CARD_OWNER, "title", title) for title in titles]
        found = sorted((card["folder"], card["title"]) for card in self._fetch(targets[0]))
        self._require(found == [(folder, titles[0]) for folder in _FOLDERS], "a scan")
        return _expecting(_FOLDERS[-1], targets)

    def large_reads(self) -> Mix:
        items = self._report["items"]
        targets = [self._contender.read(document) for document in self._reports]
        self._require(self._fetch(targets[0])[0]["items"] == items, "a large read")
        return _expecting(items[-1]["remark"], targets)

    def updates(self) -> Mix:
        return self._updates_of(self._contender.stored_notes)

    def large_updates(self) -> Mix:
        return self._updates_of(self._reports)

    def batches(self) -> Mix:
        contender = cast(BatchingContender, self._contender)
        return Mix([contender.create_all(user, [note() for _ in range(BATCH)]) for user in range(len(USERS))])

    def _store_cards(self) -> None:
        cards = [
            note() | {"folder": folder, "rank": rank, "title": _title_of(rank)}
            for folder in _FOLDERS
            for rank in self._ranks
        ]
        # So that the order of storage is not that of the index.
        random.Random(0).shuffle(cards)
        store(self._contender, [(_CARD_OWNER, CARDS, card) for card in cards])

    def _updates_of(self, documents: list[Stored]) -> Mix:
        """Each call sets a new value, as a database may skip a write that changes nothing."""
        read, change = self._contender.read(documents[0]), {"title": "Changed"}
        [before] = self._fetch(read)
        with new_client() as http:
            send(http, self._contender.update(documents[0], change))
        [after] = self._fetch(read)
        self._require(all(after.get(field) == (before | change).get(field) for field in self._report), "an update")
        targets = [self._contender.update(document, {"title": f"Revision {ANY_NUMBER}"}) for document in documents]
        return Mix(targets, numbers=10 ** len(ANY_NUMBER))

    def _fetch(self, target: Target) -> list[dict[str, Any]]:
        with new_client() as http:
            return self._contender.data_in(send(http, target))

    def _require(self, is_right: bool, work: str) -> None:
        if not is_right:
            raise SystemExit(f"{self._contender.name} gave a wrong result for {work}.")


def _title_of(rank: int) -> str:
    return f"Card {rank}"


def _expecting(text: str, targets: list[Target]) -> Mix:
    return Mix([replace(target, expected=text) for target in targets])
