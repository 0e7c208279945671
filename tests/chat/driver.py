"""The chat in a browser, worked as a person would."""

import secrets

from playwright.sync_api import expect

PATIENCE_MILLISECONDS = 20_000
MARKUP = '<img src=x onerror="alert(1)"><b>bold'

_ALL_THAT_IS_STORED = """async () => {
    const result = (request) => new Promise((resolve, reject) => {
        request.onsuccess = () => resolve(request.result);
        request.onerror = () => reject(request.error);
    });
    const found = [{ ...localStorage }, { ...sessionStorage }];
    for (const { name } of await indexedDB.databases()) {
        const database = await result(indexedDB.open(name));
        for (const store of database.objectStoreNames) {
            found.push(await result(database.transaction(store).objectStore(store).getAllKeys()));
            found.push(await result(database.transaction(store).objectStore(store).getAll()));
        }
        database.close();
    }
    for (const name of await caches.keys()) found.push((await (await caches.open(name)).keys()).map(({ url }) => url));
    return JSON.stringify(found);
}"""


class Person:
    def __init__(self, name):
        self.name = name
        self.id = secrets.token_hex(8)
        self.email = f"{name.lower()}-{self.id}@example.com"


class Team:
    """An organisation with #general, which Ada owns and Bob is a member of. The admin sets it up."""

    def __init__(self, admin):
        self.admin = admin
        self.path = f"/orgs/{secrets.token_hex(8)}"
        self.ada, self.bob = Person("Ada"), Person("Bob")
        self.put({self.path: {"name": "Acme", "owner": self.ada.id}, f"{self.path}/channels/general": {"topic": ""}})
        self.add(self.ada, "admin")
        self.add(self.bob, "member")

    def add(self, person, role):
        self.admin.call("PUT_ACCOUNT", {"userId": person.id, "email": person.email})
        member = {"name": person.name, "email": person.email, "role": role, "invitedAt": ""}
        self.put({f"{self.path}/members/{person.id}": member, f"/users/{person.id}{self.path}": {}})

    def put(self, documents):
        self._commit(documents.items())

    def say(self, person, *texts, channel="general"):
        """Gives the messages' paths."""
        path = f"{self.path}/channels/{channel}/messages/{{auto}}"
        return self._commit((path, {"author": person.id, "text": text}) for text in texts)

    def stored_texts(self):
        found = self.admin.call("QUERY_DOCUMENTS", {"path": f"{self.path}/channels/general/messages"})
        return [message["data"]["text"] for message in found["data"]]

    def _commit(self, puts):
        writes = [{"put": {"path": path, "data": data}} for path, data in puts]
        return [meta["path"] for meta in self.admin.call("WRITE_BATCH", {"writes": writes})["data"]]


class Tab:
    def __init__(self, page, mailbox):
        self.page = page
        self.mailbox = mailbox
        self.dialog = page.get_by_role("dialog")
        self.alert = page.get_by_role("alert")
        self.heading = page.get_by_role("heading", level=1)
        self.messages = page.get_by_role("article")
        self.texts = self.messages.locator(".text")
        self.composer = page.get_by_role("textbox", name="Message #")

    def sign_in(self, person):
        self.fill("Email", person.email)
        self.press("Mail me a code")
        self.fill("Code", self.mailbox.code_for(person.email))
        self.press("Sign in")
        expect(self.page.get_by_role("heading", name="Check your mail")).to_be_hidden()

    def sign_out(self):
        self.follow("Your account")
        self.press("Sign out")
        expect(self.heading).to_have_text("Sign in or sign up")

    def another(self):
        """A second tab of the same browser, at the same address."""
        tab = Tab(self.page.context.new_page(), self.mailbox)
        tab.page.goto(self.page.url)
        return tab

    def fill(self, label, text):
        self._front().get_by_label(label, exact=True).fill(text)

    def press(self, name):
        self._front().get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name).click()

    def say(self, text):
        self.composer.fill(text)
        self.composer.press("Enter")

    def attach(self, name, content_type, content):
        with self.page.expect_file_chooser() as chooser:
            self.press("Attach a file")
        chooser.value.set_files({"name": name, "mimeType": content_type, "buffer": content})

    def message(self, text):
        return self.messages.filter(has=self.page.get_by_text(text, exact=True))

    def choose(self, text, choice):
        """From the menu of the message with that text."""
        self.message(text).get_by_role("button", name="React or change").click()
        self.press(choice)

    def items(self, list_name):
        return self.page.get_by_role("list", name=list_name, exact=True).get_by_role("listitem")

    def shows(self, text):
        expect(self.page.locator("body")).to_contain_text(text)

    def stored(self):
        """All that the site keeps in this browser, as one text."""
        return self.page.evaluate(_ALL_THAT_IS_STORED)

    def _front(self):
        return self.dialog if self.dialog.count() else self.page
