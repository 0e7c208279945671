from tests.storage.conftest import backend, peer, settings, store  # noqa: F401
from tests.support.in_process import serve_in_process  # noqa: F401
from tests.support.sharing import shared  # noqa: F401
