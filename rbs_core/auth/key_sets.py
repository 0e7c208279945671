"""The public keys of identity providers, fetched from their jwksUrl alone."""

import asyncio
import logging
import math
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import jwt

from rbs_core.gateway.http_client import HttpClient
from rbs_core.model.errors import BadRequest, Overloaded
from rbs_core.model.jsontext import parse_json

logger = logging.getLogger(__name__)

ALGORITHMS = ("RS256", "ES256")
# Then the keys are fetched again in the background, so that one which the provider withdrew stops working.
MAX_AGE_SECONDS = 3600
MAX_KEY_SET_BYTES = 256 << 10
MAX_KEYS = 100
MIN_RSA_BITS = 2048

_MAX_AGE = re.compile(r"max-age=([0-9]{1,9})")


@dataclass(frozen=True)
class KeySetLimits:
    """How long a provider has to give its keys, and how often it is asked at most."""

    fetch_seconds: float = 5.0
    min_seconds_between_fetches: float = 10.0


class KeySet:
    """One provider's keys, which are fetched when they are first needed and again when they may have changed."""

    def __init__(self, http: HttpClient, url: str, limits: KeySetLimits) -> None:
        self._limits = limits
        self._http = http
        self._url = url
        self._keys: list[jwt.PyJWK] = []
        self._fetching: asyncio.Task[None] | None = None
        self._tried_at = self._fresh_until = -math.inf

    async def find(self, key_id: Any, algorithm: str) -> list[jwt.PyJWK]:
        """The keys that may have signed a token with this header. A known key never waits for the provider."""
        known, now = self._matching(key_id, algorithm), time.monotonic()
        is_worth_a_fetch = not known or now > self._fresh_until
        may_fetch = self._fetching is None and now > self._tried_at + self._limits.min_seconds_between_fetches
        if is_worth_a_fetch and may_fetch:
            self._tried_at, self._fetching = now, asyncio.create_task(self._refresh())
        if known:
            return known
        if self._fetching:
            await asyncio.shield(self._fetching)
        if not self._keys:
            raise Overloaded("the identity provider's keys cannot be had; try again")
        return self._matching(key_id, algorithm)

    def _matching(self, key_id: Any, algorithm: str) -> list[jwt.PyJWK]:
        """A token may leave out its key id only where there is one key."""
        suited = [key for key in self._keys if key.algorithm_name == algorithm]
        return suited if key_id is None and len(suited) == 1 else [key for key in suited if key.key_id == key_id][:2]

    async def _refresh(self) -> None:
        import aiohttp

        try:
            async with asyncio.timeout(self._limits.fetch_seconds):
                body, max_age = await self._fetch()
            self._keys, self._fresh_until = _usable_keys(body), time.monotonic() + min(max_age, MAX_AGE_SECONDS)
        except (aiohttp.ClientError, OSError, ValueError, BadRequest) as error:
            cause = str(error) if isinstance(error, ValueError | BadRequest) else type(error).__name__
            logger.warning("The keys at %s cannot be had: %s", self._url.partition("?")[0].rpartition("@")[2], cause)
        finally:
            self._fetching = None

    async def _fetch(self) -> tuple[bytes, int]:
        async with self._http.session.get(self._url, allow_redirects=False) as response:
            if response.status != 200:
                raise ValueError(f"the answer has the status {response.status}")
            body = b""
            while part := await response.content.read(MAX_KEY_SET_BYTES):
                body += part
                if len(body) > MAX_KEY_SET_BYTES:
                    raise ValueError(f"the key set is larger than {MAX_KEY_SET_BYTES} bytes")
            max_age = _MAX_AGE.search(response.headers.get("cache-control", ""))
            return body, int(max_age[1]) if max_age else MAX_AGE_SECONDS


class KeySets:
    """The key set of every provider that this process has met."""

    def __init__(self, http: HttpClient, limits: KeySetLimits) -> None:
        self._http = http
        self._limits = limits
        self._by_url: dict[str, KeySet] = {}

    def at(self, url: str) -> KeySet:
        """The key set of a provider's jwksUrl."""
        if url not in self._by_url:
            self._by_url[url] = KeySet(self._http, url, self._limits)
        return self._by_url[url]


def _usable_keys(body: bytes) -> list[jwt.PyJWK]:
    """One key of another kind, or a broken one, does not spoil the others."""
    key_set = parse_json(body)
    listed = key_set.get("keys") if isinstance(key_set, dict) else None
    keys = []
    for entry in listed[:MAX_KEYS] if isinstance(listed, list) else []:
        with suppress(jwt.PyJWTError, ValueError, TypeError, LookupError, AttributeError, NotImplementedError):
            if entry.get("use", "sig") == "sig" and entry["kty"] in ("RSA", "EC") and "d" not in entry:
                key = jwt.PyJWK(entry)
                if key.algorithm_name == "ES256" or (
                    key.algorithm_name == "RS256" and key.key.key_size >= MIN_RSA_BITS
                ):
                    keys.append(key)
    if not keys:
        raise ValueError("the answer holds no RS256 or ES256 key for signatures")
    return keys
