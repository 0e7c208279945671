"""The room that the history of a large document takes, and how fast documents are rewound."""

import base64
import random
import time
from typing import Any

from pymongo import MongoClient

from benchmarks.filling import fill
from benchmarks.options import read_options
from benchmarks.servers import serving
from benchmarks.table import print_table
from rbs_core.model import clock
from tests.support.config import open_project
from tests.support.server import Server
from tests.support.services import FakeService, project_with
from tests.support.waiting import eventually

FULL_INCREMENTS, QUICK_INCREMENTS = 2000, 100
FULL_DOCUMENTS, QUICK_DOCUMENTS = 100_000, 2000
DOCUMENT_BYTES = 200_000

Row = tuple[str, str, str]


def stored_bytes(server: Server) -> int:
    """Embedded, all of the data folder. In a cluster, the documents and indexes before MongoDB compresses them."""
    deployment = server.deployment
    if not deployment.is_cluster:
        return sum(file.stat().st_size for file in (deployment.folder / ".rbs").iterdir() if file.is_file())
    with MongoClient[dict[str, Any]](deployment.env["RBS_MONGO_URL"]) as mongo:
        stats = mongo.get_default_database().command("dbStats")
    return int(stats["dataSize"] + stats["indexSize"])


def measure_room(mode: str, increments: int) -> list[Row]:
    text = base64.b64encode(random.Random(0).randbytes(DOCUMENT_BYTES * 3 // 4)).decode()
    with FakeService("acme.audit", is_down=True) as audit:
        project = project_with("bench", audit, subscriptions=[{"subscriptionPath": "/big", "subscriberId": audit.id}])
        with serving(mode, project, audit.manifest()) as server:
            admin = server.admin("bench")
            admin.put("/big/a", {"n": 0, "text": text})
            for _ in range(increments):
                admin.call("PUT_DOCUMENT", {"path": "/big/a", "increment": {"n": 1}})
            eventually(lambda: admin.call("rbs.admin.request.SERVICE_STATUS")["data"][0]["backlog"] > increments)
            room = stored_bytes(server)
    work = f"{increments:,} increments on 200 kB of random text, with a subscriber that is down"
    return [(mode, work, f"{room / 1e6:.1f} MB")]


def measure_rewind(mode: str, count: int) -> list[Row]:
    with serving(mode, open_project("bench")) as server:
        admin = server.admin("bench")
        server.http.timeout = None
        fill(admin, "/notes", count, lambda number: {"title": f"Note {number}", "text": "Hello. " * 30})
        before = clock.iso_time(clock.now())
        time.sleep(0.01)
        fill(admin, "/notes", count, lambda number: {"title": "Oops"})
        rows = []
        for work, is_dry in (("A dry run", True), ("A rewind", False)):
            began_at = time.perf_counter()
            counts = admin.call("rbs.admin.request.REWIND", {"path": "/notes", "to": before, "dryRun": is_dry})
            rate = counts["restored"] / (time.perf_counter() - began_at)
            rows.append((mode, f"{work} of {counts['restored']:,} documents of 250 bytes", f"{rate:,.0f}/s"))
        began_at = time.perf_counter()
        changes = admin.call("rbs.admin.request.DOCUMENT_HISTORY", {"path": "/notes/d0000000"})["data"]
        milliseconds = (time.perf_counter() - began_at) * 1000
        return [*rows, (mode, f"One document's {len(changes)} changes among {3 * count:,}", f"{milliseconds:.0f} ms")]


def main() -> None:
    options = read_options(__doc__)
    increments, count = (QUICK_INCREMENTS, QUICK_DOCUMENTS) if options.is_quick else (FULL_INCREMENTS, FULL_DOCUMENTS)
    rows = [row for mode in options.modes for row in (*measure_room(mode, increments), *measure_rewind(mode, count))]
    print_table("The history", ("Mode", "Work", "Result"), rows)


if __name__ == "__main__":
    main()
