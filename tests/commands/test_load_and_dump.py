"""`rbs-core load` and `rbs-core dump`, against a real server."""

import json
import re
import secrets
import shlex
import subprocess

import pytest

from rbs_core.sdk import Rbs
from tests.support.command import CHECKOUT, RBS_CORE, run
from tests.support.config import open_project

LOAD = "rbs.admin.request.LOAD_DOCUMENTS"
PRODUCT = {
    "required": ["name"],
    "properties": {"sku": {"type": "string"}, "name": {"type": "string"}, "stock": {"type": "integer", "minimum": 0}},
}


@pytest.fixture(scope="module")
def server(serve_for_module):
    schemas = [{"path": path, "schema": PRODUCT} for path in ("/products/{id}", "/shops/{shop}/products/{id}")]
    indexes = [{"collection": "/shops/{shop}/products", "fields": ["stock"]}]
    return serve_for_module(open_project("shop", documentSchemas=schemas, indexes=indexes))


@pytest.fixture
def admin(server):
    return server.admin("shop")


@pytest.fixture
def products():
    return f"/shops/{secrets.token_hex(4)}/products"


@pytest.fixture
def environment(server):
    return {"RBS_ADMIN_TOKEN": server.deployment.admin_token, "RBS_URL": server.url, "RBS_PROJECT_ID": "shop"}


@pytest.fixture
def command(environment, tmp_path):
    return lambda *arguments: run(*arguments, cwd=tmp_path, env=environment)


def stored(admin, path, **query):
    return {
        each["_documentKey"]: each["data"] for each in admin.call("QUERY_DOCUMENTS", {"path": path, **query})["data"]
    }


def outcomes(admin, path, *documents, **options):
    return [each["outcome"] for each in admin.call(LOAD, {"path": path, "documents": documents, **options})["data"]]


def test_the_python_client_loads_and_dumps(server, products):
    small = [{"_documentKey": f"p{number}", "name": "Tea"} for number in range(210)]
    large = [{"_documentKey": f"p{number}", "name": "x" * 100_000} for number in range(8)]
    with Rbs(server.url, "shop").admin(server.deployment.admin_token).blocking() as admin:
        bad, *good = admin.load(products, iter([{"_documentKey": "nameless"}, *small]))
        assert (bad.outcome, "name" in bad.error) == ("refused", True)
        assert [each.outcome for each in good] == ["created"] * 210
        assert [each.outcome for each in admin.load(products, large)] == ["different"] * 8
        assert [each.outcome for each in admin.load(products, large, if_different="replace")] == ["changed"] * 8
        assert list(admin.dump(products)) == [*large, *small[8:]]


@pytest.mark.embedded_only
def test_the_guides_example_prints_what_the_guide_says(admin, command, tmp_path):
    guide = (CHECKOUT / "docs/guides/loading-data.md").read_text()
    (tmp_path / "products.csv").write_text(re.search(r"```csv\n(.*?)```", guide, re.DOTALL)[1])
    typed, *printed = re.search(r"```console\n\$ rbs-core (.*?)```", guide, re.DOTALL)[1].splitlines()

    done = command(*shlex.split(typed))

    assert done.status == 1
    assert set(printed) <= {*done.stderr.splitlines(), *done.stdout.splitlines()}
    assert stored(admin, "/products")["007"] == {"sku": "007", "name": "Green tea", "stock": 12}


