"""A real location whose process is killed at a chosen step. A server is handed it as a limit is."""

import os
import signal
from functools import cached_property

from rbs_core.files.blob_store import BlobStore
from rbs_core.files.locations.opening import open_location

UPLOAD_STEPS = ("before the bytes", "amid the bytes", "after the bytes")
REMOVAL_STEPS = ("before the removal", "amid the removal", "after the removal")


class DyingLocation:
    def __init__(self, url, step):
        self.description = url
        self._step = step

    @cached_property
    def _real(self):
        return open_location(self.description, "--files-url", 20)

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._real, name)

    async def write_stream(self, name, blocks):
        async def passing():
            size = 0
            async for block in blocks:
                yield block
                size += len(block)
                if size > 12 << 20:
                    self._reach("amid the bytes")

        self._reach("before the bytes")
        await self._real.write_stream(name, passing())
        self._reach("after the bytes")

    async def remove(self, names, sizes=None):
        self._reach("before the removal")
        await self._real.remove(names[:1], sizes)
        self._reach("amid the removal")
        await self._real.remove(names[1:], sizes)
        self._reach("after the removal")

    def _reach(self, step):
        if step == self._step:
            os.kill(os.getpid(), signal.SIGKILL)


class DyingBlobStore:
    """Unpickles in the server as a BlobStore on a DyingLocation. A BlobStore itself cannot be pickled."""

    def __init__(self, url, step):
        self._location = DyingLocation(url, step)

    def __reduce__(self):
        return BlobStore, (self._location,)
