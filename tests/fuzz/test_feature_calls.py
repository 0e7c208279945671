"""Calls that are nearly right, to each feature of a real server: no 500, no hang and no traceback."""

import base64
import http.client
import json
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.frames import Frame, Opcode

from rbs_core.model import clock
from tests.accounts.oauth_providers import APP, Attempt, s256
from tests.files.helpers import download, upload
from tests.fuzz.strategies import OPERATORS, damaged, edited, encoded, examples, image, mutated, near, texts, values
from tests.live.clients import open_live
from tests.support.services import Answer

ADMIN = "rbs.admin.request"
TOMORROW = clock.iso_time((clock.now() // clock.DAY + 2) * clock.DAY)
WHERE = {"OR": [{"n": {"IN": [1, "a"]}}, {"AND": [{"tags": {"CONTAINS": 2.5}}, {"title": {"STARTS_WITH": "A"}}]}]}
ORDER = [{"field": "n", "descending": True}, {"field": "createdAt"}]
UPDATE = {"a.b": {"SET": 1}, "c": {"UNSET": True}, "n": {"INCREMENT": 1}, "l": {"UNION": [1]}, "m.l": {"REMOVE": [{}]}}
EVENT = {"action": "acme.cart.event.SEEN", "payload": {"sku": "a"}, "at": TOMORROW, "key": "k"}
ACCOUNT = {"userId": "ada", "email": "ada@shop.example", "username": "ada", "passwordHash": "$2b$04$" + "." * 53}
CALLS = [
    ("QUERY_DOCUMENTS", {"path": "/notes", "where": WHERE, "orderBy": ORDER, "select": ["n"], "limit": 2}),
    ("QUERY_DOCUMENTS", {"path": "/notes", "search": "a no", "where": {"_documentKey": {"GTE": "1"}}}),
    ("QUERY_DOCUMENTS", {"path": "/orgs/{org}/tickets", "where": {"n": {"EQ": 1}, "createdAt": {"LT": TOMORROW}}}),
    ("COUNT_DOCUMENTS", {"path": "/notes", "where": {"n": {"NE": 2}}, "sum": ["n"], "groupBy": "n"}),
    ("PUT_DOCUMENT", {"path": "/orgs/a/tickets/b", "update": UPDATE, "replace": True, "ttlInSeconds": 600}),
    (
        "PUT_DOCUMENT",
        {"path": "/notes/new", "data": {"title": "Straße", "tags": ["東京"]}, "increment": {"n": 1}},
    ),
    ("WRITE_BATCH", {"writes": [{"put": {"path": "/a/{auto}", "update": UPDATE}}, {"event": EVENT}]}),
    ("SCHEDULE_EVENT", EVENT),
    ("CANCEL_EVENT", {"key": "k"}),
    ("FILE_URL", {"path": "/photos/cat", "ttlInSeconds": 60, "thumbnail": "8x8"}),
    ("PUT_ACCOUNT", ACCOUNT | {"roleNames": ["member"], "claims": {"plan": "free"}, "disabled": False}),
    ("LIST_ACCOUNTS", {"search": "ad", "limit": 1}),
    (f"{ADMIN}.IMPORT_ACCOUNTS", {"accounts": [{"userId": "bob", "email": "bob@shop.example"}]}),
    (f"{ADMIN}.LOAD_DOCUMENTS", {"path": "/b", "documents": [{"_documentKey": "a", "n": 1}], "ifDifferent": "merge"}),
    (f"{ADMIN}.DOCUMENT_HISTORY", {"path": "/notes/new"}),
    (f"{ADMIN}.RUN_SCHEDULE", {"serviceId": "acme.cart", "id": "tidy"}),
]
SIGN_INS = [
    ("SEND_CODE", {"email": "eve@shop.example"}),
    ("SIGN_IN", {"email": "eve@shop.example", "code": "12345678", "otp": "123456", "asCustomToken": True}),
    ("SIGN_IN", {"username": "eve", "password": "a long password", "otp": "abcde-fghij"}),
    ("SIGN_IN", {"oauthCode": "a" * 43, "codeVerifier": "b" * 43}),
    ("SIGN_UP", {"username": "zoe", "password": "a long password"}),
]
LISTINGS = [
    ("QUERY_DOCUMENTS", {"path": "/notes", "orderBy": ORDER, "limit": 1}),
    ("QUERY_DOCUMENTS", {"path": "/notes", "search": "note", "limit": 1}),
    ("LIST_DOCUMENTS", {"path": "/notes", "limit": 1}),
]
FRAMES = [
    {"type": "watch", "id": 1, "path": "/notes", "where": WHERE, "orderBy": ORDER, "limit": 2},
    {"type": "watch", "id": 2, "path": "/orgs/{org}/tickets", "orderBy": {"field": "n"}},
    {"type": "extend", "id": 1, "limit": 4},
    {"type": "sync", "id": 3},
    {"type": "unwatch", "id": 1},
]
WORDS = (*OPERATORS, "OR", "SET", "UNION", "n", "n.x", "updatedAt", "/notes", "/photos/cat", "0000-01-01T00:00:00Z")

replacements = values | st.sampled_from(WORDS)


def header_like(*originals):
    return near(*originals).map(lambda text: text.encode().translate(None, b"\r\n"))


def exchange(server, method, target, headers=None, body=None):
    """The status, headers and body of the reply, to a request that a careful client would not send."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
    try:
        connection.request(method, quote(target, safe="/?&=%+"), body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.headers, reply.read()
    finally:
        connection.close()


@pytest.fixture(scope="module")
def admin(server):
    return server.admin("shop")


def test_the_original_calls_succeed(admin):
    assert [(action, reply) for action, payload in CALLS if (reply := admin.send(action, payload)).status >= 300] == []


@examples(4)
@given(st.sampled_from(CALLS), st.data())
def test_a_changed_call_is_answered(admin, call, data):
    action, payload = call
    assert admin.send(action, data.draw(mutated(payload, replacements))).status < 500


@given(st.sampled_from(SIGN_INS), st.data())
def test_a_changed_sign_in_is_answered_and_lets_nobody_in(server, call, data):
    action, payload = call
    status = server.stranger("shop").send(action, data.draw(mutated(payload, texts))).status
    assert status < 500
    assert status >= 400 or action != "SIGN_IN"


@examples(0.5)
@given(st.data())
def test_a_rewind_to_any_time_is_answered(admin, data):
    now = clock.iso_time(clock.now())
    to = data.draw(st.just(None) | near("2026-01-01T00:00:00.5+03:00", "0000-01-01", "1970-01-01T00:00:00Z")) or now
    payload = {"path": data.draw(near("/", "/notes", "/notes/0")), "to": to, "dryRun": True}
    assert admin.send(f"{ADMIN}.REWIND", payload).status in (200, 400)


@examples(0.5)
@given(st.sampled_from(LISTINGS), st.sampled_from(LISTINGS), st.integers(0, 40), texts)
def test_a_page_token_serves_only_its_own_listing(user, first, second, cut, text):
    token = user.call(*first)["_paginationToken"]
    action, payload = second
    assert user.send(action, payload | {"_paginationToken": token}).status == (200 if first == second else 400)
    assert user.send(action, payload | {"_paginationToken": token[:cut] + text + token[cut:]}).status in (200, 400)


@given(mutated(FRAMES, replacements))
def test_a_live_socket_outlasts_changed_frames(user, frames):
    with open_live(user) as live:
        live.send_frames(
            *(Frame(Opcode.TEXT, encoded(each)) for each in (frames if type(frames) is list else [frames]))
        )
        live.send({"type": "sync", "id": "last"})
        for frame in live.receive_until({"type": "synced", "id": "last"}):
            assert frame.get("errorCode", "BAD_REQUEST") == "BAD_REQUEST"


@given(header_like("text/plain; charset=utf-8", "image/png"), mutated({"name": 'a "b".txt', "data": '{"n":1}'}, texts))
def test_an_upload_is_refused_or_can_be_downloaded(user, content_type, query):
    target = f"/user/file/shop/photos/any?{urlencode(query if isinstance(query, dict) else {'ttlInSeconds': query})}"
    headers = {"authorization": user.token, "content-type": content_type}
    status, _, body = exchange(user.server, "PUT", target, headers, b"bytes")
    assert status in (200, 400)
    if status == 200 and json.loads(body)[0]["status"] == 200:
        assert download(user, "/photos/any").content == b"bytes"


@given(
    st.fixed_dictionaries(
        {"range": header_like("bytes=2-7", "bytes=-3")},
        optional={"if-range": header_like('"a"'), "if-none-match": header_like('W/"a", "b"', "*")},
    )
)
def test_a_download_gives_the_bytes_that_its_headers_name(user, conditions):
    content, headers = image("PNG"), conditions | {"authorization": user.token}
    status, headers, body = exchange(user.server, "GET", "/user/file/shop/photos/cat", headers)
    assert status in (200, 206, 304, 400, 416)
    if status == 206:
        first, last = map(int, headers["content-range"].removeprefix("bytes ").partition("/")[0].split("-"))
        content = content[first : last + 1]
    assert status > 206 or body == content


@given(st.integers(0, 400), st.integers(0, 2), texts)
def test_a_changed_signed_url_gives_its_own_file_or_nothing(user, cut, length, text):
    url = user.call("FILE_URL", {"path": "/photos/cat"})["url"]
    cut = 1 + cut % len(url)
    status, _, body = exchange(user.server, "GET", url[:cut] + text + url[cut + length :])
    assert 400 <= status < 500 or body == image("PNG")


@examples(0.06)
@given(st.sampled_from(["JPEG", "PNG", "GIF", "WEBP"]).map(image).flatmap(damaged))
def test_a_damaged_image_has_a_thumbnail_or_is_a_422(user, content):
    assert upload(user, "/photos/damaged", content, "image/png").status == 200
    assert download(user, "/photos/damaged", thumbnail="8x8").status_code in (200, 422)


@examples(0.5)
@given(near("a=1&b=%ff&auth=x&headers=e30"), header_like("t=1,v1=ab"), st.binary(max_size=20))
def test_a_webhook_is_refused_or_passed_on_as_it_came(server, query, signature, body):
    status, _, echo = exchange(server, "POST", f"/hook/shop/acme.cart/paid?{query}", {"x-signature": signature}, body)
    assert status in (200, 400)
    if status == 200:
        received = json.loads(echo)
        assert (received["query"], base64.b64decode(received["bodyBase64"])) == (quote(query, safe="/?&=%+"), body)


@examples(0.5)
@given(st.sampled_from(["state", "code", "error", "iss", "redirectUrl", "codeChallenge"]), st.integers(0, 300), texts)
def test_a_changed_redirect_ends_at_the_app_or_in_a_400(server, github, name, cut, text):
    attempt = Attempt(server, "shop", github, "github")
    if is_first_step := name in ("redirectUrl", "codeChallenge"):
        path, query = "/public/oauth/shop/github", {"redirectUrl": APP, "codeChallenge": s256(attempt.verifier)}
    else:
        callback = urlsplit(attempt.callback_url())
        path, query = callback.path, dict(parse_qsl(callback.query))
    value = query.get(name, "")
    reply = server.http.get(path, params=query | {name: value[:cut] + text + value[cut + 1 :]})
    assert reply.status_code == 400 or reply.headers["location"].startswith(github.url if is_first_step else f"{APP}#")


@examples(0.5)
@given(st.data())
def test_whatever_a_provider_answers_the_browser_returns_to_the_app(server, github, data):
    originals = {"/user": github.user, "/access_token": {"access_token": "gho_token", "token_type": "bearer"}}
    path = data.draw(st.sampled_from(sorted(originals)))
    original = originals[path]
    body = data.draw(mutated(original).map(encoded) | edited(json.dumps(original)).map(str.encode))
    attempt, github.broken = Attempt(server, "shop", github, "github"), {path: Answer(200, body)}
    try:
        outcome = attempt.outcome()
    finally:
        github.broken = {}
    assert "error" in outcome or attempt.redeem(outcome["oauthCode"]).status < 500
