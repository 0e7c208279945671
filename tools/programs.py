"""Finds the programs that the tests run, and installs them from conda-forge on a machine that lacks them."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).resolve().parent.parent / ".tools"
PACKAGES = {
    "mongod": "mongodb=8.0",
    "redis-server": "redis-server",
    "garage": "garage",
    "node": "nodejs=22",
    "nginx": "nginx",
}


def find_program(name: str) -> Path:
    if on_path := shutil.which(name):
        return Path(on_path)
    prefix = TOOLS / name
    finished = prefix / "installed"
    TOOLS.mkdir(exist_ok=True)
    # Test workers arrive here together: one installs while the others wait.
    with (TOOLS / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists() or finished.read_text() != PACKAGES[name]:
            print(f"{name} is not on PATH; installing it from conda-forge into {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            subprocess.run([sys.executable, "-m", "tools.conda", PACKAGES[name], prefix], cwd=TOOLS.parent, check=True)
            finished.write_text(PACKAGES[name])
    return prefix / "bin" / name


if __name__ == "__main__":
    for program in PACKAGES:
        print(find_program(program))
