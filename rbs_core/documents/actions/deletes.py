"""The actions that delete a document, or all that is beneath a path."""

from operator import attrgetter
from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from rbs_core.documents.actions.common import CollectionPath, DocumentPath, UpdateToken
from rbs_core.documents.orphans import preventing_orphans
from rbs_core.documents.subtree_delete import SubtreeDelete
from rbs_core.documents.write_plans import plan_delete
from rbs_core.gateway.actions import Payload, action
from rbs_core.gateway.core import Core
from rbs_core.gateway.plans import Commit
from rbs_core.model.errors import AccessDenied, Conflict
from rbs_core.model.path import collection_path, document_path
from rbs_core.project.call import Call

_LEAVES_ORPHANS = (Conflict, "A user's delete would leave documents beneath one that the access rules look up.")


class DeleteDocument(Payload):
    """The document to delete."""

    path: DocumentPath
    update_token: UpdateToken | UnsetType = UNSET
    recursive: Annotated[bool, Meta(description="Also deletes all that is beneath the document, at any depth.")] = False


@action(
    "rbs.core.request.DELETE_DOCUMENT",
    is_essential=True,
    goes_in_steps=attrgetter("recursive"),
    errors=[
        (AccessDenied, "No access definition lets the caller delete the document, or with recursive one beneath it."),
        (Conflict, "updateToken is not the document's current one."),
        _LEAVES_ORPHANS,
    ],
)
async def delete_document(core: Core, call: Call, payload: DeleteDocument) -> Commit[None]:
    """Deletes a document, and with recursive all that is beneath it. It also succeeds if there is no such document."""
    path = document_path(payload.path)
    if payload.recursive:
        return await SubtreeDelete(core, call, path).run(payload.update_token)
    return await preventing_orphans(core, call, plan_delete(call, path, payload.update_token), deletes=[path])


class DeleteCollection(Payload):
    """The collection to delete."""

    collection_path: CollectionPath


@action(
    "rbs.core.request.DELETE_COLLECTION",
    is_essential=True,
    goes_in_steps=lambda payload: True,
    errors=[
        (AccessDenied, "The caller may not delete every document that is, or could be, beneath the collection."),
        _LEAVES_ORPHANS,
    ],
)
async def delete_collection(core: Core, call: Call, payload: DeleteCollection) -> Commit[None]:
    """Deletes all that is beneath a collection, at any depth."""
    return await SubtreeDelete(core, call, collection_path(payload.collection_path, "collectionPath")).run()
