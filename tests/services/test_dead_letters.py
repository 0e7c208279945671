"""Retrying every dead letter at once, and what the admin can learn of failed deliveries."""

from datetime import UTC, datetime, timedelta

import pytest

from rbs_core.sdk import Rbs
from tests.support.services import FakeService, failure, project_with
from tests.support.waiting import eventually

RETRY_ALL = "rbs.admin.request.RETRY_ALL_DEAD_LETTERS"


@pytest.fixture(scope="module")
def services(mode):
    with FakeService("acme.mail") as mail, FakeService("acme.post") as post:
        for service in (mail, post):
            service.on(f"{service.id}.event.SEND", failure(503))
        yield mail, post


@pytest.fixture(scope="module")
def server(serve_for_module, services):
    manifests = [service.manifest(retry={"maxAttempts": 1}) for service in services]
    return serve_for_module(
        project_with("shop", *services), project_with("blog", *services), project_with("wiki", *services), *manifests
    )


def dead_counts(admin):
    return [status["deadLetters"] for status in admin.call("rbs.admin.request.SERVICE_STATUS")["data"]]


def test_each_letter_of_a_service_is_retried_once_though_it_fails_again(server, services):
    admin = server.admin("shop")
    for action in ["acme.mail.event.SEND"] * 103 + ["acme.post.event.SEND"]:
        admin.send(action)
    eventually(lambda: dead_counts(admin) == [103, 1])

    assert admin.call(RETRY_ALL, {"serviceId": "acme.mail"}) == {"retried": 103}
    eventually(lambda: dead_counts(admin) == [103, 1])
    assert admin.call("rbs.admin.request.STATS")["failedDeliveries"] == 207

    for service in services:
        service.on(f"{service.id}.event.SEND", failure(200))
    assert admin.call(RETRY_ALL) == {"retried": 104}
    services[0].wait_for("acme.mail.event.SEND", 309)
    assert admin.call(RETRY_ALL) == {"retried": 0}


def test_a_letter_has_its_time_and_a_delete_can_insist_on_it(server, services):
    admin = server.admin("blog")
    services[0].on("acme.mail.event.FAIL", failure(503))
    admin.send("acme.mail.event.FAIL")
    (letter,) = eventually(lambda: admin.call("rbs.admin.request.LIST_DEAD_LETTERS")["data"])
    assert abs(datetime.now(UTC) - datetime.fromisoformat(letter["failedAt"])) < timedelta(minutes=1)

    delete = ("rbs.admin.request.DELETE_DEAD_LETTER", {"deliveryId": letter["deliveryId"], "ifExists": True})
    admin.call(*delete)
    assert admin.send(*delete).failure == (404, "NOT_FOUND")


def test_the_python_client_lists_deletes_and_retries_them(server, services):
    mail, event = services[0], "acme.mail.event.LATER"
    mail.on(event, failure(503))
    with Rbs(server.url, "wiki").admin(server.deployment.admin_token).blocking() as admin:
        for n in range(3):
            admin.send(event, {"n": n})
        eventually(lambda: dead_counts(server.admin("wiki")) == [3, 0])
        mail.on(event, failure(200))
        first, second, third = admin.dead_letters("acme.mail")
        assert (first.action, first.attempts, first.failed_at.tzinfo) == (event, 1, UTC)

        admin.delete_dead_letter(first.delivery_id)
        admin.retry_dead_letter(second.delivery_id)
        assert admin.retry_all_dead_letters() == 1
    assert {call.delivery_id for call in mail.wait_for(event, 5)[3:]} == {second.delivery_id, third.delivery_id}
