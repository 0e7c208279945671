"""The time of `rbs-core load` and `rbs-core dump`, for each format, and of a load that is repeated."""

import tempfile
import time
from pathlib import Path

from benchmarks.options import read_options
from benchmarks.servers import serving
from benchmarks.table import print_table
from rbs_core.cli.rows.writing import write_csv, write_json_array, write_json_lines
from tests.support.command import Command
from tests.support.config import open_project
from tests.support.server import Server

FULL, QUICK = 100_000, 2_000
WRITERS = {"csv": write_csv, "jsonl": write_json_lines, "json": write_json_array}
FIELD_TYPES = {"title": "string", "rank": "integer", "price": "number", "tags": "array", "text": "string"}
SCHEMA = {"required": ["title"], "properties": {name: {"type": kind} for name, kind in FIELD_TYPES.items()}}


def note(number: int) -> dict[str, object]:
    data = {"title": f"Note {number}", "rank": number * 7919 % 1000, "price": number / 8, "tags": ["a", "b"]}
    return {"_documentKey": f"d{number:07}", **data, "text": "Hello. " * 20}


def rate(server: Server, count: int, outcome: str, *arguments: object, cwd: Path) -> str:
    """Rows a second, with the command's start."""
    env = {"RBS_ADMIN_TOKEN": server.deployment.admin_token, "RBS_URL": server.url, "RBS_PROJECT_ID": "bench"}
    began_at = time.perf_counter()
    command = Command(*arguments, cwd=cwd, env=env)
    try:
        status = command.wait()
    finally:
        command.kill()
    seconds = time.perf_counter() - began_at
    if status or f"{outcome}: {count:,}." not in command.stdout + command.stderr:
        raise SystemExit(f"The {arguments[0]} failed:\n{command.stdout}{command.stderr}")
    return f"{count / seconds:,.0f}"


def measure_mode(mode: str, count: int) -> list[list[str]]:
    project = open_project("bench", documentSchemas=[{"path": "/{collection}/{id}", "schema": SCHEMA}])
    rows = []
    with serving(mode, project) as server, tempfile.TemporaryDirectory(prefix="rbs-benchmark-") as name:
        folder = Path(name)
        for form, write in WRITERS.items():
            given, dumped = folder / f"given.{form}", folder / f"dumped.{form}"
            with given.open("wb") as file:
                write(map(note, range(count)), file)
            steps = (("Created", "load", given), ("Already there", "load", given), ("Dumped", "dump", dumped))
            rates = [rate(server, count, outcome, step, f"/{form}", file, cwd=folder) for outcome, step, file in steps]
            if dumped.read_bytes() != given.read_bytes():
                raise SystemExit(f"The {form} dump differs from what was loaded.")
            rows.append([mode, form, *rates])
    return rows


def main() -> None:
    options = read_options(__doc__)
    count = QUICK if options.is_quick else FULL
    rows = [row for mode in options.modes for row in measure_mode(mode, count)]
    print_table(
        f"Rows a second, for {count:,} documents under a schema", ["Mode", "File", "load", "load again", "dump"], rows
    )


if __name__ == "__main__":
    main()
