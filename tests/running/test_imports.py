"""A server imports the heavy libraries only if its configuration needs them, as each slows every start."""

import pytest

from tests.support.config import open_project

PROVIDER = {
    "id": "idp",
    "roleNames": ["member"],
    "issuers": ["https://idp.example"],
    "audiences": ["app"],
    "jwksUrl": "https://idp.example/keys",
}


def imported_by(server):
    lines = server.process.stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines if line.startswith("import time:")}


@pytest.mark.embedded_only
def test_aiohttp_is_imported_by_the_reload_that_brings_an_identity_provider(serve):
    server = serve(open_project("shop"), env={"PYTHONPROFILEIMPORTTIME": 1})
    assert "httptools" in imported_by(server)
    assert not imported_by(server) & {"aiohttp", "uvicorn", "pymongo", "redis", "PIL", "obstore", "zxcvbn"}

    assert server.reload(open_project("shop", identityProviders=[PROVIDER]))
    assert "aiohttp" in imported_by(server)
