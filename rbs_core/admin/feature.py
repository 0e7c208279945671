"""What the admin package adds to the server."""

from rbs_core.admin.absent_parents import list_absent_parents
from rbs_core.admin.action_access import describe_action
from rbs_core.admin.actions import describe_project, explain, get_changes, get_service_statuses, get_stats
from rbs_core.admin.pending_work import pending_work
from rbs_core.admin.reload_actions import get_configuration_status, reload
from rbs_core.admin.reloads import POLL_SECONDS, PROCESSES, RELOAD_REQUESTS, Reloads
from rbs_core.concurrency.periodic import PeriodicTask
from rbs_core.coordination.lease import LeaseTimes
from rbs_core.gateway.core import Component
from rbs_core.gateway.features import Feature

FEATURE = Feature(
    actions=[
        describe_action,
        describe_project,
        explain,
        get_changes,
        get_service_statuses,
        get_stats,
        list_absent_parents,
        pending_work,
        get_configuration_status,
        reload,
    ],
    tables=[PROCESSES, RELOAD_REQUESTS],
    components=[Component(Reloads, Reloads)],
    tasks=[
        PeriodicTask(lambda core: core.get(Reloads).answer(), every_seconds=POLL_SECONDS),
        PeriodicTask(lambda core: core.get(Reloads).store_own(), every_seconds=LeaseTimes().long_renewal_seconds),
    ],
    on_reload=lambda core: core.get(Reloads).note_success(),
    after_reload=lambda core: core.get(Reloads).store_own(),
    on_stop=lambda core: core.get(Reloads).leave(),
)
