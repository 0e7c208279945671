"""Runs the application on each request, in a task of its own."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from rbs_core.model.errors import InternalError, Refusal, Unavailable
from rbs_core.web.protocol.exchange import Exchange
from rbs_core.web.protocol.outbox import Outbox
from rbs_core.web.protocol.responses import bare_refusal

logger = logging.getLogger(__name__)

Application = Callable[[Exchange], Awaitable[None]]


class Calls:
    """The calls that are under way on all of a server's connections."""

    def __init__(self, application: Application) -> None:
        self._application = application
        self._loop = asyncio.get_running_loop()
        self.tasks: dict[Exchange, asyncio.Task[None]] = {}
        self.outbox = Outbox(self.tasks)

    def start(self, exchange: Exchange) -> None:
        self.tasks[exchange] = self._loop.create_task(self._serve(exchange))

    async def _serve(self, exchange: Exchange) -> None:
        try:
            await self._application(exchange)
            if not exchange.is_over:
                raise RuntimeError("the route did not finish its reply")
        except asyncio.CancelledError:
            _fail(exchange, Unavailable("the server stopped before the call had ended"))
            raise
        except Exception:
            logger.exception("Request %s failed.", exchange.id)
            _fail(exchange, InternalError())
        finally:
            del self.tasks[exchange]


def _fail(exchange: Exchange, refusal: Refusal) -> None:
    transport = exchange.flow.transport
    if exchange.is_over or transport.is_closing():
        return
    if exchange.has_reply_begun:
        exchange.abandon()
        transport.abort()
    else:
        exchange.keep_alive = False
        transport.write(bare_refusal(refusal, exchange.id, keep_alive=False))
        exchange.end_reply()
