"""Finds Chromium for the tests, and installs it on a machine that lacks it."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Browser, Playwright, sync_playwright

from tools.programs import TOOLS

# Without these, Chromium calls its maker's hosts at every start.
OFFLINE_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)


def launch_chromium(playwright: Playwright, *flags: str) -> Browser:
    return playwright.chromium.launch(executable_path=find_chromium(playwright), args=[*OFFLINE_FLAGS, *flags])


def find_chromium(playwright: Playwright) -> Path:
    TOOLS.mkdir(exist_ok=True)
    # Test workers arrive here together. Even the search waits its turn: a half-installed Chromium is already on PATH.
    with (TOOLS / "browser-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if on_path := shutil.which("chromium") or shutil.which("chromium-browser"):
            return Path(on_path)
        if _is_root_on_debian():
            print("Chromium is not on PATH; installing Debian's", file=sys.stderr)
            _run("apt-get", "update", "--quiet")
            _run("apt-get", "install", "--quiet", "--yes", "--no-install-recommends", "chromium", "fonts-liberation")
            return Path("/usr/bin/chromium")
        own = Path(playwright.chromium.executable_path)
        if not own.exists():
            print("Chromium is not on PATH; installing Playwright's", file=sys.stderr)
            _run(sys.executable, "-m", "playwright", "install", "--no-shell", "chromium")
        return own


def _is_root_on_debian() -> bool:
    """Not on Ubuntu, whose package only installs a snap."""
    release = Path("/etc/os-release")
    return os.geteuid() == 0 and release.exists() and "ID=debian" in release.read_text().splitlines()


def _run(*command: str) -> None:
    subprocess.run(command, check=True, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})


if __name__ == "__main__":
    with sync_playwright() as started:
        print(find_chromium(started))
