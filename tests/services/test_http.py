"""Core reads every usual form of an HTTP answer, checks certificates, and reuses a connection only if that is safe."""

import gzip
import itertools
import ssl
import threading
import zlib
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from tests.support.config import manifest
from tests.support.services import Answer, Raw, project_with

pytestmark = pytest.mark.embedded_only

OK, BODY = b"HTTP/1.1 200 OK\r\n", b'{"data": 7}'
WHOLE = OK + b"Content-Length: 11\r\n\r\n" + BODY
CLOSING = WHOLE.replace(OK, OK + b"Connection: close\r\n")
CHUNKED = (
    OK + b"Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n4\r\n" + BODY[:4] + b"\r\n7\r\n" + BODY[4:] + b"\r\n"
)

FORMS = {
    "byte by byte": Raw([bytes([byte]) for byte in CLOSING]),
    "chunked, with a trailer": Raw([CHUNKED, b"0\r\nx-rbs-errorcode: LATE\r\n\r\n"]),
    "ended by the close": Raw([b"HTTP/1.0 200 OK\r\n\r\n", BODY]),
    "after hints": Raw([b"HTTP/1.1 103 Early Hints\r\nx-rbs-errorcode: EARLY\r\n\r\n", CLOSING]),
    "bare line feeds": Raw([CLOSING.replace(b"\r", b"")]),
    "gzip": Answer(200, gzip.compress(BODY), {"Content-Encoding": "GZIP"}),
    "deflate": Answer(200, zlib.compress(BODY), {"content-encoding": "deflate"}),
}


class _Numbering(BaseHTTPRequestHandler):
    """Answers with the port of the connection. Asked to, it adds a second answer."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        payload = self.rfile.read(int(self.headers["content-length"]))
        body = b'{"data": %d}' % self.client_address[1]
        self.wfile.write(
            OK + b"Content-Length: %d\r\n\r\n" % len(body) + body + (WHOLE if b"twice" in payload else b"")
        )

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def odd(fake):
    return fake("acme.odd")


@pytest.fixture(scope="module")
def user(serve_for_module, odd, tmp_path_factory):
    authority, trusted = trustme.CA(), tmp_path_factory.mktemp("tls") / "authority.pem"
    authority.cert_pem.write_to_path(trusted)
    certificates = {
        "acme.secure": authority.issue_cert("localhost"),
        "acme.misnamed": authority.issue_cert("other.test"),
        "acme.unknown": trustme.CA().issue_cert("localhost"),
    }
    with ExitStack() as stack:
        manifests = [odd.manifest()]
        for name, certificate in certificates.items():
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            service = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Numbering))
            service.socket = context.wrap_socket(service.socket, server_side=True)
            threading.Thread(target=service.serve_forever, args=(0.05,), daemon=True).start()
            stack.callback(service.shutdown)
            handler = f"https://localhost:{service.server_port}"
            manifests.append(
                manifest(name, actions={"receives": [f"{name}.*"]}, handler=handler, lifeCycleEvents=False)
            )
        project = project_with("shop", services=[{"serviceId": name} for name in (odd.id, *certificates)])
        yield serve_for_module(project, *manifests, env={"SSL_CERT_FILE": trusted}).anonymous("shop")


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_an_answer_is_read(user, odd, form):
    odd.on("acme.odd.request.ASK", FORMS[form])

    element = user.send("acme.odd.request.ASK").element

    assert (element["status"], element["errorCode"], element["response"]) == (200, "0", 7)
    assert odd.calls()[-1].headers["host"] == f"127.0.0.1:{odd.port}"


def test_chunks_that_are_cut_short_are_a_502(user, odd):
    odd.on("acme.odd.request.ASK", Raw([CHUNKED]))

    assert user.send("acme.odd.request.ASK").status == 502


def test_an_endless_header_is_given_up(user, odd):
    mebibytes = itertools.repeat(b"a" * (1 << 20), 200)
    odd.on("acme.odd.request.ASK", Raw(itertools.chain([OK, b"x-endless: "], mebibytes)))

    assert user.send("acme.odd.request.ASK").status == 502
    assert next(mebibytes, None), "it was read to its end"


@pytest.mark.parametrize("name", ["acme.misnamed", "acme.unknown"])
def test_a_certificate_must_be_trusted_and_for_the_host(user, name):
    assert user.send(f"{name}.request.ASK").element["errors"] == ["the service cannot be reached"]


def test_a_connection_is_reused_until_it_has_an_answer_too_many(user):
    ports = [user.call("acme.secure.request.ASK", {"say": say}) for say in ("once", "twice", "once")]

    assert ports[0] == ports[1] != ports[2]
    assert 7 not in ports
