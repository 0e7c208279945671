"""RELOAD, `rbs-core reload`, and the configuration's version."""

import os
import signal
import sys

import pytest

from rbs_core.admin.reloads import ReloadLimits
from rbs_core.sdk import BadRequest, Rbs
from tests.support.command import Command
from tests.support.config import open_project, write_config
from tests.support.deployment import Deployment
from tests.support.overrides import server_with
from tests.support.waiting import eventually

RELOAD = "rbs.admin.request.RELOAD"
SHOP = open_project("shop", alias="Before")
FAULTY = "projectId: wiki\nalais: Wiki\nrolls: []\n"


@pytest.fixture(scope="module")
def servers(serve_for_module):
    server = serve_for_module(SHOP)
    return server, server.peer()


@pytest.fixture
def server(servers):
    assert reload(servers[0], SHOP).status == 204
    return servers[0]


def reload(server, *files):
    write_config(server.deployment.config, *files)
    return server.admin("shop").send(RELOAD)


def alias(server):
    return server.admin("shop").call("PROJECT_DETAIL")["alias"]


def status(server):
    return server.admin("shop").call("rbs.admin.request.CONFIGURATION_STATUS")


def pid_of(process):
    return int(process["name"].rpartition(":")[2])


def run_command(server, **env):
    env = server.deployment.env | {"RBS_URL": server.url} | env
    return Command("reload", cwd=server.deployment.folder, env=env).finish()


def test_every_process_serves_the_new_configuration_once_it_answers(server, servers):
    before = status(server)

    assert reload(server, open_project("shop", alias="After")).status == 204

    assert [alias(each) for each in servers] == ["After", "After"]
    after = status(servers[1])
    assert after["version"] != before["version"]
    assert after["loadedAt"] > before["loadedAt"]
    assert [(each["version"], each["error"]) for each in after["processes"]] == [(after["version"], None)] * len(
        set(servers)
    )
    assert reload(servers[1], SHOP).status == 204
    assert status(server)["version"] == before["version"]


def test_faults_are_listed_and_change_nothing(server, servers):
    reply = reload(server, open_project("shop", alias="After"), FAULTY)

    assert reply.refusal == (400, "BAD_REQUEST")
    assert ["alais" in line or "rolls" in line for line in reply.message.splitlines()] == [False, True, True]
    assert [alias(each) for each in servers] == ["Before", "Before"]
    assert sum("alais" in (each["error"] or "") for each in status(server)["processes"]) == 1


def test_the_python_client_reloads(server):
    with Rbs(server.url, "shop").admin(server.deployment.admin_token).blocking() as admin:
        write_config(server.deployment.config, open_project("shop", alias="After"))
        admin.reload()
        assert alias(server) == "After"

        write_config(server.deployment.config, SHOP, FAULTY)
        with pytest.raises(BadRequest, match="alais"):
            admin.reload()


def test_only_the_admin_may_reload(server):
    assert server.anonymous("shop").send(RELOAD).status == 403


@pytest.mark.embedded_only
def test_the_command_says_how_it_went(server):
    done = run_command(server)
    assert (done.status, status(server)["version"] in done.stdout) == (0, True)

    write_config(server.deployment.config, SHOP, FAULTY)
    failed = run_command(server)
    assert (failed.status, "alais" in failed.stderr) == (1, True)

    refused = run_command(server, RBS_ADMIN_TOKEN="not the admin's token")
    assert (refused.status, refused.stderr.startswith("Cannot reload: ")) == (1, True)


@pytest.mark.cluster_only
def test_a_process_that_fails_or_is_silent_is_named(deploy, tmp_path):
    deployment = deploy(SHOP)
    deployment.program = server_with(ReloadLimits(answer_seconds=2))
    elsewhere = Deployment(tmp_path, [SHOP])
    elsewhere.env, elsewhere.admin_token = deployment.env, deployment.admin_token
    server, other = deployment.start(), elsewhere.start()
    try:
        write_config(elsewhere.config, SHOP, FAULTY)
        failed = reload(server, SHOP)
        assert failed.refusal == (503, "UNAVAILABLE")
        assert f":{other.process.pid} kept its old configuration" in failed.message
        assert "alais" in failed.message

        write_config(elsewhere.config, open_project("shop", alias="Late"))
        other.process.signal(signal.SIGSTOP)
        silent = reload(server, SHOP)
        assert reload(server, SHOP).status == 204
        other.process.signal(signal.SIGCONT)
        assert f":{other.process.pid} was silent" in silent.message
        eventually(lambda: alias(other) == "Late")

        eventually(lambda: len(status(server)["processes"]) == 2)
        other.stop()
        assert reload(server, SHOP).status == 204

        other.start()
        eventually(lambda: len(status(server)["processes"]) == 2)
        other.kill()
        if sys.platform != "linux":
            reload(server, SHOP)
        assert reload(server, SHOP).status == 204
        assert len(status(server)["processes"]) == 1
    finally:
        elsewhere.close()


@pytest.mark.cluster_only
def test_workers_reload_and_so_does_one_that_replaces_another(serve):
    server = serve(SHOP, arguments=["--workers", "2"])

    assert reload(server, open_project("shop", alias="After")).status == 204

    first, second = status(server)["processes"]
    assert first["version"] == second["version"]
    assert {alias(server) for _ in range(10)} == {"After"}
    write_config(server.deployment.config, FAULTY)
    os.kill(pid_of(first), signal.SIGTERM)
    [new] = eventually(
        lambda: [each for each in status(server)["processes"] if each["name"] not in (first["name"], second["name"])]
    )
    assert new["version"] == first["version"]
