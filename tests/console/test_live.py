"""What changes on the screen by itself. In a cluster, the changes are made at another process."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.config import manifest, open_project
from tests.support.sockets import connect

pytestmark = pytest.mark.cluster_only


@pytest.fixture(scope="module")
def server(serve_for_module):
    mail = manifest("acme.mail", actions={"receives": ["acme.mail.*"]}, lifeCycleEvents=False)
    return serve_for_module(open_project("shop", services=[{"serviceId": "acme.mail"}]), mail)


@pytest.fixture(scope="module")
def peer(server):
    return server.peer()


def test_documents_update_and_an_edit_is_kept(console, peer):
    admin = peer.admin("shop")
    admin.put("/notes/a", {"n": 1})
    console.open("shop", "documents", path="/notes")
    console.main.get_by_role("link", name="a", exact=True).focus()
    admin.put("/notes/b", {"n": 2})
    expect(console.rows("Documents")).to_have_count(2)
    console.page.keyboard.press("Enter")

    console.field("Data").fill('{"n": "mine"}')
    admin.put("/notes/a", {"n": 3})
    expect(console.alert).to_contain_text('"n": 3')
    expect(console.field("Data")).to_have_value('{"n": "mine"}')
    console.press("Take the newer version")
    expect(console.field("Data")).to_have_value('{\n  "n": 3\n}')


def test_a_hidden_tab_asks_nothing_and_catches_up(console, peer):
    hide = "value => Object.defineProperty(document, 'hidden', {value, configurable: true})"
    console.page.evaluate(hide, True)
    console.open("shop", "documents", path="/quiet")
    console.shows("No documents here")
    expect(console.main.locator(".loading")).to_have_count(0)
    asked = len(console.requests)
    peer.admin("shop").put("/quiet/a", {})
    console.page.wait_for_timeout(1300)
    assert console.requests[asked:] == []
    console.page.evaluate(hide, False)
    console.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(console.rows("Documents")).to_have_count(1)


def test_the_charts_show_calls_errors_and_latency(console, peer):
    console.open("shop", "overview")
    expect(console.card("All time").locator("dd").nth(2)).to_have_text("0")
    peer.admin("shop").read("/notes/absent")
    peer.admin("shop").send("acme.mail.request.SEND")
    expect(console.card("All time").locator("dd")).to_have_text([re.compile(r"\d"), "1", "1", "0"])
    for title in ("Calls", "Errors", "Latency"):
        for line in console.card(title).locator(".line").all()[:2]:
            # The plot is 100 high, so this is a point above zero.
            expect(line).to_have_attribute("d", re.compile(r",\d\d?(?!\d)"))


def test_the_charts_go_on_while_another_page_is_open(console):
    line = console.card("Calls").locator(".line")
    console.open("shop", "overview")
    expect(line).to_have_attribute("d", re.compile("M"))
    points = line.get_attribute("d").count(",")
    console.open("shop", "users")
    with console.page.expect_request_finished(lambda request: request.url.endswith("STATS")):
        pass
    console.open("shop", "overview")
    expect(line).to_have_attribute("d", re.compile(f"^M([^M,]*,){{{points + 1},}}[^M]*$"))


def test_rates_and_percentiles_come_from_the_difference_of_totals(console):
    bounds = {"bucketSeconds": [0.01, 0.02]}
    before = {"time": 1000, "calls": 50, "refusals": 5, "errors": 1, "failedDeliveries": 0, "latency": [0, 0, 50]}
    after = {"time": 3000, "calls": 70, "refusals": 9, "errors": 2, "failedDeliveries": 6, "latency": [10, 10, 50]}
    compute = "async totals => (await import('/console/lib/traffic.js')).sampleBetween(...totals)"
    sample = console.page.evaluate(compute, [before | bounds, after | bounds])
    rates = {"calls": 10, "refusals": 2, "errors": 0.5, "failedDeliveries": 3}
    assert sample == {"time": 3000, **rates, "median": 10, "slow": 19}


def test_a_service_shows_its_backlog_and_connected_instances(console, peer):
    peer.admin("shop").send("acme.mail.event.SEND")
    console.open("shop", "services")
    expect(console.cells("Services")).to_have_text(["acme.mail", "0 connected", "1", "0"])
    with connect(peer.service("shop", "acme.mail"), "/service/socket") as instance:
        assert instance.receive() == {"type": "ready"}
        expect(console.cells("Services").nth(1)).to_have_text("1 connected")
