"""Tells that another process of this machine has ended, long before its lease does."""

import os
from functools import cache
from pathlib import Path


@cache
def pid_space() -> str:
    """Is equal for processes that see each other's ids, which containers of one host do not. Only Linux gives one."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip() + str(Path("/proc/self/ns/pid").readlink())
    except OSError:
        return ""


def has_ended(pid: int, space: str) -> bool:
    """False where that cannot be known from here."""
    if not space or space != pid_space():
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
