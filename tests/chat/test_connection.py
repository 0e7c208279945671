import pytest
from playwright.sync_api import expect

from tests.support.waiting import eventually

pytestmark = pytest.mark.embedded_only


def go_offline(tab, site):
    tab.page.evaluate("async () => { await navigator.serviceWorker.ready; }")
    site.is_down = True
    tab.page.context.set_offline(True)
    tab.shows("You are offline")


def test_messages_written_offline_outlast_a_reload_and_go_out_once_from_two_tabs(team, enter, site):
    team.say(team.bob, "Earlier")
    ada = enter(team.ada)
    eventually(lambda: "Earlier" in ada.stored())
    go_offline(ada, site)
    ada.say("First")
    ada.say("Second")
    eventually(lambda: "Second" in ada.stored())
    team.say(team.bob, "Meanwhile")

    ada.page.reload()
    second = ada.another()
    for tab in (ada, second):
        expect(tab.texts).to_have_text(["Earlier", "First", "Second"])
        expect(tab.message("Second")).to_contain_text("Sending")
    ada.page.context.set_offline(False)

    for tab in (ada, second):
        expect(tab.texts).to_have_text(["Earlier", "Meanwhile", "First", "Second"])
        expect(tab.page.get_by_text("Sending")).to_have_count(0)
        expect(tab.page.get_by_text("You are offline")).to_have_count(0)
    assert team.stored_texts() == ["Earlier", "Meanwhile", "First", "Second"]


def test_a_refused_edit_is_rolled_back_and_its_text_is_kept(team, enter, site):
    [path] = team.say(team.bob, "As it was")
    bob = enter(team.bob)
    expect(bob.texts).to_have_text(["As it was"])
    go_offline(bob, site)
    bob.choose("As it was", "Edit")
    bob.fill("Edit the message", "As I want it")
    bob.press("Save")
    expect(bob.texts).to_have_text(["As I want it"])

    # The rule that refuses this also refuses an edit that arrives after 15 minutes.
    team.put({path: {"author": team.ada.id}})
    bob.page.context.set_offline(False)

    expect(bob.texts).to_have_text(["As it was"])
    expect(bob.alert).to_contain_text("You are not allowed to do that.As I want it")
    bob.press("Dismiss")
    expect(bob.alert).to_have_count(0)


def test_a_talk_goes_on_after_the_server_is_killed(server, team, enter):
    ada, bob = enter(team.ada), enter(team.bob)
    ada.say("Before")
    expect(bob.texts).to_have_text(["Before"])

    server.kill()
    ada.say("During")
    bob.shows("You are offline")
    server.start()

    expect(bob.texts).to_have_text(["Before", "During"])
    bob.say("After")
    expect(ada.texts).to_have_text(["Before", "During", "After"])
    expect(ada.items("Online")).to_contain_text(["Ada", "Bob"])
    assert team.stored_texts() == ["Before", "During", "After"]
