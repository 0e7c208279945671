"""A clock that was ahead, and is set right, holds up no delivery."""

import time

import pytest

from rbs_core.model.clock import DAY
from tests.support.overrides import FileClock, server_with
from tests.support.services import Answer, failure, in_turn, project_with


@pytest.mark.parametrize("restarts", [False, True], ids=["while it runs", "while it is stopped"])
def test_retries_and_ordered_changes_go_on(deploy, fake, restarts):
    audit = fake(f"acme.audit{restarts}")
    changed = "rbs.core.event.DOCUMENT_CHANGED"
    subscriptions = [{"subscriptionPath": "/orders", "subscriberId": audit.id}]
    retry = {"baseDelayInMilliseconds": 1500}
    deployment = deploy(project_with("shop", audit, subscriptions=subscriptions), audit.manifest(retry=retry))
    clock = FileClock(deployment.folder)
    deployment.program = server_with(clock=clock)
    clock.advance(30 * DAY)
    server = deployment.start()
    audit.on(changed, in_turn(failure(500), Answer()))

    puts = [{"put": {"path": "/orders/a", "data": {"n": n}}} for n in (1, 2)]
    server.admin("shop").call("WRITE_BATCH", {"writes": puts})
    audit.wait_for(changed)
    if restarts:
        assert server.stop() == 0
    else:
        time.sleep(0.2)
    clock.advance(-30 * DAY)
    if restarts:
        server.start()

    assert [call.payload["data"]["n"] for call in audit.wait_for(changed, 3)] == [1, 1, 2]


@pytest.mark.parametrize("dies", [False, True], ids=["and the process lives", "and the process dies"])
def test_a_clock_that_is_ahead_for_a_moment_holds_up_no_event(deploy, fake, dies):
    audit = fake(f"acme.moment{dies}")
    event = f"{audit.id}.event.SOLD"
    manifest = audit.manifest(eventOptions=[{"action": event, "delayInMilliseconds": 500}])
    deployment = deploy(project_with("shop", audit), manifest)
    clock = FileClock(deployment.folder)
    deployment.program = server_with(clock=clock)
    server = deployment.start()
    admin = server.admin("shop")
    admin.call("PING")

    clock.advance(30 * DAY)
    admin.send(event)
    if dies:
        server.kill()
    clock.advance(-30 * DAY)
    if dies:
        server.start()

    assert audit.wait_for(event)
