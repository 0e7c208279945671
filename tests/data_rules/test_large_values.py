"""A large value's schema check runs in a thread, and has the same outcomes as a small one's."""

import asyncio
import sys

from rbs_core.project.json_schema.large_values import LARGE_BYTES, off_loop_if_large
from tests.configuration.test_validation_errors import compiled
from tests.support.services import FakeService, data, project_with
from tests.support.waiting import eventually

LIST = {"anyOf": [{"type": "integer"}, {"type": "array", "items": {"$ref": "#/definitions/list"}}]}
SCHEMA = {"properties": {"list": {"$ref": "#/definitions/list"}}, "definitions": {"list": LIST}}
GOOD = {"list": [[1]] * LARGE_BYTES}
BAD = {"list": [*GOOD["list"], None]}
AT = f"`$.list[{LARGE_BYTES}]`"
ADD, SEEN = "acme.cart.request.ADD", "acme.cart.event.SEEN"


async def test_the_event_loop_gets_turns_during_a_check():
    schema, turns = compiled(SCHEMA), 0
    checking = asyncio.ensure_future(off_loop_if_large(1 << 20, schema.first_error, {"list": [[1]] * 500_000}))
    while not checking.done():
        await asyncio.sleep(sys.getswitchinterval())
        turns += 1
    assert checking.result() is None
    assert turns > 4


def test_a_large_value_is_checked_wherever_a_schema_stands(shared):
    with FakeService("acme.cart") as cart:
        template = project_with("large", cart, documentSchemas=[{"path": "/lists/{id}", "schema": SCHEMA}])
        schemas = [{"actions": [ADD, SEEN], "input": SCHEMA, "output": SCHEMA}]
        server = shared.serve(template, cart.manifest(schemaList=schemas))
        admin = server.admin("large")
        cart.on(ADD, data(BAD))

        def replies(value):
            loaded = {"path": "/lists", "documents": [value | {"_documentKey": "b"}], "ifDifferent": "replace"}
            question = {"caller": {"userId": "ada", "roles": ["member"]}, "operation": "create", "path": "/lists/c"}
            return (
                admin.put("/lists/a", value),
                admin.send(ADD, value),
                admin.send("SCHEDULE_EVENT", {"action": SEEN, "payload": value, "at": "2020-01-01T00:00:00Z"}),
                admin.call("rbs.admin.request.LOAD_DOCUMENTS", loaded)["data"][0],
                admin.call("rbs.admin.request.EXPLAIN", question | {"data": value})["summary"],
            )

        *taken, load, explanation = replies(GOOD)
        assert [reply.status for reply in taken] == [200, 200, 204]
        assert (load["outcome"], "422" in explanation) == ("created", False)
        eventually(lambda: any(AT in line.get("message", "") for line in server.log))

        *refused, load, explanation = replies(BAD)
        assert [(reply.status, AT in reply.message) for reply in refused] == [(422, True), (400, True), (400, True)]
        assert (AT in load["error"], "422" in explanation) == (True, True)
        assert admin.read("/lists/a").response["data"] == GOOD
