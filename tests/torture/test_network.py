"""A cut does what it says, and only to its route. Otherwise a run would pass without any partition."""

import asyncio
import os

import pytest

from tools.databases import HOST, free_port
from torture.network import Network

ROUTE = {("test", "echo")}


class Echo:
    def __init__(self):
        self.port = free_port()
        self.got = asyncio.Queue()
        self.network = Network(lambda: {"test": os.getpid()})
        self.writers = []

    async def serve(self, reader, writer):
        self.writers.append(writer)
        while data := await read(reader):
            self.got.put_nowait(data)
            writer.write(data)

    async def connect(self):
        reader, writer = await asyncio.open_connection(HOST, self.port)
        self.writers.append(writer)
        writer.write(b"hello")
        return reader, writer

    async def established(self):
        reader, writer = await self.connect()
        assert await read(reader) == await self.got.get() == b"hello"
        return reader, writer


async def read(reader, seconds=10):
    """Empty after a reset, and None if nothing comes."""
    try:
        return await asyncio.wait_for(reader.read(100), seconds)
    except ConnectionResetError:
        return b""
    except TimeoutError:
        return None


@pytest.fixture
async def echo():
    echo = Echo()
    server = await asyncio.start_server(echo.serve, HOST, 0)
    await echo.network.listen(echo.port, "echo", server.sockets[0].getsockname()[1])
    yield echo
    for each in (echo.network, server, *echo.writers):
        each.close()


async def test_silence_holds_everything_until_it_ends(echo):
    old, writer = await echo.established()
    with echo.network.cutting(ROUTE, "silence"):
        writer.write(b"late")
        new, _ = await echo.connect()
        assert await read(old, 0.1) is await read(new, 0.1) is None
        assert echo.got.empty()
    assert (await read(old), await read(new)) == (b"late", b"hello")


async def test_a_reset_ends_old_and_new_connections(echo):
    old, _ = await echo.established()
    with echo.network.cutting(ROUTE, "reset"):
        new, _ = await echo.connect()
        assert await read(old) == await read(new) == b""
    await echo.established()


async def test_a_request_arrives_and_its_reply_is_lost(echo):
    reader, writer = await echo.established()
    with echo.network.cutting(ROUTE, "lost replies"):
        writer.write(b"request")
        assert await echo.got.get() == b"request"
        assert await read(reader, 0.1) is None
    assert await read(reader) == b""


async def test_a_cut_spares_other_clients(echo):
    with echo.network.cutting({("another", "echo"), ("stranger", "echo")}, "reset"):
        await echo.established()
