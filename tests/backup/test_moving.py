"""An export from each mode imports into the other, and all that must last arrives."""

import json
from collections import namedtuple
from contextlib import ExitStack, closing

import pytest

from rbs_core.subscriptions.follower import FollowerLimits
from tests.backup.stores import documents_in, lines_in, succeed
from tests.support.deployment import Deployment
from tests.support.overrides import server_with
from tests.support.services import FakeService, echo, failure, project_with
from tests.support.waiting import eventually

CHANGED = "rbs.core.event.DOCUMENT_CHANGED"
ODD_DATA = {"big": 2**63 - 1, "real": 1.0, "text": 'é\n"\u2028😀', "$set": {"a.b": [None]}, "": {"$ref": 1, "$id": 2}}
BY_RANK = {"path": "/notes", "where": {"rank": {"GTE": 2}}, "orderBy": {"field": "rank", "descending": True}}
ONCE = {"idempotency-key": "once"}
COUNTING = {"path": "/counts/a", "increment": {"n": 1}}
# A real server reads its change log at once, so an export would seldom meet a change that is unread.
FALLS_BEHIND = FollowerLimits(pause_seconds=3600)

Move = namedtuple("Move", "server cart file secret messages before after ada bob attempts")


def configuration(cart):
    shop = project_with(
        "shop",
        cart,
        documents=[{"path": "/config/deleted"}, {"path": "/config/kept"}],
        indexes=[{"collection": "/notes", "fields": ["rank"]}],
        subscriptions=[{"subscriptionPath": "/orders", "subscriberId": cart.id}],
    )
    manifest = cart.manifest(lifeCycleEvents=True, retry={"maxAttempts": 1000, "baseDelayInMilliseconds": 20})
    return shop, project_with("blog"), manifest


def everything(admin, parent="/"):
    """Every listing and every document, in order."""
    found = []
    for collection in admin.call("LIST_COLLECTIONS", {"path": parent})["data"]:
        paths = admin.list(collection).response["data"]
        found += [collection, paths, admin.call("QUERY_DOCUMENTS", {"path": collection})["data"]]
        found += [everything(admin, path) for path in paths[:1]]
    return found


def state_of(server):
    shop = server.admin("shop")
    return json.dumps(
        [
            everything(shop),
            everything(server.admin("blog")),
            shop.call("QUERY_DOCUMENTS", BY_RANK),
            shop.call("PROJECT_DETAIL"),
            shop.call("rbs.admin.request.LIST_DEAD_LETTERS"),
        ]
    )


def calls_counted(server):
    return {line["action"]: line["calls"] for line in server.admin("shop").call("rbs.admin.request.USAGE")["data"]}


def live_a_little(server, cart):
    admin = server.admin("shop")
    cart.on("acme.cart.event.DOOMED", failure(500, headers={"x-rbs-retry-limit": "0"}))
    cart.on("acme.cart.event.WAITING", failure(503))
    for name, rank in (("z", 1), ("a", 3), ("m", 2), ("z/parts/😀", 0), ("z", 4)):
        admin.put(f"/notes/{name}", ODD_DATA | {"rank": rank})
    admin.put("/visits/a", {}, ttlInSeconds=3600)
    admin.put("/orders/delivered", {})
    admin.delete("/config/deleted")
    admin.call("PUT_DOCUMENT", COUNTING, headers=ONCE)
    server.admin("blog").put("/posts/a", {"text": "x" * 900_000})
    for action in ("request.ADD", "event.DOOMED", "event.WAITING"):
        admin.send(f"acme.cart.{action}")
    cart.wait_for(CHANGED)
    cart.wait_for("acme.cart.event.WAITING")
    expected = [{"serviceId": cart.id, "instances": 0, "backlog": 1, "deadLetters": 1}]
    eventually(lambda: admin.call("rbs.admin.request.SERVICE_STATUS")["data"] == expected)


