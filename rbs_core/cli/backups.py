"""The commands `backups list` and `backups now`."""

import typer

from rbs_core.cli.callers import Url, Who, client_for
from rbs_core.cli.server_projects import any_project
from rbs_core.model.errors import CannotStart
from rbs_core.process.configuration import tell

_ADMIN = Who("", [], None, "", anonymous=False)
_TIME = "%Y-%m-%d %H:%M:%S UTC"

backups = typer.Typer(help="Work with a running server's backups.", no_args_is_help=True)


@backups.command("list")
def list_backups(url: Url = "") -> None:
    """Print the backups, newest first. Exits with 1 if none are configured, or if the latest failed."""
    with client_for(_ADMIN, url, any_project(url)) as admin:
        listed = admin.list_backups()
    if listed.schedule is None:
        raise CannotStart("No backups are configured. Start the server with --backup-url.")
    for backup in listed.backups:
        print(f"{backup.name}  {backup.made_at:{_TIME}}  {backup.bytes:,} bytes")
    if not listed.backups and not listed.last_error:
        tell(f"There are no backups at {listed.schedule.location} yet.")
    tell(
        "A backup is being made."
        if listed.schedule.is_running
        else f"The next is due at {listed.schedule.next_at:{_TIME}}."
    )
    if listed.last_error:
        raise CannotStart(listed.last_error)


@backups.command("now")
def back_up_now(url: Url = "") -> None:
    """Make one more backup, and wait until it is checked. Exits with 1 if it fails, or lacks a file."""
    with client_for(_ADMIN, url, any_project(url)) as admin:
        admin.back_up()
        listed = admin.list_backups()
    if listed.backups:
        tell(f"Made the backup {listed.backups[0].name}, of {listed.backups[0].bytes:,} bytes.")
    if listed.last_error:
        raise CannotStart(listed.last_error)
