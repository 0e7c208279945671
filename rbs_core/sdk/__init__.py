"""Call rbs-core from Python, and write services for it. It imports nothing of the server."""

from rbs_core.sdk.accounts import Account, Login, OAuthRequest, OtpSecret
from rbs_core.sdk.actions import SendOptions
from rbs_core.sdk.async_calls import LongCall
from rbs_core.sdk.backups import Backup, BackupList, BackupSchedule
from rbs_core.sdk.blocking import BlockingLongCall, BlockingWatch, Client
from rbs_core.sdk.client import AsyncClient
from rbs_core.sdk.dead_letters import DeadLetter
from rbs_core.sdk.documents import Batch
from rbs_core.sdk.errors import (
    Abandoned,
    AccessDenied,
    AccountDisabled,
    AuthFailed,
    BadRequest,
    Conflict,
    InvalidDocument,
    NotFound,
    OtpNeeded,
    OutboxFull,
    PermissionDenied,
    RateLimited,
    RbsError,
    RecentLoginNeeded,
    ServiceError,
    SettingsError,
    Unavailable,
    WrongCredentials,
)
from rbs_core.sdk.factory import Rbs
from rbs_core.sdk.history import PastChange, Rewound
from rbs_core.sdk.kit.context import Caller, Context
from rbs_core.sdk.kit.handlers import (
    DocumentChange,
    changes,
    discover,
    event,
    get,
    request,
    route,
    schedule,
    task,
    webhook,
)
from rbs_core.sdk.kit.replies import Fail, GiveUp, Reply, Retry
from rbs_core.sdk.kit.service import Running, Service
from rbs_core.sdk.kit.webhooks import WebhookRequest
from rbs_core.sdk.loading import Loaded
from rbs_core.sdk.paths import Path, path
from rbs_core.sdk.queries import Descending
from rbs_core.sdk.settings import Environment
from rbs_core.sdk.values import Count, Document, Event, FileInfo, Group, Meta, Result, Tokens, Update
from rbs_core.sdk.watches import Watch

__all__ = [
    "Abandoned",
    "AccessDenied",
    "Account",
    "AccountDisabled",
    "AsyncClient",
    "AuthFailed",
    "Backup",
    "BackupList",
    "BackupSchedule",
    "BadRequest",
    "Batch",
    "BlockingLongCall",
    "BlockingWatch",
    "Caller",
    "Client",
    "Conflict",
    "Context",
    "Count",
    "DeadLetter",
    "Descending",
    "Document",
    "DocumentChange",
    "Environment",
    "Event",
    "Fail",
    "FileInfo",
    "GiveUp",
    "Group",
    "InvalidDocument",
    "Loaded",
    "Login",
    "LongCall",
    "Meta",
    "NotFound",
    "OAuthRequest",
    "OtpNeeded",
    "OtpSecret",
    "OutboxFull",
    "PastChange",
    "Path",
    "PermissionDenied",
    "RateLimited",
    "Rbs",
    "RbsError",
    "RecentLoginNeeded",
    "Reply",
    "Result",
    "Retry",
    "Rewound",
    "Running",
    "SendOptions",
    "Service",
    "ServiceError",
    "SettingsError",
    "Tokens",
    "Unavailable",
    "Update",
    "Watch",
    "WebhookRequest",
    "WrongCredentials",
    "changes",
    "discover",
    "event",
    "get",
    "path",
    "request",
    "route",
    "schedule",
    "task",
    "webhook",
]
