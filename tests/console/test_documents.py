import pytest
from playwright.sync_api import expect

from tests.console.driver import MARKUP
from tests.support.config import open_project

pytestmark = pytest.mark.embedded_only


@pytest.fixture(scope="module")
def server(serve_for_module):
    schemas = [{"path": "/strict/{id}", "schema": {"required": ["title"]}}]
    return serve_for_module(open_project("shop", documentSchemas=schemas))


@pytest.fixture
def admin(server):
    return server.admin("shop")


def test_the_tree_reaches_beneath_an_absent_document(console, admin):
    admin.put("/teams/absent/cards/c1", {"title": "Deep"})
    console.open("shop", "documents")
    console.follow("teams")
    console.shows("No documents here")
    console.follow("absent")
    console.shows("This document does not exist")
    console.open("shop", "documents")
    console.field("Go to path").fill("teams/absent/")
    console.press("Go")
    console.follow("cards")
    expect(console.cells("Documents").nth(1)).to_have_text("Deep")


def test_a_query_filters_orders_and_pages(console, admin):
    admin.call("WRITE_BATCH", {"writes": [{"put": {"path": f"/teas/t{n}", "data": {"n": n}}} for n in range(52)]})
    console.open("shop", "documents", path="/teas")
    expect(console.names).to_have_count(50)
    console.main.get_by_role("button", name="Next").evaluate("button => { button.click(); button.click(); }")
    expect(console.names).to_have_text(["t50", "t51"])
    console.shows("Page 2")
    console.press("Add filter")
    console.field("Field").fill("n")
    console.field("Operator").select_option("LT")
    console.field("Value").fill("3")
    console.field("Order by").fill("n")
    console.field("Descending").check()
    console.press("Run query")
    expect(console.names).to_have_text(["t2", "t1", "t0"])
    console.follow("t1")
    expect(console.field("Data")).to_be_visible()
    console.page.go_back()
    expect(console.names).to_have_text(["t2", "t1", "t0"])


def test_a_create_replaces_nothing_and_shows_the_servers_reasons(console, admin):
    admin.put("/strict/taken", {"title": "First"})
    console.open("shop", "documents", path="/strict")
    console.press("New document")
    for path, data, reason in [
        ("/strict/new", "{nope", "not valid JSON"),
        ("/strict/new", "{}", "INVALID_DOCUMENT"),
        ("/strict/taken", '{"title": "Second"}', "CONFLICT"),
    ]:
        console.field("Path").fill(path)
        console.field("Data").fill(data)
        console.press("Create")
        expect(console.alert).to_contain_text(reason)
    console.field("Path").fill("/strict/{auto}")
    console.press("Create")
    console.shows("· Updated")
    assert [admin.read(path).response["data"]["title"] for path in admin.list("/strict").response["data"]] == [
        "First",
        "Second",
    ]


def test_an_edit_keeps_numbers_exact_and_removes_what_was_taken_out(console, admin):
    kept = {"big": 2**63 - 1, "nested": [-(2**53) - 1, 1.0, None], "whole": 2.0, "__proto__": {"a": 1}}
    admin.put("/numbers/a", {"gone": True, **kept})
    console.open("shop", "documents", path="/numbers/a")
    editor = console.field("Data")
    editor.fill(editor.input_value().replace('"gone": true', '"added": 9007199254740993'))
    editor.press("Control+Enter")
    expect(console.main).not_to_contain_text("Unsaved")
    assert repr(admin.read("/numbers/a").response["data"]) == repr({"added": 2**53 + 1} | kept)


