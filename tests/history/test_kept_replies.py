"""The client sends an Idempotency-Key with what writes, and with no read."""

from contextlib import suppress

from rbs_core.app import FEATURES
from rbs_core.sdk import Rbs, RbsError
from rbs_core.storage.rows import range_beneath
from tests.support.config import open_project


def test_core_keeps_no_reply_to_a_read(serve_in_process):
    server = serve_in_process(open_project("shop", accounts={"roleNames": ["member"]}))
    reads = {action.name for feature in FEATURES.all for action in feature.actions if not action.writes}

    def kept_replies():
        return len(server.run(server.core.store.keys(*range_beneath("#key"), 100)))

    with Rbs(server.url, "shop").admin(server.deployment.admin_token).blocking() as admin:
        admin.put("/notes/a", {"text": "private"})
        assert kept_replies() == 1

        assert len(list(admin.history("/notes/a"))) == 1
        for name in reads:
            with suppress(RbsError):
                admin.send(name, retries=0)
        assert kept_replies() == 1
