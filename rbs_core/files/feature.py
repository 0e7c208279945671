"""What the files package adds to the server."""

import logging

from rbs_core.concurrency.periodic import PeriodicTask
from rbs_core.files.blob_store import STORE_ID, BlobStore, open_blob_store
from rbs_core.files.downloads import GET_FILE
from rbs_core.files.exports import CheckedBlobs
from rbs_core.files.limits import FileLimits
from rbs_core.files.locations.interface import LocationFailed
from rbs_core.files.removal import HISTORY_FILES, Remover
from rbs_core.files.routes import ROUTES, Downloads
from rbs_core.files.signed_urls import SignedUrls, file_url
from rbs_core.files.thumbnails import Thumbnails
from rbs_core.files.uploads import PUT_FILE, Uploads
from rbs_core.gateway.core import Component, Core
from rbs_core.gateway.features import Feature
from rbs_core.model.errors import CannotStart
from rbs_core.project.project import Project

logger = logging.getLogger(__name__)

_CLEAN_UP_SECONDS = 2


def _blob_store(core: Core) -> BlobStore:
    settings = core.settings
    data = None if settings.is_cluster else settings.data
    return open_blob_store(settings.files_url, data, take_over=settings.take_over, limits=core.limits(FileLimits))


async def _claim_location(core: Core) -> None:
    """A location that is only away does not stop the server. The first upload then claims it."""
    blobs = core.get(BlobStore)
    try:
        async with blobs.claiming:
            await blobs.claim(core.store)
    except LocationFailed as error:
        if error.is_lasting:
            raise CannotStart(f"Cannot keep files at {blobs.location.description}: {error.detail}.") from None


async def _start(core: Core) -> None:
    if core.settings.take_over:
        logger.warning("Leave out --take-over hereafter, or a copy of this store would take its files unnoticed.")
    if core.settings.files_url:
        await _claim_location(core)


async def _prepare(core: Core, project: Project) -> None:
    if project.files and not core.settings.files_url:
        await _claim_location(core)


FEATURE = Feature(
    actions=[file_url],
    routes=ROUTES,
    permissions=[PUT_FILE, GET_FILE],
    tables=[STORE_ID, HISTORY_FILES],
    components=[
        Component(BlobStore, _blob_store),
        Component(Uploads, Uploads),
        Component(Downloads, Downloads),
        Component(SignedUrls, SignedUrls),
        Component(Thumbnails, Thumbnails),
        Component(Remover, Remover),
    ],
    tasks=[PeriodicTask(lambda core: core.get(Remover).work(), every_seconds=2, leader_only=True)],
    file_bytes=CheckedBlobs,
    on_start=_start,
    before_reload=_prepare,
    on_stop=lambda core: core.get(Uploads).clean_ups.finish(_CLEAN_UP_SECONDS),
)
