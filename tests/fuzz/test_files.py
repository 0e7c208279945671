"""Whatever an operator's file holds, it is taken or its config errors are reported."""

import gzip
import json
from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rbs_core.admin.openapi import describe
from rbs_core.admin.rule_tests import failed_rule_tests
from rbs_core.app import FEATURES
from rbs_core.backup import file
from rbs_core.config.folder import Folder
from rbs_core.model.errors import CannotStart
from rbs_core.project.compiler import compile_folder
from rbs_core.storage.rows import Record, Row
from rbs_core.storage.transaction import VERSION_LENGTH
from tests.configuration.examples import FULL_MANIFEST, FULL_TEMPLATE
from tests.fuzz.strategies import conditions, damaged, encoded, mutated, texts, values
from tests.support.command import CHECKOUT

RULE_FIELDS = ("path.id", "context.userId", "context.tokenPayload.roles", "old.a", "new.a", "new.a.b", "lookup.me.a")
SOUND_RULE = {"new.a": {"EQ": 1}}
YAML = (
    CHECKOUT / "manifests/demo.yaml"
).read_bytes() + b"environments: {a: &a [1, 0x1f, 2001-01-01], b: *a, c: !!str d}\n"
BY_REDIRECT = {
    "id": "github",
    "clientId": "shop",
    "clientSecret": "a secret",
    "authorizationUrl": "https://login.example/authorize?a=b",
    "tokenUrl": "https://login.example/token",
    "userInfoUrl": "https://login.example/user",
    "subjectField": "id",
    "scopes": ["email"],
    "roleNames": ["customer"],
}
# Most changes to a whole file miss these keys, which have small languages of their own.
SECTIONS = {key: FULL_TEMPLATE[key] for key in ("accounts", "files", "indexes")} | {"identityProviders": [BY_REDIRECT]}
SECTIONS |= {key: FULL_MANIFEST[key] for key in ("schedules", "webhooks")}
VERSION = "0" * VERSION_LENGTH
EXPORTED = [
    Row("shop/notes/a", b'{"n":1}', "shop/notes", VERSION, VERSION, 1, 2),
    Row("#own/a", b"x"),
    Record(1, b"\x90"),
]


def check(files):
    """As `rbs-core check` and `rbs-core openapi` do."""
    configuration, report = compile_folder(Folder("config", {}, files), FEATURES.names)
    assert (configuration is None) == bool(report.errors)
    assert all(str(finding).isprintable() for finding in report.errors + report.warnings)
    if configuration:
        json.dumps(describe(configuration, FEATURES))
        for project in configuration.projects.values():
            list(failed_rule_tests(project))
    return report.errors


def check_with(key, section):
    files = {"a.json": FULL_TEMPLATE, "b.json": FULL_MANIFEST}
    return check({name: json.dumps(each | {key: section} if key in each else each) for name, each in files.items()})


def test_the_originals_have_no_config_error():
    assert check_with("identityProviders", [BY_REDIRECT]) == []
    assert check({"a.json": json.dumps(FULL_TEMPLATE), "b.json": json.dumps(FULL_MANIFEST)}) == []
    assert check({"a.yaml": YAML.decode()}) == []


@given(mutated(FULL_TEMPLATE))
def test_a_changed_template(template):
    check({"a.json": json.dumps(template), "b.json": json.dumps(FULL_MANIFEST)})


@given(mutated(FULL_MANIFEST))
def test_a_changed_manifest(manifest):
    check({"a.json": json.dumps(FULL_TEMPLATE), "b.json": json.dumps(manifest)})


@given(st.sampled_from(sorted(SECTIONS)), st.data())
def test_a_changed_section(key, data):
    check_with(key, data.draw(mutated(SECTIONS[key], texts | values)))


@pytest.mark.parametrize("value", [True, None, "", []])
def test_accounts_must_be_a_mapping(value):
    assert any("must be a mapping" in error.message for error in check_with("accounts", value))


@given(damaged(YAML))
def test_damaged_yaml(text):
    check({"a.yaml": text.decode(errors="replace")})


@given(damaged(encoded(FULL_TEMPLATE)))
def test_damaged_json(text):
    check({"a.json": text.decode(errors="replace"), "b.json": json.dumps(FULL_MANIFEST)})


@given(conditions(RULE_FIELDS), values)
@example(SOUND_RULE, 1)
def test_a_rule_is_refused_or_can_be_evaluated(rule, value):
    path_rule = {"output": {"write": True}, "rules": [rule]}
    definition = {"path": "/notes/{id}", "lookups": {"me": "/users/{$.context.userId}"}, "pathRules": [path_rule]}
    rule_test = {
        "caller": {"userId": "ada", "roles": ["member"]},
        "operation": "update",
        "path": "/notes/a",
        "data": {"a": value},
        "documents": {"/notes/a": {"a": value}, "/users/ada": {"a": value}},
        "expect": "allow",
    }
    roles = [{"roleName": "member", "permissions": {"sends": ["rbs.core.request.PUT_DOCUMENT"]}}]
    template = {"projectId": "shop", "roles": roles, "accessDefinitions": [definition], "ruleTests": [rule_test]}
    errors = check({"a.json": json.dumps(template)})
    assert rule != SOUND_RULE or not errors


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    path = tmp_path_factory.mktemp("exports") / "export.gz"
    with file.creating(path) as stream, file.writing_to(stream, 1, now=0) as writer:
        writer.add(EXPORTED)
        writer.end(1, "0" * 29)
    return path


def read_as_export(export, content):
    path = export.with_name("changed.gz")
    path.write_bytes(content)
    return list(file.read(path))


@given(st.data())
def test_a_damaged_export_is_refused_or_reads_as_it_was_written(export, data):
    with suppress(CannotStart):
        assert read_as_export(export, data.draw(damaged(export.read_bytes())))[:-1] == EXPORTED


@given(st.data())
def test_an_export_with_changed_lines_is_refused_or_read_to_its_end(export, data):
    lines = data.draw(mutated([json.loads(line) for line in gzip.decompress(export.read_bytes()).splitlines()]))
    text = b"".join(encoded(line) + b"\n" for line in (lines if isinstance(lines, list) else [lines]))
    with suppress(CannotStart):
        assert isinstance(read_as_export(export, gzip.compress(text))[-1], file.End)
