"""Starts what is measured, with the tests' own harness."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from tests.support.deployment import Deployment
from tests.support.server import Server
from tools.databases import Databases


@contextmanager
def deployed(mode: str, *files: dict[str, Any]) -> Iterator[Deployment]:
    """An empty store in TMPDIR, which should be on a real disk, and no server yet."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rbs-benchmark-")))
        databases = None
        if mode == "cluster":
            databases = stack.enter_context(Databases(folder / "databases", small_cache=False))
            stack.callback(databases.kill)
        deployment = stack.enter_context(closing(Deployment(folder, files, databases)))
        if databases and any("files" in each for each in files):
            deployment.env["RBS_FILES_URL"] = (folder / "files").as_uri()
        yield deployment


@contextmanager
def serving(mode: str, *files: dict[str, Any]) -> Iterator[Server]:
    """One process with the default settings, on an empty store."""
    with deployed(mode, *files) as deployment:
        yield deployment.start()
