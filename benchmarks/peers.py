"""The same ten kinds of work on rbs-core and a peer: PocketBase when embedded, Parse Server in a cluster."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from benchmarks.contenders.calls import BATCH, Calls
from benchmarks.contenders.ceiling import ceiling
from benchmarks.contenders.core import WITH_CARDS_AND_REPORTS, Core, core
from benchmarks.contenders.installing import find_parse_server, find_pocketbase
from benchmarks.contenders.parse_server import parse_server
from benchmarks.contenders.pocketbase import pocketbase
from benchmarks.contenders.workload import PAGE, Contender
from benchmarks.load import Mix, require_wrk
from benchmarks.memory import peak_mib
from benchmarks.options import read_options
from benchmarks.rounds import Rounds, take_turns
from benchmarks.table import print_table
from tests.support.deployment import Deployment

INSTALLERS = {"embedded": find_pocketbase, "cluster": find_parse_server}


@dataclass(frozen=True)
class Kind:
    name: str
    mix_of: Callable[[Calls], Mix]
    connections: int
    # Until Node.js has compiled its hot paths, a call costs Parse Server over twice as much.
    warm_up_calls: int
    notes_created: int = 0
    is_embedded_only: bool = False


READ = Kind("Read a note", Calls.reads, connections=64, warm_up_calls=3000)
# Creates come last, so that the other kinds meet stores of the same size.
KINDS = (
    READ,
    Kind(f"A page of {PAGE} cards, by an index", Calls.pages, connections=16, warm_up_calls=300),
    Kind("A scan for 5 cards, with no index", Calls.scans, connections=4, warm_up_calls=40),
    Kind("Read 100 kB", Calls.large_reads, connections=16, warm_up_calls=100),
    Kind("A lone read", Calls.reads, connections=1, warm_up_calls=200),
    Kind("Update a field of a note", Calls.updates, connections=64, warm_up_calls=1500),
    Kind("Update a field of 100 kB", Calls.large_updates, connections=8, warm_up_calls=60),
    Kind("A lone create", Calls.creates, connections=1, warm_up_calls=200, notes_created=1),
    Kind("Create a note", Calls.creates, connections=64, warm_up_calls=1500, notes_created=1),
    # Parse Server 9.12.0 fails every batch.
    Kind(
        f"A batch of {BATCH} creates",
        Calls.batches,
        connections=4,
        warm_up_calls=40,
        notes_created=BATCH,
        is_embedded_only=True,
    ),
)


@dataclass(frozen=True)
class Sizes:
    notes: int
    cards: int
    rounds: int
    seconds: int
    warm_up_share: float


FULL = Sizes(notes=2000, cards=5000, rounds=3, seconds=2, warm_up_share=1)
QUICK = Sizes(notes=200, cards=500, rounds=1, seconds=1, warm_up_share=0.1)

Results = dict[Kind, Rounds]


def peer_beside(deployment: Deployment, notes: int) -> AbstractContextManager[Contender]:
    if deployment.is_cluster:
        return parse_server(deployment.folder, deployment.env["RBS_MONGO_URL"], notes)
    return pocketbase(deployment.folder, notes)


def check_stored(contender: Contender, notes_before: int, results: Results) -> None:
    stored = contender.count_notes() - notes_before
    acknowledged = sum(kind.notes_created * result.calls for kind, result in results.items())
    under_way = sum(kind.notes_created * kind.connections * len(result.loads) for kind, result in results.items())
    if not acknowledged <= stored <= acknowledged + under_way:
        raise SystemExit(f"{contender.name} acknowledged {acknowledged} creates, and stored {stored}.")


def check_logged(ours: Core, results: Results) -> None:
    calls = sum(result.calls for result in results.values())
    lines = ours.server.process.stdout.count('"requestId"')
    if lines < calls:
        raise SystemExit(f"{ours.name} answered {calls} calls, and logged {lines}.")


def measure(kind: Kind, mixes: list[Mix], sizes: Sizes) -> list[Rounds]:
    warm_up_calls = round(kind.warm_up_calls * sizes.warm_up_share)
    return take_turns(
        mixes, rounds=sizes.rounds, seconds=sizes.seconds, warm_up_calls=warm_up_calls, connections=kind.connections
    )


def measure_both(ours: Core, peer: Contender, sizes: Sizes) -> tuple[Results, Results]:
    calls = [Calls(contender, sizes.cards) for contender in (ours, peer)]
    for contender in (ours, peer):
        if not contender.refuses_another_user():
            raise SystemExit(f"{contender.name} does not keep a note to its owner, so it would do less work.")
        contender.wait_for_index()
    our_results: Results = {}
    peer_results: Results = {}
    for kind in KINDS:
        if not (kind.is_embedded_only and ours.server.deployment.is_cluster):
            our_results[kind], peer_results[kind] = measure(kind, [kind.mix_of(each) for each in calls], sizes)
    return our_results, peer_results


def figures_of(result: Rounds) -> tuple[str, str]:
    return f"{result.rate:,.0f}/s", f"{result.p99_seconds * 1000:.1f} ms"


def row_of(kind: Kind, ours: Rounds, peer: Rounds) -> tuple[str, ...]:
    return (kind.name, str(kind.connections), *figures_of(ours), *figures_of(peer), f"{ours.rate / peer.rate:.2f}")


def print_ceiling(ours: Core, sizes: Sizes) -> None:
    with ceiling(ours.server.deployment.folder, ours.reads) as bare:
        [result] = measure(READ, [bare.reads], sizes)
        rate, p99 = figures_of(result)
        print(f"\n{bare.name}, the ceiling for reads: {rate}, p99 {p99}, {peak_mib(bare.pid):.0f} MiB")


def compare(mode: str, sizes: Sizes, title: str) -> None:
    with (
        core(mode, sizes.notes, WITH_CARDS_AND_REPORTS) as ours,
        peer_beside(ours.server.deployment, sizes.notes) as peer,
    ):
        our_results, peer_results = measure_both(ours, peer, sizes)
        # Memory is that of the server's own process, without databases, and before the count below adds to it.
        memory = [f"{peak_mib(contender.pid):.0f} MiB" for contender in (ours, peer)]
        check_stored(ours, sizes.notes, our_results)
        check_stored(peer, sizes.notes, peer_results)
        check_logged(ours, our_results)
        rows = [row_of(kind, our_results[kind], peer_results[kind]) for kind in our_results]
        rows.append(("Peak memory", "", memory[0], "", memory[1], "", ""))
        print_table(title, ("Work", "Connections", ours.name, "p99", peer.name, "p99", "Ratio"), rows)
        print_ceiling(ours, sizes)


def main() -> None:
    options = read_options(__doc__)
    require_wrk()
    for mode in options.modes:
        INSTALLERS[mode]()
        title = f"Beside a peer, {mode}{', a quick run' if options.is_quick else ''}"
        compare(mode, QUICK if options.is_quick else FULL, title)


if __name__ == "__main__":
    main()
