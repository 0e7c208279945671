"""Calls that schemathesis makes from the OpenAPI description, valid or not: no 500, and each reply is as described."""

import json

import pytest
import schemathesis
from hypothesis import given
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi import checks

from tests.fuzz.conftest import CART_ACTIONS
from tests.fuzz.strategies import examples
from tests.support.command import run

CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
REAL_PATHS = [None, "/notes", "/notes/0", "/notes/new", "/photos/cat"]


@pytest.fixture(scope="module")
def operations(server):
    description = run("openapi", server.deployment.config, cwd=server.deployment.folder).stdout
    return [each.ok() for each in schemathesis.openapi.from_dict(json.loads(description)).get_all_operations()]


def test_replies_fit_the_description(server, operations, subtests):
    names = {operation.path.rpartition("/")[2] for operation in operations}
    assert {*CART_ACTIONS, "paid", "callback", "{path}"} < names
    for operation in operations:
        with subtests.test(operation.label):
            try_operation(server, operation)


def try_operation(server, operation):
    """Each has a new user, as some log out. No redirect is followed, since it may lead away from this machine."""
    callers = (server.anonymous("shop"), server.service("shop", "acme.cart"), server.admin("shop"))
    tokens = {caller.route: caller.token for caller in callers}
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

    @examples(0.04)
    @given(cases, st.sampled_from(REAL_PATHS))
    def call(case, real_path):
        in_path = case.path_parameters or {}
        for holder in (case.body, in_path):
            if real_path and isinstance(holder, dict) and "path" in holder:
                holder["path"] = real_path.removeprefix("/")
        headers = {"Authorization": f"Bearer {tokens.get(str(in_path.get('route')), '')}"}
        case.call_and_validate(server.url, headers=headers, checks=CHECKS, timeout=30, allow_redirects=False)

    call()
