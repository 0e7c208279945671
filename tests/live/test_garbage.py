"""A socket that closes is freed at once. The cycle collector would hold the event loop to free a crowd of them."""

import gc

import pytest

from tests.live.clients import open_live, watch
from tests.support.config import open_project
from tests.support.in_process import serve_in_process  # noqa: F401
from tests.support.waiting import eventually

# The classes that hold all else of a socket. The test's own client has none of them.
HOLDERS = {
    "rbs_core.web.protocol.connection.Connection",
    "rbs_core.web.protocol.websocket.WebSocket",
    "websockets.protocol.Protocol",
    "rbs_core.live.socket.LiveSocket",
    "rbs_core.live.watch.Watch",
}


@pytest.fixture
def without_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def ids_of_holders():
    objects = gc.get_objects()
    kinds = {kind for kind in set(map(type, objects)) if f"{kind.__module__}.{kind.__name__}" in HOLDERS}
    return {id(each) for each in objects if type(each) in kinds}


@pytest.mark.embedded_only
@pytest.mark.usefixtures("without_collector")
def test_closed_sockets_and_their_watches_are_freed_without_the_collector(serve_in_process):  # noqa: F811
    user = serve_in_process(open_project("shop")).user("shop", "ann")
    user.put("/notes/a", {"n": 1})
    before = ids_of_holders()
    for _ in range(5):
        with open_live(user) as socket:
            watch(socket, "/notes", "all")
            watch(socket, "/notes", "first", orderBy={"field": "n"}, limit=1)

    eventually(lambda: ids_of_holders() <= before)
