"""Paths alternate collections and documents: /users/u1/orders/o1."""

import re

from msgspec import Struct

from rbs_core.model.auto_ids import new_auto_id
from rbs_core.model.errors import BadRequest, quoted

MAX_PATH_BYTES = 1024
MAX_PAIRS = 5
AUTO = "{auto}"

_FORBIDDEN = re.compile(r"[{}\x00-\x1f\x7f-\x9f]")
_NOT_NAMES = frozenset(("", ".", ".."))


class Path(Struct, frozen=True):
    names: tuple[str, ...]
    # With a leading slash and no trailing one; the root is "".
    text: str

    @classmethod
    def trusted(cls, text: str) -> "Path":
        """From the `text` of a path that was parsed before."""
        return cls(tuple(text.split("/")[1:]), text)

    @property
    def is_document(self) -> bool:
        return bool(self.names) and len(self.names) % 2 == 0

    @property
    def is_collection(self) -> bool:
        return len(self.names) % 2 == 1

    @property
    def parent_text(self) -> str:
        return self.text.rpartition("/")[0]

    def child(self, name: str) -> "Path":
        return Path((*self.names, name), f"{self.text}/{name}")


def split_names(text: str) -> list[str]:
    if text == "/":
        return []
    return text.removeprefix("/").removesuffix("/").split("/")


def is_name(text: str) -> bool:
    return text not in _NOT_NAMES and "/" not in text and not _FORBIDDEN.search(text)


def parse_path(text: str, field: str = "path", *, fill_auto: bool = False) -> Path:
    too_long = len(text) > 2 * MAX_PATH_BYTES
    names = [] if too_long else split_names(text)
    if fill_auto and AUTO in text:
        names = [new_auto_id() if name == AUTO and place % 2 else name for place, name in enumerate(names)]
    whole = "/" + "/".join(names) if names else ""
    if too_long or len(whole.encode()) > MAX_PATH_BYTES:
        raise BadRequest(f"{field} is longer than {MAX_PATH_BYTES} bytes")
    if len(names) > 2 * MAX_PAIRS:
        raise BadRequest(f"{field} has more than {MAX_PAIRS} pairs of collection and document")
    if not _NOT_NAMES.isdisjoint(names):
        raise BadRequest(f'{field} has a name that is empty, "." or ".."')
    if forbidden := _FORBIDDEN.search(whole):
        raise BadRequest(f"{field} holds {quoted(forbidden[0])}: a name has no braces or control characters")
    return Path(tuple(names), whole)


def document_path(text: str, field: str = "path", *, fill_auto: bool = False) -> Path:
    path = parse_path(text, field, fill_auto=fill_auto)
    if not path.is_document:
        raise BadRequest(f"{field} must name a document, as in /users/ada, with an even number of names")
    return path


def collection_path(text: str, field: str = "path") -> Path:
    path = parse_path(text, field)
    if not path.is_collection:
        raise BadRequest(f"{field} must name a collection, as in /users, with an odd number of names")
    return path
