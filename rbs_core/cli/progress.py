"""Shows how far a long command has come."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rbs_core.process.configuration import tell

_SECONDS_BETWEEN_LINES = 5


@contextmanager
def progress(doing: str, total: int | None, rows_between_lines: int = 100_000) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and elsewhere a line now and then."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console, done = Console(stderr=True), 0
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=total)

        def advance(rows: int) -> None:
            nonlocal done
            bar.advance(task, rows)
            if not console.is_terminal and (
                not done or done // rows_between_lines < (done + rows) // rows_between_lines
            ):
                tell(f"{doing}: {done + rows:,}{f' of about {total:,}' if total else ''} rows")
            done += rows

        yield advance


@contextmanager
def transfer_progress(doing: str) -> Iterator[Callable[[int, int | None], None]]:
    """As `progress`, for bytes. It is told how many are done, and of how many."""
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

    console, next_line_at = Console(stderr=True), 0.0
    columns = (*Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=None)

        def show(done: int, total: int | None) -> None:
            nonlocal next_line_at
            bar.update(task, completed=done, total=total)
            if not console.is_terminal and time.monotonic() >= next_line_at:
                tell(f"{doing}: {done:,}{f' of {total:,}' if total else ''} bytes")
                next_line_at = time.monotonic() + _SECONDS_BETWEEN_LINES

        yield show
