import pyotp
import pytest
from playwright.sync_api import expect

from tests.console.driver import MARKUP
from tests.support.config import open_project, role

PASSWORD = "correct horse"


@pytest.fixture(scope="module")
def server(serve_for_module):
    accounts = {"roleNames": ["member"], "deleteWithAccount": ["/users/{userId}"]}
    roles = [role("staff", "rbs.core.*"), role("member", "rbs.core.*")]
    projects = [open_project(name, accounts=accounts, roles=roles) for name in ("shop", "many")]
    return serve_for_module(*projects, open_project("plain"))


@pytest.fixture
def admin(server):
    return server.admin("shop")


def account_of(admin, user_id):
    return next(iter(admin.call("LIST_ACCOUNTS", {"userId": user_id})["data"]), None)


def sign_in(server, username):
    return server.stranger("shop").send("SIGN_IN", {"username": username, "password": PASSWORD})


def test_a_project_without_accounts_only_logs_users_out(console):
    console.open("plain", "users")
    console.shows("This project keeps no accounts")
    expect(console.main.get_by_role("button")).to_have_text(["Log out everywhere"])


def test_accounts_are_listed_in_pages_and_found_by_name_or_id(console, server):
    console.open("many", "users")
    console.shows("No accounts")
    for number in range(27):
        server.admin("many").call("PUT_ACCOUNT", {"userId": f"Id{number}", "email": f"user{number}@example.com"})
    console.open("many", "users")
    expect(console.rows("Accounts")).to_have_count(25)
    expect(console.cells("Accounts")).to_contain_text(["user26@example.comId26", "member", "Active", "Never"])
    console.press("Next")
    expect(console.rows("Accounts")).to_contain_text(["user1@", "user0@"])
    console.page.reload()
    expect(console.rows("Accounts")).to_contain_text(["user1@", "user0@"])

    for text, count in {"USER2": 8, "Id3": 1, "no/{such} thing é": 0}.items():
        console.field("Search").fill(text)
        expect(console.rows("Accounts")).to_have_count(count)
    console.page.reload()
    console.shows("No account matches")


def test_a_created_account_can_sign_in_and_never_replaces_another(console, server, admin):
    admin.call("PUT_ACCOUNT", {"userId": "taken", "username": "taken"})
    console.open("shop", "users")
    console.press("New account")
    for label, text in {"Username": "ada", "Password": PASSWORD, "User id": "taken", "Claims": '{"n": 1}'}.items():
        console.field(label).fill(text)
    console.press("Create")
    expect(console.alert).to_have_text("That user id has an account.")
    console.field("User id").fill("")
    console.press("Create")
    expect(console.cells("Accounts").first).to_contain_text("ada")

    made = account_of(admin, sign_in(server, "ada").response["userId"])
    assert (made["roleNames"], made["claims"]) == (["member"], {"n": 1})
    assert account_of(admin, "taken")["username"] == "taken"


def test_saving_sends_only_what_was_edited_and_keeps_the_first_role(console, admin):
    admin.call("PUT_ACCOUNT", {"userId": "bob", "username": "bob", "claims": {"email2": MARKUP, "n": 2**60 + 1}})
    console.open("shop", "users", search="bob")
    console.press("Edit bob")
    admin.call("PUT_ACCOUNT", {"userId": "bob", "username": "bobby"})
    console.field("staff").check()
    console.press("Save")
    expect(console.cells("Accounts")).to_contain_text(["bobby", "memberstaff"])

    assert account_of(admin, "bob")["claims"] == {"email2": MARKUP, "n": 2**60 + 1}


@pytest.mark.embedded_only
def test_saving_merges_claims_and_warns_of_those_that_collide(console, admin):
    admin.call("PUT_ACCOUNT", {"userId": "gus", "username": "gus", "claims": {"both": 1, "theirs": 1}})
    console.open("shop", "users", search="gus")
    console.press("Edit gus")
    admin.call("PUT_ACCOUNT", {"userId": "gus", "claims": {"both": 2, "theirs": 2}})
    console.field("Claims").fill('{"both": 3, "theirs": 1}')
    console.press("Save")
    expect(console.alert).to_contain_text("changed claims.both to 2")
    console.press("Save")
    expect(console.dialog).to_have_count(0)
    assert account_of(admin, "gus")["claims"] == {"both": 3, "theirs": 2}


@pytest.mark.embedded_only
def test_an_account_that_is_not_there_is_neither_deleted_nor_logged_out(console, admin):
    admin.call("PUT_ACCOUNT", {"userId": "hal", "username": "hal"})
    console.open("shop", "users", search="hal")
    console.press("Delete hal")
    admin.call("DELETE_ACCOUNT", {"userId": "hal"})
    console.press("Delete")
    expect(console.alert).to_have_text("The account has been deleted.")
    console.press("Cancel")
    console.field("User id").fill("hal")
    console.press("Log out everywhere")
    expect(console.alert).to_contain_text("No account has the id hal.")


def test_a_second_factor_and_an_email_can_be_removed(console, server, admin):
    fields = {"userId": "fay", "username": "fay", "email": "fay@example.com", "newPassword": PASSWORD}
    admin.call("PUT_ACCOUNT", fields)
    fay = server.stranger("shop").holding(sign_in(server, "fay").response["accessToken"])
    fay.call("CONFIRM_OTP", {"otp": pyotp.TOTP(fay.call("BEGIN_OTP")["secret"]).now()})
    console.open("shop", "users", search="fay")
    expect(console.cells("Accounts")).to_contain_text(["Second factor"])
    console.press("Edit fay@example.com")
    console.field("Email").fill("")
    console.field("Remove the second factor").check()
    console.press("Save")
    expect(console.dialog).to_have_count(0)

    assert account_of(admin, "fay")["email"] is None
    assert sign_in(server, "fay").response["userId"] == "fay"


def test_a_taken_name_is_shown_and_a_deleted_account_is_not_made_again(console, admin):
    for name in ("carol", "dan"):
        admin.call("PUT_ACCOUNT", {"userId": name, "username": name})
    console.open("shop", "users")
    console.press("Edit carol")
    console.field("Username").fill("dan")
    console.press("Save")
    expect(console.alert).to_contain_text("CONFLICT")

    admin.call("DELETE_ACCOUNT", {"userId": "carol"})
    console.field("Username").fill("caroline")
    console.press("Save")
    expect(console.alert).to_have_text("The account has been deleted.")


def test_an_account_is_disabled_enabled_and_deleted(console, server, admin):
    admin.call("PUT_ACCOUNT", {"userId": "<b>eve", "username": "eve", "newPassword": PASSWORD})
    console.open("shop", "users", search="eve")
    console.press("Disable eve")
    console.press("Disable")
    expect(console.cells("Accounts")).to_contain_text(["<b>eve", "Disabled"])
    assert sign_in(server, "eve").refusal == (403, "ACCOUNT_DISABLED")

    console.press("Enable eve")
    expect(console.cells("Accounts")).to_contain_text(["Active"])
    assert sign_in(server, "eve").response["userId"] == "<b>eve"

    console.press("Delete eve")
    expect(console.dialog).to_contain_text("/users/<b>eve")
    console.press("Delete")
    console.shows("No account matches")
    assert account_of(admin, "<b>eve") is None
