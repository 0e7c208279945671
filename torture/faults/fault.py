"""The shape of a fault."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from random import Random

from torture.core import Core
from torture.timeline import Injection, Part

# The processes that must serve while a fault lasts.
Survivors = Sequence[Core]


@dataclass(frozen=True)
class Fault:
    kind: str
    part: Part
    # It lasts for a `with` block. It picks its victims, and notes them in the injection.
    inject: Callable[[Random, Injection], AbstractAsyncContextManager[Survivors]]
