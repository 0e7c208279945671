"""No mailed code or name is used twice, and no withdrawn role stays at work."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from math import inf
from random import Random
from time import monotonic

from msgspec import Struct

from torture.client import Unanswered, all_of
from torture.core import Core
from torture.features.feature import Feature, Operation
from torture.history import History, Logout, Use
from torture.project import MEMBER
from torture.revocations import objections_to
from torture.timeline import clock_error
from torture.versions import Documents

CODE_SECONDS = 600
TOKEN_SECONDS = 900
_MAIL_SECONDS = 3


class Code(Struct):
    """The only code that its address was sent."""

    counted_as = "mailed codes"

    email: str
    began: float
    # When SEND_CODE was acknowledged.
    ended: float = inf
    digits: str = ""
    # Of the sign-ins with it. The others were refused.
    accepted: int = 0
    unanswered: int = 0
    first_refused_at: float = inf


class Claim(Struct):
    """An attempt to make an account with a username. No account ever gives its name up."""

    counted_as = "claims of names"

    name: str
    user_id: str
    status: int | None = None


class Account(Struct):
    """As it is listed at the end."""

    user_id: str
    name: str


class Withdrawal(Struct):
    """A role that was taken from an account. A use is accepted if the role's permission let it pass."""

    counted_as = "withdrawn roles"

    logout: Logout
    signed_in_at: float
    # When its token first got a 401.
    expired_at: float = inf


class Accounts(Feature):
    @cached_property
    def _tokens(self) -> dict[str, str]:
        return {}

    def operations(self) -> dict[Operation, float]:
        return {self._sign_in: 0.5, self._try_a_code_again: 0.5, self._compete_for_a_name: 0.5, self._use_a_role: 1}

    def is_warm(self) -> bool:
        withdrawals = self._history.all(Withdrawal)
        return bool(self._history.all(Claim)) and any(len(each.logout.uses) > 1 for each in withdrawals)

    async def probe(self, core: Core) -> None:
        await self._claim(core, next(self._names))

    async def read_the_end(self) -> None:
        for code in self._history.all(Code):
            self._read_the_mail(code)
        found = await self._client.pages(self._cores[0], "LIST_ACCOUNTS", {}, as_admin=True)
        self._history.replace(Account, [Account(each["userId"], each["email"] or each["username"]) for each in found])

    async def _sign_in(self, random: Random, cores: Sequence[Core]) -> None:
        """Two sign-ins race with one code. The winner then loses a role."""
        code = self._history.add(Code(f"{next(self._names)}@torture.test", monotonic()))
        await self._client.send(cores[0], "SEND_CODE", {"email": code.email})
        code.ended = monotonic()
        while not self._read_the_mail(code):
            if monotonic() > code.ended + _MAIL_SECONDS:
                return
            await asyncio.sleep(0.1)
        await all_of(self._try(code, cores), self._try(code, cores[::-1]))

    def _read_the_mail(self, code: Code) -> bool:
        for text in self._facilities.mailbox.mails.get(code.email, ()):
            [code.digits] = re.findall(r"\d{8}", text)
        return bool(code.digits)

    async def _try_a_code_again(self, random: Random, cores: Sequence[Core]) -> None:
        if (codes := self._history.all(Code)[-30:]) and self._read_the_mail(code := random.choice(codes)):
            await self._try(code, cores)

    async def _try(self, code: Code, cores: Sequence[Core]) -> None:
        began, payload = monotonic(), {"email": code.email, "code": code.digits}
        code.unanswered += 1
        reply = await self._client.send(cores[0], "SIGN_IN", payload, token=None, also=[403])
        code.unanswered -= 1
        if reply.status == 403:
            code.first_refused_at = min(code.first_refused_at, monotonic())
            return
        code.accepted += 1
        if code.accepted == 1:
            self._tokens[reply.response["userId"]] = reply.response["accessToken"]
            await self._withdraw(Withdrawal(Logout(reply.response["userId"], cores[0].name), began), cores)

    async def _withdraw(self, withdrawal: Withdrawal, cores: Sequence[Core]) -> None:
        logout = self._history.add(withdrawal).logout
        # So that another process remembers the role.
        with suppress(Unanswered):
            await self._use(cores[-1], withdrawal)
        logout.began = monotonic()
        await self._client.admin(cores[0], "PUT_ACCOUNT", {"userId": logout.user_id, "roleNames": [MEMBER]})
        logout.ended = monotonic()
        await self._use(cores[0], withdrawal)

    async def _use_a_role(self, random: Random, cores: Sequence[Core]) -> None:
        if withdrawals := self._history.all(Withdrawal):
            await self._use(cores[0], random.choice(withdrawals[-5:] if random.random() < 0.5 else withdrawals))

    async def _use(self, core: Core, withdrawal: Withdrawal) -> None:
        began, token = monotonic(), self._tokens[withdrawal.logout.user_id]
        reply = await self._client.send(core, "DOCUMENT", {"path": "/none/none"}, token=token, also=[401, 403, 404])
        if reply.status == 401:
            withdrawal.expired_at = min(withdrawal.expired_at, monotonic())
        else:
            withdrawal.logout.uses.append(Use(core.name, began, monotonic(), reply.status != 403))

    async def _compete_for_a_name(self, random: Random, cores: Sequence[Core]) -> None:
        claims = self._history.all(Claim)[-30:]
        name = random.choice(claims).name if claims and random.random() < 0.3 else next(self._names)
        await all_of(self._claim(cores[0], name), self._claim(cores[-1], name))

    async def _claim(self, core: Core, name: str) -> None:
        claim = self._history.add(Claim(name, next(self._names)))
        reply = await self._client.admin(core, "PUT_ACCOUNT", {"userId": claim.user_id, "username": name}, also=[409])
        claim.status = reply.status


