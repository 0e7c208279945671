"""A query that was stopped at its time limit says that a repeat is of no use, in a field that clients can read."""

import pytest

from rbs_core.documents.queries.limits import QueryLimits
from rbs_core.sdk import Rbs, Unavailable
from tests.support.config import open_project
from tests.support.overrides import server_with

pytestmark = pytest.mark.embedded_only


async def test_neither_a_query_nor_a_watch_is_repeated(deploy):
    deployment = deploy(open_project("shop"))
    deployment.program = server_with(QueryLimits(max_seconds=0, rows_in_a_chunk=2))
    server = deployment.start()
    writes = [{"put": {"path": f"/items/{n}", "data": {"n": n}}} for n in range(20)]
    server.admin("shop").call("WRITE_BATCH", {"writes": writes})
    where = {"n": {"LT": 0}}

    async with Rbs(server.url, "shop").user() as user:
        await user.sign_in_anonymously()
        with pytest.raises(Unavailable) as counting:
            await user.count("/items", where)
        with pytest.raises(Unavailable) as watching:
            await anext(aiter(user.watch("/items", where)))

    for error in (counting.value, watching.value):
        assert (error.status, error.code, error.retryable) == (503, "UNAVAILABLE", False)
