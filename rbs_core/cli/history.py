"""The commands `history` and `rewind`."""

import json
import re
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from typer import Argument, Option

from rbs_core.cli.callers import ProjectId, Url, Who, client_for
from rbs_core.model.errors import CannotStart, counted, quoted
from rbs_core.process.configuration import tell

if TYPE_CHECKING:
    from rbs_core.sdk.history import PastChange, Rewound

_ADMIN = Who("", [], None, "", anonymous=False)
_SHOWN_DATA_LENGTH = 100

_SECONDS_IN = {
    name: seconds
    for seconds, names in {
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86_400: "d day days",
        604_800: "w week weeks",
    }.items()
    for name in names.split()
}
_SPAN = re.compile(r"(\d+(?:\.\d+)?|an?\s)\s*([a-z]+)\s*", re.ASCII)


def history(
    path: Annotated[str, Argument(help="A document, which may have been deleted.")],
    limit: Annotated[int, Option(min=0, help="The most changes to print. 0 prints all.")] = 20,
    as_json: Annotated[bool, Option("--json", help="Print each change whole, as a line of JSON.")] = False,
    url: Url = "",
    project: ProjectId = "",
) -> None:
    """Print a document's changes, newest first."""
    with client_for(_ADMIN, url, project) as admin:
        changes, count = admin.history(path), 0
        for change in islice(changes, limit or None):
            print(json.dumps(msgspec.to_builtins(change)) if as_json else _line_of(change), flush=True)
            count += 1
        if count == 0:
            tell("The history holds no change of this document.")
        elif next(changes, None):
            tell("There are older changes. --limit 0 prints all.")
        changes.close()


def rewind(
    path: Annotated[str, Argument(help="A document, a collection or /. All that is beneath it is rewound too.")],
    to: Annotated[str, Option(metavar="TIME", help='Such as "10 minutes ago", or 2026-05-01T09:30:00Z.')],
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what it would do.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    url: Url = "",
    project: ProjectId = "",
) -> None:
    """Give documents back what they had at an earlier time. It shows what it will do, and asks first."""
    moment = parse_moment(to, datetime.now(UTC))
    with client_for(_ADMIN, url, project) as admin:
        planned = admin.rewind(path, moment, dry_run=True)
        print(f"Rewinding {path} to {_text_of(moment)} ({moment.astimezone():%Y-%m-%d %H:%M:%S %Z} here) would:")
        print(*_plan_lines(planned), sep="\n", flush=True)
        if not (planned.restored or planned.deleted):
            print("There is nothing to rewind.")
            return
        if dry_run:
            return
        if not yes:
            typer.confirm("Rewind?", abort=True)
        # A millisecond earlier, as changes made at the very time stay.
        began_at = datetime.now(UTC) - timedelta(milliseconds=1)
        tell(f"To undo this, rewind the same path --to {_text_of(began_at)}")
        done = admin.rewind(path, moment)
    print(f"Restored {done.restored:,}, deleted {done.deleted:,} and skipped {done.skipped:,}.")


def parse_moment(text: str, now: datetime) -> datetime:
    """A span such as "1 hour 30 minutes ago", or an ISO 8601 time, which without a zone is local. It gives UTC."""
    words = text.strip().lower()
    try:
        if words.endswith("ago"):
            return now - _parse_span(words.removesuffix("ago"))
        return datetime.fromisoformat(words.upper()).astimezone(UTC)
    except (ValueError, OverflowError, KeyError):
        raise CannotStart(
            f'--to {quoted(text)} is not a time. Write one such as "10 minutes ago" or {_text_of(now)}.'
        ) from None


def _parse_span(text: str) -> timedelta:
    if not text or _SPAN.sub("", text):
        raise ValueError("not a span of time")
    parts = ((1 if count.startswith("a") else float(count), _SECONDS_IN[unit]) for count, unit in _SPAN.findall(text))
    return timedelta(seconds=sum(count * seconds for count, seconds in parts))


def _text_of(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _plan_lines(planned: "Rewound") -> list[str]:
    restored, deleted, skipped = (
        counted(each, "document") for each in (planned.restored, planned.deleted, planned.skipped)
    )
    lines = [f"  restore {restored}", f"  delete {deleted} created since then"]
    if planned.skipped:
        lines.append(f"  skip {skipped} whose account, socket, deadline or file has gone")
    return lines


def _line_of(change: "PastChange") -> str:
    author = change.changed_by
    who = " ".join(dict.fromkeys(filter(None, (author.identity, author.user_id)))) if author else "core"
    parts = [_text_of(change.changed_at), change.type, f"by {who}{' (rewind)' if change.rewind else ''}"]
    if change.data is not None:
        data = json.dumps(change.data, ensure_ascii=False)
        parts.append(data if len(data) <= _SHOWN_DATA_LENGTH else f"{data[:_SHOWN_DATA_LENGTH]}...")
    if change.file:
        parts.append(f"file {json.dumps(change.file.name, ensure_ascii=False)}")
    # Users' text must not reach the terminal as control characters.
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in "  ".join(parts))
