"""`rbs-core reload`."""

from rbs_core.cli.callers import Url
from rbs_core.cli.server_projects import any_project
from rbs_core.model.errors import CannotStart


def reload(url: Url = "") -> None:
    """Have every process of a running server reload its configuration. Exits with 1 unless all do."""
    from rbs_core.sdk import Rbs, RbsError

    try:
        with Rbs(url, any_project(url), retries=0).admin().blocking() as admin:
            admin.send("rbs.admin.request.RELOAD")
        with Rbs(url, any_project(url)).admin().blocking() as admin:
            processes = admin.send("rbs.admin.request.CONFIGURATION_STATUS")["processes"]
    except RbsError as error:
        raise CannotStart(f"Cannot reload: {error.message}") from None
    except CannotStart as error:
        raise CannotStart(f"Cannot reload: {error}") from None
    for process in processes:
        print(f"{process['name']} serves version {process['version']}.")
