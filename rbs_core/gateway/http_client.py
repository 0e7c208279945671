"""The pooled client for core's calls to identity providers. It keeps no cookies, and uses no proxy."""

import aiohttp

# Shorter than the 5 s of most servers, so that no call is sent on a connection which the other side is just closing.
KEEP_ALIVE_SECONDS = 2

# In a reply.
MAX_HEADER_BYTES = 64 << 10
MAX_HEADERS = 256


def open_http_client() -> aiohttp.ClientSession:
    """Opens the client. It sets no timeout, so each call must."""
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
