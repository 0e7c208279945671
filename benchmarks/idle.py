"""What a server costs while nobody calls it, with one project and with 500."""

import time
from typing import Any

from pymongo import MongoClient

from benchmarks.costs import cpu_seconds, database_pids
from benchmarks.options import read_options
from benchmarks.servers import deployed
from benchmarks.table import print_table
from benchmarks.trivial_service import TrivialService, trivial_service
from tests.support.config import manifest, open_project
from tests.support.deployment import Deployment
from tests.support.server import Server

SERVICE = "bench.echo"
FULL_PROJECTS, QUICK_PROJECTS = 500, 20
FULL_SECONDS, QUICK_SECONDS = 10, 1

_BUILD_SECONDS = 120


def configuration(service: TrivialService, projects: int) -> list[dict[str, Any]]:
    """Each project has an index, and a service with a subscription and a schedule. Nothing is ever due."""
    fields = {
        "services": [{"serviceId": SERVICE}],
        "subscriptions": [{"subscriptionPath": "/watched", "subscriberId": SERVICE, "subscriptionType": "SERVICE"}],
        "indexes": [{"collection": "/cards", "fields": ["folder"]}],
    }
    event = f"{SERVICE}.event.RUN"
    echo = manifest(
        SERVICE,
        actions={"receives": [event]},
        eventHandler=service.event_handler,
        schedules=[{"id": "leap", "cron": "0 3 29 2 *", "action": event}],
        lifeCycleEvents=False,
    )
    return [echo, *(open_project(f"p{number}", **fields) for number in range(projects))]


def wait_for_indexes(server: Server, projects: int) -> None:
    give_up_at = time.monotonic() + _BUILD_SECONDS
    for number in range(projects):
        while server.admin(f"p{number}").call("rbs.admin.request.DESCRIBE_PROJECT")["indexesBuilding"]:
            if time.monotonic() > give_up_at:
                raise SystemExit(f"The indexes were not built within {_BUILD_SECONDS} s.")
            time.sleep(0.5)


def commands_so_far(deployment: Deployment) -> int:
    if not deployment.is_cluster:
        return 0
    with MongoClient[dict[str, Any]](deployment.env["RBS_MONGO_URL"]) as mongo:
        return int(mongo.admin.command("serverStatus")["network"]["numRequests"])


def measure(mode: str, service: TrivialService, projects: int, seconds: int) -> tuple[str, ...]:
    with deployed(mode, *configuration(service, projects)) as deployment:
        first = deployment.start()
        wait_for_indexes(first, projects)
        servers = [first, deployment.start()] if deployment.is_cluster else [first]
        pids = [*(server.process.pid for server in servers), *database_pids(deployment).values()]
        # What the start and the calls above left to do ends meanwhile.
        time.sleep(seconds / 2)
        commands, before = commands_so_far(deployment), [cpu_seconds(pid) for pid in pids]
        time.sleep(seconds)
        shares = [f"{(cpu_seconds(pid) - used) / seconds:.1%}" for pid, used in zip(pids, before, strict=True)]
        rate = [f"{(commands_so_far(deployment) - commands) / seconds:.0f}"] if deployment.is_cluster else []
    return f"{projects:,}", *shares, *rate


def main() -> None:
    options = read_options(__doc__)
    projects, seconds = (QUICK_PROJECTS, QUICK_SECONDS) if options.is_quick else (FULL_PROJECTS, FULL_SECONDS)
    with trivial_service() as service:
        for mode in options.modes:
            programs = ("Leader", "Other process", "mongod", "Redis", "Commands a second")
            print_table(
                f"The share of one core while idle, {mode}{', a quick run' if options.is_quick else ''}",
                ("Projects", *(programs if mode == "cluster" else ["Core"])),
                [measure(mode, service, count, seconds) for count in (1, projects)],
            )


if __name__ == "__main__":
    main()
