"""What the auth package adds to the server."""

from rbs_core.auth.actions import generate_custom_token, logout_user
from rbs_core.auth.authenticator import Authenticator
from rbs_core.auth.key_sets import KeySetLimits, KeySets
from rbs_core.auth.login_generation import LOGIN_GENERATION, end_logins_on_import, login_generation
from rbs_core.auth.logouts import LOGOUTS, Logouts
from rbs_core.auth.migrations import MIGRATIONS
from rbs_core.auth.sign_in import SIGN_IN_ROUTES
from rbs_core.auth.user_tokens import UserTokens
from rbs_core.concurrency.periodic import PeriodicTask
from rbs_core.coordination.broadcast_log import POLL_SECONDS
from rbs_core.gateway import protocols
from rbs_core.gateway.core import Component, Core
from rbs_core.gateway.features import Feature
from rbs_core.project.project import Project


async def _start(core: Core) -> None:
    core.get(UserTokens).generation = await login_generation(core.store)
    await core.get(Logouts).broadcast_log.start()


async def _prepare(core: Core, project: Project) -> None:
    if project.template.identity_providers:
        await core.http.prepare()


FEATURE = Feature(
    actions=[generate_custom_token, logout_user],
    routes=SIGN_IN_ROUTES,
    tables=[LOGOUTS, LOGIN_GENERATION],
    migrations=MIGRATIONS,
    components=[
        Component(UserTokens, lambda core: UserTokens(core.secrets, core.now)),
        Component(Logouts, lambda core: Logouts(core.store)),
        Component(KeySets, lambda core: KeySets(core.http, core.limits(KeySetLimits))),
        Component(Authenticator, Authenticator),
        Component(protocols.Authenticator, lambda core: core.get(Authenticator)),
        Component(protocols.Logins, lambda core: core.get(Logouts)),
    ],
    tasks=[PeriodicTask(lambda core: core.get(Logouts).broadcast_log.poll(), every_seconds=POLL_SECONDS)],
    on_start=_start,
    before_reload=_prepare,
    on_reload=lambda core: core.get(Authenticator).forget(),
    on_restore=end_logins_on_import,
)
