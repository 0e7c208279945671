"""Finds a project for a command that concerns the whole server, as every action needs one."""

import asyncio

import msgspec

from rbs_core.model.errors import CannotStart


class _Project(msgspec.Struct, rename="camel"):
    project_id: str


def any_project(url: str) -> str:
    """The server is asked for it, as the files may be elsewhere, be wrong, or name only new projects."""
    import aiohttp

    from rbs_core.sdk import RbsError, SettingsError

    try:
        return asyncio.run(_first_project(url))
    except (RbsError, SettingsError) as error:
        raise CannotStart(str(error)) from None
    except (aiohttp.ClientError, OSError, msgspec.DecodeError):
        raise CannotStart("Core does not answer. Is it running, and is --url right?") from None


async def _first_project(url: str) -> str:
    from rbs_core.sdk import Rbs

    rbs = Rbs(url, "none")
    async with rbs.admin() as admin, asyncio.timeout(rbs.options.timeout):
        answer = await admin.connection.open("GET", "/admin/projects", {}, {}, admin.token)
        return msgspec.json.decode(await answer.read(), type=dict[str, list[_Project]])["data"][0].project_id
