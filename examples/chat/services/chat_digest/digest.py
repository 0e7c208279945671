"""Each morning, tells every organisation where its people have been talking."""

from datetime import datetime
from typing import Any

from rbs_core.sdk import AsyncClient, Context, Document, Path, path, schedule

MOST_AUTHORS = 5


@schedule("DIGEST", cron="0 8 * * *")
async def digest(context: Context) -> None:
    async for org in context.client.query("/orgs"):
        await write_digest(context.client, org, context.scheduled_at)


async def write_digest(client: AsyncClient, org: Document, until: datetime) -> None:
    """It starts where the last one ended, so a missed run loses nothing and a repeated one adds nothing."""
    digests, channels = path("orgs", org.id, "digests"), path("orgs", org.id, "channels")
    since = org.created_at.isoformat()
    async for last in client.query(digests, order_by="createdAt", descending=True, limit=1):
        since = last.data["until"]
    period = {"createdAt": {"GT": since, "LTE": until.isoformat()}}
    summaries = [await summarise(client, channels, each.id, period) async for each in client.query(channels)]
    busiest_first = sorted((each for each in summaries if each["messages"]), key=lambda each: -each["messages"])
    if busiest_first:
        await client.put(digests.auto, {"until": until.isoformat(), "channels": busiest_first})


async def summarise(client: AsyncClient, channels: Path, channel_id: str, period: dict[str, Any]) -> dict[str, Any]:
    messages = await client.count(channels / channel_id / "messages", period, group_by="author")
    authors = sorted(messages.groups, key=lambda group: -group.count)[:MOST_AUTHORS]
    return {"id": channel_id, "messages": messages.count, "authors": [group.value for group in authors]}
