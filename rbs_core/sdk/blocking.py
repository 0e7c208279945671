"""The client without `await`. Each call runs the async one on an event loop in another thread."""

import asyncio
import functools
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Generator, Mapping
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from rbs_core.sdk.actions import SendOptions
from rbs_core.sdk.async_calls import LongCall
from rbs_core.sdk.base_client import BaseClient
from rbs_core.sdk.queries import OrderBy, Where
from rbs_core.sdk.values import Document, Result, Tokens, Update
from rbs_core.sdk.watches import Watch

P = ParamSpec("P")
T = TypeVar("T")

_LOOPS: dict[int, asyncio.AbstractEventLoop] = {}


def background_loop(process_id: int) -> asyncio.AbstractEventLoop:
    """One for each process, as a thread does not outlast a fork."""
    if process_id not in _LOOPS:
        loop = asyncio.new_event_loop()
        # Of threads that come at once, one wins. A lock could be left held by a fork.
        if _LOOPS.setdefault(process_id, loop) is loop:
            threading.Thread(target=loop.run_forever, name="rbs-core client", daemon=True).start()
        else:
            loop.close()
    return _LOOPS[process_id]


def wait_for(loop: asyncio.AbstractEventLoop, work: Awaitable[T]) -> T:
    async def run() -> T:
        return await work

    if _running_loop() is loop:
        raise RuntimeError("a blocking call would wait for its own event loop; use the async client here")
    future = asyncio.run_coroutine_threadsafe(run(), loop)
    try:
        return future.result()
    finally:
        future.cancel()


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _call(
    method: Callable[Concatenate[BaseClient, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    @functools.wraps(method)
    def call(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return wait_for(self._loop, method(self._client, *args, **kwargs))

    return call


def _iteration(
    method: Callable[Concatenate[BaseClient, P], AsyncIterator[T]],
) -> Callable[Concatenate["Client", P], Generator[T, None, None]]:
    @functools.wraps(method)
    def iterate(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        items: Any = method(self._client, *args, **kwargs)
        try:
            while True:
                yield wait_for(self._loop, anext(items))
        except StopAsyncIteration:
            return
        except GeneratorExit:
            asyncio.run_coroutine_threadsafe(items.aclose(), self._loop)
            raise

    return iterate


class BlockingLongCall:
    def __init__(self, call: LongCall, loop: asyncio.AbstractEventLoop) -> None:
        self._call = call
        self._loop = loop
        self.result_id = call.result_id

    def poll(self) -> list[Result] | None:
        return wait_for(self._loop, self._call.poll())

    def wait(self) -> list[Result]:
        return wait_for(self._loop, self._call.wait())

    def response(self) -> Any:
        return wait_for(self._loop, self._call.response())

    def notified(self) -> list[Result]:
        return wait_for(self._loop, self._call.notified())


class BlockingWatch:
    """A Watch without `await`. One thread may iterate while another syncs or closes it."""

    def __init__(self, watch: Watch, loop: asyncio.AbstractEventLoop) -> None:
        self._watch = watch
        self._loop = loop

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Update:
        update = wait_for(self._loop, anext(self._watch, None))
        if update is None:
            raise StopIteration
        return update

    @property
    def pagination_token(self) -> str | None:
        return self._watch.pagination_token

    def sync(self) -> list[Document]:
        return wait_for(self._loop, self._watch.sync())

    def extend(self, limit: int) -> list[Document]:
        return wait_for(self._loop, self._watch.extend(limit))

    def close(self) -> None:
        wait_for(self._loop, self._watch.aclose())


class Client:
    def __init__(self, client: BaseClient, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self._client = client
        self._own_loop = loop

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    @property
    def _loop(self) -> asyncio.AbstractEventLoop:
        return self._own_loop or background_loop(os.getpid())

    @property
    def token(self) -> str:
        return self._client.token

    @property
    def tokens(self) -> Tokens | None:
        return self._client.tokens

    @property
    def user_id(self) -> str:
        return self._client.user_id

    def with_headers(self, headers: Mapping[str, str]) -> "Client":
        return Client(self._client.with_headers(headers), self._own_loop)

    def start(self, action: str, payload: Any = None, **options: Unpack[SendOptions]) -> BlockingLongCall:
        return BlockingLongCall(wait_for(self._loop, self._client.start(action, payload, **options)), self._loop)

    def long_call(self, result_id: str) -> BlockingLongCall:
        return BlockingLongCall(self._client.long_call(result_id), self._loop)

    def watch(
        self,
        path: str,
        where: Where | None = None,
        *,
        order_by: OrderBy = "",
        descending: bool = False,
        limit: int | None = None,
    ) -> BlockingWatch:
        watch = self._client.watch(path, where, order_by=order_by, descending=descending, limit=limit)
        return BlockingWatch(watch, self._loop)

    close = _call(BaseClient.close)
    send = _call(BaseClient.send)
    send_all = _call(BaseClient.send_all)
    send_and_forget = _call(BaseClient.send_and_forget)
    publish = _call(BaseClient.publish)
    schedule_event = _call(BaseClient.schedule_event)
    cancel_event = _call(BaseClient.cancel_event)
    push = _call(BaseClient.push)
    sign_in = _call(BaseClient.sign_in)
    sign_in_anonymously = _call(BaseClient.sign_in_anonymously)
    sign_in_with_id_token = _call(BaseClient.sign_in_with_id_token)
    sign_out = _call(BaseClient.sign_out)
    custom_token = _call(BaseClient.custom_token)
    send_code = _call(BaseClient.send_code)
    sign_up = _call(BaseClient.sign_up)
    sign_in_with_code = _call(BaseClient.sign_in_with_code)
    sign_in_with_password = _call(BaseClient.sign_in_with_password)
    begin_oauth = _call(BaseClient.begin_oauth)
    sign_in_with_oauth = _call(BaseClient.sign_in_with_oauth)
    my_account = _call(BaseClient.my_account)
    update_my_account = _call(BaseClient.update_my_account)
    delete_my_account = _call(BaseClient.delete_my_account)
    begin_otp = _call(BaseClient.begin_otp)
    confirm_otp = _call(BaseClient.confirm_otp)
    remove_otp = _call(BaseClient.remove_otp)
    put_account = _call(BaseClient.put_account)
    get_account = _call(BaseClient.get_account)
    delete_account = _call(BaseClient.delete_account)
    list_accounts = _iteration(BaseClient.list_accounts)
    list_backups = _call(BaseClient.list_backups)
    back_up = _call(BaseClient.back_up)
    reload = _call(BaseClient.reload)
    dead_letters = _iteration(BaseClient.dead_letters)
    retry_dead_letter = _call(BaseClient.retry_dead_letter)
    retry_all_dead_letters = _call(BaseClient.retry_all_dead_letters)
    delete_dead_letter = _call(BaseClient.delete_dead_letter)
    history = _iteration(BaseClient.history)
    rewind = _call(BaseClient.rewind)
    load = _call(BaseClient.load)
    dump = _iteration(BaseClient.dump)
    get = _call(BaseClient.get)
    put = _call(BaseClient.put)
    update = _call(BaseClient.update)
    delete = _call(BaseClient.delete)
    delete_collection = _call(BaseClient.delete_collection)
    commit = _call(BaseClient.commit)
    count = _call(BaseClient.count)
    upload = _call(BaseClient.upload)
    download = _call(BaseClient.download)
    read_file = _call(BaseClient.read_file)
    file_url = _call(BaseClient.file_url)
    stream_file = _iteration(BaseClient.stream_file)
    list_documents = _iteration(BaseClient.list_documents)
    list_collections = _iteration(BaseClient.list_collections)
    query = _iteration(BaseClient.query)
    connections = _iteration(BaseClient.connections)
    messages = _iteration(BaseClient.messages)
    events = _iteration(BaseClient.events)
