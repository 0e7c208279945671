"""Carries one call to one service."""

import asyncio
import time
from functools import lru_cache
from urllib.parse import quote, urlsplit

from msgspec import UNSET
from yarl import URL

from rbs_core.model.action import Action
from rbs_core.model.errors import TimedOut, Unavailable
from rbs_core.model.reply import Answer
from rbs_core.project.services import Service
from rbs_core.services.connected.instance import NoInstance
from rbs_core.services.connected.pool import InstancePool
from rbs_core.services.connected.relay import InstanceCall
from rbs_core.services.http_pool import HttpPool

# What a URL's path and query may hold as it is.
_URL_CHARACTERS = "%/?:@!$&'()*+,;=[]"


class Transport:
    """Calls a service at its handler's URL, or through a connected instance. No failure shows that URL."""

    def __init__(self, pool: InstancePool) -> None:
        self.pool = pool
        # By service id, scheme and authority.
        self._http: dict[tuple[str, str, str], HttpPool] = {}

    async def can_reach(self, project_id: str, service: Service, action: Action) -> bool:
        """False if the action needs a connected instance, and this node can reach none."""
        return not is_connected(service, action) or await self.pool.can_reach(project_id, service.id)

    async def send(
        self,
        project_id: str,
        service: Service,
        action: Action,
        headers: dict[str, str],
        body: bytes,
        instance_id: str = "",
    ) -> Answer:
        """Sends one call and waits for its answer, up to the manifest's timeout. It may name the instance."""
        milliseconds = service.manifest.timeout_in_milliseconds
        if action.type == "event":
            # By it a service can stop a handler before the retry, and the later changes, reach another instance.
            headers["X-Rbs-TimeoutInMilliseconds"] = str(milliseconds)
        try:
            async with asyncio.timeout(milliseconds / 1000):
                if url := _url_of(service, action):
                    return await self._http_to(service, url).post(url.raw_path_qs, headers, body)
                call = InstanceCall(action.name, headers, body, milliseconds / 1000)
                if instance_id:
                    return await self.pool.call_instance(project_id, service.id, instance_id, call)
                return await self.pool.call(project_id, service.id, call)
        except TimeoutError:
            raise TimedOut(f"the service did not answer within {milliseconds} ms") from None
        except Unavailable:
            raise NoInstance("the service's instances cannot be looked up; try again") from None

    async def close_idle(self, seconds_early: float = 0) -> None:
        """Closes the connections that no call has used for a while."""
        for http in self._http.values():
            http.close_idle(time.monotonic() + seconds_early)

    def _http_to(self, service: Service, url: URL) -> HttpPool:
        name = (service.id, url.scheme, url.raw_authority)
        return self._http.get(name) or self._http.setdefault(name, HttpPool(url))


def is_connected(service: Service, action: Action) -> bool:
    """Whether the action goes to a connected instance, and not to a URL."""
    return _url_of(service, action) is None


@lru_cache(maxsize=1024)
def _url_of(service: Service, action: Action) -> URL | None:
    manifest = service.manifest
    handler = (manifest.event_handler or manifest.handler) if action.type == "event" else manifest.handler
    if handler is UNSET:
        return None
    # Left to itself, yarl rewrites escapes and dot segments, which breaks a signed URL or an encoded name.
    written = urlsplit(handler)
    path = f"{written.path.rstrip('/')}/{action.name}" if manifest.send_action_in_path else written.path
    return URL.build(
        scheme=written.scheme,
        authority=URL(handler).raw_authority,
        path=quote(path, _URL_CHARACTERS),
        query_string=quote(written.query, _URL_CHARACTERS),
        encoded=True,
    )
