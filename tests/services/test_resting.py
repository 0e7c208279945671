"""A process polls all queues in one read, and a worker whose queue holds nothing that is due does not poll."""

from collections import Counter

from rbs_core.model.clock import HOUR
from rbs_core.services.events.deliveries import DELIVERIES, queue_of
from rbs_core.services.events.worker import QueueLimits
from tests.support.in_process import MovableClock
from tests.support.services import FakeService, project_with
from tests.support.waiting import eventually

SENT = "acme.mail.event.SENT"


def count_reads(store):
    """Counts the store's scans by their group, and its polls of many groups by their prefix."""
    counts = Counter()

    def counted(read):
        def run(name, *arguments, **options):
            counts[name] += 1
            return read(name, *arguments, **options)

        return run

    store.scan, store.groups_before = counted(store.scan), counted(store.groups_before)
    return counts


def test_a_worker_rests_until_a_delivery_is_sent_or_becomes_due(serve_in_process):
    clock = MovableClock()
    with FakeService("acme.mail") as mail:
        projects = [project_with(name, mail) for name in ("shop", "idle")]
        server = serve_in_process(*projects, mail.manifest(), clock=clock, limits=[QueueLimits(awake_seconds=0.2)])
        admin, reads = server.admin("shop"), count_reads(server.core.store)
        assert admin.send(SENT, {"n": 2}, params={"delayInMilliseconds": HOUR}).status == 202

        def is_resting():
            """For more than a second, in which a worker that is awake would poll."""
            reads.clear()
            eventually(lambda: reads[DELIVERIES.prefix] > 25)
            return not any(reads[queue_of(name, "acme.mail")] for name in ("shop", "idle"))

        eventually(is_resting)
        assert admin.send(SENT, {"n": 1}).status == 202
        eventually(lambda: len(mail.calls()) == 1)
        clock.advance(HOUR)
        eventually(lambda: len(mail.calls()) == 2)

        assert [call.payload["n"] for call in mail.calls()] == [1, 2]
        assert not reads[queue_of("idle", "acme.mail")]
