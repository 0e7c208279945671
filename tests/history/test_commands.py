"""`rbs-core history` and `rbs-core rewind`, and the Python client on which they stand."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from rbs_core.cli.history import parse_moment
from rbs_core.model.errors import CannotStart
from rbs_core.sdk import Rbs, Rewound
from tests.commands.conftest import invoke  # noqa: F401
from tests.history.calls import data_at, mark
from tests.support.config import open_project

NOW = datetime(2026, 5, 1, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def server(shared):
    return shared.serve(open_project("commanded"))


@pytest.fixture
def admin(server):
    return server.admin("commanded")


@pytest.fixture
def run(server, invoke, tmp_path):  # noqa: F811
    settings = {"URL": server.url, "PROJECT_ID": "commanded", "ADMIN_TOKEN": server.deployment.admin_token}
    (tmp_path / ".env").write_text("".join(f"RBS_{name}={value}\n" for name, value in settings.items()))
    return lambda *arguments, stdin=None: invoke(*arguments, cwd=tmp_path, stdin=stdin)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("10 minutes ago", 600),
        (" 1 Hour 30 min ago", 5400),
        ("an hour ago", 3600),
        ("1.5s ago", 1.5),
        ("2026-05-01T13:00:00+02:00", 3600),
        ("2026-05-01 11:59:59.5z", 0.5),
    ],
)
def test_a_time_is_read(text, seconds):
    assert parse_moment(text, NOW) == NOW - timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "ago", "10 minutes", "10 ago", "-1 hour ago", "2 months ago", "99999999 w ago"])
def test_other_text_is_no_time(text):
    with pytest.raises(CannotStart, match="is not a time"):
        parse_moment(text, NOW)


def test_rewind_shows_its_plan_asks_and_can_be_undone(run, admin):
    admin.put("/asked/a", {"v": 1})
    before = mark()
    admin.put("/asked/a", {"v": 2})
    admin.put("/asked/b", {})
    for flags, answer, expected in ((["--dry-run"], "y\n", 0), ([], "n\n", 1), ([], "", 1)):
        status, output = run("rewind", "/asked", "--to", before, *flags, stdin=answer)
        assert (status, data_at(admin, "/asked/a")) == (expected, {"v": 2})
        assert all(part in output for part in (before, "restore 1 document\n", "delete 1 document "))

    status, output = run("rewind", "/asked", "--to", before, stdin="y\n")
    assert (status, data_at(admin, "/asked/a")) == (0, {"v": 1})
    assert "Restored 1, deleted 1 and skipped 0." in output
    assert "nothing to rewind" in run("rewind", "/asked", "--to", "0 seconds ago")[1]
    assert run("rewind", "/asked", "--to", re.search(r"same path --to (\S+)", output)[1], "--yes")[0] == 0
    assert (data_at(admin, "/asked/a"), data_at(admin, "/asked/b")) == ({"v": 2}, {})
    status, output = run("rewind", "/asked", "--to", "3 weeks ago")
    assert (status, "the earliest is" in output) == (1, True)


def test_history_prints_a_line_for_each_change(run, server):
    ada = server.user("commanded", "ada")
    ada.put("/printed/a", {"text": "\x1b[2J\u202e\x9b"})
    ada.put("/printed/a", {"text": "x" * 500})
    status, output = run("history", "/printed/a")
    updated, created = output.splitlines()
    assert (status, updated.endswith("x..."), created.isprintable()) == (0, True, True)
    assert "CREATED  by member ada" in created
    line, hint = run("history", "/printed/a", "--json", "--limit", "1")[1].splitlines()
    assert (json.loads(line)["data"], "older changes" in hint) == ({"text": "x" * 500}, True)
    assert "no change" in run("history", "/printed/never")[1]


def test_the_client_knows_a_rewind(server):
    rbs = Rbs(server.url, "commanded")
    with rbs.admin(server.deployment.admin_token).blocking() as admin, rbs.user().blocking() as user:
        user.sign_in_anonymously()
        first = admin.put("/known/a", {"v": 1})
        mark()
        admin.put("/known/a", {"v": 2})
        with user.watch("/known") as watch:
            assert next(watch).rewound == []
            assert admin.rewind("/known", timedelta(0), dry_run=True) == Rewound(0, 0, 0)
            assert admin.rewind("/known", first.updated_at) == Rewound(restored=1, deleted=0, skipped=0)
            assert next(watch).rewound == ["/known/a"]
        assert [(each.data["v"], each.rewind) for each in admin.history("/known/a")] == [
            (1, True),
            (2, False),
            (1, False),
        ]
