"""Dead letters, history, backups and reloads. In a cluster, another process does what the console does not."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.driver import MARKUP
from tests.support.config import manifest, open_project, write_config
from tests.support.services import FakeService, failure, project_with
from tests.support.waiting import eventually

SEND = "acme.mail.event.SEND"


@pytest.fixture(scope="module")
def mail():
    with FakeService("acme.mail") as service:
        yield service


@pytest.fixture(scope="module")
def files(mail):
    return project_with("shop", mail), mail.manifest(retry={"maxAttempts": 1}), manifest("acme.post")


@pytest.fixture(scope="module")
def backups(mode, tmp_path_factory):
    return tmp_path_factory.mktemp("backups")


@pytest.fixture(scope="module")
def server(serve_for_module, files, backups):
    return serve_for_module(*files, open_project("blog"), arguments=["--backup-url", backups.as_uri()])


@pytest.fixture(scope="module")
def admin(server):
    return server.peer().admin("shop")


def dead_letter_count(admin):
    return admin.call("rbs.admin.request.SERVICE_STATUS")["data"][0]["deadLetters"]


def test_dead_letters_are_retried_one_for_a_double_click_and_then_all(console, admin, mail):
    console.open("shop", "overview")
    expect(console.card("All time").locator("dd").last).to_have_text("0")
    mail.on(SEND, failure(503))
    for n in range(104):
        admin.send(SEND, {"n": n})
    eventually(lambda: dead_letter_count(admin) == 104)
    mail.on(SEND, failure(200))
    expect(console.card("All time").locator("dd").last).to_have_text("104")
    # The plot is 100 high, so this is a point above zero.
    expect(console.card("Errors").locator(".line").last).to_have_attribute("d", re.compile(r",\d\d?(?!\d)"))

    rows = console.rows("Dead letters")
    console.open("shop", "dead-letters")
    console.field("Service").select_option("acme.mail")
    console.press("Next")
    expect(rows).to_have_count(4)
    console.page.reload()
    expect(console.field("Service")).to_have_value("acme.mail")
    expect(rows.locator("time")).to_have_count(4)
    console.double_click(rows.first.get_by_text("Retry"), between=lambda: expect(rows).to_have_count(3))
    assert console.sent("RETRY_DEAD_LETTER") == 1

    delete = rows.first.get_by_text("Delete")
    delivery_id = delete.get_attribute("aria-label").removeprefix("Delete ")
    delete.click()
    admin.call("rbs.admin.request.DELETE_DEAD_LETTER", {"deliveryId": delivery_id})
    console.press("Delete")
    expect(console.alert).to_contain_text("there is no dead letter")
    console.press("Cancel")

    for remaining in (1, 100):
        rows.last.get_by_text("Retry").click()
        expect(rows).to_have_count(remaining)
    console.press("Retry all")
    console.press("Retry all")
    expect(console.toast).to_have_text("Queued 100 letters again.")
    console.shows("No dead letters")
    mail.wait_for(SEND, 207)


def test_a_documents_history_shows_differences_and_rewinds_after_a_dry_run(console, admin):
    admin.put("/notes/a", {"same": 1, "deep": {"text": "first"}})
    changes = console.main.get_by_role("list", name="History").get_by_role("listitem")
    console.open("shop", "documents", path="/notes/a")
    admin.put("/notes/a", {"deep": {"text": MARKUP}})
    console.follow("History")
    expect(changes.first.locator("td")).to_have_text(["deep.text", '"first"', re.compile("<b>bold")])
    admin.delete("/notes/a")
    expect(changes).to_contain_text(["Deleted", "Updated", "Created"])

    changes.last.get_by_role("button").click()
    expect(console.dialog.locator("dd")).to_have_text(["1", "0", "0"])
    assert admin.read("/notes/a").failure == (404, "NOT_FOUND")
    console.press("Rewind")
    expect(changes).to_have_count(4)
    assert admin.read("/notes/a").response["data"] == {"same": 1, "deep": {"text": "first"}}


def test_a_collection_is_rewound_only_to_the_time_that_was_previewed(console, admin):
    kept_at = admin.put("/teas/kept", {"n": 1}).response["updatedAt"]
    local_time = "async time => (await import('/console/lib/format.js')).localTime(time).replace(/\\.?0+$/, '')"
    console.open("shop", "documents", path="/teas")
    admin.put("/teas/kept", {"n": 2})
    admin.put("/teas/added", {})
    console.press("Rewind")
    console.tolerate("400")
    console.press("Preview")
    expect(console.alert).to_contain_text("history")

    for time in ("2001-01-01T00:00", None):
        console.field("Time").fill(console.page.evaluate(local_time, kept_at))
        console.press("Preview")
        expect(console.dialog.locator("dd")).to_have_text(["1", "1", "0"])
        if time:
            console.field("Time").fill(time)
            expect(console.dialog.get_by_role("button")).to_have_text(["Cancel", "Preview"])
    console.press("Rewind")
    expect(console.toast).to_have_text("Restored 1 document, deleted 1 and skipped 0.")
    expect(console.names).to_have_text(["kept"])


def test_a_backup_is_made_and_a_failed_one_is_shown(console, backups):
    console.open("shop", "backups")
    console.press("Back up now")
    expect(console.toast).to_have_text("Backed up.")
    expect(console.card("Status").locator("dd").first.locator("time")).to_be_visible()
    expect(console.rows("Backups").first).to_be_visible()

    backups.rename(backups.with_suffix(".moved"))
    backups.write_text("A file is in the folder's place.")
    console.tolerate("503")
    console.press("Back up now")
    expect(console.alert).to_be_visible()
    expect(console.card("Status").locator(".error-text")).to_be_visible()
    console.open("shop", "overview")
    console.shows("Backups are failing.")


def test_a_reload_shows_its_faults_and_then_the_new_version(console, server, admin, files):
    versions = console.rows("Processes").locator("code")
    before = admin.call("rbs.admin.request.CONFIGURATION_STATUS")
    count = len(before["processes"])
    console.open("shop", "configuration")
    write_config(server.deployment.config, *files, open_project("blog", aliass="Blog"))
    console.tolerate("400")
    console.press("Reload")
    expect(console.alert).to_contain_text("aliass")
    expect(versions).to_have_text([before["version"]] * count)

    write_config(server.deployment.config, *files, open_project("blog", alias="Blog"))
    console.press("Reload")
    expect(console.toast).to_have_text("Reloaded.")
    after = admin.call("rbs.admin.request.CONFIGURATION_STATUS")["version"]
    expect(versions).to_have_text([after] * count)
    assert after != before["version"]


def test_a_live_page_follows_a_reload_and_a_form_is_left_alone(console, server, admin, files):
    def reload_with(*services):
        write_config(server.deployment.config, *files, open_project("blog", services=list(services)))
        admin.call("rbs.admin.request.RELOAD")

    console.open("blog", "services")
    reload_with({"serviceId": "acme.post"})
    expect(console.rows("Services")).to_contain_text(["acme.post"])

    console.open("blog", "users")
    console.field("User id").fill("half typed")
    reload_with()
    console.shows("The configuration has been reloaded")
    expect(console.field("User id")).to_have_value("half typed")
