"""Marks the writes that an embedded store makes even on a full disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

IS_ESSENTIAL = ContextVar("is_essential", default=False)


@contextmanager
def essential_writes() -> Iterator[None]:
    """The block's commits may use the space that is kept for deletes and logouts. They still cannot put a document."""
    token = IS_ESSENTIAL.set(True)
    try:
        yield
    finally:
        IS_ESSENTIAL.reset(token)
