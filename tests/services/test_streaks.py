"""Changes of one document that have piled up go out with one commit for many, and keep every promise."""

import itertools
import shutil
from types import SimpleNamespace

import pytest

from rbs_core.coordination.lease import LeaseTimes
from rbs_core.services.events.streaks import StreakLimits
from rbs_core.services.events.worker import MAX_UNDER_WAY
from tests.support.in_process import MovableClock, settings_of
from tests.support.services import Answer, FakeService, Gate, failure, project_with
from tests.support.waiting import eventually

CHANGED = "rbs.core.event.DOCUMENT_CHANGED"
COUNT, MIDDLE = 40, 25
LARGE = "".join(f"{n * n} " for n in range(2000))


@pytest.fixture
def mirror():
    with FakeService("acme.mirror") as service:
        yield service


def files(mirror):
    notes = {"subscriptionPath": "/notes", "subscriptionType": "SERVICE", "subscriberId": mirror.id}
    return project_with("shop", mirror, subscriptions=[notes]), mirror.manifest(retry={"baseDelayInMilliseconds": 20})


def backlog(server):
    return server.admin("shop").call("rbs.admin.request.SERVICE_STATUS")["data"][0]["backlog"]


def pile_up(server, mirror, answer, paths=("/notes/a",), count=COUNT, text=""):
    """Queues all the changes behind the first, and then answers each as `answer` says."""
    gate = Gate(Answer())
    mirror.on(CHANGED, lambda call: answer(call) if call.payload["data"]["n"] else gate(call))
    user = server.user("shop", "ann")
    for n in range(count):
        user.call(
            "WRITE_BATCH", {"writes": [{"put": {"path": path, "data": {"n": n, "text": text}}} for path in paths]}
        )
    eventually(lambda: backlog(server) == count * len(paths))
    gate.open()


def numbers(calls):
    return [call.payload["data"]["n"] for call in calls]


@pytest.mark.parametrize("text", ["", LARGE], ids=["small", "large"])
def test_a_failure_within_a_streak_repeats_only_itself(serve_in_process, mirror, text):
    server = serve_in_process(*files(mirror), limits=[StreakLimits(seconds=60)])
    stored = []

    def answer(call):
        n = call.payload["data"]["n"]
        if n == MIDDLE and call.attempt == 1:
            stored.append(backlog(server))
            return failure(500)
        return failure(422, headers={"x-rbs-retry-limit": "0"}) if n == MIDDLE + 5 else Answer()

    pile_up(server, mirror, answer, text=text)

    eventually(lambda: backlog(server) == 0)
    calls = mirror.calls()
    assert stored == [COUNT - 1], "each change before it had a commit of its own"
    assert numbers(calls) == sorted([*range(COUNT), MIDDLE])
    assert [call.attempt for call in calls] == [2 if place == MIDDLE + 1 else 1 for place in range(COUNT + 1)]
    assert len({call.delivery_id for call in calls}) == COUNT
    assert all(call.payload["oldData"] == {"n": call.payload["data"]["n"] - 1, "text": text} for call in calls[1:])
    [letter] = server.admin("shop").call("rbs.admin.request.LIST_DEAD_LETTERS")["data"]
    assert (letter["payload"]["data"], letter["attempts"]) == ({"n": MIDDLE + 5, "text": text}, 1)


def test_busy_documents_take_turns_with_others(serve_in_process, mirror):
    server = serve_in_process(*files(mirror), limits=[StreakLimits(seconds=0)])
    paths = [f"/notes/{n}" for n in range(MAX_UNDER_WAY + 1)]

    pile_up(server, mirror, lambda call: Answer(), paths, count=4)

    calls = mirror.wait_for(count=4 * len(paths))
    assert all(numbers(call for call in calls if call.payload["path"] == path) == [0, 1, 2, 3] for path in paths)
    first_arrivals = {call.payload["path"] for call in itertools.takewhile(lambda c: numbers([c]) != [3], calls)}
    assert first_arrivals == set(paths)


@pytest.mark.embedded_only
def test_while_no_checkpoint_can_be_kept_each_change_is_committed_before_the_next(serve_in_process, mirror):
    server, stored = serve_in_process(*files(mirror)), []
    (server.settings.data / "checkpoints").rmdir()

    pile_up(server, mirror, lambda call: stored.append(backlog(server)) or Answer(), count=5)

    eventually(lambda: backlog(server) == 0)
    assert stored == [4, 3, 2, 1]


@pytest.fixture
def cut_off(serve_in_process, deploy, mirror):
    """A process is killed in the middle of a streak. `resume` starts another, whose clock is past the lease."""
    deployment = deploy(*files(mirror))
    server, gate = deployment.start(env={"RBS_SECRET": settings_of(deployment).secret.decode()}), Gate(Answer())
    pile_up(server, mirror, lambda call: gate(call) if numbers([call]) == [MIDDLE] else Answer(), text=LARGE)
    mirror.wait_for(count=MIDDLE + 1)
    server.kill()
    gate.open()

    def resume():
        clock = MovableClock()
        clock.advance(LeaseTimes.short)
        successor = serve_in_process(deployment=deployment, clock=clock)
        eventually(lambda: backlog(successor) == 0)
        return mirror.calls()

    return SimpleNamespace(resume=resume, data=deployment.folder / ".rbs")


def assert_attempts_rise(calls):
    for n in range(COUNT):
        of_change = [call for call in calls if numbers([call]) == [n]]
        assert len({(call.delivery_id, call.body) for call in of_change}) == 1
        assert all(earlier.attempt < later.attempt for earlier, later in itertools.pairwise(of_change))


def test_after_a_kill_only_the_change_that_was_under_way_is_repeated(cut_off):
    calls = cut_off.resume()

    assert numbers(calls) == sorted([*range(COUNT), MIDDLE])
    assert_attempts_rise(calls)
    eventually(lambda: not any(cut_off.data.glob("checkpoints/*")))


@pytest.mark.embedded_only
def test_without_its_checkpoint_a_streak_is_repeated_in_order(cut_off):
    shutil.rmtree(cut_off.data / "checkpoints")

    calls = cut_off.resume()

    again = numbers(calls[MIDDLE + 1 :])
    assert again == list(range(again[0], COUNT))
    assert again[0] <= MIDDLE
    assert_attempts_rise(calls)
