"""The history's two actions, and the times to which tests rewind."""

import base64
import random

from rbs_core.model import clock
from tests.support.waiting import eventually

HISTORY = "rbs.admin.request.DOCUMENT_HISTORY"
REWIND = "rbs.admin.request.REWIND"


def mark(now=clock.now):
    """A time that all earlier writes are at or before, and all later ones after."""
    moment = now()
    eventually(lambda: now() > moment)
    return clock.iso_time(moment)


def rewind(admin, path, to, **fields):
    """Gives (restored, deleted, skipped), once a dry run has foretold the same."""
    planned = admin.call(REWIND, {"path": path, "to": to, "dryRun": True})
    assert admin.call(REWIND, {"path": path, "to": to, **fields}) == planned
    return planned["restored"], planned["deleted"], planned["skipped"]


def pages_of(admin, path):
    pages = [admin.call(HISTORY, {"path": path})]
    while token := pages[-1]["_paginationToken"]:
        pages.append(admin.call(HISTORY, {"path": path, "_paginationToken": token}))
    return [page["data"] for page in pages]


def history_of(admin, path):
    return [change for page in pages_of(admin, path) for change in page]


def data_at(caller, path):
    reply = caller.read(path)
    return None if reply.status == 404 else reply.response["data"]


def random_text(length, seed=0):
    return base64.b64encode(random.Random(seed).randbytes(length * 3 // 4)).decode()