@pytest.fixture(scope="module")
def move(mode, databases, tmp_path_factory):
    """From `mode` to the other."""
    with ExitStack() as stack:
        cart = stack.enter_context(FakeService("acme.cart"))
        source, target = (
            stack.enter_context(closing(Deployment(tmp_path_factory.mktemp("move"), configuration(cart), each)))
            for each in ((databases, None) if mode == "cluster" else (None, databases))
        )
        server = source.start()
        ada, bob = server.user("shop", "ada"), server.user("shop", "bob")
        bob.call("LOGOUT_USER")
        live_a_little(server, cart)
        source.program = server_with(FALLS_BEHIND)
        server.restart()
        for number in range(3):
            server.admin("shop").put("/orders/unread", {"n": number})
        # A follower that read before its first pause would find these at this start, whatever the timing of the last.
        server.restart()
        before = state_of(server)
        assert server.stop() == 0
        assert len(cart.calls(CHANGED)) == 1

        file = source.folder / "backup.gz"
        messages = succeed("export", source, file) + succeed("import", target, file, "--keep-logins")
        secret = source.env.get("RBS_SECRET") or (source.folder / ".rbs/secret").read_text().strip()
        cart.on("acme.cart.event.WAITING", echo)
        attempts = len(cart.calls("acme.cart.event.WAITING"))
        server = target.start(env={"RBS_SECRET": secret})
        yield Move(server, cart, file, secret, messages, before, state_of(server), ada, bob, attempts)


def test_every_listing_document_query_and_dead_letter_is_equal(move):
    assert move.after == move.before
    assert "/config/kept" in move.after
    assert "/config/deleted" not in move.after


def test_a_second_export_has_the_same_times_order_tokens_and_deadlines(move):
    again = move.server.deployment.folder / "again.gz"
    succeed("export", move.server.deployment, again)

    assert documents_in(move.file).items() <= documents_in(again).items()
    assert documents_in(again)["shop/visits/a"]["deadline"] > documents_in(again)["shop/visits/a"]["createdAt"]


def test_users_stay_signed_in_and_logouts_hold(move):
    assert move.ada.on(move.server).read("/notes/a").status == 200
    assert move.server.http.get("/public/auth-refresh", params={"refreshToken": move.ada.refresh_token}).is_success
    assert move.bob.on(move.server).read("/notes/a").refusal == (401, "AUTH_FAILED")


def test_usage_and_idempotency_keys_arrive(move):
    assert calls_counted(move.server)["acme.cart.request.ADD"] == 1
    move.server.admin("shop").call("PUT_DOCUMENT", COUNTING, headers=ONCE)
    assert move.server.admin("shop").read("/counts/a").response["data"] == {"n": 1}


def test_a_waiting_event_is_delivered_under_its_id(move):
    calls = move.cart.wait_for("acme.cart.event.WAITING", count=move.attempts + 1, seconds=30)

    assert len({call.delivery_id for call in calls}) == 1
    assert calls[-1].attempt > calls[move.attempts - 1].attempt


def test_a_subscriber_gets_its_unread_changes_and_new_ones_and_nothing_else(move):
    assert any(line.get("type") == "changes" for line in lines_in(move.file))
    move.server.admin("shop").put("/orders/unread", {"n": 3})

    changes = [call.payload for call in move.cart.wait_for(CHANGED, count=5)]
    assert [change["data"] for change in changes] == [{}, {"n": 0}, {"n": 1}, {"n": 2}, {"n": 3}]
    assert len(move.cart.calls("rbs.core.event.INSTALL")) == 1


def test_a_new_document_is_listed_last_and_indexed(move):
    admin = move.server.admin("shop")
    admin.put("/notes/new", {"rank": 2.5})

    assert admin.list("/notes").response["data"] == ["/notes/z", "/notes/a", "/notes/m", "/notes/new"]
    assert [each["data"]["rank"] for each in admin.call("QUERY_DOCUMENTS", BY_RANK)["data"]] == [4, 3, 2.5, 2]
    assert admin.call("rbs.admin.request.DESCRIBE_PROJECT")["indexesBuilding"] == 0


def test_the_commands_show_progress_and_the_file_is_private_and_holds_no_secret(move):
    assert all(word in move.messages for word in ("Exporting: ", "Importing: ", "Imported 10 documents", "RBS_SECRET"))
    assert move.file.stat().st_mode & 0o777 == 0o600
    assert move.secret not in str(lines_in(move.file))