def test_a_save_never_replaces_a_version_that_was_not_shown(console, admin):
    admin.put("/notes/a", {"text": "first"})
    console.open("shop", "documents", path="/notes/a")
    console.field("Data").fill('{"text": "mine"}')
    unchanged = [{"status": 200, "response": {"position": 0, "changed": False}}]
    console.page.route("**/*.CHANGES", lambda route: route.fulfill(json=unchanged))
    admin.put("/notes/a", {"text": "theirs", "extra": 1})
    console.press("Save")
    console.shows("Not saved")
    expect(console.alert.first).to_contain_text('"text": "theirs"')
    assert admin.read("/notes/a").response["data"] == {"text": "theirs", "extra": 1}

    console.open("shop", "users")
    console.open("shop", "documents", path="/notes/a")
    expect(console.field("Data")).to_have_value('{"text": "mine"}')
    expect(console.cells("Colliding fields")).to_have_text(["text", '"first"', '"theirs"', '"mine"'])
    expect(console.cells("Merged fields")).to_have_text(["extra", "Absent", "1"])
    console.press("Keep my edit")
    console.press("Save")
    expect(console.main).not_to_contain_text("Unsaved")
    assert admin.read("/notes/a").response["data"] == {"text": "mine", "extra": 1}


def test_a_delete_asks_first_and_spares_a_newer_version(console, admin):
    for path in ("/bins/a", "/bins/a/items/x", "/bins/b"):
        admin.put(path, {})
    console.open("shop", "documents", path="/bins/a")
    console.shows("· Updated")
    console.press("Delete")
    admin.put("/bins/a", {"n": 1})
    console.press("Delete")
    expect(console.alert).to_contain_text("CONFLICT")
    console.press("Cancel")
    expect(console.field("Data")).to_have_value('{\n  "n": 1\n}')
    console.press("Delete")
    console.press("Delete")
    expect(console.names).to_have_text(["b"])
    assert admin.read("/bins/a/items/x").response["data"] == {}

    console.press("Delete collection")
    console.field("Type its path to confirm").fill("/bin")
    console.press("Delete")
    expect(console.alert).to_have_text("That is not /bins.")
    console.field("Type its path to confirm").fill("/bins")
    console.press("Delete")
    console.shows("Choose a collection")
    assert "/bins" not in admin.call("LIST_COLLECTIONS", {"path": "/"})["data"]


def test_deleting_beneath_an_absent_document_spares_one_that_appears(console, admin):
    for path in ("/ghosts/a/items/x", "/ghosts/a/notes/y/tags/z"):
        admin.put(path, {})
    console.open("shop", "documents", path="/ghosts/a")
    console.shows("This document does not exist")
    console.press("Delete what is beneath")
    admin.put("/ghosts/a", {"n": 1})
    console.press("Delete")
    console.shows("No collections here yet")
    assert admin.call("LIST_COLLECTIONS", {"path": "/ghosts/a"})["data"] == []
    assert admin.read("/ghosts/a").response["data"] == {"n": 1}


def test_a_document_that_could_not_be_read_cannot_be_deleted(console, admin):
    admin.put("/unread/a", {})
    console.tolerate("ERR_FAILED")
    console.page.route("**/*.DOCUMENT", lambda route: route.abort())
    console.open("shop", "documents", path="/unread/a")
    console.shows("Not updating")
    expect(console.main.get_by_role("button", name="Delete")).to_have_count(0)


def test_markup_in_a_path_a_document_or_an_error_stays_text(console, admin):
    name = f"{MARKUP} ?#%&+"
    admin.put(f"/{MARKUP}/{name}", {MARKUP: MARKUP})
    console.open("shop", "documents")
    console.follow(MARKUP)
    expect(console.cells("Documents").nth(1)).to_have_text(MARKUP)
    expect(console.main.locator("img, b")).to_have_count(0)
    console.follow(name)
    console.shows("· Updated")
    expect(console.main.locator("img, b")).to_have_count(0)
    console.tolerate("400")
    console.open("shop", "documents", path="/a", query='{"where": {"<b>x": {"GT": true}}}')
    expect(console.alert).to_contain_text("<b>x")
    expect(console.main.locator("img, b")).to_have_count(0)


def test_a_document_shows_its_deadline(console, admin):
    admin.put("/brief/a", {}, ttlInSeconds=3600)
    console.open("shop", "documents", path="/brief/a")
    console.shows("· Expires")
    console.follow("brief")
    expect(console.main.get_by_role("columnheader").last).to_have_text("Expires")


