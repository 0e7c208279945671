"""Which logins have ended, and whose roles or claims have changed.

A logout is a record with a time, for one login or for all of a user's. A token carries the user's time, its epoch, as
it was when the login began, and is void once the stored one is later. So no two clocks are compared. In the same way a
token carries a revision, and once the stored one is later, the stored roles and claims stand in for the token's.

Each process remembers what it has looked up, and polls for new records.
"""

import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from rbs_core.auth.user_tokens import REFRESH_SECONDS
from rbs_core.coordination.broadcast_log import BroadcastLog, Entry, entry_order
from rbs_core.model import clock
from rbs_core.model.caller import Caller
from rbs_core.model.errors import AuthFailed
from rbs_core.model.recently_used import RecentlyUsed
from rbs_core.storage.interfaces import Store
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import Transaction

# A process that is further behind than this catches up before it accepts a user's token.
MAX_LAG_SECONDS = 0.9
# By then every token that a record voids or outdates has expired.
KEPT_FOR = REFRESH_SECONDS * clock.SECOND + clock.DAY
MAX_REMEMBERED = 50_000
# So many bytes of claims take the room of one more remembered record.
_BYTES_IN_A_RECORD = 500


class Logout(Entry):
    """The latest logout under its key: the project's id, the user's id and, for a single login, that login's id.

    A user's record also holds the latest change of their roles and claims. Each time is 0 if there was none.
    """

    at: int
    # The one login that the logout at `at` left alone.
    spared_login_id: str = ""
    # The time of the latest change.
    revision: int = 0
    roles: tuple[str, ...] = ()
    claims_json: bytes = b""


LOGOUTS = Table(
    "logout", Logout, order=entry_order, expires_at=lambda logout: max(logout.at, logout.revision) + KEPT_FOR
)

_NO_LOGOUT = Logout(0, 0)

Callback = Callable[[], None]