def test_a_load_that_was_cut_short_is_finished_by_repeating_it(admin, command, products, tmp_path):
    lines = [json.dumps({"name": f"Tea {number // 2}", "stock": number // 2}) for number in range(450)]
    (tmp_path / "part").write_text("\n".join(lines[:201]))
    (tmp_path / "all").write_text("\n".join([*lines, '{"name": 1}', "{", '{"name": "a", "data": 1}']))
    command("load", products, "part")

    done = command("load", products, "all")

    assert done.stdout == "Created: 249. Changed: 0. Already there: 201. Bad rows: 3.\n"
    assert re.findall(r"^all:(\d+): ", done.stderr, re.MULTILINE) == ["451", "452", "453"]
    assert list(stored(admin, products).values()) == list(map(json.loads, lines))
    assert len(stored(admin, products, where={"stock": {"EQ": 7}})) == 2


@pytest.mark.embedded_only
def test_a_dump_piped_into_load_copies_a_collection(admin, environment, products, tmp_path):
    documents = {
        "007": {"name": "=cmd()", "sku": "", "stock": 3, "mixed": "a", "nested": {"a": [1, None]}},
        "b": {"name": "Çay,\r\n'hot'", "mixed": 1.5, "big": "x" * 700_000},
        "c": {"name": "12", "big": "y" * 700_000},
    }
    for key, data in documents.items():
        admin.call("PUT_DOCUMENT", {"path": f"{products}/{key}", "data": data})
    options = {"cwd": tmp_path, "env": environment | {"PYTHONPATH": CHECKOUT}, "capture_output": True, "check": True}

    dumped = subprocess.run([*RBS_CORE, "dump", products, "--format", "csv"], **options).stdout
    subprocess.run([*RBS_CORE, "load", f"{products}2", "-"], input=dumped, **options)

    assert list(stored(admin, f"{products}2", select=["name"])) == list(documents)
    assert {key: admin.call("DOCUMENT", {"path": f"{products}2/{key}"})["data"] for key in documents} == documents


@pytest.mark.embedded_only
def test_a_dump_takes_its_format_from_the_files_name_and_says_what_it_leaves_out(admin, command, products, tmp_path):
    admin.call("PUT_DOCUMENT", {"path": f"{products}/a", "data": {"name": "Tea"}, "ttlInSeconds": 600})

    done = command("dump", products, "out.json")

    assert json.loads((tmp_path / "out.json").read_text()) == [{"_documentKey": "a", "name": "Tea"}]
    assert "Documents with an expiry: 1." in done.stderr


@pytest.mark.embedded_only
def test_a_dump_that_cannot_be_written_says_why(command, products):
    done = command("dump", products, "missing/out.csv")

    assert (done.status, done.stderr.splitlines()[-1]) == (1, "Cannot write the dump: No such file or directory.")


@pytest.mark.embedded_only
def test_a_dump_does_not_put_json_in_place_of_a_workbook(command, products, tmp_path):
    (tmp_path / "stock.xlsx").write_text("a workbook")

    done = command("dump", products, "stock.xlsx")

    assert (done.status, ".csv" in done.stderr, (tmp_path / "stock.xlsx").read_text()) == (1, True, "a workbook")


def test_a_document_that_exists_changes_only_when_asked(admin, products):
    first = admin.call("PUT_DOCUMENT", {"path": f"{products}/a", "data": {"name": "Tea", "stock": 1}})
    same, other = {"_documentKey": "a", "stock": 1.0, "name": "Tea"}, {"_documentKey": "a", "name": "Mug"}

    assert outcomes(admin, products, same, other) == ["unchanged", "different"]
    assert admin.call("DOCUMENT", {"path": f"{products}/a"})["updateToken"] == first["updateToken"]
    assert outcomes(admin, products, other | {"name": None}, other, ifDifferent="merge") == ["refused", "changed"]
    assert stored(admin, products) == {"a": {"name": "Mug", "stock": 1}}
    assert outcomes(admin, products, other, ifDifferent="replace") == ["changed"]
    assert stored(admin, products) == {"a": {"name": "Mug"}}


def test_a_key_is_one_name(admin, products):
    documents = [{"_documentKey": key, "name": "Tea"} for key in ("a/b/c", "{auto}", "..", "", 1, None, "x" * 1024)]

    assert set(outcomes(admin, products, *documents)) == {"refused"}


def test_a_call_with_large_documents_ends_early(admin, products):
    documents = [{"_documentKey": key, "name": "x" * 600_000} for key in "abc"]

    assert outcomes(admin, products, *documents) == ["created"]
    assert list(stored(admin, products)) == ["a"]
