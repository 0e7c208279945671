"""What a running server gives its features."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from rbs_core.coordination.lease import LeaseTimes
from rbs_core.coordination.node import Node
from rbs_core.gateway.http_client import HttpClient
from rbs_core.model.settings import Settings
from rbs_core.storage.interfaces import Backend
from rbs_core.telemetry.log_output import LogOutput

T = TypeVar("T")


class Core:
    """The store, the process's identity and the features' components. Every action, task and hook is handed it."""

    def __init__(
        self,
        settings: Settings,
        backend: Backend,
        secrets: Sequence[bytes],
        http: HttpClient,
        log: LogOutput,
        components: Iterable["Component[Any]"],
        given: Iterable[object] = (),
    ) -> None:
        self.settings = settings
        self.store = backend.store
        self.signals = backend.signals
        self.counters = backend.counters
        self.checkpoints = backend.checkpoints
        # The time in milliseconds. Tests hand the server a clock of their own, so read it here or from the store.
        self.now = backend.store.now
        # The root secret, followed by those that only verify and decrypt.
        self.secrets = secrets
        self.http = http
        self.log = log
        self._factories: Mapping[object, Callable[[Core], Any]] = {each.kind: each.create for each in components}
        self._made: dict[object, Any] = {type(each): each for each in given}
        self.node = Node(backend.store, self.limits(LeaseTimes), is_shared=backend.is_shared)

    def get(self, kind: Callable[..., T]) -> T:
        """The process's one component of this class or protocol, which is created when it is first asked for."""
        if kind not in self._made:
            self._made[kind] = self._factories[kind](self)
        return cast(T, self._made[kind])

    def limits(self, kind: Callable[[], T]) -> T:
        """A dataclass of limits: with its defaults, unless the server was handed another."""
        if kind not in self._made:
            self._made[kind] = kind()
        return cast(T, self._made[kind])


@dataclass(frozen=True)
class Component(Generic[T]):
    """Says how to create an object that lives as long as the process, such as a cache.

    `kind` is its class, or a protocol from gateway/protocols.py through which features on one layer use each other.
    """

    kind: Callable[..., T]
    create: Callable[[Core], T]
