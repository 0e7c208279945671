"""Requests and events through core, beside direct calls to the same trivial service."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchmarks.load import Mix, Target, action, drive
from benchmarks.memory import resident_mib
from benchmarks.options import read_options
from benchmarks.rounds import take_turns
from benchmarks.servers import serving
from benchmarks.table import print_table
from benchmarks.trivial_service import Arrivals, TrivialService, trivial_service
from tests.support.config import manifest, open_project, role, write_config
from tests.support.server import Server

PROJECT = "bench"
SERVICE = "bench.echo"
REQUEST = "bench.echo.request.ECHO"
EVENT = "bench.echo.event.HAPPENED"
PAYLOAD = {"text": "Hello", "count": 1}

_POLL_SECONDS = 0.1
_STALL_SECONDS = 30
_MAX_FILL_SECONDS = 600


@dataclass(frozen=True)
class Sizes:
    seconds: int
    rounds: int
    samples: int
    backlogs: tuple[int, int]


FULL = Sizes(seconds=5, rounds=5, samples=100, backlogs=(10_000, 100_000))
QUICK = Sizes(seconds=1, rounds=1, samples=5, backlogs=(300, 3000))

Row = tuple[str, str, str, str]


def configuration(service: TrivialService | None) -> list[dict[str, Any]]:
    """Given no service, the manifest has no handler, so events wait and use up no attempts."""
    project = open_project(
        PROJECT,
        roles=[role("member", "rbs.core.request.PUT_DOCUMENT", REQUEST, EVENT)],
        services=[{"serviceId": SERVICE}],
        subscriptions=[{"subscriptionPath": "/watched", "subscriberId": SERVICE, "subscriptionType": "SERVICE"}],
    )
    handlers = {"handler": service.handler, "eventHandler": service.event_handler} if service else {}
    return [project, manifest(SERVICE, actions={"receives": [REQUEST, EVENT]}, lifeCycleEvents=False, **handlers)]


def wait_for(service: TrivialService, count: int, meanwhile: Callable[[], object] = lambda: None) -> Arrivals:
    """Waits for so many events, and for those that were under way when the load ended."""
    seen, moved_at = -1, time.monotonic()
    while True:
        time.sleep(_POLL_SECONDS)
        meanwhile()
        arrivals = service.arrivals()
        if arrivals.repeats:
            raise SystemExit(f"{arrivals.repeats} events arrived twice, though nothing failed.")
        if arrivals.count > seen:
            seen, moved_at = arrivals.count, time.monotonic()
        elif seen >= count:
            return arrivals
        elif time.monotonic() - moved_at > _STALL_SECONDS:
            raise SystemExit(f"Only {seen} of {count} events arrived.")


def warm_rate(target: Target, seconds: int) -> float:
    drive(target, seconds, stop_after=500)
    return drive(target, seconds).rate


def measure_requests(server: Server, service: TrivialService, sizes: Sizes) -> list[Row]:
    targets = (Target(service.handler, PAYLOAD, '"data"'), action(server.user(PROJECT, "ada"), REQUEST, PAYLOAD))
    turns = take_turns([Mix([target]) for target in targets], rounds=sizes.rounds, seconds=sizes.seconds)
    direct, routed = (rounds.rate for rounds in turns)
    return [
        ("Direct calls", f"{direct:,.0f}/s", "", ""),
        ("Requests through core", f"{routed:,.0f}/s", f"{routed / direct:.2f} of direct calls", "0.33 or more"),
    ]


def measure_events(server: Server, service: TrivialService, sizes: Sizes) -> list[Row]:
    """The clock runs from the first send to the last arrival, so storing the events counts too."""
    user = server.user(PROJECT, "ada")
    create = action(user, "rbs.core.request.PUT_DOCUMENT", {"path": "/notes/{auto}", "data": PAYLOAD})
    creates = warm_rate(create, sizes.seconds)
    service.reset()
    started_at = time.time()
    arrivals = wait_for(service, drive(action(user, EVENT, PAYLOAD, 202), sizes.seconds).calls)
    events = arrivals.count / (arrivals.last_at - started_at)
    return [
        ("Documents created", f"{creates:,.0f}/s", "", ""),
        ("Events sent and delivered", f"{events:,.0f}/s", f"{events / creates:.2f} of creates", "0.33 or more"),
    ]


def measure_delays(server: Server, service: TrivialService, sizes: Sizes) -> list[Row]:
    """A commit cannot be timed from outside, so the clock starts before it, as the call is sent."""
    user = server.user(PROJECT, "ada")

    def median_delay(name: str, payload: Any) -> str:
        delays = []
        for _ in range(sizes.samples):
            service.reset()
            sent_at = time.time()
            user.call(name, payload)
            delays.append(wait_for(service, 1).first_at - sent_at)
        return f"{statistics.median(delays) * 1000:.1f} ms"

    event = median_delay(EVENT, PAYLOAD)
    change = median_delay("PUT_DOCUMENT", {"path": "/watched/{auto}", "data": PAYLOAD})
    return [
        ("Idle, from sending an event to its delivery", event, "median", "under 100 ms"),
        ("Idle, from sending a write to its change's delivery", change, "median", "under 100 ms"),
    ]


def drain_backlog(mode: str, service: TrivialService, size: int) -> tuple[float, float]:
    """The rate and the peak memory of a new process that finds the backlog in its store."""
    with serving(mode, *configuration(None)) as server:
        event = action(server.user(PROJECT, "ada"), EVENT, PAYLOAD, 202)
        stored = drive(event, _MAX_FILL_SECONDS, stop_after=size).calls
        service.reset()
        write_config(server.deployment.config, *configuration(service))
        server.restart()
        assert server.process is not None
        pid = server.process.pid
        memory: list[float] = []
        arrivals = wait_for(service, stored, lambda: memory.append(resident_mib(pid)))
    return arrivals.count / (arrivals.last_at - arrivals.first_at), max(memory)


def measure_backlogs(mode: str, service: TrivialService, sizes: Sizes) -> list[Row]:
    small, large = (f"backlog of {size:,}" for size in sizes.backlogs)
    (small_rate, small_mib), (large_rate, large_mib) = (drain_backlog(mode, service, size) for size in sizes.backlogs)
    return [
        (f"Draining a {small}", f"{small_rate:,.0f}/s", "", ""),
        (f"Draining a {large}", f"{large_rate:,.0f}/s", f"{large_rate / small_rate:.2f} of the smaller", "about 1"),
        (f"Peak memory with a {small}", f"{small_mib:.0f} MiB", "", ""),
        (
            f"Peak memory with a {large}",
            f"{large_mib:.0f} MiB",
            f"{large_mib / small_mib:.2f} of the smaller",
            "about 1",
        ),
    ]


def main() -> None:
    options = read_options(__doc__)
    sizes = QUICK if options.is_quick else FULL
    for mode in options.modes:
        rows: list[Row] = []
        with trivial_service() as service:
            with serving(mode, *configuration(service)) as server:
                for measure in (measure_delays, measure_requests, measure_events):
                    rows += measure(server, service, sizes)
            rows += measure_backlogs(mode, service, sizes)
        title = f"Services, {mode}{', a quick run' if options.is_quick else ''}"
        print_table(title, ("Figure", "Measured", "That is", "Goal"), rows)


if __name__ == "__main__":
    main()
