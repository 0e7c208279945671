"""A service that is down is probed with a few deliveries, and gets its backlog as soon as it is back."""

import pytest

from rbs_core.model.clock import HOUR, MINUTE, SECOND
from rbs_core.services.events.availability import ProbeLimits
from tests.support.in_process import MovableClock
from tests.support.services import FakeService, failure, project_with
from tests.support.waiting import eventually

SENT, OTHER = "acme.mail.event.SENT", "acme.mail.event.OTHER"
FAILURES, COUNT = 5, 30


class Shop:
    """Its service's first retry comes after about a minute, by a clock that the test moves."""

    def __init__(self, serve, mail, max_attempts):
        self.mail, self.clock = mail, MovableClock()
        self.server = serve(
            project_with("shop", mail),
            mail.manifest(retry={"baseDelayInMilliseconds": MINUTE, "maxAttempts": max_attempts}),
            limits=[ProbeLimits(failures=FAILURES, milliseconds=0, probes=1)],
            clock=self.clock,
        )
        self.admin = self.server.admin("shop")

    def status(self):
        return self.admin.call("rbs.admin.request.SERVICE_STATUS")["data"][0]

    def failures(self):
        return self.admin.call("rbs.admin.request.STATS")["failedDeliveries"]

    def send(self, numbers, action=SENT, **options):
        for n in numbers:
            assert self.admin.send(action, {"n": n}, **options).status == 202

    def fail_until_probed(self):
        self.send(range(FAILURES))
        eventually(lambda: "probedSince" in self.status())

    def pass_time(self, milliseconds):
        """Also gives the worker a poll, as an event wakes it."""
        self.clock.advance(milliseconds)
        self.send([0], OTHER)


@pytest.fixture
def open_shop(serve_in_process):
    with FakeService("acme.mail", is_down=True) as mail:
        yield lambda max_attempts=30: Shop(serve_in_process, mail, max_attempts)


def test_one_that_is_unreachable_is_probed_and_then_gets_all_that_is_due(open_shop):
    shop = open_shop()
    shop.fail_until_probed()
    shop.send(range(FAILURES, COUNT))
    shop.send([COUNT], params={"delayInMilliseconds": 10 * MINUTE})

    eventually(lambda: shop.failures() > FAILURES)
    assert shop.failures() < COUNT / 2
    metrics = shop.server.http.get("/metrics", headers={"authorization": f"Bearer {shop.admin.token}"}).text
    assert 'rbs_service_probed{project="shop",service="acme.mail"} 1.0' in metrics

    shop.mail.start()
    eventually(lambda: shop.status() == {"serviceId": "acme.mail", "instances": 0, "backlog": 1, "deadLetters": 0})
    assert sorted(call.payload["n"] for call in shop.mail.calls()) == list(range(COUNT))


@pytest.mark.parametrize("status", [500, 503])
def test_one_that_fails_some_events_gets_the_others_at_once(open_shop, status):
    shop = open_shop()
    shop.mail.on(SENT, failure(status))
    shop.mail.start()
    shop.fail_until_probed()
    shop.send(range(FAILURES, COUNT))
    shop.mail.wait_for(SENT, COUNT)
    eventually(lambda: shop.failures() == COUNT)

    shop.pass_time(2 * MINUTE)

    [other] = shop.mail.wait_for(OTHER)
    assert len(shop.mail.calls(SENT, lambda call: call.at < other.at)) < 1.5 * COUNT
    assert {call.attempt for call in shop.mail.wait_for(SENT, 2 * COUNT)} >= {1, 2}


def test_refusals_show_that_it_is_up(open_shop):
    shop = open_shop()
    shop.mail.on(SENT, failure(422))
    shop.mail.start()

    shop.send(range(COUNT))

    eventually(lambda: shop.failures() == COUNT)
    assert "probedSince" not in shop.status()


def test_an_early_retry_brings_the_last_attempt_no_closer(open_shop):
    shop = open_shop(max_attempts=3)
    shop.mail.on(SENT, failure(503))
    shop.mail.start()
    shop.fail_until_probed()

    shop.pass_time(0)
    eventually(lambda: shop.failures() == 2 * FAILURES and "probedSince" in shop.status())
    # The waits are of one minute and of two.
    shop.pass_time(3 * MINUTE - 20 * SECOND)
    eventually(lambda: shop.mail.calls(OTHER)[1:] and shop.status()["backlog"] == FAILURES)
    assert len(shop.mail.calls(SENT)) == 2 * FAILURES

    shop.pass_time(HOUR)
    eventually(lambda: shop.status()["deadLetters"] == FAILURES)
    assert len(shop.mail.calls(SENT)) == 3 * FAILURES
