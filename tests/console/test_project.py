"""The pages that show a project's configuration, and those that try it out."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.console.driver import MARKUP, PAGES
from tests.support.config import role, secret_key_of
from tests.support.services import FakeService, failure, project_with
from tests.support.waiting import eventually

pytestmark = pytest.mark.embedded_only

PARAMETER = "the-value-of-a-parameter"
ORDER = {"type": "object", "required": ["sku", "count"], "properties": {"sku": {"type": "string"}, "note": {}}}
ORDER["properties"]["count"] = {"type": "integer", "minimum": 1}
OWNER = [{"path.userId": {"EQ": "$.context.userId"}}, {"context.tokenPayload.claims.key": {"EQ": "$PARAM(Key)"}}]


@pytest.fixture(scope="module")
def orders():
    with FakeService("acme.orders") as service:
        yield service


@pytest.fixture(scope="module")
def server(serve_for_module, orders):
    template = project_with(
        "shop",
        environments={"key": "$PARAM(Key)"},
        services=[{"serviceId": orders.id, "parameters": {"key": "$ENV(key)"}}],
        roles=[role("member", "acme.*", "rbs.core.*"), role("guest"), role("rbs_anonymous_user", "acme.*")],
        accessDefinitions=[{"path": "/users/{userId}", "pathRules": [{"output": {"read": True}, "rules": OWNER}]}],
        rateLimit={"whiteList": ["10.1.0.0/16"], "rateLimitOptions": [{"action": "x.*", "duration": 60000, "max": 5}]},
    )
    manifest = orders.manifest(
        serviceParameters=["key"],
        links=[{"title": "Runbook", "url": "https://example.com/"}, {"title": "Trap", "url": "javascript:alert(1)"}],
        schemaList=[{"actions": ["acme.orders.request.PLACE"], "input": ORDER}],
        pricing=[{"action": "*.BILL", "tiers": [{"price": 0.25, "currency": "USD"}]}],
        retry={"maxAttempts": 1},
    )
    return serve_for_module(template, manifest, env={"RBS_PARAM_Key": PARAMETER})


def test_an_action_starts_from_its_schema_and_goes_as_the_chosen_user(console, orders):
    console.open("shop", "send")
    console.field("Start from").select_option(label="acme.orders.request.PLACE")
    assert json.loads(console.field("Payload").input_value()) == {"sku": "", "count": 1}
    console.field("Payload").fill('{"sku": "tea", "count": 9007199254740993}')
    console.field("Caller").select_option("user")
    console.field("User id").fill("u7")
    console.press("Send")
    expect(console.card("Reply")).to_contain_text('"count": 9007199254740993')
    call = orders.only_call("acme.orders.request.PLACE")
    assert (call.headers["x-rbs-userid"], call.headers["x-rbs-identity"]) == ("u7", "member")

    console.tolerate("403")
    console.field("member").uncheck()
    console.field("guest").check()
    console.press("Send")
    expect(console.card("Reply")).to_contain_text("PERMISSION_DENIED")


@pytest.mark.parametrize(("caller", "user_id"), [("anonymous", "anonymous_.+"), ("nobody", ""), ("admin", "")])
def test_a_get_goes_as_each_other_caller(console, orders, caller, user_id):
    action = f"acme.orders.get.{caller.upper()}"
    console.open("shop", "send", action=action)
    console.field("Caller").select_option(caller)
    console.field("Payload").fill('{"word": "çay"}')
    console.press("Send")
    expect(console.card("Reply")).to_contain_text('"word": "çay"')
    assert re.fullmatch(user_id, orders.only_call(action).headers.get("x-rbs-userid", ""))


def test_rules_say_which_condition_failed_on_which_values(console):
    console.open("shop", "rules", path="/users/u1")
    console.field("User id").fill("u2")
    console.press("Explain")
    console.shows("Denied: none of the definitions")
    console.shows('Failspath.userId EQ "$.context.userId"path.userId is "u1"context.userId is "u2"')
    console.shows("$PARAM(Key)")
    assert PARAMETER not in console.page.content()
    console.field("User id").fill("u1")
    console.press("Explain")
    console.shows("Allowed by the definition /users/{userId}")
    console.field("Caller").select_option("anonymous")
    console.press("Explain")
    console.shows("no permission to send rbs.core.request.DOCUMENT")
    console.field("Operation").select_option("expire")
    console.press("Explain")
    console.shows("no permission to send rbs.core.request.PUT_DOCUMENT")


def test_a_double_click_sends_once_and_so_does_a_repeat_after_a_lost_reply(console, orders):
    console.open("shop", "send", action="acme.orders.request.TWICE")
    send = console.main.get_by_role("button", name="Send")
    console.double_click(send, between=lambda: console.shows("HTTP 200"))
    console.field("Action").fill("acme.orders.request.LOST")
    console.lose_next_reply("LOST")
    send.click()
    expect(console.alert).to_contain_text("may have taken effect")
    send.click()
    console.shows("HTTP 200")
    assert [len(orders.calls(f"acme.orders.request.{name}")) for name in ("TWICE", "LOST")] == [1, 1]

    send.click()
    orders.wait_for("acme.orders.request.LOST", 2)


def test_send_and_rules_keep_their_forms_through_back_and_a_reload(console):
    forms = {
        "send": {"Action": "acme.orders.request.PLACE", "Payload": '{"sku": "çay & #1"}', "Claims": '{"n": 1}'},
        "rules": {"Path": "/users/u9", "User id": "u9"},
    }
    for page_id, typed in forms.items():
        console.open("shop", page_id)
        console.field("Caller").select_option("user")
        console.field("guest").check()
        for label, text in typed.items():
            console.field(label).fill(text)
        console.page.get_by_role("link", name="Rate limits").click()
        console.shows("Exempt addresses")
        for come_back in (console.page.go_back, console.page.reload):
            come_back()
            expect(console.field("guest")).to_be_checked()
            assert {label: console.field(label).input_value() for label in typed} == typed


def test_a_password_stays_out_of_the_address(console):
    console.open("shop", "send", action="acme.orders.request.LOG_IN")
    console.field("Payload").fill('{"password": "hunter2"}')
    console.press("Send")
    console.shows("HTTP 200")
    assert "hunter2" not in console.page.evaluate("location.href + JSON.stringify(history.state)")


def test_typed_json_stays_out_of_the_address(console):
    # The typed action is refused, and that answer may come before the reload.
    console.tolerate("400")
    for page_id, button, label, more in (("send", "Send", "Payload", "Action"), ("rules", "Explain", "Data", "Path")):
        console.open("shop", page_id, operation="create")
        console.field("Caller").select_option("user")
        console.field(more).fill("/typed/here")
        for each in (label, "Claims"):
            console.field(each).fill('{"apiKey": "hunter2"}')
        console.press(button)
        expect(console.page).to_have_url(re.compile("typed/here"))
        assert "hunter2" not in console.page.evaluate("location.href")
        console.page.reload()
        expect(console.field(label)).to_have_value('{"apiKey": "hunter2"}')


def test_an_answer_goes_when_its_question_is_edited(console):
    for page_id, verb, label, answer in [
        ("send", "Send", "Action", "HTTP 200"),
        ("rules", "Explain", "Path", "Denied"),
    ]:
        console.open("shop", page_id, action="acme.orders.request.ASK", path="/users/u1")
        console.press(verb)
        expect(console.main.get_by_text(answer)).to_be_visible()
        console.field(label).press("x")
        expect(console.main.get_by_text(answer)).to_be_hidden()


def test_a_call_past_a_minute_says_that_it_got_no_answer(visitor, orders):
    gate = orders.hold("acme.orders.request.SLOW")
    visitor.page.clock.install()
    visitor.sign_in_once()
    visitor.open("shop", "send", action="acme.orders.request.SLOW")
    visitor.press("Send")
    orders.wait_for("acme.orders.request.SLOW")
    visitor.page.clock.fast_forward(61_000)
    expect(visitor.alert).to_have_text("The server did not answer within 60 s. The call may have taken effect.")
    gate.open()


def test_an_action_shows_its_roles_and_its_limit(console):
    console.open("shop", "send", action="acme.orders.request.PLACE")
    access = ["memberrbs_anonymous_user", "None", "acme.orders", "None"]
    expect(console.card("Access").locator("dd")).to_have_text(access)
    console.open("shop", "limits")
    console.field("Action").fill("x.y.request.Z")
    console.shows("5 in 1 min for each address, shared by x.*")


def test_roles_definitions_and_limits_are_shown(console):
    console.open("shop", "roles")
    expect(console.cells("Roles")).to_have_text(["member", "acme.*rbs.core.*", "None", "None"])
    expect(console.card("Access definitions")).to_contain_text('/users/{userId}readpath.userId EQ "$.context.userId"or')
    console.open("shop", "limits")
    expect(console.cells("Limits")).to_have_text(["x.*", "5", "1 min", "address"])
    console.shows("10.1.0.0/16")


def test_a_service_shows_its_links_schemas_usage_and_cost(console, server):
    admin = server.admin("shop")
    for _ in range(3):
        admin.call("acme.orders.request.BILL")
    console.open("shop", "services")
    console.follow("acme.orders")
    expect(console.main.get_by_role("link", name="Runbook")).to_have_attribute("href", "https://example.com/")
    console.shows("Trap")
    expect(console.main.get_by_role("link", name="Trap")).to_have_count(0)
    expect(console.card("Schemas")).to_contain_text('"minimum": 1')
    billed = console.rows("Usage").filter(has_text="BILL").locator("td")
    expect(billed).to_have_text(["acme.orders", "acme.orders.request.BILL", "3", re.compile("s$"), "0.75 USD"])


def test_a_refresh_leaves_the_selection_alone(console):
    console.open("shop", "services")
    console.rows("Services").get_by_role("link").select_text()
    with console.page.expect_request_finished(lambda request: request.url.endswith("SERVICE_STATUS")):
        pass
    console.page.wait_for_timeout(200)
    assert console.page.evaluate("String(getSelection())") == "acme.orders"


def test_on_a_phone_no_column_of_the_configuration_is_off_the_screen(console):
    console.page.set_viewport_size({"width": 320, "height": 700})
    for page_id, table in {"roles": "Roles", "limits": "Limits", "services": "Services"}.items():
        console.open("shop", page_id)
        box = console.cells(table).nth(3).bounding_box()
        assert box["x"] + box["width"] <= 320, page_id
    console.page.set_viewport_size({"width": 1280, "height": 720})


def test_dead_letters_are_inspected_retried_and_deleted(console, server, orders):
    admin, action = server.admin("shop"), "acme.orders.event.SHIP"
    orders.on(action, lambda call: failure(503, MARKUP))
    for n in (1, 2):
        admin.send(action, {"n": n})
    eventually(lambda: len(admin.call("rbs.admin.request.LIST_DEAD_LETTERS")["data"]) == 2)
    console.open("shop", "dead-letters")
    first, second = (console.rows("Dead letters").filter(has_text=f'{{"n":{n}}}') for n in (1, 2))
    first.get_by_text("Inspect").click()
    expect(console.dialog).to_contain_text('"n": 1')
    expect(console.dialog).to_contain_text(MARKUP)
    expect(console.main.locator("img, b")).to_have_count(0)
    console.page.keyboard.press("Escape")
    expect(first.get_by_text("Inspect")).to_be_focused()

    orders.on(action, lambda call: failure(200))
    second.get_by_text("Delete").click()
    console.press("Delete")
    first.get_by_text("Retry").click()
    console.shows("No dead letters")
    assert [call.payload for call in orders.wait_for(action, 3)[2:]] == [{"n": 1}]


def test_a_logout_ends_that_users_logins_alone(console, server):
    leaving, staying = server.user("shop", "leaving"), server.user("shop", "staying")
    console.open("shop", "users")
    console.field("User id").fill("leaving ")
    console.press("Log out everywhere")
    console.shows("Every login of leaving has ended.")
    assert (leaving.send("PING").http.status_code, staying.send("PING").http.status_code) == (401, 200)


def test_no_secret_reaches_the_page(console, orders):
    bodies = []

    def record(route):
        response = route.fetch()
        bodies.append(response.text())
        route.fulfill(response=response)

    console.page.route("**/admin/**", record)
    for page_id in PAGES:
        console.open("shop", page_id, id=orders.id)
    console.page.unroute_all(behavior="wait")
    received = "".join(bodies)
    assert "$PARAM(Key)" in received
    assert [secret for secret in (PARAMETER, secret_key_of(orders.id), orders.url) if secret in received] == []
