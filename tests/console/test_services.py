"""The Services page."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from rbs_core.services.events.availability import ProbeLimits
from tests.support.deployment import Deployment
from tests.support.in_process import InProcessServer
from tests.support.services import FakeService, project_with

BADGE = "Down, being probed"


@pytest.fixture(scope="module")
def mail():
    with FakeService("acme.mail", is_down=True) as service:
        yield service


@pytest.fixture(scope="module")
def server(mail, tmp_path_factory):
    files = project_with("shop", mail), mail.manifest(retry={"baseDelayInMilliseconds": 20})
    with closing(Deployment(tmp_path_factory.mktemp("services"), files, None)) as deployment:
        server = InProcessServer(deployment, limits=[ProbeLimits(failures=2, milliseconds=0)]).start()
        yield server
        server.stop()


def test_a_service_has_a_badge_for_as_long_as_it_is_probed(console, server, mail):
    console.open("shop", "services")
    backlog = console.cells("Services").nth(2)
    expect(backlog).to_have_text("0")

    server.admin("shop").send("acme.mail.event.SEND", {})
    expect(backlog).to_have_text(f"1{BADGE}")
    expect(backlog.get_by_title("Failing since 20")).to_have_text(BADGE)

    mail.start()
    expect(backlog).to_have_text("0")
