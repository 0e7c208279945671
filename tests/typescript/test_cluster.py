"""The TypeScript client's tests of lost replies and late news, against two workers that share its calls and sockets."""

import json
import re
import secrets

import pytest

from tools import node


@pytest.mark.timeout(300)
def test_no_write_is_lost_or_doubled_on_a_cluster(databases, tmp_path, monkeypatch):
    settings = {
        "RBS_WORKERS": "2",
        "RBS_SECRET": secrets.token_hex(32),
        "RBS_MONGO_URL": databases.mongo_url(),
        "RBS_REDIS_URL": databases.redis_url,
        "RBS_FILES_URL": tmp_path.as_uri(),
    }
    monkeypatch.setenv("SERVER_SETTINGS", json.dumps(settings))

    report = node.run("vitest", "run", "bad-network", "doubtful-writes", cwd=node.CLIENT, seconds=280)

    assert re.search(r"Tests +(\d+) passed \(\1\)", report), report
