"""Deletes an account at once, and then its documents, in a job that outlasts its process."""

import asyncio
from dataclasses import dataclass

import msgspec

from rbs_core.accounts.deleted_paths import deleted_paths
from rbs_core.accounts.fields import settings_of
from rbs_core.accounts.records import PENDING_DELETIONS, Account, PendingDeletion
from rbs_core.accounts.writes import AccountWrite
from rbs_core.auth.logouts import MAX_LAG_SECONDS
from rbs_core.documents.lapses import account_lapse_key, note_lapse
from rbs_core.documents.subtree_delete import SubtreeDelete
from rbs_core.gateway.core import Core
from rbs_core.gateway.jobs import JobFailed, JobHandler
from rbs_core.gateway.projects import Projects
from rbs_core.model import clock
from rbs_core.model.action import CORE, parse_action
from rbs_core.model.caller import THE_ADMIN
from rbs_core.model.path import split_names
from rbs_core.model.request import Request, new_request_id
from rbs_core.project.accounts import USER_ID_PLACEHOLDER
from rbs_core.project.call import Call
from rbs_core.project.project import Project
from rbs_core.services.events.queues import EventQueues
from rbs_core.storage.transaction import Transaction


@dataclass(frozen=True)
class DeletionLimits:
    """When the deletion of an account's documents begins."""

    # Until then another process may still take the user's token, and write a document that would be left behind.
    wait_seconds: float = MAX_LAG_SECONDS + 0.2


def delete_account_in(core: Core, transaction: Transaction, write: AccountWrite, account: Account) -> None:
    """Deletes the account, and queues the deletion of its documents."""
    write.delete(transaction, account)
    patterns = settings_of(write.project).delete_with_account
    if patterns:
        paths = [pattern.replace(USER_ID_PLACEHOLDER, account.user_id) for pattern in patterns]
        deletion = PendingDeletion(account.project_id, account.user_id, paths, transaction.now)
        PENDING_DELETIONS.put(transaction, deletion)
        for path in paths:
            note_lapse(transaction, account_lapse_key(account.project_id, split_names(path)))
        core.get(EventQueues).add_job(transaction, DELETE_DOCUMENTS, msgspec.msgpack.encode(deletion))


async def _delete_documents(core: Core, payload: bytes) -> None:
    deletion = msgspec.msgpack.decode(payload, type=PendingDeletion)
    key = PENDING_DELETIONS.key_of(deletion)
    project = core.get(Projects).get(deletion.project_id)
    if project is None:
        raise JobFailed(f"The project {deletion.project_id} is not being served.")
    seconds_since = max(0, core.now() - deletion.deleted_at) / clock.SECOND
    await asyncio.sleep(max(0, core.limits(DeletionLimits).wait_seconds - seconds_since))

    def is_pending(transaction: Transaction) -> bool:
        """A job may run again after it has finished, when the id may be a new account's."""
        return PENDING_DELETIONS.get(transaction, key) == deletion

    def finish(transaction: Transaction) -> None:
        if is_pending(transaction):
            PENDING_DELETIONS.delete(transaction, key)

    for pattern in deletion.paths:
        async for root in deleted_paths(core.store, project.id, pattern):
            if await core.store.commit([key], is_pending):
                last_step = await SubtreeDelete(core, _admins_call(core, project), root, "account").run()
                await core.store.commit(last_step.keys, last_step.decide, last_step.size)
    await core.store.commit([key], finish)


def _admins_call(core: Core, project: Project) -> Call:
    request = Request(new_request_id(), core.now(), "127.0.0.1", route="admin", project_id=project.id)
    return Call(project, parse_action(f"{CORE}.request.DELETE_ACCOUNT"), THE_ADMIN, request, now=core.now)


DELETE_DOCUMENTS = JobHandler("account-deletion", _delete_documents, max_under_way=32)
