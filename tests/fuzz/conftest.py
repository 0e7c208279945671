"""One server with every feature turned on. All that it can call is a mock on loopback."""

import pytest

from tests.accounts.oauth_providers import APP, PUBLIC_URL, GitHubMock
from tests.files.helpers import upload
from tests.fuzz.strategies import image
from tests.support.config import manifest
from tests.support.mail import Mailbox
from tests.support.services import FakeService, data, project_with

VALUES = [1, 2.5, "a", True, {}]
NOTES = [
    {"path": f"/notes/{place}", "data": {"n": n, "tags": [n], "title": "A note"}} for place, n in enumerate(VALUES)
]
ITEM = {"type": "object", "properties": {"sku": {"type": "string"}, "count": {"type": "integer", "minimum": 1}}}
CART_ACTIONS = ["acme.cart.request.ADD", "acme.cart.get.ITEM", "acme.cart.event.SEEN"]
INDEXES = [
    {"collection": "/notes", "fields": ["n"]},
    {"collection": "/notes", "search": ["title", "tags"]},
    {"collection": "/orgs/{org}/tickets", "fields": ["n", "createdAt"], "across": True},
]
SCHEDULE = {"id": "tidy", "cron": "0 3 1 1 *", "action": "acme.cart.event.TIDY"}


@pytest.fixture(scope="session")
def cart():
    with FakeService("acme.cart") as service:
        for action in CART_ACTIONS:
            service.on(action, data({"count": 1}))
        yield service


@pytest.fixture(scope="session")
def github():
    with GitHubMock() as mock:
        yield mock


@pytest.fixture(scope="module")
def server(serve_for_module, cart, github, tmp_path_factory):
    template = project_with(
        "shop",
        cart,
        documents=NOTES,
        indexes=INDEXES,
        files=[{"path": "/photos/{id}", "thumbnails": ["8x8"]}],
        accounts={"roleNames": ["member"], "signUp": True, "usernames": True, "redirectUrls": [APP]},
        identityProviders=[github.entry()],
        rateLimit={"whiteList": ["127.0.0.1"]},
    )
    template["services"].append({"serviceId": "acme.dial"})
    template["roles"][1]["delegatedBy"] = [cart.id]
    manifests = [
        cart.manifest(
            sends=["rbs.core.*", "acme.*"],
            schemaList=[{"actions": CART_ACTIONS, "input": ITEM, "output": ITEM}],
            schedules=[SCHEDULE],
            webhooks=[{"name": "paid", "action": "acme.cart.request.PAID"}],
        ),
        manifest("acme.dial", actions={"receives": ["acme.dial.*"]}, lifeCycleEvents=False),
    ]
    with Mailbox() as mailbox:
        places = {"RBS_FILES_URL": tmp_path_factory.mktemp("files").as_uri(), "RBS_PUBLIC_URL": PUBLIC_URL}
        running = serve_for_module(template, *manifests, env=mailbox.env | places)
        assert upload(running.admin("shop"), "/photos/cat", image("PNG"), "image/png").status == 200
        yield running


@pytest.fixture(scope="module")
def user(server):
    return server.anonymous("shop", ttlInSeconds=86_400)
