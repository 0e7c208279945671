"""One document's changes on their way to a subscriber, and a backlog for a service that is down."""

import time
from dataclasses import dataclass

from benchmarks.costs import cpu_seconds
from benchmarks.load import action, drive
from benchmarks.options import read_options
from benchmarks.servers import serving
from benchmarks.services import EVENT, PAYLOAD, PROJECT, configuration, wait_for
from benchmarks.table import print_table
from benchmarks.timing import Row
from benchmarks.trivial_service import trivial_service
from tests.support.server import Server
from tools.databases import free_port

_MAX_FILL_SECONDS = 600
_LARGE_TEXT = "Hello, world. " * 4000


@dataclass(frozen=True)
class Sizes:
    changes: int
    backlog: int
    outage_seconds: int


FULL = Sizes(changes=10_000, backlog=60_000, outage_seconds=44)
QUICK = Sizes(changes=1500, backlog=3000, outage_seconds=8)


def cpu_of(server: Server) -> float:
    assert server.process is not None
    return cpu_seconds(server.process.pid)


def measure_changes(mode: str, sizes: Sizes) -> list[Row]:
    """The clock runs from the first write to the last arrival, so the writes count too."""
    rows = []
    with trivial_service() as service, serving(mode, *configuration(service)) as server:
        user = server.user(PROJECT, "ada")
        for name, text, count, goal in (
            ("small", "Hello", sizes.changes, "over 1,000/s"),
            ("56 KB", _LARGE_TEXT, sizes.changes // 5, ""),
        ):
            write = action(user, "rbs.core.request.PUT_DOCUMENT", {"path": "/watched/one", "data": {"text": text}})
            service.reset()
            started_at, cpu_before = time.time(), cpu_of(server)
            arrivals = wait_for(service, drive(write, _MAX_FILL_SECONDS, stop_after=count).calls)
            rate = arrivals.count / (arrivals.last_at - started_at)
            cost = f"{(cpu_of(server) - cpu_before) / arrivals.count * 1e6:,.0f} µs of CPU each"
            rows.append((f"Changes of one {name} document, written and delivered", f"{rate:,.0f}/s", cost, goal))
    return rows


def measure_outage(mode: str, sizes: Sizes) -> list[Row]:
    """The service starts on a port that the server has been calling in vain."""
    port = free_port()
    with trivial_service(port) as service:
        files = configuration(service)
    with serving(mode, *files) as server:
        event = action(server.user(PROJECT, "ada"), EVENT, PAYLOAD, 202)
        stored = drive(event, _MAX_FILL_SECONDS, stop_after=sizes.backlog).calls
        time.sleep(sizes.outage_seconds / 2)
        cpu_before = cpu_of(server)
        time.sleep(sizes.outage_seconds / 2)
        share = (cpu_of(server) - cpu_before) / (sizes.outage_seconds / 2)
        with trivial_service(port) as service:
            back_at = time.time()
            arrivals = wait_for(service, stored)
    first, last = (max(moment - back_at, 0) for moment in (arrivals.first_at, arrivals.last_at))
    return [
        (f"A service that is down, with {stored:,} events", f"{share:.1%} of a core", "", "under 5%"),
        ("From its return to the first event", f"{first:.1f} s", "", "under 5 s"),
        ("From its return to the last event", f"{last:.1f} s", f"{arrivals.count / last:,.0f}/s", ""),
    ]


def main() -> None:
    options = read_options(__doc__)
    sizes = QUICK if options.is_quick else FULL
    for mode in options.modes:
        rows = [*measure_changes(mode, sizes), *measure_outage(mode, sizes)]
        title = f"Deliveries, {mode}{', a quick run' if options.is_quick else ''}"
        print_table(title, ("Figure", "Measured", "That is", "Goal"), rows)


if __name__ == "__main__":
    main()
