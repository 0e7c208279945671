import math
from dataclasses import dataclass, field
from enum import StrEnum
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path

from rbs_core.model import clock
from rbs_core.model.errors import CannotStart
from rbs_core.model.smtp_server import SmtpServer

MIN_SECRET_BYTES = 32
MIN_ADMIN_TOKEN_BYTES = 16

Network = IPv4Network | IPv6Network

_MAKE_ONE = "make one with: openssl rand -hex 32"


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"
    OFF = "off"


@dataclass(frozen=True)
class Overrides:
    """What a test may hand a server, so that it need not wait or reach a limit's true size. No flag sets these."""

    now: clock.Clock = clock.now
    # Dataclasses of limits, each of which takes the place of its class's defaults.
    limits: tuple[object, ...] = ()
    # Caps the seconds between the runs of each periodic task.
    longest_pause: float = math.inf


@dataclass(frozen=True)
class Settings:
    """How one server runs. Absent text is ""."""

    host: str = "127.0.0.1"
    port: int = 8000
    data: Path = Path(".rbs")
    mongo_url: str = field(default="", repr=False)
    redis_url: str = field(default="", repr=False)
    workers: int = 1
    trusted_proxies: tuple[Network, ...] = ()
    log_level: LogLevel = LogLevel.INFO
    # Longer than the 60 s for which most proxies keep an idle connection, so that it is they who hang up.
    keep_alive_seconds: int = 75
    secret: bytes = field(default=b"", repr=False)
    previous_secret: bytes = field(default=b"", repr=False)
    # Those two as given, if they had outer white space: a store of version 0.1 has tokens that were signed so.
    unstripped_secrets: tuple[bytes, ...] = field(default=(), repr=False)
    # Whether to go on although the store's secret is lost.
    new_secret: bool = False
    admin_token: bytes = field(default=b"", repr=False)
    smtp_server: SmtpServer | None = None
    # Whether mail is printed while there is no such server.
    prints_mail: bool = False
    # Where browsers reach the server, with no slash at its end. Once the server listens, it is never empty.
    public_url: str = ""
    # Where the bytes of files are. Embedded, "" is a folder within `data`.
    files_url: str = ""
    # Whether to use a location that another store has marked.
    take_over: bool = False
    history_seconds: int = 86_400
    history_bytes: int = 1 << 30
    # Where backups go. With "" none are made.
    backup_url: str = ""
    # Read in UTC.
    backup_cron: str = "0 3 * * *"
    backup_keep: int = 7
    overrides: Overrides = field(default_factory=Overrides)

    @property
    def is_cluster(self) -> bool:
        return bool(self.mongo_url)

    def __post_init__(self) -> None:
        if bool(self.mongo_url) != bool(self.redis_url):
            raise CannotStart(
                "A cluster needs both --mongo-url and --redis-url (RBS_MONGO_URL and RBS_REDIS_URL). "
                "Give both, or neither to run embedded."
            )
        if self.workers > 1 and not self.is_cluster:
            raise CannotStart(
                "An embedded server is one process. Leave out --workers, or give --mongo-url and --redis-url."
            )
        if self.is_cluster and not self.secret:
            raise CannotStart(f"A cluster needs RBS_SECRET, the same in every process; {_MAKE_ONE}")
        if 0 < len(self.secret) < MIN_SECRET_BYTES:
            raise CannotStart(f"RBS_SECRET must be {MIN_SECRET_BYTES} bytes or more; {_MAKE_ONE}")
        if 0 < len(self.previous_secret) < MIN_SECRET_BYTES:
            raise CannotStart(
                f"RBS_PREVIOUS_SECRET must be an earlier RBS_SECRET, of {MIN_SECRET_BYTES} bytes or more."
            )
        if 0 < len(self.admin_token) < MIN_ADMIN_TOKEN_BYTES:
            raise CannotStart(f"RBS_ADMIN_TOKEN must be {MIN_ADMIN_TOKEN_BYTES} bytes or more; {_MAKE_ONE}")
