"""The pooled client for core's calls to identity providers. It keeps no cookies, and uses no proxy."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import aiohttp

# Shorter than the 5 s of most servers, so that no call is sent on a connection which the other side is just closing.
KEEP_ALIVE_SECONDS = 2

# In a reply.
MAX_HEADER_BYTES = 64 << 10
MAX_HEADERS = 256


class HttpClient:
    """Imports aiohttp only where it is needed, as that takes an eighth of a server's start."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None

    async def prepare(self) -> None:
        """Imports aiohttp off the event loop, so that the first call does not hold it."""
        await asyncio.to_thread(import_module, "aiohttp")

    @property
    def session(self) -> "aiohttp.ClientSession":
        """It sets no timeout, so each call must."""
        if self._session is None:
            self._session = _open_session()
        return self._session

    async def aclose(self) -> None:
        if self._session is not None:
            await self._session.close()


def _open_session() -> "aiohttp.ClientSession":
    import aiohttp

    return aiohttp.ClientSession(
        # A shared bound would let a provider that hangs starve the others.
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None),
        headers={"User-Agent": "rbs-core", "Accept-Encoding": "identity"},
        max_line_size=MAX_HEADER_BYTES,
        max_field_size=MAX_HEADER_BYTES,
        max_headers=MAX_HEADERS,
    )
