"""Limits on mailed codes, sign-ups and guesses, which apply whatever the template's rate limits are.

A try is counted in the store before it is checked, so neither a restart nor many calls at once get more of them. One
that turns out right is given back.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from rbs_core.accounts.records import Account
from rbs_core.gateway.core import Core
from rbs_core.model import clock
from rbs_core.model.addresses import source_of
from rbs_core.model.errors import RateLimited
from rbs_core.project.call import Call
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import Transaction

_QUARTER = 15 * 60 * clock.SECOND
_HOUR = 4 * _QUARTER


@dataclass(frozen=True)
class TryLimits:
    """For one email or name, and then for one source address that is not in whiteList."""

    codes_in_15_minutes: int = 5
    codes_in_a_day: int = 20
    # Of passwords, and counted apart, of second factors. The first is for each source address.
    guesses_in_15_minutes: int = 10
    guesses_in_a_day: int = 100

    source_codes_in_an_hour: int = 60
    source_sign_ups_in_an_hour: int = 60
    source_guesses_in_an_hour: int = 300


class TryCount(Struct):
    """The tries in a window that opened with the first of them."""

    count: int
    until: int


TRY_COUNTS = Table("try-count", TryCount, expires_at=lambda count: count.until, exported=False)


@dataclass(frozen=True)
class Allowance:
    """So many tries in a window of so many milliseconds. `what` names them in a refusal."""

    key: str
    most: int
    window: int
    what: str


class Tries:
    """The allowances from which one try is taken."""

    def __init__(self, core: Core, allowances: Sequence[Allowance]) -> None:
        self._store = core.store
        self._allowances = allowances
        self.keys = [allowance.key for allowance in allowances]

    async def check(self) -> None:
        """Refuses if an allowance is used up, and counts nothing."""
        self._refuse_if_spent(await TRY_COUNTS.read_many(self._store, self.keys), self._store.now())

    async def count(self) -> None:
        """Counts one try, or refuses it."""
        await self._store.commit(self.keys, self.count_in)

    async def refund(self) -> None:
        """Gives back a try that was right."""
        await self._store.commit(self.keys, self._refund_in)

    def count_in(self, transaction: Transaction) -> None:
        """As `count`, in a transaction that has loaded `keys`."""
        counts = {key: count for key in self.keys if (count := TRY_COUNTS.get(transaction, key))}
        self._refuse_if_spent(counts, transaction.now)
        for allowance in self._allowances:
            earlier = counts.get(allowance.key) or TryCount(0, transaction.now + allowance.window)
            TRY_COUNTS.put(transaction, TryCount(earlier.count + 1, earlier.until), allowance.key)

    def _refund_in(self, transaction: Transaction) -> None:
        for key in self.keys:
            earlier = TRY_COUNTS.get(transaction, key)
            if earlier and earlier.count > 1:
                TRY_COUNTS.put(transaction, TryCount(earlier.count - 1, earlier.until), key)
            else:
                TRY_COUNTS.delete(transaction, key)

    def _refuse_if_spent(self, counts: dict[str, TryCount], now: int) -> None:
        spent = [each for each in self._allowances if each.key in counts and counts[each.key].count >= each.most]
        if spent:
            last = max(spent, key=lambda each: counts[each.key].until)
            seconds = max(1, math.ceil((counts[last.key].until - now) / clock.SECOND))
            raise RateLimited(f"too many tries: the limit is {last.most} {last.what}", retry_after_seconds=seconds)


def code_tries(core: Core, call: Call, email: str, account: Account | None) -> Tries:
    """For mailing a code to an address, whose account this is."""
    limits, subject = core.limits(TryLimits), (call.project.id, "code", email)
    what = "codes for one email"
    recent = Allowance(TRY_COUNTS.key(*subject), limits.codes_in_15_minutes, _QUARTER, f"{what} in 15 minutes")
    daily = _daily(call, subject, account, limits.codes_in_a_day, what)
    return Tries(core, [recent, daily, *_of_source(call, "codes", limits.source_codes_in_an_hour)])


def password_tries(core: Core, call: Call, name: str, account: Account | None) -> Tries:
    """For a password that is given with an email or a username, whose account this is."""
    return _guesses(core, call, "wrong passwords", name, account)


def second_factor_tries(core: Core, call: Call, account: Account) -> Tries:
    """For an authenticator app's code or a recovery code, on whichever way in."""
    return _guesses(core, call, "wrong second factors", account.user_id, account)


def sign_up_tries(core: Core, call: Call) -> Tries:
    """For making an account."""
    return Tries(core, _of_source(call, "sign-ups", core.limits(TryLimits).source_sign_ups_in_an_hour))


def _guesses(core: Core, call: Call, kind: str, name: str, account: Account | None) -> Tries:
    limits, subject = core.limits(TryLimits), (call.project.id, kind, name)
    what = f"{kind} for one name"
    key = TRY_COUNTS.key(*subject, source_of(call.request.source_ip))
    recent = Allowance(key, limits.guesses_in_15_minutes, _QUARTER, f"{what} in 15 minutes")
    daily = _daily(call, subject, account, limits.guesses_in_a_day, what)
    return Tries(core, [recent, daily, *_of_source(call, kind, limits.source_guesses_in_an_hour)])


def _daily(call: Call, subject: tuple[str, ...], account: Account | None, most: int, what: str) -> Allowance:
    """The address of the last sign-in has a count of its own, so that a stranger cannot lock the owner out."""
    source = source_of(call.request.source_ip)
    whose = source if account and account.signed_in_from == source else "others"
    return Allowance(TRY_COUNTS.key(*subject, "daily", whose), most, clock.DAY, f"{what} in a day")


def _of_source(call: Call, kind: str, most: int) -> list[Allowance]:
    address = call.request.source_ip
    if address in call.project.unlimited_networks:
        return []
    key = TRY_COUNTS.key(call.project.id, "source", kind, source_of(address))
    return [Allowance(key, most, _HOUR, f"{kind} from one source address in an hour")]
