"""/metrics, in Prometheus's format. Any process reports the whole deployment."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from rbs_core.admin.reports import service_statuses
from rbs_core.backup.scheduler import BackupScheduler
from rbs_core.coordination.history_bounds import read_bounds
from rbs_core.gateway.core import Core
from rbs_core.gateway.projects import Projects
from rbs_core.model.clock import SECOND
from rbs_core.schedules.admin_actions import read_states
from rbs_core.telemetry.metrics import (
    BROKEN_REPLIES,
    BUCKET_SECONDS,
    BUCKETS,
    CALLS,
    FAILED_DELIVERIES,
    MICROSECONDS,
    Metrics,
    Series,
)

_COUNTERS = {
    CALLS: ("rbs_calls", "Actions and sign-ins, refusals included.", ("project", "action", "status")),
    BROKEN_REPLIES: ("rbs_broken_replies", "Services' replies that broke their output schema.", ("project", "service")),
    FAILED_DELIVERIES: ("rbs_failed_deliveries", "Attempts to deliver an event that failed.", ("project", "service")),
}
_OF_SERVICES = {
    "instances": ("rbs_service_instances", "Connected instances."),
    "backlog": ("rbs_service_backlog", "Deliveries that are waiting or under way, up to 100,000."),
    "dead_letters": ("rbs_service_dead_letters", "Dead letters, up to 100,000."),
    "is_probed": ("rbs_service_probed", "1 while the service is down, and only a few deliveries probe it."),
}


class _Collected(Collector):
    def __init__(self, metrics: list[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> list[Metric]:
        return self._metrics


async def exposition(core: Core) -> bytes:
    """The text that /metrics answers."""
    totals = await core.get(Metrics).totals()
    metrics = [*_counters(totals), _durations(totals)]
    for name, value in (await core.get(Metrics).total_gauges()).items():
        metrics.append(GaugeMetricFamily(f"rbs_{name}", f"Open {name} on all processes.", value))
    gauges = {field: GaugeMetricFamily(*about, labels=("project", "service")) for field, about in _OF_SERVICES.items()}
    for project in core.get(Projects).configuration.projects.values():
        for status in await service_statuses(core, project):
            for field, gauge in gauges.items():
                gauge.add_metric((project.id, status.service_id), getattr(status, field))
    metrics += await _history_gauges(core)
    if core.settings.backup_url:
        metrics.append(await _backup_success(core))
    registry = CollectorRegistry()
    registry.register(_Collected([*metrics, *gauges.values(), await _schedule_successes(core)]))
    return generate_latest(registry)


async def _history_gauges(core: Core) -> list[Metric]:
    history = await read_bounds(core.store)
    return [
        GaugeMetricFamily("rbs_history_bytes", "The size of the history's changes.", history.size),
        GaugeMetricFamily(
            "rbs_history_earliest_timestamp_seconds", "The earliest time for a rewind.", history.earliest / SECOND
        ),
    ]


async def _backup_success(core: Core) -> Metric:
    state = await core.get(BackupScheduler).state()
    return GaugeMetricFamily(
        "rbs_backup_last_success_timestamp_seconds",
        "When the latest backup began that had no error, or 0 if there was none.",
        (state.last_success_at or 0) / SECOND,
    )


async def _schedule_successes(core: Core) -> Metric:
    gauge = GaugeMetricFamily(
        "rbs_schedule_last_success_timestamp_seconds",
        "When a run of the schedule last succeeded, or 0 if none has.",
        labels=("project", "service", "schedule"),
    )
    for project in core.get(Projects).configuration.projects.values():
        for _, state in await read_states(core, project):
            gauge.add_metric((project.id, state.service_id, state.id), (state.last_success_at or 0) / SECOND)
    return gauge


def _counters(totals: Counter[Series]) -> Iterator[Metric]:
    for kind, (name, description, labels) in _COUNTERS.items():
        counter = CounterMetricFamily(name, description, labels=labels)
        for series in sorted(totals):
            if series[0] == kind:
                counter.add_metric(series[1:], totals[series])
        yield counter


def _durations(totals: Counter[Series]) -> Metric:
    histogram = HistogramMetricFamily("rbs_call_duration_seconds", "How long calls took.", labels=("project", "action"))
    bounds = [*map(str, BUCKET_SECONDS), "+Inf"]
    for kind, *labels in sorted(totals):
        if kind == MICROSECONDS:
            counts = accumulate(totals[BUCKETS, *labels, str(place)] for place in range(len(bounds)))
            histogram.add_metric(labels, list(zip(bounds, counts, strict=True)), totals[kind, *labels] / 1_000_000)
    return histogram
