"""The arguments that several commands take."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import typer

from rbs_core.model.errors import BadRequest, CannotStart
from rbs_core.model.jsontext import parse_payload
from rbs_core.model.settings import Overrides

ConfigurationFolder = Annotated[
    Path, typer.Argument(metavar="DIR", help="The folder of project templates and service manifests.")
]
Data = Annotated[Path, typer.Option(envvar="RBS_DATA", help="Where an embedded server keeps all.")]
MongoUrl = Annotated[str, typer.Option(envvar="RBS_MONGO_URL", help="A replica set and database, for a cluster.")]
RedisUrl = Annotated[str, typer.Option(envvar="RBS_REDIS_URL", help="The cluster's Redis.")]
FilesUrl = Annotated[
    str,
    typer.Option(envvar="RBS_FILES_URL", help="Where the bytes of files are: file:///folder or s3://bucket/prefix."),
]
TakeOver = Annotated[
    bool, typer.Option("--take-over", envvar="RBS_TAKE_OVER", help="Use a location that belongs to another store.")
]


@dataclass(frozen=True)
class Invocation:
    """What every command finds in `context.obj`."""

    # As the process inherited it, without .env.
    environment: Mapping[str, str] = field(repr=False)
    overrides: Overrides


def json_argument(text: str, name: str) -> Any:
    """`-` reads standard input."""
    try:
        return parse_payload(sys.stdin.buffer.read() if text == "-" else os.fsencode(text))
    except BadRequest as error:
        raise CannotStart(f"{name} is {error}. In a shell, put it in single quotes.") from None
