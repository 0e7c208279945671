"""A listing keeps its filter and its page in the address."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.config import open_project

pytestmark = pytest.mark.embedded_only

QUERY = json.dumps({"where": {"n": {"GTE": 10}}})


@pytest.fixture(scope="module")
def server(serve_for_module):
    seeds = [{"path": f"/teas/t{n}", "data": {"n": n}} for n in range(112)]
    return serve_for_module(open_project("shop", documents=[*seeds, {"path": "/teas/t110/cups/c", "data": {}}]))


def turn_to(console, number):
    console.press("Next")
    console.shows(f"Page {number}")


def test_the_page_and_the_filter_survive_back_a_reload_the_breadcrumb_and_a_delete(console):
    def is_on_page_3(names):
        expect(console.names).to_have_text(names)
        console.shows("Page 3")
        expect(console.field("Value")).to_have_value("10")

    console.open("shop", "documents", path="/teas", query=QUERY)
    turn_to(console, 2)
    turn_to(console, 3)
    console.page.reload()
    console.follow("t110")
    expect(console.field("Data")).to_be_visible()
    console.page.go_back()
    is_on_page_3(["t110", "t111"])

    console.follow("t110")
    console.follow("cups")
    console.page.reload()
    console.follow("teas")
    is_on_page_3(["t110", "t111"])

    console.follow("t111")
    console.press("Delete")
    console.press("Delete")
    is_on_page_3(["t110"])
    console.press("Previous")
    expect(console.names.first).to_have_text("t60")


def test_a_late_answer_leaves_the_address_of_a_page_that_is_about_to_be_shown(console):
    console.open("shop", "documents", path="/teas")
    turn_to(console, 2)
    following = "#/shop/documents?path=/cups&after=kept"
    # As in the moment between a link's click and its hashchange.
    console.page.evaluate("(hash) => history.replaceState(null, '', hash)", following)

    console.press("Previous")
    console.shows("Page 1")

    assert console.page.evaluate("location.hash") == following


def test_next_shows_the_top_of_the_new_page(console):
    console.open("shop", "documents", path="/teas")
    turn_to(console, 2)
    expect(console.names.first).to_be_in_viewport()


def test_next_works_again_after_it_has_failed(console):
    console.open("shop", "documents", path="/teas")
    expect(console.names).to_have_count(50)
    console.tolerate("ERR_FAILED")
    console.page.route("**/*.QUERY_DOCUMENTS", lambda route: route.abort(), times=1)
    console.press("Next")
    expect(console.alert).to_contain_text("cannot be reached")
    turn_to(console, 2)
    expect(console.names.first).to_have_text("t50")
    expect(console.alert).to_have_count(0)


def test_a_token_that_is_refused_leads_to_the_first_page(console):
    console.tolerate("400")
    console.open("shop", "documents", path="/teas", after="from-another-server")
    console.shows("Page 1")
