"""The console in a browser, worked as a person would."""

import re
from urllib.parse import urlencode

from playwright.sync_api import expect

PATIENCE_MILLISECONDS = 20_000
PAGES = (
    "overview",
    "documents",
    "send",
    "rules",
    "roles",
    "limits",
    "slow-queries",
    "services",
    "schedules",
    "dead-letters",
    "users",
    "backups",
    "configuration",
)
MARKUP = '<img src=x onerror="alert(1)"><b>bold'


class Console:
    def __init__(self, page, server):
        self.page = page
        self.server = server
        self.main = page.locator("main")
        self.dialog = page.get_by_role("dialog")
        self.names = self.rows("Documents").locator("td:first-child")
        self.toast = page.locator(".toast")
        self.alert = page.get_by_role("alert")
        self.requests = []
        self._complaints = []
        self._tolerated = []
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self._complaints.append(str(error)))
        page.on("console", self._note)

    def sign_in(self, token=None):
        self.field("Admin token").fill(token or self.server.deployment.admin_token)
        self.page.keyboard.press("Enter")

    def sign_in_once(self):
        if self.page.url == "about:blank":
            self.page.goto(f"{self.server.url}/console")
            self.sign_in()
            expect(self.page.get_by_role("navigation", name="Pages")).to_be_visible()

    def open(self, project_id, page_id, **params):
        # The old page's heading goes first, so that it cannot pass for the new one's.
        self.page.evaluate(
            """address => {
                document.querySelector("h1")?.remove();
                history.replaceState(null, "", "#");
                location.hash = address;
            }""",
            f"/{project_id}/{page_id}?{urlencode(params)}",
        )
        expect(self.main.locator("h1")).to_be_visible()

    def field(self, label):
        return self._front().get_by_label(label, exact=True)

    def press(self, name):
        self._front().get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        self.main.get_by_role("link", name=name, exact=True).click()

    def card(self, title):
        return self.main.locator("section").filter(has=self.page.get_by_role("heading", name=title, exact=True))

    def rows(self, table):
        return self.page.get_by_role("table", name=table, exact=True).locator("tbody tr")

    def cells(self, table, row=0):
        return self.rows(table).nth(row).locator("td")

    def shows(self, text):
        expect(self.page.locator("body")).to_contain_text(text)

    def double_click(self, locator, between):
        """A person's two clicks leave the server time to answer. `between` waits for what the first one does."""
        locator.hover()
        for count in (1, 2):
            self.page.mouse.down(click_count=count)
            self.page.mouse.up(click_count=count)
            between()

    def lose_next_reply(self, action):
        """The server gets the next call of this action, and its reply is lost."""

        def lose(route):
            route.fetch()
            route.abort()

        self.tolerate("ERR_FAILED")
        self.page.route(f"**/*.{action}", lose, times=1)

    def sent(self, action):
        return sum(url.endswith(f".{action}") for url in self.requests)

    def tolerate(self, pattern):
        """Chromium itself logs each call that fails."""
        self._tolerated.append(f"Failed to load resource: .*{pattern}")

    def assert_no_complaints(self):
        complaints = [text for text in self._complaints if not any(re.match(each, text) for each in self._tolerated)]
        self._complaints.clear()
        self._tolerated.clear()
        assert complaints == []
        assert [url for url in self.requests if not url.startswith(f"{self.server.url}/")] == []
        assert [url for url in [*self.requests, self.page.url] if self.server.deployment.admin_token in url] == []

    def _front(self):
        return self.dialog if self.dialog.count() else self.page

    def _note(self, message):
        # Violations of the content security policy come this way too.
        if message.type in ("error", "warning"):
            self._complaints.append(message.text)
