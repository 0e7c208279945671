"""The files that operators copy keep clear of the server's own limits."""

import re
from ipaddress import ip_address, ip_network
from pathlib import Path

from ruamel.yaml import YAML

from rbs_core.gateway.features import SHUTDOWN_SECONDS
from rbs_core.web.protocol.limits import MAX_HEAD_BYTES, MAX_URL_BYTES

ROOT = Path(__file__).parents[2]
COMPOSE = YAML(typ="safe").load((ROOT / "docker-compose.yml").read_text())


def nginx(directive):
    [value] = re.findall(rf"^ *{directive} (.*);$", (ROOT / "docs/operations/nginx.conf").read_text(), re.MULTILINE)
    return value


def by_default(text):
    """What Compose makes of it with no variable set."""
    return re.sub(r"\$\{\w+:(?:-(.*?)|\+.*?)\}", lambda found: found[1] or "", text)


def test_compose_trusts_only_its_gateway_and_publishes_only_on_loopback():
    core, [network] = COMPOSE["services"]["core"], COMPOSE["networks"]["default"]["ipam"]["config"]
    gateway = by_default(network["gateway"])

    assert by_default(core["environment"]["RBS_TRUSTED_PROXY"]) == gateway
    assert ip_address(gateway) in ip_network(by_default(network["subnet"]))
    assert core["ports"] == ["127.0.0.1:8000:8000"]
    assert nginx("proxy_set_header X-Forwarded-For") == "$remote_addr"


def test_compose_waits_for_a_whole_shutdown():
    assert int(COMPOSE["services"]["core"]["stop_grace_period"].removesuffix("s")) > 2 * SHUTDOWN_SECONDS + 10


def test_nginx_refuses_nothing_that_the_server_takes():
    line_bytes = int(nginx("large_client_header_buffers").split()[1].removesuffix("k")) << 10

    assert line_bytes > MAX_URL_BYTES + MAX_HEAD_BYTES
    assert (nginx("client_max_body_size"), nginx("proxy_request_buffering")) == ("0", "off")
    assert int(nginx("proxy_read_timeout").removesuffix("d")) > 366


def test_compose_keeps_backups_in_a_volume_that_core_may_write():
    core = COMPOSE["services"]["core"]

    assert by_default(core["environment"]["RBS_BACKUP_URL"]) == "file:///backups"
    assert "backups:/backups" in core["volumes"]
    assert "backups" in COMPOSE["volumes"]
    assert re.search(r"install -d -o rbs .* /backups", (ROOT / "Dockerfile").read_text())


def test_files_are_kept_in_a_named_volume_and_nginx_streams_them():
    core = COMPOSE["services"]["core"]

    assert by_default(core["environment"]["RBS_FILES_URL"]).startswith("file:///data/")
    assert "files:/data" in core["volumes"]
    assert "files" in COMPOSE["volumes"]
    assert nginx("proxy_buffering") == "off"
