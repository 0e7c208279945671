import json

import pytest
from playwright.sync_api import expect

from tests.support.config import open_project

pytestmark = pytest.mark.embedded_only


@pytest.fixture(scope="module")
def server(serve_for_module):
    return serve_for_module(open_project("shop", indexes=[{"collection": "/teas", "search": ["name"]}]))


def test_the_form_matches_any_filter_searches_and_counts(console, server):
    for number, name in enumerate(["Green leaf", "Black leaf", "Grey dust"]):
        server.admin("shop").put(f"/teas/t{number}", {"name": name})
    names = console.names
    console.open("shop", "documents", path="/teas")
    for start in ("Green", "Grey"):
        console.press("Add filter")
        console.field("Field").last.fill("name")
        console.field("Operator").last.select_option("STARTS_WITH")
        console.field("Value").last.fill(start)
    console.field("Match any").check()
    console.press("Run query")
    expect(names).to_have_text(["t0", "t2"])
    console.press("Count")
    console.shows("Counted: 2")

    console.follow("t0")
    expect(console.field("Data")).to_be_visible()
    console.page.go_back()
    expect(console.field("Value")).to_have_count(2)
    console.field("Search").fill("LEAF")
    console.press("Run query")
    expect(names).to_have_text(["t0"])


def test_several_sort_fields_select_nested_conditions_and_groups_survive_a_reload(console, server):
    for name, (kind, size) in {"a": ("x", 1), "b": ("y", 2), "c": ("x", 3), "d": ("x", 9), "e": ("z", 4)}.items():
        server.admin("shop").put(f"/pots/{name}", {"kind": kind, "size": size})
    console.open("shop", "documents", path="/pots")
    for size in ("4", "5"):
        console.press("Add filter")
        console.field("Field").last.fill("size")
        console.field("Operator").last.select_option("NE")
        console.field("Value").last.fill(size)
    console.press("Then by")
    console.field("Descending").last.check()
    console.main.get_by_text("More options").click()
    nested = '{"OR": [{"kind": {"NE": "x"}}, {"kind": {"EQ": "x"}, "size": {"LT": 5}}]}'
    typed = {"Order by": "kind", "Then by": "size", "Select": "size", "Sum": "size", "Group by": "kind"}
    for label, text in (typed | {"Further conditions": nested}).items():
        console.field(label).fill(text)
    for _ in range(2):
        console.press("Count")
        expect(console.rows("Counts")).to_have_text(['"x"24', '"y"12', "All36"])
        expect(console.names).to_have_text(["c", "a", "b"])
        expect(console.cells("Documents")).to_have_count(3)
        console.page.reload()


def test_a_path_with_a_placeholder_covers_every_collection_and_stays_live(console, server):
    admin = server.admin("shop")
    admin.put("/orgs/a/tickets/t1", {})
    console.open("shop", "documents")
    console.field("Go to path").fill("/orgs/{org}/tickets")
    console.press("Go")
    expect(console.names).to_have_text(["/orgs/a/tickets/t1"])
    admin.put("/orgs/b/tickets/t2", {})
    console.follow("/orgs/b/tickets/t2")
    console.press("Delete")
    console.press("Delete")
    expect(console.names).to_have_text(["/orgs/a/tickets/t1"])


def test_the_slow_queries_and_the_indexes_are_shown(console, server):
    server.admin("shop").call("QUERY_DOCUMENTS", {"path": "/cups", "where": {"size": {"EQ": 1}}})
    console.open("shop", "slow-queries")
    expect(console.rows("Slow queries").filter(has_text="/cups")).to_contain_text('"fields":["size"]')
    console.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    console.rows("Slow queries").filter(has_text="/cups").get_by_role("button").click()
    expect(console.toast).to_contain_text("Copied")
    copied = console.page.evaluate("navigator.clipboard.readText()")
    assert json.loads(copied.removeprefix("- ")) == {"collection": "/cups", "fields": ["size"]}
    console.open("shop", "roles")
    expect(console.cells("Indexes")).to_have_text(["/teas", "None", "name", "No"])
