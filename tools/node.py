"""Runs a command with Node and the checkout's npm packages, and installs both on a machine that lacks them.

python -m tools.node biome check
"""

import fcntl
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

from tools.programs import TOOLS, find_program

CHECKOUT = TOOLS.parent
CLIENT = CHECKOUT / "clients" / "typescript"
MODULES = CHECKOUT / "node_modules"


def environment() -> dict[str, str]:
    """The variables under which `node`, `npm` and the packages' own commands are found."""
    folders = [str(MODULES / ".bin"), str(find_program("node").parent), os.environ["PATH"]]
    variables = os.environ | {"PATH": os.pathsep.join(folders)}
    _install_packages(variables)
    return variables


def run(*command: str | Path, cwd: Path = CHECKOUT, seconds: float = 300) -> str:
    """The command's standard output. If it fails, the error holds all that it printed."""
    variables = environment() | {"NO_COLOR": "1"}
    done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True, timeout=seconds)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def _install_packages(variables: dict[str, str]) -> None:
    workspaces = json.loads((CHECKOUT / "package.json").read_text())["workspaces"]
    declared = b"".join((CHECKOUT / folder / "package.json").read_bytes() for folder in (".", *workspaces))
    wanted, finished = hashlib.sha256(declared).hexdigest(), MODULES / ".installed"
    MODULES.mkdir(exist_ok=True)
    # Test workers arrive here together: one installs while the others wait.
    with (MODULES / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists() or finished.read_text() != wanted:
            print(f"Installing the npm packages into {MODULES}", file=sys.stderr)
            command = ["npm", "install", "--ignore-scripts", "--include=dev"]
            subprocess.run(command, cwd=CHECKOUT, env=variables, stdout=sys.stderr, check=True)
            finished.write_text(wanted)


if __name__ == "__main__":
    os.execvpe(sys.argv[1], sys.argv[1:], environment())
