from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright
from ruamel.yaml import YAML

from tests.chat.driver import PATIENCE_MILLISECONDS, Tab, Team
from tests.chat.site import Site
from tests.support.command import CHECKOUT
from tests.support.mail import Mailbox
from tools import node
from tools.browser import launch_chromium

CHAT = CHECKOUT / "examples/chat"
DIGEST_SECRET = "known to core and the digest"

expect.set_options(timeout=PATIENCE_MILLISECONDS)


@pytest.fixture(scope="module")
def mailbox():
    with Mailbox() as running:
        yield running


@pytest.fixture(scope="module")
def server(serve_for_module, mailbox):
    template, digest = (
        YAML(typ="safe").load(CHAT / "manifests" / name) for name in ("project.yaml", "chat.digest.yaml")
    )
    # Every test's people ask for their codes from one address.
    template["rateLimit"]["whiteList"] = ["127.0.0.1"]
    server = serve_for_module(template, digest, env=mailbox.env | {"RBS_PARAM_CHAT_DIGEST_SECRET": DIGEST_SECRET})
    # The app is built for this port, so a restart keeps it.
    server.env["RBS_PORT"] = str(server.port)
    return server


@pytest.fixture(scope="module")
def site(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    node.run("npm", "run", "build", "--workspace", "examples/chat", "--", server.url, str(folder))
    with Site(folder) as running:
        yield running


# Playwright keeps an event loop running in this thread, so it starts after the server and ends with the module.
@pytest.fixture(scope="module")
def browser(server):
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def team(server):
    return Team(server.admin("chat"))


@pytest.fixture
def visit(browser, site, mailbox):
    """visit() opens the app in a new browser profile. A test fails if a page throws, or logs an error."""
    complaints = []

    def note(message):
        # Chromium itself logs each call that fails.
        if message.type == "error" and not message.text.startswith(("Failed to load resource", "WebSocket connection")):
            complaints.append(message.text)

    def open_tab(address="", **options):
        context = contexts.enter_context(browser.new_context(**options))
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        context.on("weberror", lambda thrown: complaints.append(thrown.error.stack))
        context.on("console", note)
        tab = Tab(context.new_page(), mailbox)
        tab.page.goto(f"{site.url}/{address}")
        return tab

    with ExitStack() as contexts:
        yield open_tab
    site.is_down = False
    assert complaints == []


@pytest.fixture
def enter(visit, team):
    """enter(person) signs them in, in a new browser profile, and shows the team's #general."""

    def open_channel(person, **options):
        tab = visit(f"#{team.path}/channels/general", **options)
        tab.sign_in(person)
        expect(tab.composer).to_be_visible()
        return tab

    return open_channel
