"""The rbs-core command. Each of its commands has a file."""

import io
import os
import sys
from typing import Any, cast

import typer
from typer.core import TyperGroup

from rbs_core.cli.accounts import accounts
from rbs_core.cli.backup import export, import_
from rbs_core.cli.backups import backups
from rbs_core.cli.check import check
from rbs_core.cli.dev import dev
from rbs_core.cli.dump import dump
from rbs_core.cli.explain import explain
from rbs_core.cli.files import download, upload
from rbs_core.cli.history import history, rewind
from rbs_core.cli.init import init
from rbs_core.cli.load import load
from rbs_core.cli.manifests import manifests
from rbs_core.cli.new_service import new_service
from rbs_core.cli.openapi import openapi
from rbs_core.cli.options import Invocation
from rbs_core.cli.project_types import types
from rbs_core.cli.reload import reload
from rbs_core.cli.send import send
from rbs_core.cli.serve import serve
from rbs_core.cli.token import token
from rbs_core.model.errors import CannotStart
from rbs_core.model.settings import Overrides
from rbs_core.process.configuration import tell
from rbs_core.process.environment import injected_by_kubernetes, with_dotenv
from rbs_core.process.variable_names import WITHOUT_FLAGS, refuse_misspelt_names

# Typer's own tracebacks can show local variables, and with them secrets.
commands = typer.Typer(
    help="A self-hosted backend for apps.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for command in (
    serve,
    check,
    reload,
    init,
    new_service,
    manifests,
    dev,
    send,
    upload,
    download,
    load,
    dump,
    history,
    rewind,
    token,
    explain,
    openapi,
    types,
    export,
):
    commands.command()(command)
commands.command("import")(import_)
commands.add_typer(accounts, name="accounts")
commands.add_typer(backups, name="backups")


@commands.callback()
def check_variables(context: typer.Context) -> None:
    """A server minds every setting. Any other command minds only its own flags, as the rest cannot mislead it."""
    by_name = cast(TyperGroup, context.command).commands
    variables = {name: _variables_of(command) for name, command in by_name.items()}
    known = {*WITHOUT_FLAGS, *(variable for of_one in variables.values() for variable in of_one)}
    invoked = context.invoked_subcommand or ""
    refuse_misspelt_names(with_dotenv(os.environ), known, minded=known if invoked == "serve" else variables[invoked])


def _variables_of(command: Any) -> list[str]:
    """Those of its flags, and of its subcommands' flags."""
    own = [flag.envvar for flag in command.params if isinstance(flag.envvar, str)]
    subcommands = command.commands.values() if isinstance(command, TyperGroup) else []
    return own + [variable for each in subcommands for variable in _variables_of(each)]


def main(overrides: Overrides | None = None) -> None:
    for name in injected_by_kubernetes(os.environ):
        del os.environ[name]
    inherited = dict(os.environ)
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    try:
        for name, value in with_dotenv(inherited).items():
            if name.startswith("RBS_") and not inherited.get(name):
                os.environb[name.encode()] = value.encode()
        commands(prog_name="rbs-core", obj=Invocation(inherited, overrides or Overrides()))
    except CannotStart as error:
        tell(str(error))
        sys.exit(1)
