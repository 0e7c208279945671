"""What the documents package adds to the server."""

from rbs_core.concurrency.periodic import PeriodicTask
from rbs_core.documents.actions import batches, counts, deletes, listings, loads, queries, reads, writes
from rbs_core.documents.migrations import MIGRATIONS
from rbs_core.documents.orphans import CREATE_MARKS, RESERVATIONS
from rbs_core.documents.queries.builder import INDEX_PROGRESS, IndexBuilder, IndexLimits, declare_indexes
from rbs_core.documents.queries.copies import CollectionCopies, CopyLimits
from rbs_core.documents.queries.indexes import CATALOGUES
from rbs_core.documents.queries.limits import QueryLimits
from rbs_core.documents.queries.runner import QueryRunner
from rbs_core.documents.queries.slow_queries import SLOW_QUERIES, SlowQueries, get_slow_queries
from rbs_core.documents.seeds import SEED_MARKS, write_seeds
from rbs_core.documents.stored_files import DETACHED_BLOBS
from rbs_core.documents.subtree_delete import LAST_SUBTREE_DELETE
from rbs_core.documents.sweeper import Sweeper
from rbs_core.documents.ties import TIES, TiedDocuments
from rbs_core.gateway import protocols
from rbs_core.gateway.core import Component, Core
from rbs_core.gateway.features import Feature
from rbs_core.gateway.page_tokens import PageTokens
from rbs_core.project.project import Project


async def _prepare(core: Core, project: Project) -> None:
    await declare_indexes(core.store, project)
    await write_seeds(core.store, project)


def _query_runner(core: Core) -> QueryRunner:
    runner = QueryRunner(core.store, core.get(PageTokens), core.limits(QueryLimits), core.get(CollectionCopies))
    runner.observers.append(core.get(SlowQueries).observe)
    return runner


FEATURE = Feature(
    actions=[
        reads.read_document,
        reads.read_consistent_document,
        reads.get_document,
        writes.put_document,
        batches.write_batch,
        loads.load_documents,
        deletes.delete_document,
        deletes.delete_collection,
        listings.list_documents,
        listings.list_collections,
        queries.query_documents,
        counts.count_documents,
        get_slow_queries,
    ],
    tables=[
        CATALOGUES,
        INDEX_PROGRESS,
        SLOW_QUERIES,
        SEED_MARKS,
        LAST_SUBTREE_DELETE,
        CREATE_MARKS,
        RESERVATIONS,
        DETACHED_BLOBS,
        TIES,
    ],
    migrations=MIGRATIONS,
    components=[
        Component(
            CollectionCopies,
            lambda core: CollectionCopies(core.store, core.limits(CopyLimits), is_shared=core.node.is_shared),
        ),
        Component(QueryRunner, _query_runner),
        Component(SlowQueries, SlowQueries),
        Component(protocols.TiedDocuments, lambda core: TiedDocuments(core.store)),
        Component(
            IndexBuilder, lambda core: IndexBuilder(core.store, core.limits(IndexLimits), is_shared=core.node.is_shared)
        ),
    ],
    tasks=[
        PeriodicTask(lambda core: core.get(CollectionCopies).review(), every_seconds=1),
        PeriodicTask(lambda core: Sweeper(core.store).sweep(), every_seconds=0.5, leader_only=True),
        PeriodicTask(lambda core: core.get(IndexBuilder).work(), every_seconds=1, leader_only=True),
        PeriodicTask(lambda core: core.get(SlowQueries).flush(), every_seconds=2),
    ],
    before_reload=_prepare,
    on_stop=lambda core: core.get(SlowQueries).flush(),
)
