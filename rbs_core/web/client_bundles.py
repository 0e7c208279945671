"""Serves the TypeScript client at /sdk/, so that a page needs no build step. `make bundles` writes the files."""

import gzip
import hashlib
from functools import cache
from importlib.resources import files

from msgspec import Struct
from starlette.types import Receive, Scope, Send

from rbs_core.gateway.core import Core
from rbs_core.gateway.routes import AsgiRoute
from rbs_core.model.errors import NoRoute

_HEADERS = (
    (b"content-type", b"text/javascript; charset=utf-8"),
    (b"x-content-type-options", b"nosniff"),
    # The URL names no version, so a browser must ask whether the server has been upgraded.
    (b"cache-control", b"no-cache"),
    (b"vary", b"accept-encoding"),
)


class _Bundle(Struct, frozen=True):
    plain: bytes
    gzipped: bytes
    # Quoted, as in a header.
    digest: str


@cache
def _bundles() -> dict[str, _Bundle]:
    """A request only ever picks from these, so it can name no other file."""
    contents = {entry.name: entry.read_bytes() for entry in (files("rbs_core.web") / "bundles").iterdir()}
    return {
        name: _Bundle(content, gzip.compress(content, mtime=0), f'"{hashlib.sha256(content).hexdigest()[:32]}"')
        for name, content in contents.items()
    }


def _takes_gzip(accept_encoding: str) -> bool:
    codings = (coding.replace(" ", "").partition(";q=") for coding in accept_encoding.lower().split(","))
    return any(name == "gzip" and (not weight or weight.strip("0.")) for name, _, weight in codings)


async def _serve(core: Core, scope: Scope, receive: Receive, send: Send) -> None:
    bundle = _bundles().get(scope["path_params"]["name"])
    if bundle is None:
        raise NoRoute(f"the client's files are {', '.join(sorted(_bundles()))}")
    asked = scope["state"]["request"].headers
    # The tag is weak, as it stands for both encodings.
    headers = [*_HEADERS, (b"etag", f"W/{bundle.digest}".encode())]
    if bundle.digest in asked.get("if-none-match", ""):
        await send({"type": "http.response.start", "status": 304, "headers": headers})
        await send({"type": "http.response.body"})
        return
    body = bundle.plain
    if _takes_gzip(asked.get("accept-encoding", "")):
        body = bundle.gzipped
        headers.append((b"content-encoding", b"gzip"))
    await send({"type": "http.response.start", "status": 200, "headers": headers, "body": body})


ROUTES = (AsgiRoute("/sdk/{name}", _serve),)
