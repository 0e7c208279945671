"""The TypeScript client's own tests, and its two ways of being shipped: a tarball, and the files under /sdk/."""

import gzip
import json
import re
import tomllib

import pytest

from tests.support.command import CHECKOUT
from tests.support.config import open_project
from tools import node

pytestmark = pytest.mark.embedded_only

BUNDLES = CHECKOUT / "rbs_core/web/bundles"
WRONG_USES = """
import { createClient, type Doc, RbsError } from "@rbs-core/client";

type Project = {
  documents: { "/notes/{id}": { text: string; stars: number } };
  paths: never;
  actions: { "acme.cart.request.ADD": { input: { sku: string }; output: { count: number } } };
};
const rbs = createClient<Project>({ url: "http://127.0.0.1:8000", projectId: "shop" });

export const note: Doc<{ text: string }> | null = await rbs.get("/notes/a");
export const stars: number = (await rbs.count("/notes", { sum: ["stars"] })).sum.stars;
export const count: number = (await rbs.call("acme.cart.request.ADD", { sku: "a" })).count;
export const error: Error = new RbsError("NETWORK", "no answer");
// @ts-expect-error
await rbs.get("/nots/a");
// @ts-expect-error
rbs.query("/notes", { where: { txt: { EQ: "a" } } });
// @ts-expect-error
await rbs.call("acme.cart.request.ADD");
// @ts-expect-error
await rbs.auth.signIn({ username: "ada", code: "12345678" });
"""


@pytest.fixture(scope="module")
def server(serve_for_module):
    return serve_for_module(CHECKOUT / "manifests", open_project("shop"))


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """A folder in which the tarball is installed, with nothing of the checkout."""
    folder = tmp_path_factory.mktemp("app")
    (folder / "package.json").write_text('{"type": "module"}')
    node.run("npm", "pack", "--pack-destination", folder, cwd=node.CLIENT)
    [tarball] = folder.glob("*.tgz")
    node.run("npm", "install", "--prefer-offline", "--no-audit", "--no-fund", tarball, cwd=folder)
    return folder


def examples_in(page, server):
    blocks = re.findall(r"```js\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)
    return "\n".join(blocks).replace("http://127.0.0.1:8000", server.url)


@pytest.mark.timeout(600)
def test_the_clients_own_tests_pass():
    report = node.run("vitest", "run", "--allowOnly=false", cwd=node.CLIENT, seconds=580)

    assert re.search(r"Tests +(\d+) passed \(\1\)", report), report


def test_the_bundles_are_built_from_the_present_source(tmp_path):
    node.run("node", node.CLIENT / "bundle.js", tmp_path)

    built, committed = ({file.name: file.read_bytes() for file in each.iterdir()} for each in (tmp_path, BUNDLES))
    stale = [name for name in built | committed if built.get(name) != committed.get(name)]
    assert stale == [], "run `make bundles`"


def test_the_client_is_under_15_kb_gzipped_as_served_and_as_an_app_bundles_it():
    bundled = node.run("esbuild", "src/index.ts", "--bundle", "--minify", "--format=esm", cwd=node.CLIENT)

    for code in ((BUNDLES / "rbs.js").read_bytes(), bundled.encode()):
        assert len(gzip.compress(code, compresslevel=6)) < 15_000


def test_a_wrong_path_field_or_payload_does_not_compile():
    """The `.check.ts` files mark each with `@ts-expect-error`, which is itself an error where the line compiles."""
    assert node.run("tsc", cwd=node.CLIENT) == ""


def test_the_package_has_the_servers_version():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]

    assert json.loads((node.CLIENT / "package.json").read_text())["version"] == project["version"]


@pytest.mark.parametrize("name", ["rbs.js", "offline.js"])
def test_a_page_of_any_origin_may_import_a_bundle_and_keep_it(server, name):
    reply = server.http.get(f"/sdk/{name}")
    again = server.http.get(f"/sdk/{name}", headers={"if-none-match": reply.headers["etag"]})

    assert (reply.content, reply.headers["content-encoding"]) == ((BUNDLES / name).read_bytes(), "gzip")
    assert reply.headers["content-type"] == "text/javascript; charset=utf-8"
    assert (again.status_code, again.content) == (304, b"")
    for each in (reply, again):
        assert (each.headers["access-control-allow-origin"], each.headers["cache-control"]) == ("*", "no-cache")


@pytest.mark.parametrize("accepted", ["identity", "br, gzip;q=0", "gzip; q=0.0"])
def test_a_bundle_is_plain_for_a_caller_that_takes_no_gzip(server, accepted):
    reply = server.http.get("/sdk/rbs.js", headers={"accept-encoding": accepted, "if-none-match": '"older"'})

    assert (reply.content, reply.headers.get("content-encoding")) == ((BUNDLES / "rbs.js").read_bytes(), None)


@pytest.mark.parametrize("name", ["other.js", "%2e%2e", "..%2fwire.py", ""])
def test_nothing_else_is_served_beside_the_bundles(server, name):
    assert server.http.get(f"/sdk/{name}").status_code == 404


def test_the_packages_example_runs_in_node_and_exits_by_itself(app, server):
    (app / "example.js").write_text(examples_in("clients/typescript/README.md", server))

    assert node.run("node", "example.js", cwd=app, seconds=20).splitlines() == ["[ 'Buy milk' ]"]


def test_the_guides_examples_run(app, server):
    (app / "guide.js").write_text(examples_in("docs/guides/typescript-client.md", server))

    printed = node.run("node", "guide.js", cwd=app, seconds=20)

    assert printed.splitlines() == re.findall(r"console\.log\(.*// (.*)", (app / "guide.js").read_text())


@pytest.mark.parametrize("module", ["nodenext", "preserve"])
def test_an_app_compiles_against_the_tarballs_types(app, module):
    (app / "app.ts").write_text(WRONG_USES)

    assert node.run("tsc", "--strict", "--noEmit", "--target", "es2022", "--module", module, "app.ts", cwd=app) == ""


def test_the_reference_has_every_method(app):
    (app / "names.js").write_text("""
        import { createClient } from "@rbs-core/client";
        const rbs = createClient({ url: "http://127.0.0.1:8000", projectId: "shop" });
        console.log([rbs, rbs.auth, rbs.account, rbs.files].flatMap(Object.keys).join(" "));
    """)
    reference = (CHECKOUT / "docs/reference/typescript-client.md").read_text()

    names = node.run("node", "names.js", cwd=app).split()

    assert [name for name in names if not re.search(rf"[`.]{name}[`(.]", reference)] == []
