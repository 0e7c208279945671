import io
import sys

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.chat.conftest import CHAT, DIGEST_SECRET
from tests.chat.driver import MARKUP
from tests.support.command import Command

pytestmark = pytest.mark.embedded_only


def test_two_people_talk_edit_react_and_delete(team, enter):
    ada, bob = enter(team.ada), enter(team.bob)
    ada.say(f"{MARKUP} javascript:alert(1) https://example.com/a.")
    expect(bob.texts).to_have_text([f"{MARKUP} javascript:alert(1) https://example.com/a."])
    expect(bob.messages.get_by_role("link")).to_have_text(["https://example.com/a"])

    bob.say("Helo")
    expect(ada.message("Helo")).to_contain_text("Bob")
    bob.choose("Helo", "Edit")
    bob.fill("Edit the message", "Hello")
    bob.page.keyboard.press("Enter")
    expect(ada.message("Hello")).to_contain_text("(edited)")

    ada.choose("Hello", "🎉")
    bob.press("🎉 1")
    expect(ada.page.get_by_role("button", name="🎉 2", pressed=True)).to_have_attribute("title", "Bob and Ada")
    ada.press("🎉 2")
    expect(bob.page.get_by_role("button", name="🎉 1", pressed=True)).to_be_visible()

    bob.choose("Hello", "Delete")
    bob.press("Delete")
    expect(ada.messages).to_have_count(1)
    expect(bob.alert).to_have_count(0)


def test_the_keyboard_works_a_menu_which_offers_no_edit_after_15_minutes(team, enter):
    team.say(team.ada, "Mine")
    ada = enter(team.ada)
    opener, edit = (ada.page.get_by_role("button", name=name) for name in ("React or change", "Edit"))
    expect(opener).to_be_attached()
    expect(ada.composer).to_be_focused()
    for key in ("Shift+Tab", "Shift+Tab", "Enter", "Tab"):
        ada.page.keyboard.press(key)
    expect(edit).to_be_visible()
    ada.page.keyboard.press("Escape")
    expect(opener).to_be_focused()

    ada.page.clock.set_fixed_time(ada.page.evaluate("Date.now() / 1000 + 16 * 60"))
    ada.page.keyboard.press("Enter")
    expect(ada.page.get_by_role("button", name="Delete")).to_be_visible()
    expect(edit).to_have_count(0)


def test_scrolling_back_keeps_the_place_and_search_goes_to_an_old_message(team, enter):
    oldest, *_ = team.say(team.bob, "The Straße needle", *(f"Number {number}" for number in range(1, 70)))
    team.say(team.bob, *(f"Number {number}" for number in range(70, 160)))
    team.put({f"{oldest}/reactions/{team.bob.id}": {"org": team.path[6:], "channel": "general", "emojis": ["👀"]}})
    ada = enter(team.ada)
    expect(ada.message("Number 159")).to_be_in_viewport()
    expect(ada.messages).to_have_count(50)

    top = "message => message.getBoundingClientRect().top"
    read = ada.message("Number 112")
    place = read.evaluate(f"message => {{ message.closest('.history').scrollTop = 0; return ({top})(message); }}")
    expect(ada.messages).to_have_count(100)
    team.say(team.bob, "The latest")
    expect(ada.items("Channels")).to_contain_text("1 unread")
    assert read.evaluate(top) == pytest.approx(place, abs=2)
    ada.press("Latest messages")
    expect(ada.message("The latest")).to_be_in_viewport()

    ada.follow("Search")
    ada.fill("Search messages", "strasse need")
    expect(ada.items("Results")).to_have_count(1)
    ada.follow("The Straße needle")
    expect(ada.message("The Straße needle")).to_be_in_viewport()
    expect(ada.message("The Straße needle")).to_contain_text("👀 1")


def test_unread_counts_and_presence_follow_two_tabs(team, enter):
    ada, bob = enter(team.ada), enter(team.bob)
    second = ada.another()
    bob.press("New channel")
    bob.fill("Name", "Launch Plans!")
    bob.press("Create")
    expect(bob.heading).to_have_text("#launch-plans")
    bob.say("One")
    bob.say("Two")
    for tab in (ada, second):
        expect(tab.items("Channels")).to_have_text(["general", "launch-plans2 unread"])
    expect(bob.items("Channels")).to_have_text(["general", "launch-plans"])

    second.composer.fill("Half a thought")
    second.follow("launch-plans")
    expect(second.page.get_by_role("heading", name="New", exact=True)).to_be_visible()
    expect(ada.items("Channels")).to_have_text(["general", "launch-plans"])

    second.follow("general")
    expect(second.composer).to_have_value("Half a thought")

    expect(bob.items("Online")).to_contain_text(["Ada", "Bob"])
    second.page.close()
    ada.say("Still here")
    expect(bob.items("Channels").first).to_contain_text("1 unread")
    expect(bob.items("Online")).to_contain_text(["Ada", "Bob"])
    ada.page.close()
    expect(bob.items("Online")).to_have_count(1)


def test_a_picture_gets_a_thumbnail_and_any_other_file_downloads(team, enter):
    picture = io.BytesIO()
    Image.new("RGB", (1600, 1000), "teal").save(picture, "PNG")
    ada = enter(team.ada)
    ada.attach("plan.png", "image/png", picture.getvalue())
    ada.say("The plan")
    expect(ada.message("The plan").locator("img")).to_have_js_property("naturalWidth", 640)

    ada.attach("page.html", "text/html", MARKUP.encode())
    ada.press("Send")
    with ada.page.expect_download() as download:
        ada.page.locator("a[href]", has_text="page.html").click()
    assert download.value.path().read_text() == MARKUP


def test_a_phone_shows_one_screen_at_a_time_and_the_digest(server, team, enter):
    bob = enter(team.bob, viewport={"width": 360, "height": 640}, is_mobile=True, has_touch=True)
    expect(bob.page.get_by_role("navigation")).to_be_hidden()
    bob.composer.fill("long" * 100)
    bob.press("Send")
    expect(bob.messages).to_have_count(1)
    expect(bob.messages).not_to_contain_text("Sending")
    assert bob.page.locator(".history").evaluate("history => history.scrollWidth") == 360

    settings = {
        "RBS_URL": server.url,
        "RBS_PROJECT_ID": "chat",
        "RBS_SECRET_KEY": DIGEST_SECRET,
        "PYTHONPATH": str(CHAT),
    }
    digest = Command("-m", "services.chat_digest", cwd=server.deployment.folder, env=settings, program=[sys.executable])
    try:
        team.admin.call("rbs.admin.request.RUN_SCHEDULE", {"serviceId": "chat.digest", "id": "DIGEST"})
        bob.follow("Back to the channels")
        bob.follow("Daily digest")
        bob.shows("1 message from Bob")
    finally:
        digest.kill()
