import argparse
import asyncio
import secrets
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import msgspec

from torture.checker import PROMISES, check
from torture.history import History
from torture.plan import RATES, Plan
from torture.run import torture
from torture.sabotage import SABOTAGES

_EXAMPLES = 3


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m torture", description="Checks the promises of docs/operations/reliability-testing.md."
    )
    parser.add_argument("mode", nargs="?", choices=list(RATES), help="default: one after the other")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(1_000_000), help="default: a random one")
    parser.add_argument("--seconds", type=float, default=Plan.seconds, help="each fault comes at least once")
    parser.add_argument("--sabotage", choices=list(SABOTAGES), help="break this promise on purpose")
    parser.add_argument("--no-mount", action="store_true", help="fill the disk by a file size limit, not a tmpfs")
    options = parser.parse_args()
    # As after Ctrl-C, the tmpfs is then unmounted.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    plans = [
        Plan(mode, options.seed, options.seconds, options.sabotage, may_mount=not options.no_mount)
        for mode in ([options.mode] if options.mode else RATES)
    ]
    return max(map(run, plans))


def run(plan: Plan) -> int:
    """Gives the exit status."""
    folder, history = Path(tempfile.mkdtemp(prefix="rbs-torture-")), History()
    asyncio.run(torture(plan, folder, history, lambda line: print(line, flush=True)))
    broken = check(history)
    print(report(history, broken))
    if broken:
        (folder / "history.json").write_bytes(msgspec.json.encode(history))
        print(f"The history and the logs are in {folder}")
    else:
        shutil.rmtree(folder)
    return 1 if broken else 0


def report(history: History, broken: dict[str, list[str]]) -> str:
    operations = history.operations()
    unanswered = len({write.op for write in history.writes if not write.is_acknowledged})
    frames = sum(len(watch.frames) for watch in history.watches)
    lines = [
        f"{len(history.faults)} faults injected, {sum(operations.values())} operations checked",
        "  " + ", ".join(f"{count} {kind}" for kind, count in operations.items()),
        f"  {unanswered} writes, batches and increments were never acknowledged",
        f"  {len(history.changes)} changes arrived, and {frames} documents in {len(history.watches)} watches",
    ]
    for name in PROMISES:
        violations = broken.get(name, [])
        lines.append(f"{name}: BROKEN {len(violations)} times" if violations else f"{name}: kept")
        lines += [f"  {violation}" for violation in violations[:_EXAMPLES]]
    return "\n".join(lines)


if __name__ == "__main__":
    sys.exit(main())
