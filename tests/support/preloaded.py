"""What the fork server does once, and every process that it forks would otherwise do again."""

import gc
from importlib import import_module

import typer

for module in ("cli", "process.server", "process.supervisor", "sdk.client", "storage.cluster", "storage.embedded"):
    import_module(f"rbs_core.{module}")


def _do_nothing(port: int = 0):
    pass


# Typer imports its validators when it first parses a command line.
_commands = typer.Typer()
_commands.command()(_do_nothing)
_commands([], standalone_mode=False)

# Otherwise each collection in a child would write to these objects, and so copy their pages.
gc.freeze()
