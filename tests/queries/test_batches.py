"""WRITE_BATCH and increment."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rules.definitions import ACCESS_DENIED, define
from tests.support.config import open_project, role

CONFLICT = (409, "CONFLICT")


@pytest.fixture(scope="module")
def server(shared):
    limit = {"action": "rbs.core.request.PUT_DOCUMENT", "duration": 600_000, "max": 3, "by": "user"}
    strict = open_project(
        "strict-batches",
        roles=[role("member", "rbs.core.request.*"), role("writer", "*.WRITE_BATCH", "*.PUT_DOCUMENT")],
        accessDefinitions=[define("/open/{name}")],
        rateLimit={"rateLimitOptions": [limit]},
    )
    return shared.serve(open_project("batches"), strict)


@pytest.fixture
def user(server):
    return server.anonymous("batches")


def put(path, **fields):
    return {"put": {"path": path, "data": {}, **fields}}


def delete(path, **fields):
    return {"delete": {"path": path, **fields}}


def batch(user, *writes, **options):
    return user.send("WRITE_BATCH", {"writes": writes}, **options)


def data_at(user, path):
    return user.read(path).response["data"]


def test_an_increment_starts_from_zero_and_stays_exact(user):
    user.call("PUT_DOCUMENT", {"path": "/counters/a", "increment": {"n": 2**62, "share": 0.5}})
    user.put("/counters/a", {"set": 10}, increment={"n": 1, "share": -2, "set": 1})
    assert data_at(user, "/counters/a") == {"n": 2**62 + 1, "share": -1.5, "set": 11}
    assert user.put("/counters/a", {}, increment={"n": 2**62}).refusal == (400, "BAD_REQUEST")


@pytest.mark.parametrize("value", ["1", True, [1], {}])
def test_only_a_number_can_be_incremented(user, value):
    user.put("/counters/b", {"n": value})
    assert user.put("/counters/b", {"other": 1}, increment={"n": 1}).failure == CONFLICT
    assert data_at(user, "/counters/b") == {"n": value}


@pytest.mark.parametrize("increment", [{"n": "1"}, {"n": True}, {"n": None}, {"n": 2**63}, {"createdAt": 1}])
def test_a_bad_increment(user, increment):
    reply = user.put("/counters/c", {}, increment=increment)
    assert (reply.refusal, "increment" in reply.message) == ((400, "BAD_REQUEST"), True)


def test_transfers_from_two_processes_lose_nothing(user, shared):
    users = [user, user.on(shared.peer())]

    def transfer(number):
        writes = put("/accounts/a", increment={"n": -1}), put("/accounts/b", increment={"n": 1})
        return batch(users[number % 2], *writes).status

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(transfer, range(40))) == {200}
    assert (data_at(user, "/accounts/a"), data_at(user, "/accounts/b")) == ({"n": -40}, {"n": 40})


def test_writes_apply_in_order(user):
    writes = (
        put("/order/a", data={"old": 1}),
        delete("/order/a"),
        put("/order/a", ifNotExist=True),
        put("/order/{auto}"),
    )
    first, deleted, again, auto = batch(user, *writes).response["data"]
    assert (first["path"], deleted) == ("/order/a", None)
    assert user.read("/order/a").response == {"data": {}, **again}
    assert user.list("/order").response["data"] == ["/order/a", auto["path"]]


@pytest.mark.parametrize("failing", [put("/all/kept", ifNotExist=True), delete("/all/kept", updateToken="stale")])
def test_one_failure_writes_nothing(user, failing):
    user.put("/all/kept", {"n": 1})
    reply = batch(user, put("/all/new"), put("/all/kept", increment={"n": 1}), failing)
    assert (reply.failure, "writes[2]" in reply.message) == (CONFLICT, True)
    assert (user.read("/all/new").status, data_at(user, "/all/kept")) == (404, {"n": 1})


def test_a_batch_holds_up_to_100_writes(user):
    reply = batch(user, *[put("/full/a", increment={"n": 1})] * 101)
    assert (reply.status, "100" in reply.message) == (400, True)
    assert len(batch(user, *[put("/full/a", increment={"n": 1})] * 100).response["data"]) == 100
    assert data_at(user, "/full/a") == {"n": 100}


@pytest.mark.parametrize(
    "bad", [{}, put("/bad/b") | delete("/bad/b"), delete("/bad/b", recursive=True), put("/bad"), put("/bad/b", ttl=1)]
)
def test_a_malformed_write_is_named(user, bad):
    reply = batch(user, put("/bad/a"), bad)
    assert (reply.refusal, "writes[1]" in reply.message) == ((400, "BAD_REQUEST"), True)
    assert user.read("/bad/a").status == 404


def test_a_repeat_with_its_key_runs_once(user):
    first, second = (batch(user, put("/once/a", increment={"n": 1}), headers={"Idempotency-Key": "k"}) for _ in "12")
    assert (first.response, data_at(user, "/once/a")) == (second.response, {"n": 1})


def test_each_write_is_permitted_ruled_and_limited_as_its_own(server):
    writer = server.user("strict-batches", "ada", "writer")
    assert batch(writer, put("/open/a"), delete("/open/b")).refusal == (403, "PERMISSION_DENIED")
    assert batch(writer, put("/open/a"), put("/closed/a")).refusal == ACCESS_DENIED
    member = server.user("strict-batches", "bob")
    assert batch(member, put("/open/b"), put("/open/c")).status == 200
    limited = batch(member, put("/open/a"), put("/open/d"))
    assert limited.refusal == (429, "RATE_LIMITED")
    assert limited.message.startswith("writes[")
    assert member.list("/open").response["data"] == ["/open/b", "/open/c"]
