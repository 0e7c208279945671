"""The CPU time of one read and one create in core, mongod and Redis: alone, under load, and with two core processes."""

import os
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from pymongo import MongoClient
from redis import Redis

from benchmarks.contenders.core import Core, core
from benchmarks.load import CONNECTIONS, Mix, drive, require_wrk
from benchmarks.options import read_options
from benchmarks.table import print_table
from tests.support.deployment import Deployment

NOTES = 2000
FULL_SECONDS, QUICK_SECONDS = 4, 1

Row = tuple[str, ...]


def cpu_seconds(pid: int) -> float:
    """User and system time, of all its threads, in steps of 10 ms."""
    with suppress(FileNotFoundError):
        user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    # macOS has no /proc.
    minutes, seconds = subprocess.check_output(["ps", "-o", "time=", "-p", str(pid)], text=True).split(":")
    return int(minutes) * 60 + float(seconds)


def database_pids(deployment: Deployment) -> dict[str, int]:
    if not deployment.is_cluster:
        return {}
    with (
        MongoClient[dict[str, Any]](deployment.env["RBS_MONGO_URL"]) as mongo,
        Redis.from_url(deployment.env["RBS_REDIS_URL"]) as redis,
    ):
        return {"mongod": mongo.admin.command("serverStatus")["pid"], "Redis": redis.info("server")["process_id"]}


def drive_together(mixes: Sequence[Mix], seconds: int, connections: int) -> tuple[int, float]:
    """The calls and the rate of all. Each process has a wrk of its own, so that they share the load evenly."""
    with ThreadPoolExecutor(len(mixes)) as pool:
        loads = list(pool.map(lambda mix: drive(mix, seconds, connections=connections), mixes))
    return sum(load.calls for load in loads), sum(load.rate for load in loads)


def measure(processes: list[Core], connections: int, databases: dict[str, int], seconds: int) -> list[Row]:
    """A cost is all the time that a program used during the load, background work included, over all the calls."""
    programs = [[process.pid for process in processes], *([pid] for pid in databases.values())]

    def used_so_far() -> list[float]:
        return [sum(map(cpu_seconds, pids)) for pids in programs]

    rows: list[Row] = []
    works = {"Read": [each.reads for each in processes], "Create": [each.creates for each in processes]}
    for work, mixes in works.items():
        drive_together(mixes, 1, connections)
        before = used_so_far()
        calls, rate = drive_together(mixes, seconds, connections)
        used = [after - earlier for after, earlier in zip(used_so_far(), before, strict=True)]
        costs = [f"{cpu / calls * 1e6:.1f} µs" for cpu in used]
        shares = [f"{used[0] / cpu:.1f}" if cpu else "" for cpu in used[1:]]
        rows.append((work, str(len(processes)), str(connections), f"{rate:,.0f}/s", *costs, *shares))
    return rows


def main() -> None:
    options = read_options(__doc__)
    seconds = QUICK_SECONDS if options.is_quick else FULL_SECONDS
    require_wrk()
    for mode in options.modes:
        with core(mode, NOTES) as first:
            databases = database_pids(first.server.deployment)
            rows = measure([first], 1, databases, seconds) + measure([first], CONNECTIONS, databases, seconds)
            if databases:
                both = [first, Core(first.server.peer(), NOTES)]
                # A process gathers the calls that it has at once, so with fewer connections each call costs more.
                for connections in (CONNECTIONS // 2, CONNECTIONS):
                    rows += measure(both, connections, databases, seconds)
        heading = ["Work", "Processes", "Connections to each", "Rate", "Core", *databases]
        heading += [f"Core over {name}" for name in databases]
        title = f"CPU time for one call, {mode}{', a quick run' if options.is_quick else ''}"
        print_table(title, heading, sorted(rows, key=lambda row: row[0] != "Read"))


if __name__ == "__main__":
    main()
