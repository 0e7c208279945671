"""A user's socket whose frames are typed, so that no pushed message can pass for a change."""

import asyncio
from collections import deque
from collections.abc import Callable

from msgspec.structs import replace

from rbs_core.concurrency.tasks import Tasks
from rbs_core.documents.queries.runner import QueryRunner
from rbs_core.gateway.async_calls import RESULT_READY
from rbs_core.gateway.core import Core
from rbs_core.gateway.permissions import check_permission, roles_of
from rbs_core.gateway.pipeline import Gateway
from rbs_core.gateway.protocols import Endpoint
from rbs_core.gateway.sockets import Close, Socket
from rbs_core.live import frames
from rbs_core.live.feed import ChangeFeed
from rbs_core.live.frames import WatchFrame
from rbs_core.live.quota import WatchLimits, WatchQuota
from rbs_core.live.replica import WatchContext
from rbs_core.live.view import View
from rbs_core.live.watch import Watch
from rbs_core.model.action import CORE
from rbs_core.model.caller import Caller
from rbs_core.model.errors import BadRequest, Refusal, Unavailable
from rbs_core.model.jsontext import parse_json
from rbs_core.model.request import Request, new_request_id
from rbs_core.project.call import Call
from rbs_core.project.project import Project
from rbs_core.sockets.user_socket import UserSocket

WATCH = f"{CORE}.request.WATCH"
MAX_WATCHES = 100

_MAX_UNHANDLED_FRAMES = 500
_MAX_UNANSWERED_SYNCS = 1000


class LiveSocket(UserSocket):
    """One /live socket. It handles the client's frames in order, and holds its watches."""

    def __init__(self, core: Core, call: Call, on_closed: Callable[[UserSocket], None]) -> None:
        super().__init__(call, on_closed)
        self._core = core
        self._watches: dict[str | int, tuple[Watch, Call, WatchFrame]] = {}
        self._unhandled: deque[bytes] = deque()
        self._unanswered_syncs: list[str | int] = []
        self._tasks = Tasks()
        self._is_closed = False
        self.send(frames.ready(self.id))

    def opened(self, socket: Socket) -> None:
        core = self._core
        self._context = WatchContext(
            socket, core.get(ChangeFeed), core.get(WatchQuota), core.limits(WatchLimits), core.now, asyncio.Lock()
        )
        super().opened(socket)

    def push(self, message: bytes) -> None:
        self.send(frames.message(message))

    def push_event(self, action: str, payload: bytes) -> None:
        if action == RESULT_READY or any(role.receives.match(action) for role in roles_of(self.call)):
            self.send(frames.event(action, payload))

    def received(self, message: bytes) -> None:
        self._unhandled.append(message)
        if len(self._unhandled) == 1:
            self._tasks.start(self._handle_in_order())
        elif len(self._unhandled) > _MAX_UNHANDLED_FRAMES:
            self.close(Close.OVER_A_LIMIT, "frames come faster than they can be handled")

    def review(self) -> None:
        """Checks each watch again, after the project's configuration has changed."""
        for watch, call, frame in list(self._watches.values()):
            call.project = self.call.project
            try:
                check_permission(call)
                watch.change_view(self._view(call, frame))
            except Refusal as refusal:
                watch.refuse(refusal)

    def closed(self) -> None:
        self._is_closed = True
        for watch, _, _ in list(self._watches.values()):
            watch.end()
        super().closed()

    async def _handle_in_order(self) -> None:
        while self._unhandled and not self._is_closed:
            try:
                await self._handle(frames.parse_frame(parse_json(self._unhandled[0])))
            except Refusal as refusal:
                self.send(frames.error(frames.id_in(self._unhandled[0]), refusal))
            self._unhandled.popleft()

    async def _handle(self, frame: frames.ClientFrame) -> None:
        if isinstance(frame, frames.SyncFrame):
            self._sync(frame.id)
            return
        if isinstance(frame, frames.UnwatchFrame):
            if frame.id in self._watches:
                self._watches[frame.id][0].end()
            return

        async def identify(project: Project, request: Request) -> Caller:
            return self.call.caller

        async def start(call: Call) -> None:
            if isinstance(frame, frames.ExtendFrame):
                # The watch may have ended with an error that the client has yet to read.
                if frame.id in self._watches:
                    self._watches[frame.id][0].extend(frame.limit)
                return
            if frame.id in self._watches:
                raise BadRequest("this id is in use by a watch; unwatch it first")
            if len(self._watches) >= MAX_WATCHES:
                raise BadRequest(f"a socket holds at most {MAX_WATCHES} watches")
            if call.project is not self.call.project:
                call.project = self.call.project
                check_permission(call)
            if not self._is_closed:
                watch = Watch(frame.id, self._view(call, frame), self._context, lambda: self._watches.pop(frame.id))
                self._watches[frame.id] = (watch, call, frame)

        request = replace(self.call.request, id=new_request_id(), received_at=self._core.now(), action_name=WATCH)
        await self._core.get(Gateway).enter(request, lambda: Endpoint(identify, start, check_permission))

    def _view(self, call: Call, frame: WatchFrame) -> View:
        return View(self._core.get(QueryRunner), replace(call), frame)

    def _sync(self, sync_id: str | int) -> None:
        if len(self._unanswered_syncs) >= _MAX_UNANSWERED_SYNCS:
            raise BadRequest(f"a socket holds at most {_MAX_UNANSWERED_SYNCS} syncs that await their answers")
        self._unanswered_syncs.append(sync_id)
        if len(self._unanswered_syncs) == 1:
            self._tasks.start(self._answer_syncs())

    async def _answer_syncs(self) -> None:
        """Answers them in order, apart from the other frames, which need not wait for a snapshot."""
        while self._unanswered_syncs and not self._is_closed:
            sync_ids, watches = list(self._unanswered_syncs), [watch for watch, _, _ in self._watches.values()]
            try:
                if watches:
                    await self._context.feed.catch_up(*(watch.key for watch in watches))
            except Unavailable:
                self.close(Close.TRY_AGAIN, "a watch may have missed a change")
                return
            await asyncio.gather(*(watch.flush() for watch in watches if watch.is_reading))
            for sync_id in sync_ids:
                self.send(frames.synced(sync_id))
            del self._unanswered_syncs[: len(sync_ids)]
