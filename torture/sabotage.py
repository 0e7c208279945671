"""Patches that each break one promise, to show that its check can fail.

Each harms only its own paths or actions, so that many can be applied in one run and still be told apart.
"""

import itertools
import pkgutil
import re
import sys
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from rbs_core.accounts.records import ACCOUNT_NAMES
from rbs_core.auth.logouts import Logout
from rbs_core.documents.stored_files import DETACHED_BLOBS, DetachedBlob
from rbs_core.gateway.plans import Commit
from rbs_core.model.errors import Unavailable
from torture.project import EVENT, REMINDER, SLOW_TICK, TICK

# Each takes the function that it replaces, and then that function's arguments.
Patch = Callable[..., Any]

_KEPT_FILES = ("/photos/p0", "/photos/p1")

_events, _changes = itertools.count(1), itertools.count(1)
_first_results: dict[str, Any] = {}


def _do_nothing(original: Patch, *arguments: Any) -> None:
    return None


def _drop_rows(ending: str, put: Patch, transaction: Any, row: Any) -> None:
    if not re.search(f"{ending}$", row.key):
        put(transaction, row)


async def _skip_some_events(attempt: Patch, sender: Any, service: Any, delivery: Any) -> Any:
    if delivery.action != EVENT or next(_events) % 3:
        return await attempt(sender, service, delivery)
    return Commit(delivery.keys, partial(sender._end, delivery))


def _drop_some_changes(record: Patch, transaction: Any, change: Any) -> None:
    if "/counters/" not in change.key or next(_changes) % 5:
        record(transaction, change)


def _drop_the_old_version(record: Patch, transaction: Any, change: Any) -> None:
    record(transaction, replace(change, old=None) if "/notes/" in change.key and change.new else change)


def _ignore_held_documents(is_news: Patch, replica: Any, update: Any) -> Any:
    return is_news(replica, update) and not ("/notes/" in update.key and update.key in replica._versions)


async def _repeat_the_first_read(read: Patch, guard: Any, path: Any, **options: Any) -> Any:
    row = await read(guard, path, **options)
    return _first_results.setdefault(path.text, row) if path.text.startswith("/notes/") else row


async def _log_out_in_memory(end: Patch, logouts: Any, key: str) -> None:
    logouts._remember(key, Logout(sys.maxsize, sys.maxsize))


def _take_the_name(move_names: Patch, write: Any, transaction: Any, old_names: list[str], account: Any) -> None:
    if account.username:
        ACCOUNT_NAMES.delete(transaction, ACCOUNT_NAMES.key(account.project_id, account.username))
    move_names(write, transaction, old_names, account)


async def _blank_the_end(read: Patch, *arguments: Any) -> AsyncIterator[bytes]:
    async for block in read(*arguments):
        yield block[:1000].ljust(len(block))


def _remove_the_new_file(attach: Patch, upload: Any, commit: Any, transaction: Any) -> Any:
    reply = attach(upload, commit, transaction)
    if upload._path.text not in _KEPT_FILES:
        DETACHED_BLOBS.put(transaction, DetachedBlob(upload._file.blob_id, "removing", 0))
    return reply


def _keep_the_old_file(release: Patch, transaction: Any, old: Any, new: Any) -> None:
    if not old.key.endswith(_KEPT_FILES):
        release(transaction, old, new)


def _queue_twice(queue_run: Patch, events: Any, transaction: Any, schedule: Any, state: Any, due_at: int) -> Any:
    if schedule.action == TICK:
        state = queue_run(events, transaction, schedule, state, due_at)
    return queue_run(events, transaction, schedule, state, due_at)


def _drop_option(action: str, option: str, add: Patch, *arguments: Any, **options: Any) -> Any:
    if action in arguments:
        del options[option]
    return add(*arguments, **options)


async def _commit_the_event_alone(plan: Patch, planner: Any, call: Any, event: Any) -> Any:
    commit = await plan(planner, call, event)
    await planner._core.store.commit(commit.keys, commit.decide)
    return Commit([], lambda transaction: None)


