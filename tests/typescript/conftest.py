import pytest

PATIENCE_MILLISECONDS = 20_000


@pytest.fixture
def profile(browser):
    """A test fails if a page throws."""
    errors = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        context.on("weberror", lambda error: errors.append(error.error))
        yield context
    assert errors == []