class Logouts:
    """Ends and changes logins, and tells whether one has ended or changed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.broadcast_log = BroadcastLog(store, "logouts", LOGOUTS, self._remember)
        self._known: RecentlyUsed[str, Logout] = RecentlyUsed(
            MAX_REMEMBERED, size_of=lambda logout: 1 + len(logout.claims_json) // _BYTES_IN_A_RECORD
        )
        # By a record's key: each watch's `on_logout`, with its user and its `on_change`.
        self._watchers: dict[str, dict[Callback, tuple[Caller, Callback]]] = {}

    async def check(self, project_id: str, user: Caller) -> Caller:
        """Refuses a user whose login has ended. Gives `user` itself, or a copy with their new roles and claims."""
        if time.monotonic() > self.broadcast_log.known_until + MAX_LAG_SECONDS:
            await self.broadcast_log.poll()
        user_key, login_key = _keys(project_id, user.user_id, user.login_id)
        of_user, of_login = self._known.get(user_key), self._known.get(login_key)
        if of_user is _NO_LOGOUT and of_login is _NO_LOGOUT:
            return user
        if of_user is None or of_login is None:
            of_user, of_login = await self._look_up(user_key), await self._look_up(login_key)
        if of_login.at or self._ends(of_user, user):
            raise AuthFailed("the token was revoked by a logout")
        if not self._outdates(of_user, user):
            return user
        claims = msgspec.json.decode(of_user.claims_json)
        return replace(user, identity=of_user.roles[0], roles=of_user.roles, claims=claims, revision=of_user.revision)

    def watch(self, project_id: str, user: Caller, on_logout: Callback, on_change: Callback) -> None:
        """Until `unwatch`, calls `on_logout` when the login ends, and `on_change` when its roles or claims change."""
        user_key, login_key = _keys(project_id, user.user_id, user.login_id)
        self._watchers.setdefault(user_key, {})[on_logout] = user, on_change
        # Any logout of the login itself ends it, whatever the user's epoch.
        self._watchers.setdefault(login_key, {})[on_logout] = replace(user, epoch=0), on_change

    def unwatch(self, project_id: str, user: Caller, on_logout: Callback) -> None:
        """Undoes `watch`."""
        for key in _keys(project_id, user.user_id, user.login_id):
            del self._watchers[key][on_logout]
            if not self._watchers[key]:
                del self._watchers[key]

    async def state_of(self, project_id: str, user_id: str) -> Logout:
        """The epoch and revision for a new login. It reads the store, so that a login right after a logout works."""
        return await self._look_up(_user_key(project_id, user_id))

    async def epoch_of(self, project_id: str, user_id: str) -> int:
        """The epoch for a new login."""
        return (await self.state_of(project_id, user_id)).at

    async def end_login(self, project_id: str, user: Caller) -> None:
        """Voids the tokens of the login that `user` came from."""
        await self._end(_keys(project_id, user.user_id, user.login_id)[1])

    async def end_all_logins(self, project_id: str, user_id: str) -> None:
        """Voids every token that the user has so far."""
        await self._end(_user_key(project_id, user_id))

    def keys_for(self, project_id: str, user_id: str) -> list[str]:
        """What a transaction must load for the methods that end in `_in`."""
        return self.broadcast_log.keys_for(_user_key(project_id, user_id))

    def key_to_check(self, project_id: str, user_id: str) -> str:
        """The one of `keys_for` that `state_in` and `check_in` need."""
        return _user_key(project_id, user_id)

    def state_in(self, transaction: Transaction, project_id: str, user_id: str) -> Logout:
        """As `state_of`, in a transaction."""
        return LOGOUTS.get(transaction, _user_key(project_id, user_id)) or _NO_LOGOUT

    def check_in(self, transaction: Transaction, project_id: str, user: Caller) -> None:
        """Refuses a user whose logins were all ended after their token was checked."""
        if self._ends(self.state_in(transaction, project_id, user.user_id), user):
            raise AuthFailed("the token was revoked by a logout")

    def end_logins_in(self, transaction: Transaction, project_id: str, user_id: str, spared_login_id: str = "") -> None:
        """Voids every token that the user has so far, but for those of one login."""
        self._end_in(transaction, _user_key(project_id, user_id), spared_login_id)

    def change_logins_in(
        self, transaction: Transaction, project_id: str, user_id: str, roles: tuple[str, ...], claims: dict[str, Any]
    ) -> None:
        """Has every token that the user has so far judged by these roles and claims."""
        earlier = self.state_in(transaction, project_id, user_id)
        revision = max(transaction.now, earlier.revision + 1)
        changed = replace(earlier, revision=revision, roles=roles, claims_json=msgspec.json.encode(claims))
        self._post(transaction, _user_key(project_id, user_id), changed)

    async def _end(self, key: str) -> None:
        await self._store.commit(self.broadcast_log.keys_for(key), lambda transaction: self._end_in(transaction, key))

    def _end_in(self, transaction: Transaction, key: str, spared_login_id: str = "") -> None:
        earlier = LOGOUTS.get(transaction, key) or _NO_LOGOUT
        ended = replace(earlier, at=max(transaction.now, earlier.at + 1), spared_login_id=spared_login_id)
        # With no login left, nothing needs the roles and claims, and a deleted account's must not linger.
        self._post(transaction, key, ended if spared_login_id else replace(ended, roles=(), claims_json=b""))

    def _post(self, transaction: Transaction, key: str, logout: Logout) -> None:
        self.broadcast_log.add(transaction, key, lambda _, position: replace(logout, position=position))

    def _ends(self, logout: Logout, user: Caller) -> bool:
        return logout.at > user.epoch and logout.spared_login_id != user.login_id and self._is_kept(logout.at)

    def _outdates(self, logout: Logout, user: Caller) -> bool:
        # An anonymous user has proved nothing, even if an account has since been given their id.
        is_later = logout.revision > user.revision
        return is_later and bool(logout.roles) and not user.anonymous and self._is_kept(logout.revision)

    def _is_kept(self, moment: int) -> bool:
        """A process may remember a record that the store has dropped, and that later logins know nothing of."""
        return moment > self._store.now() - KEPT_FOR

    async def _look_up(self, key: str) -> Logout:
        return self._remember(key, await LOGOUTS.read(self._store, key) or _NO_LOGOUT)

    def _remember(self, key: str, logout: Logout) -> Logout:
        """Keeps the later record, as a look-up that began before a logout may end after the poll that brought it."""
        latest = max(logout, self._known.get(key) or logout, key=lambda each: each.position)
        self._known.put(key, latest)
        for on_logout, (user, on_change) in list(self._watchers.get(key, {}).items()):
            if self._ends(latest, user):
                on_logout()
            elif self._outdates(latest, user):
                on_change()
        return latest


def _user_key(project_id: str, user_id: str) -> str:
    return LOGOUTS.key(project_id, user_id)


@lru_cache(maxsize=MAX_REMEMBERED // 4)
def _keys(project_id: str, user_id: str, login_id: str) -> tuple[str, str]:
    return _user_key(project_id, user_id), LOGOUTS.key(project_id, user_id, login_id)
