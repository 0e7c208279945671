from pathlib import Path

from rbs_core.sdk.testing import core_fixture
from services.chat_digest import service

core = core_fixture(service, template=Path(__file__).parents[2] / "manifests/project.yaml")


def write(core, channel, *authors):
    core.admin.put(f"/orgs/acme/channels/{channel}", {"topic": ""})
    for author in authors:
        core.admin.put(f"/orgs/acme/channels/{channel}/messages/{{auto}}", {"author": author, "text": "Hello"})


def test_each_message_is_in_one_digest_and_a_quiet_day_has_none(core):
    core.admin.put("/orgs/acme", {"name": "Acme", "owner": "ada"})
    write(core, "general", "ada")
    write(core, "launch", "ada", "bob", "bob")
    core.run_schedule("chat.digest", "DIGEST")
    core.run_schedule("chat.digest", "DIGEST")
    write(core, "general", "cy")
    core.run_schedule("chat.digest", "DIGEST")

    assert [digest.data["channels"] for digest in core.admin.query("/orgs/acme/digests")] == [
        [
            {"id": "launch", "messages": 3, "authors": ["bob", "ada"]},
            {"id": "general", "messages": 1, "authors": ["ada"]},
        ],
        [{"id": "general", "messages": 1, "authors": ["cy"]}],
    ]
