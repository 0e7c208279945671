from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.in_process import serve_in_process  # noqa: F401
from tests.support.services import FakeService


@pytest.fixture(scope="module")
def fake(mode):
    """fake(service_id) gives the module's one service of that id. Each mode has its own."""
    made = {}

    def service(service_id, **options):
        if service_id not in made:
            made[service_id] = stack.enter_context(FakeService(service_id, **options))
        return made[service_id]

    with ExitStack() as stack:
        yield service


@pytest.fixture
def pool():
    """For calls that wait at a gate. A test that fails before it opens the gate does not wait for them."""
    threads = ThreadPoolExecutor(16)
    yield threads
    threads.shutdown(wait=False, cancel_futures=True)
