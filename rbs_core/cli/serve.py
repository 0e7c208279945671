import os
import shlex
import signal
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer
from typer import Option

from rbs_core.cli.options import ConfigurationFolder, Data, FilesUrl, MongoUrl, RedisUrl, TakeOver
from rbs_core.model.errors import CannotStart
from rbs_core.model.settings import LogLevel, Network, Settings
from rbs_core.model.smtp_server import parse_smtp_url
from rbs_core.process.configuration import Loader
from rbs_core.process.garbage import collect_seldom


def serve(
    context: typer.Context,
    folder: ConfigurationFolder,
    host: Annotated[str, Option(envvar="RBS_HOST", help="The address to listen on.")] = Settings.host,
    port: Annotated[int, Option(envvar="RBS_PORT", min=0, max=65535, help="0 picks a free one.")] = Settings.port,
    data: Data = Settings.data,
    mongo_url: MongoUrl = "",
    redis_url: RedisUrl = "",
    files_url: FilesUrl = "",
    take_over: TakeOver = False,
    history_seconds: Annotated[
        int, Option(envvar="RBS_HISTORY_SECONDS", min=0, max=2**32, help="How long changes and old files are kept.")
    ] = Settings.history_seconds,
    history_bytes: Annotated[
        int, Option(envvar="RBS_HISTORY_BYTES", min=0, help="Bytes kept of changes, and of old files.")
    ] = Settings.history_bytes,
    backup_url: Annotated[
        str, Option(envvar="RBS_BACKUP_URL", help="Where to keep backups: file:///folder or s3://bucket/prefix.")
    ] = "",
    backup_cron: Annotated[
        str, Option(envvar="RBS_BACKUP_CRON", help="When to make a backup: a cron line, in UTC.")
    ] = Settings.backup_cron,
    backup_keep: Annotated[
        int, Option(envvar="RBS_BACKUP_KEEP", min=1, help="How many backups to keep.")
    ] = Settings.backup_keep,
    workers: Annotated[int, Option(envvar="RBS_WORKERS", min=1, help="Processes, in a cluster.")] = Settings.workers,
    trusted_proxy: Annotated[
        list[str] | None,
        Option(envvar="RBS_TRUSTED_PROXY", metavar="CIDR", help="Whose X-Forwarded-For counts. May be repeated."),
    ] = None,
    public_url: Annotated[
        str, Option(envvar="RBS_PUBLIC_URL", help="Where browsers reach the server, if not where it listens.")
    ] = "",
    print_mail: Annotated[
        bool, Option("--print-mail", envvar="RBS_PRINT_MAIL", help="Print mail if RBS_SMTP_URL is not set.")
    ] = False,
    log_level: Annotated[
        LogLevel, Option(envvar="RBS_LOG_LEVEL", case_sensitive=False, help="Action lines are info.")
    ] = Settings.log_level,
    keep_alive_seconds: Annotated[
        int, Option(envvar="RBS_KEEP_ALIVE_SECONDS", min=1, max=86_400, help="How long an idle connection stays open.")
    ] = Settings.keep_alive_seconds,
    new_secret: Annotated[
        bool,
        Option("--new-secret", envvar="RBS_NEW_SECRET", help="Go on without the store's lost secret: signs all out."),
    ] = False,
) -> None:
    """Serve the projects in DIR.

    Secrets are variables: RBS_SECRET, RBS_PREVIOUS_SECRET, RBS_ADMIN_TOKEN and RBS_SMTP_URL.
    """
    # Until there is something to reload, SIGHUP must not end the process.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    smtp_url = os.environ.get("RBS_SMTP_URL", "").strip()
    settings = Settings(
        host=host,
        port=port,
        data=data,
        mongo_url=mongo_url,
        redis_url=redis_url,
        files_url=files_url.strip(),
        take_over=take_over,
        history_seconds=history_seconds,
        history_bytes=history_bytes,
        backup_url=backup_url.strip(),
        backup_cron=_checked_cron(backup_cron),
        backup_keep=backup_keep,
        workers=workers,
        trusted_proxies=_networks(trusted_proxy or []),
        log_level=log_level,
        overrides=context.obj.overrides,
        keep_alive_seconds=keep_alive_seconds,
        secret=_secret_in("RBS_SECRET"),
        previous_secret=_secret_in("RBS_PREVIOUS_SECRET"),
        unstripped_secrets=_unstripped("RBS_SECRET", "RBS_PREVIOUS_SECRET"),
        new_secret=new_secret,
        admin_token=_secret_in("RBS_ADMIN_TOKEN"),
        smtp_server=parse_smtp_url(smtp_url) if smtp_url else None,
        prints_mail=print_mail,
        public_url=_public_url(public_url.strip()),
    )
    if not settings.backup_url and (backup_cron, backup_keep) != (Settings.backup_cron, Settings.backup_keep):
        raise CannotStart("--backup-cron and --backup-keep need --backup-url (RBS_BACKUP_URL), or no backup is made.")
    data_source = context.get_parameter_source("data")
    if not settings.is_cluster and data_source and data_source.name == "DEFAULT":
        _refuse_another_working_folder(folder)
    collect_seldom()
    # Imported here, so that the other commands start without the server.
    from rbs_core.process.server import serve_alone
    from rbs_core.process.supervisor import Supervisor

    if settings.workers == 1:
        serve_alone(settings, Loader(folder, context.obj.environment))
    else:
        Supervisor(settings, Loader(folder, context.obj.environment)).run()


def _secret_in(variable: str) -> bytes:
    """Without the line break that a file or a secret store leaves at its end."""
    return os.fsencode(os.environ.get(variable, "").strip())


def _unstripped(*variables: str) -> tuple[bytes, ...]:
    given = [os.environ[variable] for variable in variables if _secret_in(variable)]
    return tuple(os.fsencode(text) for text in given if text != text.strip())


def _refuse_another_working_folder(folder: Path) -> None:
    """An empty store must never stand in for the one that the operator means."""
    from rbs_core.storage.backends import holds_an_embedded_store

    if holds_an_embedded_store(Settings.data):
        return
    # DIR may be a link, and then has two parents.
    as_given, real = Path(os.path.abspath(folder)), Path(os.path.realpath(folder))
    for data in (place / Settings.data for place in (as_given, as_given.parent, real.parent)):
        if holds_an_embedded_store(data):
            raise CannotStart(
                f"The working folder has no store, but there is one in {data}. To serve it, start in {data.parent} "
                f"or give --data {shlex.quote(str(data))}. To start an empty store here, give --data {Settings.data}."
            )


def _checked_cron(line: str) -> str:
    from rbs_core.model.cron import BadCron, Cron

    try:
        Cron(line)
    except BadCron as error:
        raise CannotStart(f"--backup-cron (RBS_BACKUP_CRON) {error}.") from None
    return line.strip()


def _public_url(text: str) -> str:
    if text and not _is_base_url(text):
        raise CannotStart(
            "--public-url (RBS_PUBLIC_URL) takes an address such as https://api.shop.example, "
            "in ASCII and with no user, query or fragment."
        )
    return text.rstrip("/")


def _is_base_url(text: str) -> bool:
    if not (text.isascii() and text.isprintable()) or set(text) & set(" \\@?#"):
        return False
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def _networks(entries: list[str]) -> tuple[Network, ...]:
    try:
        return tuple(ip_network(text, strict=False) for entry in entries for text in entry.replace(",", " ").split())
    except ValueError as error:
        raise CannotStart(f"--trusted-proxy takes an address or a network such as 10.0.0.0/8: {error}.") from None
