"""The TypeScript client in Chromium, as the server serves it: what only a real browser has."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.accounts.oauth_providers import GitHubMock
from tests.providers.issuers import Issuer, id_token
from tests.support.command import CHECKOUT
from tests.support.config import open_project
from tests.support.services import Answer, FakeService
from tests.typescript.conftest import PATIENCE_MILLISECONDS
from tools.browser import launch_chromium

pytestmark = pytest.mark.embedded_only

# Chromium finds this name on loopback, yet does not trust it, as it would not trust an address on a LAN.
LAN_HOST = "laptop.test"


class GitHubWithPages(GitHubMock):
    """Its sign-in page sends the browser straight on, to the URL that `way_back` gives."""

    def _route(self, call):
        if call.path.startswith("/authorize"):
            return Answer(302, headers={"location": self.way_back(call.path)})
        return super()._route(call)


@pytest.fixture(scope="module")
def site():
    """Another origin, which serves an empty page."""
    with FakeService("site") as running:
        running.on(None, Answer(200, b"<!doctype html><title>App</title>", {"content-type": "text/html"}))
        yield running


@pytest.fixture(scope="module")
def github():
    with GitHubWithPages() as running:
        yield running


@pytest.fixture(scope="module")
def server(serve_for_module, site, github):
    with Issuer() as issuer:
        shop = open_project(
            "shop",
            accounts={"roleNames": ["member"], "redirectUrls": [f"{site.url}/"]},
            identityProviders=[github.entry(), issuer.provider(roleNames=["member"])],
            files=[{"path": "/files/{id}", "maxBytes": 5_000_000}],
        )
        yield serve_for_module(CHECKOUT / "manifests", shop)


# Playwright keeps an event loop running in this thread, so it starts after the server and ends with the module.
@pytest.fixture(scope="module")
def browser(server):
    with sync_playwright() as playwright:
        yield launch_chromium(playwright, "--no-proxy-server", f"--host-resolver-rules=MAP {LAN_HOST} 127.0.0.1")


@pytest.fixture
def open_tab(profile, server, site):
    def opened(url=site.url):
        tab = profile.new_page()
        tab.goto(url)
        start_client(tab, server)
        return tab

    return opened


def start_client(tab, server):
    """Gives the page a client, as `rbs`."""
    tab.evaluate(
        """async url => {
            const { createClient } = await import(`${url}/sdk/rbs.js`);
            window.rbs = createClient({ url, projectId: "shop" });
        }""",
        server.url,
    )


def code_of(tab, call):
    return tab.evaluate(f"{call}.then(() => null, error => error.code)")


def test_the_readmes_html_file_is_an_app(profile, server, tmp_path):
    [html] = re.findall(r"```html\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)
    file = tmp_path / "notes.html"
    file.write_text(html.replace("http://127.0.0.1:8000", server.url))
    one, other = profile.new_page(), profile.new_page()
    for tab in (one, other):
        tab.goto(file.as_uri())
        tab.wait_for_function("document.querySelector('input').onchange !== null")

    for text in ("Buy milk", "<b>Call Ada"):
        one.get_by_role("textbox").fill(text)
        one.keyboard.press("Enter")

    expect(other.locator("pre")).to_have_text("Buy milk\n<b>Call Ada", timeout=PATIENCE_MILLISECONDS)
    one.reload()
    expect(one.locator("pre")).to_have_text("Buy milk\n<b>Call Ada", timeout=PATIENCE_MILLISECONDS)


def test_tabs_share_one_login_from_its_start_to_its_end(open_tab):
    one, other = open_tab(), open_tab()
    other.evaluate("window.heard = []; void rbs.auth.onChange(user => heard.push(user?.userId ?? null))")

    user = one.evaluate("rbs.auth.signInAnonymously()")
    other.wait_for_function("rbs.auth.user")
    one.evaluate("rbs.auth.signOut()")
    other.wait_for_function("!rbs.auth.user")

    assert other.evaluate("heard") == [user["userId"], None]


def test_two_tabs_whose_token_is_old_refresh_one_at_a_time(open_tab, profile):
    one, other = open_tab(), open_tab()
    user = one.evaluate("rbs.auth.signInAnonymously()")
    other.wait_for_function("rbs.auth.user")
    held = []
    profile.route("**/auth-refresh?*", lambda route: route.continue_() if held else held.append(route))

    for tab in (one, other):
        tab.evaluate("""() => {
            const now = Date.now;
            Date.now = () => now() + 14 * 60_000;
            window.calling = rbs.call("rbs.core.request.PROJECT_DETAIL");
        }""")
    locks = "navigator.locks.query().then(({ held, pending }) => [held.length, pending.length])"
    while not held or one.evaluate(locks) != [1, 1]:
        one.wait_for_timeout(10)
    held[0].continue_()

    for tab in (one, other):
        assert tab.evaluate("calling")["projectId"] == "shop"
        assert tab.evaluate("rbs.auth.user") == user


def test_an_upload_reports_its_progress_is_refused_clearly_and_can_be_aborted(open_tab):
    tab = open_tab()
    tab.evaluate("rbs.auth.signInAnonymously()")
    tab.evaluate("window.steps = []; window.options = { onProgress: step => steps.push(step) }; null")

    meta = tab.evaluate("rbs.files.upload('/files/a', new File([new Uint8Array(3e6)], 'a.bin'), options)")

    assert (meta["file"]["name"], meta["file"]["size"]) == ("a.bin", 3e6)
    assert tab.evaluate("steps.splice(0).pop()") == {"loaded": 3e6, "total": 3e6}
    assert tab.evaluate("rbs.files.download('/files/a', options).then(blob => blob.size)") == 3e6
    assert tab.evaluate("steps.pop()") == {"loaded": 3e6, "total": 3e6}
    assert code_of(tab, "rbs.files.upload('/files/b', new Uint8Array(3e7), options)") == "TOO_LARGE"
    tab.route("**/files/c", lambda route: None)
    aborted = "rbs.files.upload('/files/c', new Uint8Array(1), { ...options, signal: AbortSignal.timeout(50) })"
    assert code_of(tab, aborted) == "ABORTED"


def go_to_provider_and_back(tab, server, github, answer):
    github.way_back = answer
    with tab.expect_navigation(url=re.compile("#")):
        tab.evaluate("void rbs.auth.signInWithRedirect('github')")
    start_client(tab, server)


def test_a_redirect_signs_in_and_leaves_no_code_in_the_address(open_tab, server, site, github):
    tab = open_tab()
    assert tab.evaluate("rbs.auth.finishRedirect()") is None

    go_to_provider_and_back(tab, server, github, lambda url: github.visit(url, "octocat"))
    stranger = open_tab()

    assert code_of(stranger, f"rbs.auth.finishRedirect({{ url: '{tab.url}' }})") == "WRONG_CREDENTIALS"
    assert tab.evaluate("rbs.auth.finishRedirect()")["userId"] == "github:583231"
    assert tab.evaluate("[location.href, sessionStorage.length]") == [f"{site.url}/", 0]
    assert tab.evaluate("rbs.auth.finishRedirect()") is None


def test_a_user_who_declines_at_the_provider_is_not_signed_in(open_tab, server, github):
    tab = open_tab()

    go_to_provider_and_back(tab, server, github, lambda url: f"{github.visit(url, 'octocat')}&error=access_denied")

    assert code_of(tab, "rbs.auth.finishRedirect()") == "PROVIDER_REFUSED"
    assert tab.evaluate("rbs.auth.user") is None


def test_an_id_token_signs_in_and_a_bad_one_signs_nobody_out(open_tab):
    tab = open_tab()

    user = tab.evaluate("token => rbs.auth.signInWithIdToken(token)", id_token())

    assert user["userId"] == "login:ada"
    assert code_of(tab, "rbs.auth.signInWithIdToken('forged')") == "AUTH_FAILED"
    assert tab.evaluate("rbs.auth.user") == user


def test_a_503_that_only_the_operator_can_mend_is_not_temporary(open_tab):
    sending = "rbs.auth.sendCode('ada@example.com').catch(error => [error.code, error.temporary])"

    assert open_tab().evaluate(sending) == ["UNAVAILABLE", False]


def test_on_plain_http_all_works_but_a_redirect(open_tab, site):
    tab = open_tab(f"http://{LAN_HOST}:{site.port}")
    assert tab.evaluate("[navigator.locks, crypto.subtle, crypto.randomUUID]") == [None, None, None]

    user = tab.evaluate("rbs.auth.signInAnonymously()")
    note = tab.evaluate("rbs.add('/notes', { text: 'From the sofa' })")

    assert tab.evaluate("rbs.auth.refresh()") == user
    assert tab.evaluate("path => rbs.get(path)", note["path"])["data"] == {"text": "From the sofa"}
    assert code_of(tab, "rbs.auth.signInWithRedirect('github')") == "UNSUPPORTED"


def test_a_browser_that_blocks_storage_keeps_the_login_in_memory(open_tab, profile):
    profile.add_init_script("""Object.defineProperty(window, "localStorage", {
        get() { throw new DOMException("blocked", "SecurityError"); },
    })""")
    tab = open_tab()

    user = tab.evaluate("rbs.auth.signInAnonymously()")

    assert tab.evaluate("rbs.auth.refresh()") == user
