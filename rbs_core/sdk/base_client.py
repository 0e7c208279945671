"""The calls that the async client and the blocking one share."""

from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from typing import Any, Self, Unpack

import jwt

from rbs_core.sdk.accounts import Accounts
from rbs_core.sdk.actions import SendOptions
from rbs_core.sdk.async_calls import LongCall
from rbs_core.sdk.backups import Backups
from rbs_core.sdk.credentials import UserCredentials
from rbs_core.sdk.dead_letters import DeadLetters
from rbs_core.sdk.errors import AuthFailed
from rbs_core.sdk.files import Files
from rbs_core.sdk.history import History
from rbs_core.sdk.live import LiveSocket
from rbs_core.sdk.loading import Loading
from rbs_core.sdk.queries import OrderBy, Where, query_payload
from rbs_core.sdk.scheduling import Scheduling
from rbs_core.sdk.values import Event, Tokens
from rbs_core.sdk.watches import Watch


class BaseClient(Loading, Files, Accounts, Backups, DeadLetters, History, Scheduling):
    """Every call of the async client. The blocking client runs these same ones in another thread."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *details: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Waits for what was sent and forgotten, and ends the iterators of watches, messages and events."""
        await self.connection.close()

    @property
    def token(self) -> str:
        return self.connection.credentials.token()

    @property
    def tokens(self) -> Tokens | None:
        return self._user.tokens

    @property
    def user_id(self) -> str:
        """Empty until a user has signed in."""
        return str(jwt.decode(self.token, options={"verify_signature": False})["userId"]) if self.tokens else ""

    async def sign_in_anonymously(self) -> None:
        self._user.set(
            await self.connection.sign_in("anonymous-auth", {"projectId": self.connection.options.project_id})
        )

    async def sign_in(self, custom_token: str) -> None:
        self._user.set(await self.connection.sign_in("auth", {"customToken": custom_token}))

    async def sign_in_with_id_token(self, id_token: str) -> None:
        exchanged = await self._send_without_token("EXCHANGE_ID_TOKEN", {"idToken": id_token})
        await self.sign_in(exchanged["customToken"])

    async def sign_out(self, *, everywhere: bool = False) -> None:
        user = self._user
        try:
            await self.send("LOGOUT_USER", {"allTokens": everywhere})
        except AuthFailed:
            # This login has already ended, so it cannot end the others.
            if everywhere:
                raise
        user.set(None)

    async def custom_token(self, user_id: str, roles: Sequence[str], claims: Mapping[str, Any] | None = None) -> str:
        """For a service or the admin: a token with which that user signs in."""
        wanted = {"userId": user_id, "roleNames": roles, "claims": claims or {}}
        return str((await self.send("GENERATE_CUSTOM_TOKEN", wanted))["customToken"])

    async def push(self, user_id: str, message: Any) -> None:
        """To the user's sockets that are open now."""
        await self.send("SEND_TO_SOCKET", {"userId": user_id, "message": message})

    async def reload(self) -> None:
        """For the admin: returns once every process serves its configuration folder as it is now."""
        await self.send("rbs.admin.request.RELOAD", retries=0)

    async def start(self, action: str, payload: Any = None, **options: Unpack[SendOptions]) -> LongCall:
        """Sends a request, and returns once core has taken it on."""
        if ".get." in action or ".event." in action:
            raise ValueError(f"only a request can be an async call, and {action} is none")
        options["headers"] = {**options.get("headers", {}), "prefer": "respond-async"}
        return self.long_call((await self._exchange(action, payload, options)).decode(dict[str, str])["resultId"])

    def long_call(self, result_id: str) -> LongCall:
        """One that this caller started before."""
        return LongCall(self, result_id)

    def watch(
        self,
        path: str,
        where: Where | None = None,
        *,
        order_by: OrderBy = "",
        descending: bool = False,
        limit: int | None = None,
    ) -> Watch:
        """Follows a document, or a query's result. With `order_by` and `limit`, it follows the first so many."""
        self._require_a_user()
        return Watch(self.connection, query_payload(path, where, order_by, descending, limit=limit))

    async def connections(self) -> AsyncGenerator[str, None]:
        """Keeps a socket open, and gives its id each time that it connects, for a put's `while_connected`."""
        async with aclosing(self._frames("ready", None)) as source:
            async for frame in source:
                yield frame["connectionId"]

    async def messages(self, *, on_connect: Callable[[], object] | None = None) -> AsyncGenerator[Any, None]:
        """What is pushed to the user once iteration has begun. Core keeps none while the connection is lost.

        `on_connect` is called each time that messages begin to arrive, which is when to read what was missed.
        """
        async with aclosing(self._frames("message", on_connect)) as source:
            async for frame in source:
                yield frame["message"]

    async def events(self, *, on_connect: Callable[[], object] | None = None) -> AsyncGenerator[Event, None]:
        """As `messages`, for the events that name this user, and that one of their roles receives."""
        async with aclosing(self._frames("event", on_connect)) as source:
            async for frame in source:
                yield Event(frame["action"], frame["payload"])

    async def _frames(self, kind: str, on_connect: Callable[[], object] | None) -> AsyncGenerator[dict[str, Any], None]:
        self._require_a_user()
        async with aclosing(LiveSocket(self.connection).frames()) as source:
            async for frame in source:
                if frame["type"] == kind:
                    yield frame
                elif frame["type"] == "ready" and on_connect:
                    on_connect()

    @property
    def _user(self) -> UserCredentials:
        return self._require_a_user()
