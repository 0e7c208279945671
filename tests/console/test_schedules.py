"""The page that lists schedules and runs one."""

import pytest
from playwright.sync_api import expect

from tests.support.config import open_project
from tests.support.services import FakeService, failure, project_with
from tests.support.waiting import eventually

pytestmark = pytest.mark.embedded_only

DIGEST = "acme.mail.event.DIGEST"
NAME = "<b>digest"


@pytest.fixture(scope="module")
def mail():
    with FakeService("acme.mail") as service:
        yield service


@pytest.fixture(scope="module")
def server(serve_for_module, mail):
    schedules = [{"id": NAME, "cron": "0 12 29 2 *", "timeZone": "Europe/London", "action": DIGEST}]
    manifest = mail.manifest(schedules=schedules, retry={"maxAttempts": 1})
    return serve_for_module(project_with("shop", mail), open_project("blog"), manifest)


def test_it_shows_the_next_and_the_last_run_and_runs_one(console, mail):
    console.open("shop", "schedules")
    cells = console.cells("Schedules")
    expect(cells).to_contain_text([NAME, "0 12 29 2 *Europe/London", "Feb 29", "Never"])

    for status in (200, 503):
        console.press(f"Run {NAME} of acme.mail now")
        console.press("Run")
        expect(cells.nth(4)).to_have_text(str(status))
        expect(console.dialog).to_have_count(0)
        mail.on(DIGEST, failure(503))

    _, last = mail.calls(DIGEST)
    expect(cells.nth(3).locator("time")).to_have_attribute("datetime", last.headers["x-rbs-scheduled-at"])


def test_a_run_that_is_repeated_after_a_lost_reply_is_queued_once(console, server, mail):
    mail.on(DIGEST, failure(200))
    earlier = len(mail.calls(DIGEST))
    console.open("shop", "schedules")
    console.press(f"Run {NAME} of acme.mail now")
    console.lose_next_reply("RUN_SCHEDULE")
    console.press("Run")
    expect(console.alert).to_be_visible()
    console.press("Run")
    expect(console.dialog).to_have_count(0)
    eventually(lambda: not server.admin("shop").call("rbs.admin.request.PENDING_WORK")["data"])
    assert len(mail.calls(DIGEST)) == earlier + 1


def test_a_project_without_any_says_where_they_go(console):
    console.open("blog", "schedules")

    console.shows("No schedules")
