import argparse
import secrets
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import uvloop

from torture.checker import check
from torture.history import History
from torture.plan import RATES, Plan
from torture.run import torture
from torture.sabotage import SABOTAGES
from torture.schedule import UnknownFault
from torture.summary import Summary, report

# Each deployment is checked alone, so memory stays bounded and time grows only with the number of faults.
_FAULTS_FOR_A_DEPLOYMENT = 50

say = partial(print, flush=True)


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    # A shell's background job starts with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # As after Ctrl-C, the tmpfs is then unmounted.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    plan = partial(
        Plan,
        seed=options.seed,
        seconds=options.seconds,
        count=options.faults,
        sabotage=options.sabotage,
        faults=options.only,
        hold_seconds=options.hold_seconds,
        recovery_seconds=Plan.recovery_seconds * options.patience,
        arrival_seconds=Plan.arrival_seconds * options.patience,
        election_seconds=options.election_seconds,
        may_mount=not options.no_mount,
        load=options.load,
        patience=options.patience,
    )
    try:
        return max(run(plan(mode), options.per_deployment) for mode in ([options.mode] if options.mode else RATES))
    except UnknownFault as error:
        parser.error(str(error))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def run(plan: Plan, per_deployment: int) -> int:
    """Stops at the first deployment that breaks a promise. Gives the exit status."""
    summary = Summary(plan)
    if plan.patience != 1:
        say(f"The time limits are widened to {plan.recovery_seconds:g} s and {plan.arrival_seconds:g} s.")
    for part in _parts(plan, per_deployment):
        _run_a_deployment(part, summary)
        if summary.broken:
            break
    say(summary.line())
    return 1 if summary.broken else 0


def _parts(plan: Plan, size: int) -> Iterator[Plan]:
    if plan.count is None:
        yield plan
        return
    for number, done in enumerate(range(0, plan.count, size)):
        yield replace(plan, seed=plan.seed + number, count=min(size, plan.count - done))


def _run_a_deployment(plan: Plan, summary: Summary) -> None:
    folder, history, is_clean = Path(tempfile.mkdtemp(prefix="rbs-torture-")), History(), False
    try:
        kinds = uvloop.run(torture(plan, folder, history, say))
        broken = check(history)
        say(report(history, broken))
        summary.add(plan.seed, kinds, history, list(broken))
        is_clean = not broken
    finally:
        if is_clean or not any(folder.rglob("*.log")):
            shutil.rmtree(folder)
        else:
            (folder / "history.json").write_bytes(msgspec.json.encode(history))
            say(f"The history and the logs are in {folder}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m torture", description="Checks the promises of docs/operations/reliability-testing.md."
    )
    add = parser.add_argument
    add("mode", nargs="?", choices=list(RATES), help="default: one after the other")
    add("--seed", type=int, default=secrets.randbelow(1_000_000), help="default: a random one")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--seconds", type=float, default=Plan.seconds, help="each fault comes at least once")
    length.add_argument("--faults", type=_count, metavar="N", help="inject so many in each mode")
    add("--per-deployment", type=_count, default=_FAULTS_FOR_A_DEPLOYMENT, metavar="N", help="of --faults")
    add("--only", action="append", metavar="KIND", help="inject only this kind of fault; may be repeated")
    add("--hold-seconds", type=_positive, default=Plan.hold_seconds, help="the longest that a fault is kept")
    add("--election-seconds", type=_positive, default=Plan.election_seconds, help="MongoDB's election timeout")
    add("--load", type=_positive, default=Plan.load, help="the share of the full rate of operations")
    add("--patience", type=_positive, default=Plan.patience, help="widen the time limits by this factor")
    add("--sabotage", choices=list(SABOTAGES), help="break this promise on purpose")
    add("--no-mount", action="store_true", help="fill the disk by a file size limit, not a tmpfs")
    return parser


def _positive(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
