"""The features under test, and their promises."""

from torture.features import accounts, backups, batch_events, expiry, files, indexes, later_events, schedules, windows
from torture.features.feature import Feature

FEATURES: list[type[Feature]] = [
    accounts.Accounts,
    files.Files,
    schedules.Schedules,
    later_events.LaterEvents,
    batch_events.BatchEvents,
    windows.Windows,
    indexes.Indexes,
    expiry.Expiry,
    backups.Backups,
]

FEATURE_PROMISES = {
    "codes": accounts.codes_are_good_once,
    "names": accounts.names_are_unique,
    "roles": accounts.withdrawn_roles_stop_working,
    "downloads": files.files_are_whole,
    "needed-bytes": files.needed_bytes_stay,
    "unneeded-bytes": files.unneeded_bytes_go,
    "schedules": schedules.each_due_time_runs_once,
    "overlaps": schedules.runs_never_overlap,
    "later-events": later_events.later_events_come_on_time,
    "cancels": later_events.cancelled_events_never_come,
    "batch-events": batch_events.events_commit_with_their_batches,
    "windows": windows.windows_equal_their_first_pages,
    "indexes": indexes.indexes_equal_scans,
    "deadlines": expiry.documents_go_at_their_deadlines,
    "expiries": expiry.expiries_are_heard_once,
    "backups": backups.backups_restore_whole,
    "pruning": backups.no_good_backup_is_pruned,
}
