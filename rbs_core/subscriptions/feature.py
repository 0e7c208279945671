"""What the subscriptions package adds to the server."""

from rbs_core.concurrency.periodic import PeriodicTask
from rbs_core.gateway.core import Component, Core
from rbs_core.gateway.features import Feature
from rbs_core.storage.essential import essential_writes
from rbs_core.subscriptions.cursors import CURSORS, SUBSCRIPTIONS_CHANGED, place_cursors
from rbs_core.subscriptions.follower import DOCUMENT_CHANGED, Follower
from rbs_core.subscriptions.migrations import MIGRATIONS


async def _follow(core: Core) -> bool:
    # A change cannot leave a full disk until its deliveries are stored.
    with essential_writes():
        return await core.get(Follower).follow()


FEATURE = Feature(
    events=[DOCUMENT_CHANGED],
    tables=[CURSORS],
    migrations=MIGRATIONS,
    components=[Component(Follower, Follower)],
    tasks=[
        PeriodicTask(_follow, every_seconds=0.5),
    ],
    before_reload=lambda core, project: place_cursors(core.store, project),
    on_reload=lambda core: core.signals.notify(SUBSCRIPTIONS_CHANGED),
)
