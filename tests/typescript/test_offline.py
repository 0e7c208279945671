"""Offline storage in Chromium: reloads, tabs, a second user, and an IndexedDB that fails."""

import re
import uuid

import pytest
from playwright.sync_api import sync_playwright

from tests.support.command import CHECKOUT
from tests.support.config import open_project
from tests.support.services import Answer, FakeService
from tests.support.waiting import eventually
from tools import node
from tools.browser import launch_chromium

pytestmark = pytest.mark.embedded_only

PAGE = """<!doctype html><script type="module">
  import { createClient } from "/rbs.js";
  import { offlineStorage } from "/offline.js";
  navigator.serviceWorker.register("/worker.js").catch(() => {});
  await navigator.serviceWorker.ready;
  const rbs = createClient({ url: "SERVER", projectId: "notes", offline: offlineStorage() });
  const errors = [];
  rbs.onWriteError((error) => errors.push(error.code));
  await rbs.auth.signInAnonymously();
  const notes = location.hash.slice(1);
  const watch = rbs.watch(notes);
  const shown = () => watch.current.documents.map((each) => each.data.n).join();
  const isSettled = () => !rbs.status.current.pending.length && !watch.current.fromCache && !watch.current.loading;
  Object.assign(window, { rbs, errors, notes, watch, shown, isSettled });
</script>"""
WORKER = """
  const files = ["/", "/rbs.js", "/offline.js"];
  oninstall = (event) => event.waitUntil(caches.open("app").then((cache) => cache.addAll(files)));
  onfetch = (event) => {
    if (event.request.url.startsWith(location.origin)) event.respondWith(caches.match(event.request));
  };
"""
STORED_ROWS = """async () => {
  const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const database = await done(indexedDB.open("rbs-core"));
  const names = [...database.objectStoreNames];
  const counts = await Promise.all(names.map((name) => done(database.transaction(name).objectStore(name).count())));
  database.close();
  return Object.fromEntries(names.map((name, place) => [name, counts[place]]));
}"""


@pytest.fixture(scope="module")
def server(serve_for_module):
    return serve_for_module(CHECKOUT / "manifests", open_project("notes"))


@pytest.fixture(scope="module")
def site(server, tmp_path_factory):
    """Serves the page, a service worker that keeps it for when there is no network, and the client's present source."""
    folder = tmp_path_factory.mktemp("bundles")
    node.run("node", "bundle.js", folder, cwd=node.CLIENT)
    files = {f"/{file.name}": file.read_text() for file in folder.iterdir()}
    files |= {"/": PAGE.replace("SERVER", server.url), "/worker.js": WORKER}

    def serve(call):
        kind = "text/javascript" if call.path.endswith(".js") else "text/html"
        return Answer(200, files.get(call.path, "").encode(), {"content-type": kind})

    with FakeService("site") as running:
        running.on(None, serve)
        yield running


# Playwright keeps an event loop running in this thread, so it starts after the server and ends with the module.
@pytest.fixture(scope="module")
def browser(server):
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def notes():
    return f"/lists/{uuid.uuid4()}/notes"


@pytest.fixture
def open_tab(profile, site, notes):
    def opened():
        tab = profile.new_page()
        tab.goto(f"{site.url}/#{notes}")
        until(tab, "!watch.current.loading")
        return tab

    return opened


@pytest.fixture
def stored(server, notes):
    """The numbers of the notes that the server has, in their order."""
    return lambda: [
        each["data"]["n"] for each in server.admin("notes").call("QUERY_DOCUMENTS", {"path": notes})["data"]
    ]


def until(tab, condition):
    tab.wait_for_function(f"window.rbs && {condition}", polling=20)


def write(tab, call):
    """Makes a write without waiting for the server's answer."""
    tab.evaluate(f"void rbs.{call}")


def notes_in_storage(tab):
    """Counts them by an offline query, which ends only after the earlier writes are stored."""
    return tab.evaluate("rbs.query(notes).toArray().then((all) => all.length)")


def test_documents_and_writes_outlast_a_reload_and_go_out_in_order_once(profile, open_tab, stored):
    tab = open_tab()
    tab.evaluate("rbs.put(`${notes}/a`, {n: 1})")
    profile.set_offline(True)
    until(tab, "!rbs.status.current.online")
    write(tab, "increment(`${notes}/a`, {n: 10})")
    write(tab, "add(notes, {n: 2})")
    write(tab, "put('/lists/bad', {createdAt: 'a reserved key'})")
    write(tab, "add(notes, {n: 3})")
    assert notes_in_storage(tab) == 3
    tab.reload()
    until(tab, "shown() === '11,2,3'")
    status = tab.evaluate("rbs.status.current")
    assert (status["online"], status["storage"], len(status["pending"])) == (False, "indexeddb", 4)
    assert stored() == [1]

    profile.set_offline(False)
    until(tab, "isSettled()")
    assert (stored(), tab.evaluate("[shown(), errors]")) == ([11, 2, 3], ["11,2,3", ["BAD_REQUEST"]])


