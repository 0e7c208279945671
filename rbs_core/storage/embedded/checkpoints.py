"""Checkpoints as small files that are never synced, so they outlast the process and not the machine."""

import os
import time
from contextlib import suppress
from pathlib import Path

from rbs_core.model import clock
from rbs_core.model.errors import Unavailable
from rbs_core.storage.interfaces import CHECKPOINT_LIFETIME

FOLDER_NAME = "checkpoints"


class FileCheckpoints:
    """The Checkpoints of an embedded server. A file's length is its count, so no write can be torn."""

    def __init__(self, data: Path) -> None:
        self._folder = data / FOLDER_NAME
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            for file in self._folder.iterdir():
                if file.stat().st_mtime < time.time() - CHECKPOINT_LIFETIME / clock.SECOND:
                    file.unlink()

    async def advance(self, name: str, count: int) -> int:
        try:
            file = os.open(f"{self._folder}/{name}", os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o600)
            try:
                before = os.lseek(file, 0, os.SEEK_END)
                if count > before:
                    os.ftruncate(file, count)
                return max(count, before)
            finally:
                os.close(file)
        except OSError as error:
            raise Unavailable(f"a checkpoint cannot be written: {error.strerror}") from None

    def forget(self, name: str) -> None:
        with suppress(OSError):
            os.unlink(f"{self._folder}/{name}")
