"""Holds a store to its root secret, since a wrong one would lock out every anonymous user for good."""

import logging
import secrets
from pathlib import Path

from msgspec import Struct

from rbs_core.model.errors import CannotStart
from rbs_core.model.keys import fingerprint_of
from rbs_core.model.settings import MIN_SECRET_BYTES, Settings
from rbs_core.storage.atomic_file import atomic_file
from rbs_core.storage.backends import was_served_in_format_1
from rbs_core.storage.interfaces import Store
from rbs_core.storage.rows import range_beneath
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import Transaction

logger = logging.getLogger(__name__)


class RememberedSecret(Struct):
    """Identifies the secret that the store was last served with. It is read before migrations, so keep it readable."""

    fingerprint: str


REMEMBERED_SECRET = Table("secret", RememberedSecret, key=lambda secret: ("fingerprint",), hashed=False)

_KEY = REMEMBERED_SECRET.key("fingerprint")
_IF_LOST = (
    "If it is lost, start once with --new-secret, which signs every user out; anonymous users cannot sign in again."
)


class SecretFile:
    """Where an embedded server keeps the secret that it generated."""

    def __init__(self, data_folder: Path) -> None:
        self.path = data_folder / "secret"

    def read(self) -> bytes | None:
        try:
            return self.path.read_bytes().strip()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise CannotStart(f"Cannot read the secret in {self.path}: {error.strerror}.") from None

    def write(self, secret: bytes) -> None:
        try:
            with atomic_file(self.path) as draft:
                draft.write(secret + b"\n")
        except OSError as error:
            raise CannotStart(f"Cannot keep the secret in {self.path}: {error.strerror}.") from None


def refuse_lost_secret(settings: Settings) -> None:
    """As `root_secrets` would for a store in format 1, but before opening it shuts out the version that wrote it."""
    if settings.is_cluster or settings.secret or settings.new_secret or not was_served_in_format_1(settings.data):
        return
    file = SecretFile(settings.data)
    found = file.read()
    if found is None and not settings.previous_secret:
        raise CannotStart(_missing(file))
    if found is not None and len(found) < MIN_SECRET_BYTES:
        raise CannotStart(_damaged(file))


async def root_secrets(store: Store, settings: Settings) -> list[bytes]:
    """The secret that signs and encrypts, followed by those that only verify and decrypt."""
    row = await store.get(_KEY, consistent=True)
    remembered = REMEMBERED_SECRET.decode(row).fingerprint if row else ""
    secret = settings.secret or await _secret_from_file(store, settings, remembered)
    accepted = [each for each in (secret, settings.previous_secret, *settings.unstripped_secrets) if each]
    is_another = bool(remembered) and remembered not in map(fingerprint_of, accepted)
    if is_another and not settings.new_secret:
        raise CannotStart(_another_secret(settings, remembered))
    if is_another:
        logger.warning("The store has a new secret, and every earlier token is void. Leave out --new-secret hereafter.")
    elif settings.new_secret and remembered:
        logger.warning("Leave out --new-secret: the store's secret is at hand, and a wrong one would pass unnoticed.")
    if remembered != fingerprint_of(secret):
        await _remember(store, secret, in_place_of=remembered, accepted=accepted)
    return accepted


async def _remember(store: Store, secret: bytes, in_place_of: str, accepted: list[bytes]) -> None:
    def decide(transaction: Transaction) -> None:
        stored = REMEMBERED_SECRET.get(transaction, _KEY)
        if stored and stored.fingerprint not in (in_place_of, *map(fingerprint_of, accepted)):
            raise CannotStart("Another process has just started with another RBS_SECRET. Give each the same one.")
        REMEMBERED_SECRET.put(transaction, RememberedSecret(fingerprint_of(secret)))

    await store.commit([_KEY], decide)


async def _secret_from_file(store: Store, settings: Settings, remembered: str) -> bytes:
    """A new one is generated only where it locks nobody out, or where the operator has asked for that."""
    file = SecretFile(settings.data)
    found = file.read()
    if found is not None and len(found) >= MIN_SECRET_BYTES:
        # A file that is not the store's may hold a secret that was rotated away, whose tokens must stay void.
        if not settings.new_secret or remembered in ("", fingerprint_of(found)):
            return found
    elif not settings.new_secret:
        if found is not None:
            raise CannotStart(_damaged(file))
        is_rotation = bool(settings.previous_secret) and remembered in ("", fingerprint_of(settings.previous_secret))
        if not is_rotation and (remembered or await _was_served(store)):
            raise CannotStart(_missing(file))
    secret = secrets.token_hex(32).encode()
    file.write(secret)
    return secret


async def _was_served(store: Store) -> bool:
    """For a store that has no fingerprint: a server makes a row for each project that it serves."""
    return bool(await store.keys(*range_beneath("#project"), 1))


def _damaged(file: SecretFile) -> str:
    return f"{file.path} is damaged. Restore it. {_IF_LOST}"


def _missing(file: SecretFile) -> str:
    return (
        f"The secret of the store in {file.path.parent} is missing. Set RBS_SECRET to the one that it was served "
        f"with, or copy the file `secret` from its earlier data folder to {file.path}. "
        f"To rotate it, give it as RBS_PREVIOUS_SECRET. {_IF_LOST}"
    )


def _another_secret(settings: Settings, remembered: str) -> str:
    file = SecretFile(settings.data)
    if not settings.is_cluster and fingerprint_of(file.read() or b"") == remembered:
        return (
            f"RBS_SECRET is not this store's secret, which is in {file.path}. Unset RBS_SECRET, or, to rotate the "
            "secret, give that file's text as RBS_PREVIOUS_SECRET. --new-secret would sign every user out instead."
        )
    given = "RBS_SECRET" if settings.secret else f"The secret in {file.path}"
    nor_previous = ", nor is RBS_PREVIOUS_SECRET" if settings.previous_secret else ""
    return (
        f"{given} is not the secret that this store was last served with{nor_previous}. "
        f"Give that one as RBS_SECRET, or, to rotate it, as RBS_PREVIOUS_SECRET. {_IF_LOST}"
    )