def _index_only_new_documents(update_entries: Patch, transaction: Any, change: Any) -> None:
    if "/books/" not in change.key or not (change.old and change.new):
        update_entries(transaction, change)


def _delete_silently(remove: Patch, transaction: Any, row: Any, author: None) -> None:
    transaction.delete(row.key)


async def _back_up_only_once(back_up: Patch, scheduler: Any) -> Any:
    if "backup" not in _first_results:
        _first_results["backup"] = await back_up(scheduler)
    return _first_results["backup"]


async def _fail_for_ever(send: Patch, batcher: Any, batch: Any) -> None:
    await send(batcher, batch)
    errors = [
        waiting.future.exception() for waiting in batch if waiting.future.done() and not waiting.future.cancelled()
    ]
    if any(isinstance(error, Unavailable) for error in errors):
        batcher._send = _refuse


async def _refuse(items: Any) -> None:
    raise Unavailable("sabotaged")


# By the promise that each breaks: the function, under rbs_core, and its patch.
SABOTAGES: dict[str, tuple[str, Patch]] = {
    "writes": ("storage.transaction.Transaction.put", partial(_drop_rows, r"/items/i\d*[05]")),
    "batches": ("storage.transaction.Transaction.put", partial(_drop_rows, r"/items/i\d+b")),
    "increments": ("gateway.idempotency.keys._Attempt.earlier_in", _do_nothing),
    "events": ("services.events.sender.DeliverySender.attempt", _skip_some_events),
    "changes": ("storage.transaction.Transaction.record", _drop_some_changes),
    "order": ("storage.transaction.Transaction.record", _drop_the_old_version),
    "watches": ("live.replica.Replica._is_news", _ignore_held_documents),
    "reads": ("documents.guard.Guard.read", _repeat_the_first_read),
    "logouts": ("auth.logouts.Logouts._end", _log_out_in_memory),
    "codes": ("accounts.codes.MailedCode.spend", _do_nothing),
    "names": ("accounts.writes.AccountWrite._move_names", _take_the_name),
    "roles": ("auth.logouts.Logouts.change_logins_in", _do_nothing),
    "downloads": ("files.blob_store.BlobStore.read", _blank_the_end),
    "needed-bytes": ("files.uploads.Upload._attach", _remove_the_new_file),
    "unneeded-bytes": ("documents.writes.release_file", _keep_the_old_file),
    "schedules": ("schedules.scheduler.queue_run", _queue_twice),
    "overlaps": ("services.events.queues.EventQueues.add", partial(_drop_option, SLOW_TICK, "ordering_key")),
    "later-events": ("services.events.queues.EventQueues.add", partial(_drop_option, REMINDER, "at")),
    "cancels": ("schedules.waiting_events.SendersEvents.cancel", lambda cancel, *arguments: True),
    "batch-events": ("schedules.events.BatchEvents.plan", _commit_the_event_alone),
    "windows": ("live.frames.index_field", lambda index_field, index: index_field(0)),
    "indexes": ("documents.writes.update_entries", _index_only_new_documents),
    "deadlines": ("documents.actions.reads.is_live", lambda is_live, row, now: True),
    "expiries": ("documents.sweeper.remove", _delete_silently),
    "backups": ("backup.scheduler.BackupScheduler.back_up", _back_up_only_once),
    "pruning": (
        "backup.child_process.BackupProcess.run",
        lambda run, process, job, seconds: run(process, replace(job, keep=1), seconds),
    ),
    "recovery": ("concurrency.batcher.Batcher._round", _fail_for_ever),
}


def sabotage(name: str) -> None:
    target, patch = SABOTAGES[name]
    owner_name, _, function = target.rpartition(".")
    owner = pkgutil.resolve_name(f"rbs_core.{owner_name}")
    original = getattr(owner, function)
    setattr(owner, function, lambda *arguments, **options: patch(original, *arguments, **options))
