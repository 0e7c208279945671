"""The action log: one line for each call, refusals included."""

import asyncio
import logging
import time
from types import TracebackType
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from rbs_core.model.clock import iso_time
from rbs_core.model.errors import InternalError, Refusal
from rbs_core.model.reply import Reply
from rbs_core.model.request import Request
from rbs_core.project.call import Call
from rbs_core.project.masks import without_tokens
from rbs_core.project.project import Project
from rbs_core.telemetry.log_output import LogOutput
from rbs_core.telemetry.metrics import Metrics

logger = logging.getLogger(__name__)

_MAX_UNCHECKED_TEXT = 256


class _Line(Struct, rename="camel", gc=False):
    time: str
    request_id: str
    project_id: str
    action: str
    caller: str
    identity: str
    user_id: str
    source_ip: str
    status: int
    error_code: str
    duration_in_milliseconds: float
    mapped: Any = UNSET
    request: Any = UNSET

    def __str__(self) -> str:
        outcome = self.status if self.error_code == "0" else f"{self.status} {self.error_code}"
        who = " ".join(part for part in (self.identity or self.caller, self.user_id, self.source_ip) if part)
        extras = "".join(f"  {extra}" for extra in (self.mapped, self.request) if extra is not UNSET)
        took = f"{self.duration_in_milliseconds} ms"
        return f"{self.time[11:23]}  {outcome}  {self.project_id}  {self.action}  {took}  {who}{extras}"


class ActionLog:
    """Logs and counts requests in the turn of the event loop after they end, so that no reply waits for that."""

    def __init__(self, output: LogOutput, metrics: Metrics) -> None:
        self._output = output
        self._metrics = metrics
        self._ended: list[LogEntry] = []

    def add(self, entry: "LogEntry") -> None:
        if not self._ended:
            asyncio.get_running_loop().call_soon(self._flush)
        self._ended.append(entry)

    def _flush(self) -> None:
        ended, self._ended = self._ended, []
        for entry in ended:
            try:
                entry.report(self._output, self._metrics)
            except Exception:
                logger.exception("A request could not be logged.")


class LogEntry:
    """A context manager that logs and counts one request, however it ends. Any error inside leaves as a Refusal."""

    __slots__ = ("_code", "_log", "_request", "_seconds", "_started_at", "_status", "call", "is_private", "project")

    def __init__(self, log: ActionLog, request: Request) -> None:
        self._log = log
        self._request = request
        self._started_at = time.perf_counter()
        self._status, self._code = 200, "0"
        self.project: Project | None = None
        self.call: Call | None = None
        # The call's payload is neither logged nor mapped.
        self.is_private = False

    def answered(self, reply: Reply) -> None:
        """Takes the line's status from the reply: the highest of its elements'."""
        if reply.result_id:
            self._status = 202
        for element in reply.elements:
            if element.status > self._status:
                self._status, self._code = element.status, element.error_code

    def __enter__(self) -> "LogEntry":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._seconds = time.perf_counter() - self._started_at
        self._log.add(self)
        if error is None:
            return
        refusal = error if isinstance(error, Refusal) else InternalError
        self._status, self._code = refusal.status, refusal.code
        if isinstance(error, Exception) and not isinstance(error, Refusal):
            logger.error("Request %s failed.", self._request.id, exc_info=error)
            raise InternalError from error

    def report(self, output: LogOutput, metrics: Metrics) -> None:
        """Counts the request, which has ended, and writes its line."""
        metrics.observe(self.project, self._request.action_name, self._status, self._seconds)
        if output.writes_actions:
            output.write(self._line())

    def _line(self) -> _Line:
        request, call = self._request, self.call
        line = _Line(
            time=iso_time(request.received_at),
            request_id=request.id,
            project_id=call.project.id if call else _unchecked(request.project_id),
            action=call.action.name if call else _unchecked(request.action_name),
            caller=call.caller.kind if call else "unknown",
            identity=call.caller.identity if call else "",
            user_id=call.caller.user_id if call else "",
            source_ip=request.source_ip,
            status=self._status,
            error_code=self._code,
            duration_in_milliseconds=int(self._seconds * 10_000) / 10,
        )
        if call and call.project.log_policy.shows_anything:
            line.request, line.mapped = call.project.log_policy.shown(
                replace(call, payload=None) if self.is_private else call
            )
        return line


def _unchecked(text: str) -> str:
    return without_tokens(text[:_MAX_UNCHECKED_TEXT])
