"""Whatever a caller writes, each parser gives a sound value or a 400."""

import base64
import json
from contextlib import suppress
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rbs_core.gateway.page_tokens import PageTokens
from rbs_core.model.action import parse_action
from rbs_core.model.document import Patch
from rbs_core.model.errors import BadRequest
from rbs_core.model.jsontext import MAX_NESTING, check_nesting, parse_json, parse_payload
from rbs_core.model.path import Path, is_name, parse_path
from rbs_core.web.wire import RequestParser, decode_base64, read_query
from tests.fuzz.strategies import damaged, encoded, mutated, numbers, paths, texts, values

TOKENS = PageTokens(b"s" * 32)
KEYS = st.sampled_from("ab")


def depth_of(value):
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value), default=0)


@given(st.lists(st.sampled_from(["acme", "request", "get"]) | texts, min_size=3, max_size=5).map(".".join))
@example("a.b.get.C")
@example("a.b.get.C\n")
def test_an_action_is_its_four_parts(name):
    with suppress(BadRequest):
        action = parse_action(name)
        assert f"{action.namespace}.{action.type}.{action.stem}" == name
        assert name.isascii()
        assert name.isprintable()


@given(paths, st.booleans())
def test_a_path_has_only_names_and_reads_back(text, fill_auto):
    try:
        path = parse_path(text, fill_auto=fill_auto)
    except BadRequest:
        return
    assert all(map(is_name, path.names))
    assert path == parse_path(path.text or "/") == Path.trusted(path.text)


@given(values.map(encoded).flatmap(damaged))
def test_damaged_json_is_refused_or_read_as_the_standard_library_reads_it(text):
    with suppress(BadRequest):
        assert parse_payload(text) == json.loads(text.strip() or b"{}")


@given(values, st.lists(st.none() | st.text('[]{}"\\', max_size=4), min_size=60, max_size=66))
def test_nesting_is_counted_whatever_the_texts_hold(value, keys):
    for key in keys:
        value = [value] if key is None else {key: value}
    if depth_of(value) <= MAX_NESTING:
        assert parse_json(encoded(value)) == value
    else:
        with pytest.raises(BadRequest):
            check_nesting(encoded(value))


@given(st.dictionaries(KEYS | texts, values, max_size=3), st.dictionaries(KEYS, numbers))
@example({"a": 10**400, "filling": "x" * (1 << 20)}, {"a": 0.5})
def test_a_put_is_refused_or_gives_json(fields, increments):
    try:
        data, problem = Patch(fields, increments).applied_to(b'{"b":1}')
    except BadRequest:
        return
    assert problem or None not in parse_json(data).values()


@given(st.binary(max_size=80), st.sampled_from([base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes]))
def test_base64_is_read_in_each_form(content, encode):
    text = encode(content).decode()
    assert decode_base64(text, "data") == decode_base64(text.replace("=", "").replace("+", " "), "data") == content


@given(texts | st.text("Aa0+/-_= \n"))
def test_other_text_is_base64_or_refused(text):
    with suppress(BadRequest):
        decode_base64(text, "data")


@given(mutated({"x-a": "b", "X-N": 1, "content-length": "9", "host": "h"}), st.booleans(), st.data())
def test_tunnelled_headers_are_texts_and_never_describe_the_message(headers, as_base64, data):
    text = base64.b64encode(encoded(headers)) if as_base64 else encoded(headers)
    query = b"headers=" + quote(text).encode()
    query = read_query(data.draw(st.just(query) | damaged(query)))
    exchange = SimpleNamespace(id="1", method="POST", headers={}, peer_address="127.0.0.1")

    for name, value in RequestParser([], lambda: 0).parse(exchange, query).headers.items():
        assert name.startswith("x-") or name == "accept-language"
        assert isinstance(value, str)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1), st.integers(1, 448), st.data())
def test_a_page_token_opens_only_to_its_own_cursor_and_listing(cursor, padding, data):
    token = TOKENS.seal(cursor, "notes", padding)
    assert TOKENS.open(token, "notes") == cursor
    with pytest.raises(BadRequest):
        TOKENS.open(token, "cards")
    with suppress(BadRequest):
        other = data.draw(damaged(token.encode())).decode(errors="replace")
        assert TOKENS.open(other, "notes") in (cursor, None)
