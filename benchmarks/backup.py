"""The time and the peak memory of `rbs-core export` and `rbs-core import`, and what a backup costs a server."""

import secrets
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.filling import fill_store
from benchmarks.options import read_options
from benchmarks.table import print_table
from tests.support.command import RBS_CORE, Command
from tests.support.config import open_project
from tests.support.deployment import Deployment
from tools.databases import Databases

FULL, QUICK = 1_000_000, 10_000
GOALS = {"export": "under 200 MB", "import": "under 20 s and 200 MB"}

# A child's peak starts at the size of its parent, so the command gets a small one.
_PRINT_PEAK_BYTES = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def note(number: int) -> tuple[str, dict[str, Any]]:
    data = {"title": f"Note {number}", "rank": number * 7919 % 1000, "tags": ["a", "b"], "text": "Hello. " * 20}
    return f"/users/u{number % 1000}/notes/d{number:07}", data


def measure(name: str, file: Path, data: Path, mongo_url: str, count: int) -> list[str]:
    program = (sys.executable, "-c", _PRINT_PEAK_BYTES, *RBS_CORE)
    began_at = time.perf_counter()
    command = Command(name, file, cwd=file.parent, env={"RBS_DATA": data, "RBS_MONGO_URL": mongo_url}, program=program)
    try:
        status = command.wait()
    finally:
        command.kill()
    seconds = time.perf_counter() - began_at
    if status or f" {count:,} documents" not in command.stderr:
        raise SystemExit(f"The {name} failed:\n{command.stderr}")
    return [
        name,
        f"{seconds:.1f} s",
        f"{int(command.stdout) / 1e6:.0f} MB",
        GOALS[name],
        f"{file.stat().st_size / 1e6:.1f} MB",
    ]


def measure_backup(deployment: Deployment) -> list[str]:
    """Reads a document again and again while the server makes a backup."""
    admin = deployment.start("--backup-url", (deployment.folder / "backups").as_uri()).admin("bench")
    admin.server.http.timeout = None
    path, _ = note(0)
    seconds = []
    with ThreadPoolExecutor(1) as pool:
        began_at = time.perf_counter()
        backup = pool.submit(admin.call, "rbs.admin.request.BACK_UP")
        while not backup.done():
            asked_at = time.perf_counter()
            admin.call("DOCUMENT", {"path": path})
            seconds.append(time.perf_counter() - asked_at)
            time.sleep(0.01)
        backup.result()
    return [
        f"{time.perf_counter() - began_at:.1f} s",
        f"{median(seconds) * 1000:.1f} ms",
        f"{max(seconds) * 1000:.0f} ms",
    ]


def measure_mode(mode: str, count: int) -> tuple[list[list[str]], list[str]]:
    """The rows of the two commands, and that of the backup."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rbs-benchmark-")))
        source_url = target_url = ""
        databases = None
        if mode == "cluster":
            databases = stack.enter_context(Databases(folder / "databases", small_cache=False))
            stack.callback(databases.kill)
            source_url, target_url = databases.mongo_url(), databases.mongo_url()
        deployment = stack.enter_context(closing(Deployment(folder, [open_project("bench")], databases)))
        deployment.env |= {
            "RBS_SECRET": secrets.token_hex(32),
            "RBS_DATA": str(folder / "source"),
            "RBS_MONGO_URL": source_url,
        }
        # A store that no server has opened passes for an old one, whose export holds its whole change log.
        deployment.start().stop()
        fill_store(folder / "source", source_url, "bench", map(note, range(count)))
        file = folder / "backup.gz"
        commands = [
            [mode, *measure("export", file, folder / "source", source_url, count)],
            [mode, *measure("import", file, folder / "target", target_url, count)],
        ]
        deployment.env |= {"RBS_DATA": str(folder / "target"), "RBS_MONGO_URL": target_url}
        return commands, [mode, *measure_backup(deployment)]


def main() -> None:
    options = read_options(__doc__)
    count = QUICK if options.is_quick else FULL
    results = [measure_mode(mode, count) for mode in options.modes]
    rows = [row for commands, _ in results for row in commands]
    print_table(
        f"{count:,} documents of about 200 bytes", ("Mode", "Command", "Time", "Peak memory", "Goal", "File"), rows
    )
    print_table("A backup of them", ("Mode", "Time", "Median read meanwhile", "Slowest"), [row for _, row in results])


if __name__ == "__main__":
    main()
