"""Events: their acknowledgement, delays, retries and dead letters."""

import time
from itertools import pairwise

import pytest

from tests.support.services import Answer, Raw, failure, in_turn, project_with
from tests.support.waiting import eventually

LIST, RETRY, DELETE = (
    f"rbs.admin.request.{name}" for name in ("LIST_DEAD_LETTERS", "RETRY_DEAD_LETTER", "DELETE_DEAD_LETTER")
)
BASE_DELAY = 0.04


@pytest.fixture(scope="module")
def mail(fake):
    return fake("acme.mail")


@pytest.fixture(scope="module")
def frail(fake):
    return fake("acme.frail")


@pytest.fixture(scope="module")
def server(serve_for_module, fake, mail, frail):
    delays = [
        {"action": "acme.mail.event.LATER", "delayInMilliseconds": 500},
        {"action": "acme.mail.event.LATE*", "delayInMilliseconds": 3_600_000},
    ]
    down = fake("acme.down", is_down=True)
    return serve_for_module(
        project_with("shop", mail, frail, down),
        project_with("blog", frail),
        project_with("crowd", frail),
        mail.manifest(
            receives=["acme.mail.*", "acme.both.*"],
            eventHandler=f"{mail.url}/events",
            eventOptions=delays,
            retry={"maxAttempts": 4, "baseDelayInMilliseconds": int(BASE_DELAY * 1000)},
        ),
        frail.manifest(receives=["acme.frail.*", "acme.both.*"], retry={"maxAttempts": 1}),
        down.manifest(retry={"baseDelayInMilliseconds": 20}),
    )


@pytest.fixture(scope="module")
def admin(server):
    return server.admin("shop")


def dead_letters(admin, action, **fields):
    return [letter for letter in admin.call(LIST, fields)["data"] if letter["action"] == action]


def dead_letter(admin, action):
    [letter] = eventually(lambda: dead_letters(admin, action))
    return letter


def test_an_event_is_acknowledged_for_each_receiver_before_any_answers(admin, mail, frail):
    event = "acme.both.event.SOLD"
    gate = mail.hold(event)

    elements = admin.send(event, {"n": 1}).http.json()

    assert {each["serviceId"]: each["status"] for each in elements} == {mail.id: 202, frail.id: 202}
    to_mail, to_frail = mail.only_call(event), frail.only_call(event)
    gate.open()
    assert (to_mail.path, to_mail.payload, to_mail.attempt) == ("/events", {"n": 1}, 1)
    assert (to_frail.path, to_frail.payload, to_frail.attempt) == ("/", {"n": 1}, 1)
    assert to_mail.delivery_id != to_frail.delivery_id


def test_an_event_may_have_a_target_or_no_receiver(admin, mail):
    assert admin.send("acme.both.event.AIMED", params={"targetServiceId": mail.id}).element["serviceId"] == mail.id
    assert admin.send("acme.nobody.event.SOLD").http.json() == []


def test_the_first_matching_option_delays_an_event_and_no_other(admin, mail):
    sent_at = time.monotonic()
    for name in ("LATEST", "LATER", "NOW"):
        admin.send(f"acme.mail.event.{name}")

    assert mail.only_call("acme.mail.event.NOW")
    assert mail.only_call("acme.mail.event.LATER").at - sent_at >= 0.499
    assert mail.calls("acme.mail.event.LATEST") == []


def test_anything_but_a_2xx_is_retried_ever_later_under_the_same_id(admin, mail):
    event = "acme.mail.event.FLAKY"
    mail.on(event, in_turn(failure(400), Answer(302), Raw([]), Answer(200, b"no JSON")))

    admin.send(event, {"n": 1})

    calls = mail.wait_for(event, 4)
    assert [(call.attempt, call.payload) for call in calls] == [(attempt, {"n": 1}) for attempt in (1, 2, 3, 4)]
    assert len({call.delivery_id for call in calls}) == 1
    for doublings, (before, after) in enumerate(pairwise(calls)):
        assert after.at - before.at >= BASE_DELAY * 2**doublings - 0.001
    assert dead_letters(admin, event) == []


def test_an_event_waits_for_a_service_that_is_down(admin, fake):
    down = fake("acme.down")
    assert admin.send("acme.down.event.KEPT", {"n": 1}).status == 202
    time.sleep(0.1)

    down.start()

    assert down.only_call("acme.down.event.KEPT").payload == {"n": 1}


@pytest.mark.parametrize(("limit", "attempts"), [("0", 1), ("2", 3), ("99", 4), ("soon", 4)])
def test_a_retry_limit_can_only_lower_the_attempts_before_a_dead_letter(admin, mail, limit, attempts):
    event = f"acme.mail.event.LIMIT_{limit.upper()}"
    mail.on(event, failure(500, "no stamps", headers={"x-rbs-retry-limit": limit}))

    admin.send(event, {"to": "ann"})

    letter, calls = dead_letter(admin, event), mail.calls(event)
    assert len(calls) == attempts
    assert "no stamps" in letter.pop("lastError")
    assert letter.pop("failedAt").endswith("Z")
    expected = {"deliveryId": calls[0].delivery_id, "serviceId": mail.id, "action": event}
    assert letter == expected | {"payload": {"to": "ann"}, "attempts": attempts}


def test_the_admin_retries_a_dead_letter(admin, frail):
    event = "acme.frail.event.REVIVED"
    frail.on(event, in_turn(failure(500), Answer()))
    admin.send(event, {"n": 1})
    named = {"deliveryId": dead_letter(admin, event)["deliveryId"]}

    assert admin.send(RETRY, named).status == 204

    again = frail.wait_for(event, 2)[1]
    assert (again.delivery_id, again.attempt, again.payload) == (named["deliveryId"], 2, {"n": 1})
    assert dead_letters(admin, event) == []
    assert admin.send(RETRY, named).failure == (404, "NOT_FOUND")


def test_only_its_projects_admin_sees_and_deletes_a_dead_letter(server, admin, frail):
    event = "acme.frail.event.DROPPED"
    frail.on(event, Raw([]))
    admin.send(event)
    letter = dead_letter(admin, event)
    named = {"deliveryId": letter["deliveryId"]}

    assert str(frail.port) not in letter["lastError"]
    assert dead_letters(server.admin("blog"), event) == dead_letters(admin, event, serviceId="acme.mail") == []
    assert server.anonymous("shop").send(DELETE, named).refusal == (403, "PERMISSION_DENIED")
    server.admin("blog").send(DELETE, named)
    assert dead_letters(admin, event, serviceId=frail.id) == [letter]
    assert admin.send(DELETE, named).status == 204
    assert dead_letters(admin, event) == []
    assert len(frail.calls(event)) == 1


def test_dead_letters_come_in_pages(server, frail):
    admin, event = server.admin("crowd"), "acme.frail.event.MANY"
    frail.on(event, failure(500))
    for n in range(5):
        admin.send(event, {"n": n, "filler": "x" * 400_000})

    def pages():
        found = [admin.call(LIST)]
        while token := found[-1]["_paginationToken"]:
            found.append(admin.call(LIST, {"_paginationToken": token}))
        return [[letter["payload"]["n"] for letter in page["data"]] for page in found]

    eventually(lambda: sum(map(len, pages())) == 5)
    assert pages() == [[0, 1], [2, 3], [4]]
