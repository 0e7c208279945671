"""`rbs-core reload`."""

import asyncio

import msgspec

from rbs_core.cli.callers import Url
from rbs_core.model.errors import CannotStart


def reload(url: Url = "") -> None:
    """Have every process of a running server reload its configuration. Exits with 1 unless all do."""
    import aiohttp

    from rbs_core.sdk import RbsError, SettingsError

    try:
        print(asyncio.run(_reload(url)))
    except RbsError as error:
        raise CannotStart(f"Cannot reload: {error.message}") from None
    except SettingsError as error:
        raise CannotStart(str(error)) from None
    except (aiohttp.ClientError, OSError, msgspec.DecodeError):
        raise CannotStart("Cannot reload: core does not answer. Is it running, and is --url right?") from None


class _Project(msgspec.Struct, rename="camel"):
    project_id: str


async def _reload(url: str) -> str:
    from rbs_core.sdk import Rbs

    async with Rbs(url, await _any_project(url), retries=0).admin() as admin:
        await admin.send("rbs.admin.request.RELOAD")
    async with Rbs(url, await _any_project(url)).admin() as admin:
        processes = (await admin.send("rbs.admin.request.CONFIGURATION_STATUS"))["processes"]
    return "\n".join(f"{process['name']} serves version {process['version']}." for process in processes)


async def _any_project(url: str) -> str:
    """An action needs a project. The server is asked for one, as the files may be wrong or name only new ones."""
    from rbs_core.sdk import Rbs

    rbs = Rbs(url, "none")
    async with rbs.admin() as admin, asyncio.timeout(rbs.options.timeout):
        answer = await admin.connection.open("GET", "/admin/projects", {}, {}, admin.token)
        return msgspec.json.decode(await answer.read(), type=dict[str, list[_Project]])["data"][0].project_id
