"""Gives a deployment what version 0.1.0 stored, for tests of formats and migrations.

    deployment = deploy(*configuration(cart, leaving, has_left=True))
    expected = lay_down_store(deployment)
    assert contents(deployment.start().admin("blog")) == expected["contents"]["blog"]

The deployment also gets the store's secret, and a clock that stands shortly after the store was written, so that its
tokens, keys and deadlines never expire.
"""

import gzip
import json
import time
from pathlib import Path

from bson import json_util
from pymongo import MongoClient

from rbs_core.documents.queries.builder import IndexLimits
from rbs_core.model import clock as system_clock
from rbs_core.storage.limits import StorageLimits
from tests.formats.project import SECRET
from tests.support.command import Command
from tests.support.forking import Forkable
from tests.support.overrides import server_with

_FOLDER = Path(__file__).parent
SQLITE = _FOLDER / "0.1.0/sqlite.db.gz"
MONGODB = _FOLDER / "0.1.0/mongodb.json.gz"
# Of the SQLite store.
EXPORT = _FOLDER / "0.1.0/export.gz"

# By then the killed process's leases have lapsed, and its first retries are due.
SECONDS_DOWN = 120
# No process of the released version runs, so there is none to watch for.
QUICK_START = StorageLimits(old_lease_free_seconds=0)


def lay_down_store(deployment):
    """The SQLite store or the MongoDB one, as the deployment's mode asks. Gives what it must hold."""
    expected = _prepare(deployment, MONGODB if deployment.is_cluster else SQLITE)
    if deployment.is_cluster:
        _load_mongodb(deployment.env["RBS_MONGO_URL"])
    else:
        (deployment.folder / ".rbs/rbs.sqlite3").write_bytes(gzip.decompress(SQLITE.read_bytes()))
    return expected


def import_export(deployment):
    """Gives what the store must then hold."""
    expected = _prepare(deployment, SQLITE)
    command = run_command(deployment, "import", EXPORT, "--keep-logins")
    assert command.status == 0, command.stderr
    return expected


def run_command(deployment, *arguments):
    return Command(*arguments, cwd=deployment.folder, env=deployment.env, program=deployment.program).finish()


def set_clock(deployment, seconds_since_1970, limits=QUICK_START, clock=system_clock.now):
    """For the processes that start from here on."""
    shift = seconds_since_1970 - int(time.time())
    *python, script = server_with(limits, IndexLimits(shared_build_after_seconds=0), clock=clock)
    shifting = f"from tests.formats.shifted_clock import shift_the_clock; shift_the_clock({shift})"
    deployment.program = Forkable([*python, f"{shifting}; {script}"])


def give_secret(deployment):
    if deployment.is_cluster:
        deployment.env["RBS_SECRET"] = SECRET
    else:
        (deployment.folder / ".rbs").mkdir(mode=0o700)
        (deployment.folder / ".rbs/secret").write_text(f"{SECRET}\n")


def expectations_file(store):
    return store.with_name(f"{store.name.partition('.')[0]}.expected.json")


def _prepare(deployment, store):
    expected = json.loads(expectations_file(store).read_text(encoding="utf-8"))
    give_secret(deployment)
    set_clock(deployment, expected["killedAt"] + SECONDS_DOWN)
    return expected


def _load_mongodb(url):
    text = gzip.decompress(MONGODB.read_bytes())
    with MongoClient(url, w="majority") as client:
        database = client.get_default_database()
        for name, collection in json_util.loads(text, json_options=json_util.CANONICAL_JSON_OPTIONS).items():
            database.command("createIndexes", name, indexes=collection["indexes"])
            database[name].insert_many(collection["documents"])
