"""A test that uses `mode`, or any fixture built on it, runs twice: embedded and as a cluster.

A start takes time, most of all in a cluster, so let a module share one server, with a project for each topic:

    @pytest.fixture(scope="module")
    def server(serve_for_module):
        return serve_for_module(open_project("shop"), open_project("blog", logPayloads=True))

    def test_a_document_reads_back(server):
        user = server.anonymous("shop")
        user.put("/notes/a", {"n": 1})
        assert user.read("/notes/a").response["data"] == {"n": 1}
"""

from contextlib import ExitStack, closing, contextmanager

import hypothesis
import pytest

pytest.register_assert_rewrite("tests.support", "tests.console.driver")

from tests.support import forking  # noqa: E402
from tests.support.command import Command  # noqa: E402
from tests.support.deployment import Deployment  # noqa: E402
from tools.databases import Databases  # noqa: E402

MODES = ("embedded", "cluster")

# These test how a process starts and ends, or must be its parent, so each `rbs-core` gets a fresh interpreter.
NEVER_FORKED = (
    "tests/commands/test_dev.py",
    "tests/running/test_start_and_stop.py",
    "tests/running/test_workers.py",
    "tests/web/test_overload.py",
)
# These run first, so that no worker is left alone with a long module at the end.
SLOWEST = (
    "tests/chat/",
    "tests/console/",
    "tests/docs/",
    "tests/formats/",
    "tests/fuzz/",
    "tests/running/",
    "tests/torture/",
    "tests/typescript/",
    "tests/web/",
)

hypothesis.settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
hypothesis.settings.register_profile("thorough", max_examples=2000, deadline=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="module", autouse=True)
def _forked_commands(request):
    Command.may_fork = not (request.config.getoption("no_fork") or request.node.nodeid in NEVER_FORKED)


@pytest.fixture(scope="session", params=MODES)
def mode(request):
    return request.param


@pytest.fixture(scope="session")
def databases(tmp_path_factory):
    with Databases(tmp_path_factory.mktemp("databases")) as running:
        yield running
        running.kill()  # Nothing in them is worth the wait for a clean stop.


@pytest.fixture
def deploy(mode, request):
    """deploy(*templates_and_manifests) gives a Deployment with nothing started yet."""
    with _deployments(mode, request) as make:
        yield make


@pytest.fixture
def serve(deploy):
    """serve(*templates_and_manifests, arguments=(), env=None) gives a Server on an empty store."""
    return _starter(deploy)


@pytest.fixture(scope="module")
def serve_for_module(mode, request):
    """As `serve`, for a server that lasts until the module's last test."""
    with _deployments(mode, request) as make:
        yield _starter(make)


@contextmanager
def _deployments(mode, request):
    databases = request.getfixturevalue("databases") if mode == "cluster" else None
    folders = request.getfixturevalue("tmp_path_factory")
    with ExitStack() as stack:
        yield lambda *files: stack.enter_context(closing(Deployment(folders.mktemp(mode), files, databases)))


def _starter(deploy):
    return lambda *files, arguments=(), env=None: deploy(*files).start(*arguments, env=env)


def pytest_addoption(parser):
    parser.addoption("--no-fork", action="store_true", help="Start every rbs-core in a fresh interpreter.")


def pytest_configure(config):
    for mode in MODES:
        config.addinivalue_line("markers", f"{mode}_only: has no meaning in the other mode")


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if _suits_its_mode(item)]
    items.sort(key=lambda item: (not item.nodeid.startswith(SLOWEST), item.path))


def _suits_its_mode(item):
    its_mode = item.callspec.params.get("mode") if hasattr(item, "callspec") else None
    return its_mode is None or not any(item.get_closest_marker(f"{mode}_only") for mode in MODES if mode != its_mode)


def pytest_sessionfinish(session):
    forking.kill_all()
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nA skipped test fails the run: everything that the tests need is installed for them.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
