"""The admin's actions that reload the configuration, and ask which one is served."""

from typing import Annotated

from msgspec import Meta, Struct

from rbs_core.admin.reloads import Reloads
from rbs_core.gateway.actions import Payload, action
from rbs_core.gateway.core import Core
from rbs_core.model.action import ADMIN
from rbs_core.model.clock import iso_time
from rbs_core.model.errors import BadRequest, Unavailable
from rbs_core.project.call import Call

Version = Annotated[str, Meta(description="A digest of the configuration folder and the parameters.")]
LoadedAt = Annotated[str, Meta(description="When the process began to serve it, as an RFC 3339 time.")]


class Reload(Payload):
    """It has no fields."""


@action(
    f"{ADMIN}.request.RELOAD",
    writes=True,
    ignores_retry_headers=True,
    errors=[
        (BadRequest, "The folder of the process that got the call has errors, which the message lists."),
        (Unavailable, "Another process failed to reload, or was silent for 10 s. The message names it."),
    ],
)
async def reload(core: Core, call: Call, payload: Reload) -> None:
    """Has every process load its own configuration folder again, and answers 204 once all serve it."""
    await core.get(Reloads).reload_all()


class GetConfigurationStatus(Payload):
    """It has no fields."""


class ProcessStatus(Struct, rename="camel"):
    """The configuration that one process serves."""

    name: Annotated[str, Meta(description="Its host's name and its process id, such as web-1:42.")]
    version: Version
    loaded_at: LoadedAt
    error: Annotated[str | None, Meta(description="Why its last reload failed, or null if that succeeded.")]


class ConfigurationStatus(Struct, rename="camel"):
    """The configuration of the process that answers, and that of each process."""

    version: Version
    loaded_at: LoadedAt
    processes: Annotated[list[ProcessStatus], Meta(description="Every process of the deployment, by name.")]


@action(f"{ADMIN}.request.CONFIGURATION_STATUS")
async def get_configuration_status(core: Core, call: Call, payload: GetConfigurationStatus) -> ConfigurationStatus:
    """Answers which version of the configuration each process serves, and since when."""
    reloads = core.get(Reloads)
    own = reloads.own()
    processes = [
        ProcessStatus(process.name, process.version, iso_time(process.loaded_at), process.error or None)
        for process in sorted([own, *await reloads.others()], key=lambda process: process.name)
    ]
    return ConfigurationStatus(own.version, iso_time(own.loaded_at), processes)
