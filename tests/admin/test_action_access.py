"""DESCRIBE_ACTION, held against what the gateway does."""

import pytest

from tests.support.config import role
from tests.support.services import FakeService, project_with

DESCRIBE = "rbs.admin.request.DESCRIBE_ACTION"
ROLES = ("member", "guest")


@pytest.fixture(scope="module")
def server(serve_for_module):
    limits = [{"action": pattern, "duration": 60000, "max": 500} for pattern in ("acme.*.PLACE", "acme.*")]
    with FakeService("acme.orders") as orders:
        roles = [role("member", "acme.*", "rbs.core.*"), role("guest", "acme.*.LOOK")]
        template = project_with("shop", orders, roles=roles, rateLimit={"rateLimitOptions": limits})
        schedules = [{"id": "tidy", "cron": "0 0 29 2 *", "action": "acme.orders.event.TIDY"}]
        yield serve_for_module(template, orders.manifest(sends=["rbs.core.request.DOCUMENT"], schedules=schedules))


@pytest.mark.parametrize(
    ("action", "receivers", "limit"),
    [
        ("acme.orders.request.PLACE", ["acme.orders"], "acme.*.PLACE"),
        ("acme.orders.request.LOOK", ["acme.orders"], "acme.*"),
        ("acme.orders.event.TIDY", ["acme.orders"], "acme.*"),
        ("other.thing.request.DO", [], None),
        ("rbs.core.request.PING", ["rbs.core"], None),
        ("rbs.core.request.DOCUMENT", ["rbs.core"], None),
        ("rbs.core.event.MADE_UP", [], None),
        ("rbs.admin.request.STATS", ["rbs.core"], None),
    ],
)
def test_it_names_the_callers_that_the_gateway_lets_through(server, action, receivers, limit):
    def permitted(callers):
        return [name for name, caller in callers.items() if caller.send(action).http.status_code != 403]

    access = server.admin("shop").call(DESCRIBE, {"action": action})

    assert access["roles"] == permitted({name: server.user("shop", "ada", name) for name in ROLES})
    assert access["senders"] == permitted({"acme.orders": server.service("shop", "acme.orders")})
    assert (access["receivers"], access["rateLimit"] and access["rateLimit"]["action"]) == (receivers, limit)


def test_a_malformed_name_is_refused(server):
    assert server.admin("shop").send(DESCRIBE, {"action": "acme.*"}).refusal == (400, "BAD_REQUEST")
