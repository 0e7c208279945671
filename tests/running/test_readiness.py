"""/readyz asks whether the database takes writes. tests/storage/test_disk_space.py has the embedded mode's cases."""

import pytest
from pymongo import MongoClient

from tests.support.config import open_project


@pytest.mark.cluster_only
def test_a_database_that_only_reads_is_not_ready(serve):
    server = serve(open_project("shop"))
    with MongoClient(server.deployment.env["RBS_MONGO_URL"]) as client:
        database = client.get_database()

        database.command("collMod", "meta", validator={"_id": {"$ne": "fence"}})
        assert server.http.get("/readyz").status_code == 503

        database.command("collMod", "meta", validator={})
        assert server.http.get("/readyz").status_code == 200
