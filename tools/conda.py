"""Installs one package from conda-forge into a folder: python -m tools.conda PACKAGE FOLDER"""

import asyncio
import os
import sys

import rattler


async def install(package: str, prefix: str) -> None:
    records = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
    # rattler's threads can abort an interpreter that is shutting down.
    os._exit(0)
