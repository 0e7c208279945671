"""HTTP and sockets to one core: tokens, refusals and retries."""

import asyncio
import base64
import logging
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp
import msgspec

from rbs_core.sdk.credentials import Credentials
from rbs_core.sdk.errors import AuthFailed, RateLimited, RbsError, Unavailable, error_for
from rbs_core.sdk.values import Result, Tokens

T = TypeVar("T")

MAX_IN_BACKGROUND = 1000

_MAX_FRAME_BYTES = 32 << 20
_MAX_GET_BYTES = 2000
_LONGEST_PAUSE_SECONDS = 5.0
_HEARTBEAT_SECONDS = 10.0
_NOT_CORES = "the answer is not core's; is the URL right, and its proxy well?"


@dataclass(frozen=True)
class Options:
    url: str
    project_id: str
    headers: Mapping[str, str]
    # For each attempt.
    timeout: float
    retries: int
    logger: logging.Logger


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes

    def results(self) -> list[Result]:
        # Only a service's file is sent under a content security policy.
        media_type = self.headers.get("content-type", "").partition(";")[0].strip()
        if "content-security-policy" in self.headers and media_type != "application/json":
            return [Result("", 200, response=self.body, headers={"content-type": self.headers["content-type"]})]
        return self.decode(list[Result])

    def decode(self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self.body, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise RbsError(_NOT_CORES, self.status, "HTTP_ERROR") from None


@dataclass
class Connection:
    options: Options
    credentials: Credentials
    times_closed: int = 0
    # A session serves one loop, and a client may outlast its first: after a fork, or a second asyncio.run.
    _sessions: dict[asyncio.AbstractEventLoop, aiohttp.ClientSession] = field(default_factory=dict)
    _background: set[asyncio.Task[Any]] = field(default_factory=set)

    async def action(
        self, name: str, body: bytes, query: dict[str, str], headers: Mapping[str, str], seconds: float | None
    ) -> Response:
        path = f"/{self.credentials.route}/action/{quote(self.options.project_id, safe='')}/{quote(name, safe='')}"

        async def attempt(token: str) -> Response:
            sent = {**headers, "authorization": f"Bearer {token}"} if token else headers
            if ".get." in name and len(body) <= _MAX_GET_BYTES:
                data = base64.urlsafe_b64encode(body).decode()
                return await self._request("GET", path, {**query, "data": data}, sent, None, seconds)
            return await self._request("POST", path, query, sent, body, seconds)

        return await self.with_token(attempt)

    async def sign_in(self, route: str, query: dict[str, str]) -> Tokens:
        response = await self.with_retries(lambda: self._request("GET", f"/public/{route}", query, {}, None, None))
        return response.decode(Tokens)

    async def open_socket(self, path: str) -> aiohttp.ClientWebSocketResponse:
        async def attempt(token: str) -> aiohttp.ClientWebSocketResponse:
            headers = {**self.options.headers, "authorization": f"Bearer {token}"}
            url = f"{self.options.url}{path}"
            try:
                async with asyncio.timeout(self.options.timeout):
                    return await self._http().ws_connect(
                        url, headers=headers, heartbeat=_HEARTBEAT_SECONDS, max_msg_size=_MAX_FRAME_BYTES
                    )
            except aiohttp.WSServerHandshakeError as error:
                code = {401: "AUTH_FAILED", 403: "PERMISSION_DENIED", 429: "RATE_LIMITED"}.get(
                    error.status, "UNAVAILABLE"
                )
                raise error_for(f"core refused the socket at {path}", error.status, code) from None
            except (aiohttp.ClientError, OSError) as error:
                raise self.unreachable(error) from None

        return await self.with_token(attempt)

    async def open(
        self,
        method: str,
        path: str,
        query: dict[str, str],
        headers: Mapping[str, str],
        token: str,
        body: AsyncIterator[bytes] | None = None,
        *,
        asks_first: bool = False,
    ) -> aiohttp.ClientResponse:
        """One attempt that streams, with no time limit. A refusal is raised, and any other answer is left unread."""

        async def once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
            # aiohttp repeats a PUT whose connection broke, which would send only the rest of its body.
            try:
                return await send(request)
            except aiohttp.ClientError as error:
                raise self.unreachable(error) from None

        sent = {**self.options.headers, **headers, **({"authorization": f"Bearer {token}"} if token else {})}
        answer = await self._http().request(
            method,
            self.options.url + path,
            params=query,
            headers=sent,
            data=body,
            allow_redirects=False,
            expect100=asks_first,
            middlewares=(once,),
        )
        if answer.status >= 300:
            async with answer:
                raise _refusal_in(Response(answer.status, answer.headers, await answer.read()))
        return answer

    async def with_retries(self, attempt: Callable[[], Awaitable[T]], retries: int | None = None) -> T:
        for failures in range(self.options.retries if retries is None else retries):
            try:
                return await attempt()
            except (Unavailable, RateLimited) as error:
                wait = error.retry_after if isinstance(error, RateLimited) else 0
                if wait > self.options.timeout or is_lasting(error):
                    raise
                await asyncio.sleep(wait + pause_after(failures))
        return await attempt()

    def in_background(self, work: Coroutine[Any, Any, object], what: str) -> None:
        async def logged() -> None:
            try:
                await work
            except Exception as error:
                self.options.logger.error("%s failed: %s", what, error)
            except asyncio.CancelledError:
                self.options.logger.error("%s was still under way when its client closed.", what)
                raise

        if len(self._background) >= MAX_IN_BACKGROUND:
            work.close()
            raise Unavailable(f"{MAX_IN_BACKGROUND} calls are under way in the background", 503, "UNAVAILABLE")
        task = asyncio.create_task(logged())
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    async def close(self) -> None:
        if self._background:
            _, unfinished = await asyncio.wait(self._background, timeout=self.options.timeout)
            for task in unfinished:
                task.cancel()
        self.times_closed += 1
        if session := self._sessions.pop(asyncio.get_running_loop(), None):
            await session.close()

    async def with_token(self, attempt: Callable[[str], Awaitable[T]]) -> T:
        token = self.credentials.token()
        try:
            return await attempt(token)
        except AuthFailed:
            if not await self.credentials.renew(token, lambda old: self.sign_in("auth-refresh", {"refreshToken": old})):
                raise
        return await attempt(self.credentials.token())

    async def _request(
        self,
        method: str,
        path: str,
        query: dict[str, str],
        headers: Mapping[str, str],
        body: bytes | None,
        seconds: float | None,
    ) -> Response:
        sent = {"content-type": "application/json", **self.options.headers, **headers}
        try:
            async with (
                asyncio.timeout(seconds or self.options.timeout),
                self._http().request(
                    method, self.options.url + path, params=query, headers=sent, data=body, allow_redirects=False
                ) as answer,
            ):
                response = Response(answer.status, answer.headers, await answer.read())
        except (aiohttp.ClientError, OSError) as error:
            raise self.unreachable(error) from None
        if response.status >= 300:
            raise _refusal_in(response)
        return response

    def _http(self) -> aiohttp.ClientSession:
        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            self._sessions = {other: session for other, session in self._sessions.items() if not other.is_closed()}
            self._sessions[loop] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0),
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(total=None),
            )
        return self._sessions[loop]

    def unreachable(self, error: Exception) -> Unavailable:
        # The error's own text may hold the URL, and so a token.
        cause = (
            "no answer in time"
            if isinstance(error, TimeoutError)
            else getattr(error, "strerror", None) or type(error).__name__
        )
        return Unavailable(f"core cannot be reached at {self.options.url}: {cause}", 503, "UNAVAILABLE")


def is_lasting(error: Exception) -> bool:
    """Whether core says that a repeat would fail alike. Its message has the remedy."""
    return isinstance(error, Unavailable) and not error.retryable


def pause_after(failures: int) -> float:
    return min(0.1 * 2.0 ** min(failures, 10), _LONGEST_PAUSE_SECONDS) * random.uniform(0.5, 1)


def _refusal_in(response: Response) -> RbsError:
    try:
        body = msgspec.json.decode(response.body)
        error = error_for(body["message"], response.status, body["errorCode"], request_id=body["requestId"])
        if isinstance(error, Unavailable):
            error.retryable = body.get("retryable", True)
    except (ValueError, msgspec.DecodeError, KeyError, TypeError):
        code = {429: "RATE_LIMITED", 502: "UNAVAILABLE", 503: "UNAVAILABLE", 504: "UNAVAILABLE"}.get(
            response.status, "HTTP_ERROR"
        )
        error = error_for(_NOT_CORES, response.status, code)
    if isinstance(error, RateLimited) and response.headers.get("retry-after", "").isdecimal():
        error.retry_after = int(response.headers["retry-after"])
    return error
