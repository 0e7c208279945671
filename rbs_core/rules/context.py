"""All that a rule can read: the call, the document's path and data, and the documents that it looks up."""

import math
from collections.abc import Mapping
from typing import Any, Final, Protocol

import msgspec
from msgspec import Struct

from rbs_core.model.action import Action
from rbs_core.model.caller import Caller
from rbs_core.model.clock import Clock
from rbs_core.model.path_patterns import Names
from rbs_core.model.request import Request
from rbs_core.rules.operators import MISSING, as_number, equal

# The value of what is not known yet, on which every condition is undecided.
UNKNOWN: Final = object()
# Stands for a document's file among the keys that a put changes. No key of its data holds a NUL.
FILE_KEY: Final = "\0file"

_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])


class _Identified(Protocol):
    @property
    def id(self) -> str: ...


class _Stored(Protocol):
    """What rules read of a stored document's row."""

    @property
    def data(self) -> bytes: ...

    @property
    def created_at(self) -> int: ...

    @property
    def updated_at(self) -> int: ...


class RuleInput(Protocol):
    """What rules read of a call. A Call is one as it stands, so nothing is built to evaluate a rule."""

    action: Action
    caller: Caller
    request: Request

    @property
    def project(self) -> _Identified: ...

    @property
    def now(self) -> Clock: ...


class Data:
    """A document's JSON. Only what is read of it is parsed, and only once."""

    __slots__ = ("_fields", "_members", "_parsed", "_text", "times")

    def __init__(self, text: bytes | None, times: tuple[int, int] | None = None) -> None:
        self._text = text
        # When a stored document was created and last updated.
        self.times = times
        self._fields: Any = MISSING
        self._members: dict[str, msgspec.Raw] | None = None
        self._parsed: dict[str, Any] = {}

    @staticmethod
    def of(row: _Stored) -> "Data":
        """A stored document, with its times."""
        return Data(row.data, (row.created_at, row.updated_at))

    @property
    def fields(self) -> Any:
        """The whole document, or MISSING if there is none."""
        if self._fields is MISSING and self._text is not None:
            self._fields = msgspec.json.decode(self._text)
        return self._fields

    def member(self, key: str) -> Any:
        """The value of one top-level key, or MISSING."""
        if self._fields is not MISSING:
            return self._fields.get(key, MISSING)
        if key not in self._parsed:
            text = self._member_text(key)
            self._parsed[key] = MISSING if text is None else msgspec.json.decode(text)
        return self._parsed[key]

    def differs_at(self, key: str, other: "Data") -> bool:
        """Whether the two documents have different values at a top-level key."""
        return self._member_text(key) != other._member_text(key) and not equal(self.member(key), other.member(key))

    def _member_text(self, key: str) -> msgspec.Raw | None:
        if self._members is None:
            self._members = _MEMBERS.decode(self._text or b"{}")
        return self._members.get(key)


NO_DOCUMENT: Final = Data(None)


class Validity:
    """How long the decisions that were reached with it are sure to stand, as time passes."""

    __slots__ = ("_now", "until")

    def __init__(self, now: Clock) -> None:
        self._now = now
        self.until: float = math.inf

    def note_comparison(self, now: int, other: Any) -> None:
        """Records that a rule compared the time with `other`. The outcome can change once the time reaches that."""
        for number in map(as_number, other if isinstance(other, list) else [other]):
            if number is not None and now <= number < self.until:
                self.until = number

    def has_lapsed(self) -> bool:
        """Whether the decisions must be made again."""
        return self.until < math.inf and self._now() >= self.until


class RuleContext(Struct):
    """The input of one evaluation. None stands for what is not known yet, such as a document that is unread."""

    call: RuleInput
    names: Names
    old: Data | None = None
    new: Data | None = NO_DOCUMENT
    # The looked-up documents, by the text of their paths.
    found: Mapping[str, Data] | None = None
    # The top-level keys that a put counts as changing, if any rule asks.
    changed: set[str] | None = None
    # For whoever keeps a decision, as a watch does.
    validity: Validity | None = None
    # Takes every condition on `old` against the caller, to learn whether they could be granted without its help.
    assumes_old_denies: bool = False