def test_tabs_show_each_others_writes_and_send_those_of_one_that_closed(profile, open_tab, stored):
    first, second = open_tab(), open_tab()
    until(second, "isSettled()")
    profile.set_offline(True)
    for number, tab in enumerate([first, second, first], start=1):
        until(tab, "!rbs.status.current.online")
        write(tab, f"add(notes, {{n: {number}}})")
        until(second, f"rbs.status.current.pending.length === {number}")
    assert second.evaluate("shown()") == "1,2,3"
    first.close()
    profile.set_offline(False)
    until(second, "isSettled()")
    assert stored() == [1, 2, 3]


def test_a_tab_that_is_frozen_while_it_sends_holds_up_no_other(profile, open_tab, stored):
    frozen, other = open_tab(), open_tab()
    debugger = profile.new_cdp_session(frozen)
    debugger.send("Debugger.enable")
    frozen.evaluate(
        """() => {
          const send = fetch;
          window.fetch = async (...request) => { const reply = await send(...request); debugger; return reply; };
          window.answer = rbs.increment(`${notes}/a`, {n: 1});
        }"""
    )
    until(other, "rbs.status.current.pending.length === 1")
    other.evaluate("rbs.increment(`${notes}/a`, {n: 10})")
    assert stored() == [11]
    debugger.send("Debugger.disable")
    assert frozen.evaluate("answer")["_documentKey"] == "a"
    until(frozen, "isSettled() && shown() === '11'")
    assert stored() == [11]


def test_signing_out_wipes_storage_and_the_next_user_sends_nothing_of_it(profile, open_tab, stored):
    first, second = open_tab(), open_tab()
    first.evaluate("rbs.add(notes, {n: 1})")
    profile.set_offline(True)
    until(first, "!rbs.status.current.online")
    write(first, "add(notes, {n: 2})")
    until(second, "shown() === '1,2'")
    first.evaluate("void rbs.auth.signOut({retries: 0}).catch(() => {})")
    for tab in (first, second):
        until(tab, "shown() === '' && !rbs.status.current.pending.length")
    eventually(lambda: not any(second.evaluate(STORED_ROWS).values()))
    assert first.evaluate("errors") == ["USER_CHANGED"]

    profile.set_offline(False)
    second.evaluate("rbs.auth.signInAnonymously().then(() => rbs.add(notes, {n: 3}))")
    assert stored() == [1, 3]


def test_a_database_that_the_browser_drops_is_opened_again_with_the_waiting_writes(profile, site, open_tab, stored):
    tab = open_tab()
    profile.set_offline(True)
    until(tab, "!rbs.status.current.online")
    write(tab, "add(notes, {n: 1})")
    assert notes_in_storage(tab) == tab.evaluate(STORED_ROWS)["writes"] == 1
    clearing = {"origin": site.url, "storageTypes": "indexeddb"}
    profile.new_cdp_session(tab).send("Storage.clearDataForOrigin", clearing)
    write(tab, "add(notes, {n: 2})")
    assert notes_in_storage(tab) == 2
    tab.reload()
    until(tab, "shown() === '1,2' && rbs.status.current.storage === 'indexeddb'")
    profile.set_offline(False)
    until(tab, "isSettled()")
    assert stored() == [1, 2]


def test_without_a_database_it_goes_on_in_memory_and_says_so(open_tab, stored):
    tab = open_tab()
    until(tab, "isSettled()")
    # A later version of the database is one that this client cannot open.
    tab.evaluate("new Promise((resolve) => (indexedDB.open('rbs-core', 99).onsuccess = () => resolve()))")
    tab.evaluate("Promise.all([rbs.increment(`${notes}/a`, {n: 1}), rbs.increment(`${notes}/a`, {n: 1})])")
    assert (tab.evaluate("[rbs.status.current.storage, shown()]"), stored()) == (["memory", "2"], [2])


def test_the_guides_examples_run(profile, server, site):
    script = "".join(re.findall(r"```js\n(.*?)```", (CHECKOUT / "docs/guides/offline.md").read_text(), re.DOTALL))
    script = script.replace("@rbs-core/client/offline", "/offline.js").replace("@rbs-core/client", "/rbs.js")
    tab, printed = profile.new_page(), []
    tab.on("console", lambda message: printed.append(message.text))
    tab.goto(f"{site.url}/empty")
    script = script.replace("http://127.0.0.1:8000", server.url) + "Object.assign(window, { rbs, watch });"
    tab.add_script_tag(content=script, type="module")
    until(tab, "!watch.current.fromCache && !watch.current.loading && !rbs.status.current.pending.length")
    assert tab.evaluate("watch.current.documents.map((note) => note.data.text)") == ["Buy milk"]
    assert not [line for line in printed if "not saved" in line]