def test_a_table_has_columns_past_the_eighth_and_says_when_it_leaves_some_out(console, admin):
    admin.put("/wide/a", {f"f{n}": f"v{n}" for n in range(103)})
    console.open("shop", "documents", path="/wide")
    expect(console.cells("Documents").nth(100)).to_have_text("v99")
    console.shows("3 more fields have no column")


def test_a_create_that_is_repeated_after_a_lost_reply_makes_one_document(console, admin):
    console.open("shop", "documents", path="/once")
    console.press("New document")
    console.lose_next_reply("PUT_DOCUMENT")
    console.press("Create")
    expect(console.alert).to_contain_text("may have taken effect")
    console.press("Create")
    console.shows("· Updated")
    assert len(admin.list("/once").response["data"]) == 1


def test_escape_keeps_a_typed_document(console):
    console.open("shop", "documents", path="/typed")
    console.press("New document")
    console.field("Data").fill('{"text": "an hour of work"}')
    for _ in range(3):
        console.page.keyboard.press("Escape")
    expect(console.dialog.get_by_label("Data")).to_have_value('{"text": "an hour of work"}')
    console.press("Cancel")
    expect(console.dialog).to_have_count(0)


def test_a_delete_of_nothing_does_not_say_deleted(console, admin):
    console.open("shop", "documents", path="/nothing/a")
    console.press("Delete what is beneath")
    console.press("Delete")
    expect(console.toast).to_have_text("There was nothing to delete.")

    admin.put("/hollow/a/items/x", {})
    for path, news in {"/hollow": "Deleted.", "/nothing": "There was nothing to delete."}.items():
        console.open("shop", "documents", path=path)
        console.press("Delete collection")
        console.field("Type its path to confirm").fill(path)
        console.press("Delete")
        console.shows("Choose a collection")
        expect(console.toast).to_have_text(news)

    admin.put("/nothing/b", {})
    console.open("shop", "documents", path="/nothing/b")
    console.press("Delete")
    admin.delete("/nothing/b")
    console.press("Delete")
    expect(console.toast).to_have_text("The document was already gone.")


def test_a_save_merges_the_fields_that_do_not_collide(console, admin):
    admin.put("/merged/a", {"mine": 1, "theirs": 1, "gone": 1, "deep": {"a": 1, "b": 1}})
    console.open("shop", "documents", path="/merged/a")
    console.field("Data").fill('{"mine": 2, "theirs": 1, "gone": 1, "deep": {"a": 2, "b": 1}}')
    admin.put("/merged/a", {"theirs": 2**60, "gone": None, "deep": {"a": 1, "b": 2}})
    console.press("Save")
    expect(console.toast).to_contain_text("Saved, and merged")
    assert admin.read("/merged/a").response["data"] == {"mine": 2, "theirs": 2**60, "deep": {"a": 2, "b": 2}}


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "merged", "colliding"),
    [
        ({"a": 1}, {"a": 2}, {"a": 2}, {"a": 2}, []),
        ({"a": 1}, {}, {"a": 2}, {}, ["a"]),
        ({"a": [1]}, {"a": [1, 2]}, {"a": [1, 3]}, {"a": [1, 2]}, ["a"]),
        ({"a": {"b": 1}}, {"a": {"b": 2}}, {"a": 5}, {"a": {"b": 2}}, ["a"]),
        ({}, {"a": {"b": 1, "c": 1}}, {"a": {"c": 2, "d": None}}, {"a": {"b": 1, "c": 1, "d": None}}, ["a.c"]),
        ({"a": {"b": 1, "c": 1}}, {"a": {"c": 1, "b": 1}}, {}, {}, []),
        ({}, {"toString": 1}, {"valueOf": 2}, {"toString": 1, "valueOf": 2}, []),
    ],
)
def test_the_merge_of_two_edits(console, base, mine, theirs, merged, colliding):
    compute = "async versions => (await import('/console/lib/merge.js')).merge(...versions)"
    outcome = console.page.evaluate(compute, [base, mine, theirs])
    assert (outcome["merged"], [each["field"] for each in outcome["collisions"]]) == (merged, colliding)
