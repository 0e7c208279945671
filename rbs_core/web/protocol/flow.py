"""Flow control: a connection stops reading what nobody takes, and a route stops writing what nobody reads."""

import asyncio


class Flow:
    """A connection's transport, and whether each of its directions is paused."""

    __slots__ = ("_drained", "is_read_paused", "is_write_paused", "transport")

    def __init__(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        self.is_read_paused = self.is_write_paused = False
        self._drained: asyncio.Event | None = None

    def pause_reading(self) -> None:
        if not self.is_read_paused and not self.transport.is_closing():
            self.is_read_paused = True
            self.transport.pause_reading()

    def resume_reading(self) -> None:
        if self.is_read_paused and not self.transport.is_closing():
            self.is_read_paused = False
            self.transport.resume_reading()

    def pause_writing(self) -> None:
        self.is_write_paused = True

    def resume_writing(self) -> None:
        self.is_write_paused = False
        if self._drained:
            self._drained.set()
            self._drained = None

    async def drain(self) -> None:
        """Waits until more may be written, or the connection is lost."""
        if self.is_write_paused:
            self._drained = self._drained or asyncio.Event()
            await self._drained.wait()
