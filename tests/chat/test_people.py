import re

import pytest
from playwright.sync_api import expect

from tests.chat.driver import MARKUP, Person
from tests.support.waiting import eventually

pytestmark = pytest.mark.embedded_only


def invite(tab, person):
    tab.press("Invite someone")
    tab.fill("Email", person.email.upper())
    tab.press("Invite")


def join(tab, name):
    tab.press("Join")
    tab.fill("Your name", name)
    tab.press("Join")
    expect(tab.heading).to_have_text("#general")


def test_one_signs_up_and_founds_and_another_joins_leaves_and_comes_back(visit):
    founder, guest = Person("Ada"), Person("Bob")
    ada, bob = visit(), visit()
    ada.sign_in(founder)
    ada.press("New organisation")
    ada.fill("Organisation's name", MARKUP)
    ada.fill("Your name", "Ada")
    ada.press("Create")
    ada.say("Welcome")
    ada.follow("People")
    invite(ada, guest)
    expect(ada.items("Invitations")).to_contain_text(guest.email)

    bob.sign_in(guest)
    expect(bob.items("Invitations")).to_contain_text(MARKUP)
    join(bob, "Bob")
    expect(bob.texts).to_have_text(["Welcome"])
    expect(ada.items("Invitations")).to_have_count(0)
    bob.follow("People")
    expect(bob.items("Members")).to_contain_text(["owner", "member"])
    expect(bob.page.get_by_role("button", name="Invite someone")).to_have_count(0)
    ada.page.get_by_label("Role of Bob").select_option("Admin")
    expect(bob.page.get_by_role("button", name="Invite someone")).to_be_visible()

    bob.press("Leave")
    bob.press("Leave")
    expect(ada.items("Members")).to_have_count(1)
    eventually(lambda: "Welcome" not in bob.stored())
    invite(ada, guest)
    expect(ada.items("Invitations")).to_have_count(1)
    join(bob, "Robert")
    expect(ada.items("Members")).to_contain_text(["Ada", "Robert"])
    for tab in (ada, bob):
        expect(tab.alert).to_have_count(0)


def test_an_invitation_shows_at_once_and_ends_with_its_senders_role(team, enter, visit):
    team.put({f"{team.path}/members/{team.bob.id}": {"role": "admin"}})
    guest = Person("Ivy")
    ada, bob, ivy = enter(team.ada), enter(team.bob), visit()
    ivy.sign_in(guest)
    for tab in (ada, bob):
        tab.follow("People")
    invite(bob, guest)
    for tab in (ada, ivy):
        expect(tab.items("Invitations")).to_have_count(1)

    ada.page.get_by_label("Role of Bob").select_option("Member")

    expect(bob.page.get_by_role("button", name="Invite someone")).to_have_count(0)
    expect(ivy.items("Invitations")).to_have_count(0)
    assert team.admin.read(team.path).response["data"]["inviters"] == []
    for tab in (ada, bob, ivy):
        expect(tab.alert).to_have_count(0)


def test_a_write_that_a_form_awaits_is_reported_in_that_form_alone(team, enter):
    ada = enter(team.ada)
    ada.press("New channel")
    ada.fill("Name", "plans")
    # The schema allows less.
    ada.dialog.get_by_label("Topic (optional)").evaluate("(input) => { input.value = 'x'.repeat(201); }")
    ada.press("Create")
    expect(ada.dialog.get_by_role("alert")).to_contain_text("topic")

    ada.press("Cancel")
    ada.say("Never mind")
    eventually(lambda: team.stored_texts() == ["Never mind"])
    expect(ada.alert).to_have_count(0)


def test_a_removed_member_loses_everything_at_once(team, enter):
    ada, bob = enter(team.ada), enter(team.bob)
    ada.attach("plan.txt", "text/plain", b"Step one")
    ada.say("A secret plan")
    file_url = bob.page.locator("a[href]", has_text="plan.txt").get_attribute("href")
    eventually(lambda: "A secret plan" in bob.stored())
    assert bob.page.request.get(file_url).status == 200

    ada.follow("People")
    ada.press("Remove")
    ada.press("Remove")

    expect(bob.heading).to_have_text("You are not in this organisation")
    assert bob.page.request.get(file_url).status == 403
    eventually(lambda: "A secret plan" not in bob.stored())
    bob.follow("Your organisations")
    expect(bob.heading).to_have_text("Your organisations")
    expect(bob.items("Organisations")).to_have_count(0)
    expect(bob.alert).to_have_count(0)


def test_the_next_person_at_a_browser_finds_nothing_of_the_last(team, enter):
    team.say(team.bob, "A secret plan")
    tab = enter(team.ada)
    second = tab.another()
    expect(second.texts).to_have_text(["A secret plan"])
    eventually(lambda: "A secret plan" in tab.stored())
    address = tab.page.url

    tab.sign_out()
    expect(second.heading).to_have_text("Sign in or sign up")
    eventually(lambda: not any(trace in tab.stored() for trace in ("A secret plan", "Acme", team.ada.id)))
    tab.sign_in(Person("Sam"))

    expect(second.heading).to_have_text("You are not in this organisation")
    tab.page.goto(address)
    expect(tab.heading).to_have_text("You are not in this organisation")
    assert [trace for trace in ("A secret plan", "Acme", team.ada.id) if trace in tab.stored()] == []


def test_signing_out_while_a_write_is_unanswered_throws_nothing(team, enter):
    # Playwright cannot hold up a call that passes a service worker.
    tab = enter(team.ada, service_workers="block")
    writes = re.compile("PUT_DOCUMENT|WRITE_BATCH")
    tab.page.route(writes, lambda route: None)
    with tab.page.expect_request(writes):
        tab.say("Goodbye")

    tab.follow("Your account")
    tab.press("Sign out")
    expect(tab.dialog).to_contain_text("You would lose 1 message")
    tab.press("Sign out")

    expect(tab.heading).to_have_text("Sign in or sign up")


def test_an_owner_hands_over_before_deleting_her_account_and_her_messages_lose_her_name(team, enter, mailbox):
    team.say(team.ada, "Goodbye")
    team.put({f"{team.path}/members/{team.bob.id}": {"role": "admin"}})
    ada, bob = enter(team.ada), enter(team.bob)
    ada.follow("Your account")
    ada.press("Delete my account")
    expect(ada.alert).to_contain_text("You own Acme")

    ada.page.go_back()
    ada.follow("People")
    ada.press("Hand over")
    ada.press("Offer")
    bob.follow("People")
    bob.press("Accept")
    expect(ada.items("Members")).to_contain_text(["admin", "owner"])
    ada.follow("Your account")
    ada.press("Delete my account")
    ada.fill("Code", mailbox.code_for(team.ada.email))
    ada.press("Delete for good")

    expect(ada.heading).to_have_text("Sign in or sign up")
    expect(bob.items("Members")).to_have_count(1)
    bob.follow("general")
    expect(bob.message("Goodbye")).to_contain_text("Deleted account")
    assert team.admin.read(f"/users/{team.ada.id}{team.path}").status == 404

    bob.follow("People")
    bob.press("Delete organisation")
    bob.fill("Type its name to confirm", "Acme")
    bob.press("Delete for good")
    expect(bob.heading).to_have_text("Your organisations")
    assert (team.admin.read(team.path).status, team.stored_texts()) == (404, [])
    expect(bob.alert).to_have_count(0)
