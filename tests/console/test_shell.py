"""What holds on every page: signing in, the switcher, the keyboard, the screen, and the states."""

import pytest
from playwright.sync_api import expect

from tests.console.driver import MARKUP, PAGES
from tests.support.config import manifest, open_project

pytestmark = pytest.mark.embedded_only

README = f"""# Title
Some **strong** and `code` text, {MARKUP}

- [safe](https://example.com/a_(b))
  1. inner
- [trap](javascript:alert(1)) ![picture](https://example.com/p.png)

| Key | Value |
|---|---|
| a | {"wide " * 60} |

```
<script>alert(1)</script>
```
"""


@pytest.fixture(scope="module")
def server(serve_for_module):
    seeds = [{"path": f"/notes/{'long' * 40}", "data": {"text": "long" * 200}}]
    shop = open_project("shop", alias=MARKUP, readmeMd=README, documents=seeds, services=[{"serviceId": "acme.mail"}])
    return serve_for_module({"projectId": "bare"}, {"projectId": "çay"}, shop, manifest("acme.mail"))


def test_only_the_admin_token_signs_in_and_only_the_tab_keeps_it(visitor, server):
    page = visitor.page
    visitor.tolerate("401")
    page.goto(f"{server.url}/console#/shop/limits")
    visitor.sign_in("\u201ctoken")
    expect(visitor.alert).to_contain_text("holds the character \u201c")
    visitor.sign_in("not the admin token")
    expect(visitor.alert).to_contain_text("AUTH_FAILED")
    assert page.evaluate("sessionStorage.length") == 0
    visitor.sign_in()
    visitor.shows("No rate limits")
    assert page.evaluate("[Object.values(sessionStorage), localStorage.length, document.cookie]") == [
        [server.deployment.admin_token],
        0,
        "",
    ]

    page.evaluate("sessionStorage.setItem(sessionStorage.key(0), 'an earlier token')")
    page.get_by_role("link", name="Users").click()
    visitor.shows("no longer accepts your token")
    visitor.sign_in()
    visitor.press("Sign out")
    expect(visitor.field("Admin token")).to_be_focused()
    assert page.evaluate("sessionStorage.length") == 0


def test_the_switcher_changes_the_project_and_keeps_the_page(console):
    console.open("shop", "services")
    console.shows("acme.mail")
    console.field("Project").select_option("bare")
    console.shows("No services")


def test_a_project_whose_id_is_not_ascii_opens(console):
    console.open("shop", "limits")
    console.field("Project").select_option("çay")
    expect(console.page).to_have_title("Rate limits · çay · rbs-core")
    console.shows("No rate limits")


def test_the_readme_is_markdown_whose_markup_stays_text(console):
    console.open("shop", "overview")
    readme = console.card("Readme")
    expect(console.main.locator("h1")).to_have_text(MARKUP)
    expect(readme).to_contain_text(MARKUP)
    for selector, text in {"h3": "Title", "strong": "strong", "ul ol li": "inner", "td:first-child": "a"}.items():
        expect(readme.locator(selector)).to_have_text(text)
    expect(readme.locator("pre")).to_have_text("<script>alert(1)</script>")
    links = readme.locator("a").evaluate_all("links => links.map(link => link.href)")
    assert links == ["https://example.com/a_(b)", "https://example.com/p.png"]
    expect(console.main.locator("img, b, script")).to_have_count(0)


def test_an_empty_project_says_what_is_missing(console):
    missing = {"overview": "readme", "documents": "collections", "roles": "roles", "dead-letters": "dead letters"}
    missing["backups"] = "backups are configured"
    for page_id, what in missing.items():
        console.open("bare", page_id)
        console.shows(f"No {what}")
    console.open("bare", "overview")
    console.shows("There are no backups")


def test_a_page_says_when_the_server_is_away_and_recovers(console):
    console.tolerate("ERR_FAILED")
    console.page.route("**/*.CHANGES", lambda route: route.abort())
    console.open("shop", "documents", path="/notes")
    expect(console.alert).to_contain_text("cannot be reached")
    console.shows("Not updating")
    console.page.unroute_all()
    expect(console.rows("Documents")).to_have_count(1)
    expect(console.alert).to_have_count(0)


def test_the_keyboard_alone_creates_a_document(console, server):
    keyboard = console.page.keyboard
    console.open("bare", "overview")
    console.field("Project").focus()
    for key in ("Tab", "Tab", "Enter"):
        keyboard.press(key)
    console.shows("Choose a collection")
    expect(console.main).to_be_focused()
    for key in ("Tab", "Enter", "ControlOrMeta+a"):
        keyboard.press(key)
    keyboard.type("/keys/a\n")
    console.shows("· Updated")
    assert server.admin("bare").read("/keys/a").response["data"] == {}
    server.admin("bare").delete("/keys/a")


def test_no_page_is_wider_than_a_phone_and_every_control_has_a_label(console):
    console.page.set_viewport_size({"width": 360, "height": 700})
    for page_id in PAGES:
        console.open("shop", page_id, path="/notes")
        expect(console.main.locator(".loading")).to_have_count(0)
        assert console.page.evaluate("document.documentElement.scrollWidth") <= 360, page_id
        controls = console.page.locator("input, select, textarea")
        assert controls.evaluate_all("all => all.every(each => each.labels.length || each.ariaLabel)"), page_id
    console.page.set_viewport_size({"width": 1280, "height": 720})


def test_the_theme_follows_the_system_until_it_is_switched(console):
    body, light, dark = console.page.locator("body"), "rgb(246, 247, 249)", "rgb(15, 17, 22)"
    expect(body).to_have_css("background-color", light)
    console.page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", dark)
    console.press("Switch theme")
    expect(body).to_have_css("background-color", light)
