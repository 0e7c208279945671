"""Two ways to make the system refuse a server's writes."""

import resource
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

_ROOMY = "size=2g"
_LAST_BYTES = 1 << 20


class Disk(Protocol):
    description: str

    def shrink(self, pid: int) -> None:
        """Leaves next to no room."""

    def grow(self) -> None: ...


class Tmpfs:
    description = "a tmpfs that runs out of space"

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def shrink(self, pid: int) -> None:
        # The system refuses a size below what is in use, and that grows meanwhile.
        for _ in range(10):
            if _mount("-o", f"remount,size={shutil.disk_usage(self._folder).used + _LAST_BYTES}", self._folder):
                return
        raise RuntimeError(f"Cannot shrink the tmpfs at {self._folder}.")

    def grow(self) -> None:
        if not _mount("-o", f"remount,{_ROOMY}", self._folder):
            raise RuntimeError(f"Cannot grow the tmpfs at {self._folder}.")


class FileSizeLimit:
    description = "a file size limit on the running process"

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        self._pid: int | None = None

    def shrink(self, pid: int) -> None:
        largest = max(file.stat().st_size for file in self._folder.iterdir())
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (largest, self._usual[1]))
        self._pid = pid

    def grow(self) -> None:
        if self._pid:
            with suppress(ProcessLookupError):
                resource.prlimit(self._pid, resource.RLIMIT_FSIZE, self._usual)


@contextmanager
def open_disk(folder: Path, *, may_mount: bool) -> Iterator[Disk]:
    folder.mkdir()
    if not (may_mount and _mount("-t", "tmpfs", "-o", _ROOMY, "tmpfs", folder)):
        yield FileSizeLimit(folder)
        return
    try:
        yield Tmpfs(folder)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def _mount(*arguments: str | Path) -> bool:
    return bool(shutil.which("mount")) and subprocess.run(["mount", *arguments], capture_output=True).returncode == 0
