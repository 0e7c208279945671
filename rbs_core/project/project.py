"""A compiled project, and the configuration that holds all of a server's projects."""

from dataclasses import dataclass, field
from typing import Any

from rbs_core.config.errors import Place
from rbs_core.config.manifest import Manifest
from rbs_core.config.template import Index, RateLimitOption, RuleTest, Template
from rbs_core.model.action_patterns import ActionIndex, ActionPatterns
from rbs_core.model.addresses import Networks
from rbs_core.model.document import Patch
from rbs_core.model.path import Path
from rbs_core.model.path_index import PathIndex
from rbs_core.project.file_policies import FilePolicy
from rbs_core.project.json_schema.validator import DocumentSchemas, Schema
from rbs_core.project.log_policy import LogPolicy
from rbs_core.project.services import Service
from rbs_core.rules.access import Access


@dataclass(frozen=True, slots=True)
class Role:
    """What the users who hold a role may send and receive, and who may issue it."""

    sends: ActionPatterns
    receives: ActionPatterns
    delegated_by: frozenset[str]
    acts_for_others: bool


@dataclass(frozen=True, slots=True)
class Limit:
    """One of a project's rate limits."""

    # Its place in rateLimitOptions.
    position: int
    option: RateLimitOption
    # Names its counters. It follows the option's content, so that a reload keeps the windows of what is unchanged.
    name: str


@dataclass(frozen=True, slots=True, eq=False)
class Project:
    """A template with its installed services, compiled. A reload makes a new one."""

    id: str
    template: Template = field(repr=False)
    roles: dict[str, Role]
    received_by_roles: ActionPatterns
    services: dict[str, Service]
    # Those with a manifest that are not installed. One that was installed before still gets what it is owed.
    absent_services: dict[str, Service]
    access: Access
    document_schemas: DocumentSchemas
    files: PathIndex[FilePolicy]
    indexes: PathIndex[Index]
    seeds: list[tuple[Path, Patch]]
    limits: ActionIndex[Limit]
    unlimited_networks: Networks
    log_policy: LogPolicy
    process_inputs: dict[str, Schema]
    # What the console may show.
    outline: dict[str, Any]
    # Those that a manifest names in full, with no *.
    named_actions: frozenset[str]
    # Those of schedules and webhooks.
    closed_to_users: frozenset[str]
    rule_tests: list[tuple[RuleTest, Place]] = field(repr=False)

    def receivers_of(self, action_name: str) -> list[Service]:
        """The installed services that receive this action."""
        return [service for service in self.services.values() if service.receives.match(action_name)]


@dataclass(frozen=True)
class Configuration:
    """All that a folder compiles to: its projects and manifests, by id."""

    projects: dict[str, Project]
    manifests: dict[str, Manifest] = field(repr=False)
    # Those of its Folder.
    digest: bytes = field(default=b"", repr=False)
    read_at: int = 0
