"""A document is gone for every reader at its deadline and no sooner, and a subscriber hears of that once."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from math import inf
from random import Random
from time import time

from msgspec import Struct

from torture.core import Core
from torture.features.feature import Feature, Operation
from torture.history import Arrival, History
from torture.project import CHANGED, SESSIONS
from torture.versions import Documents

TTL_SECONDS = 1
# A clock that was wrong by more than this may put a deadline past the end of the run.
_LONGEST_WAIT_SECONDS = 10


class Look(Struct):
    action: str
    began: float
    ended: float
    is_found: bool


class Session(Struct):
    """A document that is put once, with a deadline. Its times are of the wall clock."""

    counted_as = "expiries"

    path: str
    began: float
    # Both from the acknowledgement.
    ended: float = inf
    deadline: float = inf
    looks: list[Look] = []


class Expiry(Feature):
    def operations(self) -> dict[Operation, float]:
        return {self._put_and_look: 0.7}

    def is_warm(self) -> bool:
        return sum(len(session.looks) > 1 for session in self._history.all(Session)) > 3

    async def probe(self, core: Core) -> None:
        await self._put(core)

    async def _put_and_look(self, random: Random, cores: Sequence[Core]) -> None:
        session = await self._put(cores[0])
        # The second look comes before the sweeper can.
        for moment in (session.deadline - 0.1, session.deadline + 0.002):
            await asyncio.sleep(min(moment - time(), TTL_SECONDS))
            await self._look(random.choice(cores), session, random.choice(("CONSISTENT_DOCUMENT", "COUNT_DOCUMENTS")))

    async def _put(self, core: Core) -> Session:
        session = self._history.add(Session(f"{SESSIONS}/{next(self._names)}", time()))
        payload = {"path": session.path, "data": {}, "ttlInSeconds": TTL_SECONDS}
        meta = (await self._client.send(core, "PUT_DOCUMENT", payload)).response
        session.ended, session.deadline = time(), datetime.fromisoformat(meta["expiresAt"]).timestamp()
        return session

    async def _look(self, core: Core, session: Session, action: str) -> None:
        began = time()
        if action == "COUNT_DOCUMENTS":
            query = {"path": SESSIONS, "where": {"_documentKey": {"EQ": session.path.rpartition("/")[2]}}}
            is_found = (await self._client.send(core, action, query)).response["count"] > 0
        else:
            is_found = (await self._client.send(core, action, {"path": session.path}, also=[404])).status == 200
        session.looks.append(Look(action, began, time(), is_found))


def documents_go_at_their_deadlines(history: History, documents: Documents) -> Iterator[str]:
    for session in history.all(Session):
        put_at = session.deadline - TTL_SECONDS
        if session.ended < inf and (
            history.is_early(put_at, session.began, session.began, session.ended)
            or history.is_early(session.ended, put_at, session.began, session.ended)
        ):
            yield f"{session.path} got a deadline that is not {TTL_SECONDS} s after its put"
        for look in session.looks:
            if look.is_found and history.is_early(session.deadline, look.began, look.began, look.ended):
                yield f"{look.action} found {session.path} {look.began - session.deadline:.3f} s after its deadline"
            if not look.is_found and history.is_early(look.ended, session.deadline, session.began, look.ended):
                may_be_old = history.may_be_stale(look.began - history.epoch, look.ended - history.epoch)
                if look.action == "CONSISTENT_DOCUMENT" or not may_be_old:
                    yield f"{look.action} missed {session.path} before its deadline"


def expiries_are_heard_once(history: History, documents: Documents) -> Iterator[str]:
    changes: dict[str, dict[str, Arrival]] = defaultdict(dict)
    for arrival in history.arrivals:
        if arrival.action == CHANGED:
            changes[arrival.payload["path"]].setdefault(arrival.delivery_id, arrival)
    for session in history.all(Session):
        heard = list(changes[session.path].values())
        types = [arrival.payload["type"] for arrival in heard]
        if types == ["CREATED", "DELETED"]:
            if heard[1].payload["changedBy"] is not None:
                yield f"the expiry of {session.path} names an author"
            deadline = session.deadline if session.ended < inf else session.began + TTL_SECONDS
            if history.is_early(heard[1].at, deadline, session.began, heard[1].at):
                yield f"the expiry of {session.path} was heard before its deadline"
        elif types == ["CREATED"]:
            if history.clock_error(session.began, min(session.ended, heard[0].at)) <= _LONGEST_WAIT_SECONDS:
                yield f"the expiry of {session.path} was never heard"
        elif types or session.ended < inf:
            yield f"of {session.path}, the subscriber heard {types}"
