import pytest

from tests.support.config import open_project
from tests.support.waiting import eventually
from tools.databases import Redis

pytestmark = pytest.mark.cluster_only

LIMIT = 3
PINGS = {"action": "rbs.core.request.PING", "duration": 60_000, "max": LIMIT, "by": "user"}
SHOP = open_project("shop", rateLimit={"rateLimitOptions": [PINGS]})


@pytest.fixture
def redis(tmp_path):
    """Not yet started, and shared with no other test."""
    own = Redis(tmp_path)
    yield own
    own.kill()


def pings_allowed(*servers):
    """For a new user who tries each server more often than the limit allows."""
    user = servers[0].anonymous("shop")
    statuses = [user.on(server).send("PING").status for server in servers for _ in range(LIMIT + 1)]
    assert set(statuses) == {204, 429}
    return statuses.count(204)


@pytest.mark.parametrize("outage", ["stop", "freeze"])
def test_all_goes_on_without_redis_and_recovers_when_it_returns(redis, serve, outage):
    redis.start()
    first = serve(SHOP, env={"RBS_REDIS_URL": redis.url})
    second = first.peer()
    user = first.anonymous("shop")
    assert pings_allowed(first, second) == LIMIT

    getattr(redis, outage)()

    assert pings_allowed(first, second) == 2 * LIMIT
    assert user.put("/notes/a", {"n": 1}).status == 200
    assert user.on(second).read("/notes/a").response["data"] == {"n": 1}
    assert first.http.get("/readyz").status_code == 200
    assert first.admin("shop").send("rbs.admin.request.RELOAD").status == 204
    eventually(lambda: second.reloads)
    assert user.send("LOGOUT_USER").status == 204
    assert user.read("/notes/a").refusal == (401, "AUTH_FAILED")
    eventually(lambda: user.on(second).read("/notes/a").refusal == (401, "AUTH_FAILED"), seconds=2)

    redis.start()

    eventually(lambda: pings_allowed(first, second) == LIMIT, seconds=5)
    assert user.on(second).read("/notes/a").refusal == (401, "AUTH_FAILED")
    assert second.anonymous("shop").read("/notes/a").response["data"] == {"n": 1}


def test_a_start_without_redis_says_so_and_serves(redis, serve):
    first = serve(SHOP, env={"RBS_REDIS_URL": redis.url})
    second = first.peer()

    eventually(lambda: any("Redis" in line.get("message", "") for line in first.log))
    assert pings_allowed(first, second) == 2 * LIMIT
    redis.start()
    eventually(lambda: pings_allowed(first, second) == LIMIT, seconds=5)