def codes_are_good_once(history: History, documents: Documents) -> Iterator[str]:
    def may_have_expired(code: Code, by: float) -> bool:
        # The clocks of two processes may be wrong in opposite directions.
        return by - code.began + 2 * clock_error(history.faults, code.began, by) >= CODE_SECONDS

    emails = {account.name for account in history.all(Account)}
    for code in history.all(Code):
        if code.accepted > 1:
            yield f"the code of {code.email} was accepted {code.accepted} times"
        if code.accepted and code.email not in emails:
            yield f"{code.email} signed in, and has no account"
        is_unused = not code.accepted and not code.unanswered
        if is_unused and code.first_refused_at < inf and not may_have_expired(code, code.first_refused_at):
            yield f"the code of {code.email} was refused, though nobody had used it"
        if code.ended < inf and not code.digits and not may_have_expired(code, history.stopped_at):
            yield f"the code of {code.email} was acknowledged and never mailed"


def names_are_unique(history: History, documents: Documents) -> Iterator[str]:
    holders = defaultdict(set)
    for account in history.all(Account):
        holders[account.name].add(account.user_id)
    for name, count in Counter(account.name for account in history.all(Account)).items():
        if count > 1:
            yield f"{count} accounts have the name {name}"
    for claim in history.all(Claim):
        if claim.status == 200 and claim.user_id not in holders[claim.name]:
            yield f"{claim.user_id} was given the name {claim.name}, and does not have it"
        if claim.status == 409 and (claim.user_id in holders[claim.name] or not holders[claim.name]):
            yield f"{claim.user_id} was refused the name {claim.name}, though no other account had it"


def withdrawn_roles_stop_working(history: History, documents: Documents) -> Iterator[str]:
    for withdrawal in history.all(Withdrawal):
        yield from objections_to(withdrawal.logout, "a role")
        began, ended = withdrawal.signed_in_at, withdrawal.expired_at
        if ended - began < TOKEN_SECONDS - 1 and not clock_error(history.faults, began, ended):
            yield f"the token of {withdrawal.logout.user_id} got a 401, though only a role was withdrawn"
