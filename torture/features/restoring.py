"""Restores a backup as an operator would: with `rbs-core import`, and then a server on the new store."""

import asyncio
import json
import os
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from subprocess import TimeoutExpired

from tools.children import Child
from torture.core import CHECKOUT, Core
from torture.facilities import Facilities
from torture.project import FILES, PROJECT

_IMPORT_SECONDS = 300


class RestoreFailed(Exception):
    pass


@asynccontextmanager
async def restored(facilities: Facilities, name: str | None) -> AsyncIterator[Core]:
    """An embedded server on that backup, or on the newest. It has no service, and so delivers nothing again."""
    folder = facilities.folder / "restored"
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
    (folder / "config").mkdir(parents=True)
    (folder / "config" / "project.json").write_text(json.dumps({"projectId": PROJECT, "files": FILES}))
    settings = {key: facilities.env[key] for key in ("RBS_SECRET", "RBS_ADMIN_TOKEN")} | {"RBS_DATA": "data"}
    s3 = {key: value for key, value in facilities.env.items() if key.startswith("AWS_")}
    await _import([facilities.env["RBS_BACKUP_URL"], *(["--backup", name] if name else [])], folder, settings | s3)
    server = Core("restored", folder, settings, None)
    try:
        await asyncio.to_thread(server.start)
        yield server
    finally:
        await asyncio.to_thread(server.kill)


async def _import(arguments: list[str], folder: Path, settings: dict[str, str]) -> None:
    inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith("RBS_")}
    env, log = inherited | settings | {"PYTHONPATH": str(CHECKOUT)}, folder / "import.log"
    child = Child([sys.executable, "-m", "rbs_core", "import", *arguments], stdout=log, stderr=log, cwd=folder, env=env)
    try:
        with suppress(TimeoutExpired):
            if await asyncio.to_thread(child.wait, _IMPORT_SECONDS) == 0:
                return
        raise RestoreFailed(log.read_text(errors="replace")[-1000:])
    finally:
        child.kill()
