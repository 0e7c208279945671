"""Finds out who sent a request, from the token of a user, a service or the admin."""

import hmac
import warnings

from rbs_core.auth.jwts import check_has_begun, check_unexpired, unverified_claims, verified_claims
from rbs_core.auth.logouts import Logouts
from rbs_core.auth.user_tokens import UserTokens, VerifiedToken
from rbs_core.gateway.core import Core
from rbs_core.model.caller import THE_ADMIN, Caller
from rbs_core.model.errors import AuthFailed
from rbs_core.model.recently_used import RecentlyUsed
from rbs_core.model.request import Request
from rbs_core.project.project import Project

MAX_REMEMBERED_TOKEN_BYTES = 4 << 20

# The protocol allows a service a key of 16 bytes, of which PyJWT would warn at every token.
warnings.filterwarnings("ignore", message="The HMAC key is")


class Authenticator:
    """Checks tokens, and remembers their signatures so that most calls need no cryptography."""

    def __init__(self, core: Core) -> None:
        self._tokens = core.get(UserTokens)
        self._logouts = core.get(Logouts)
        self._admin_token = core.settings.admin_token
        self._now = core.now
        # Only the signature is remembered: expiry and logouts are checked each time.
        # Each entry holds the compiled project that it was checked against, as a reload may change a service's key.
        self._verified: RecentlyUsed[str, tuple[Project, str, VerifiedToken, int]] = RecentlyUsed(
            MAX_REMEMBERED_TOKEN_BYTES, size_of=lambda entry: entry[3]
        )

    def forget(self) -> None:
        """Drops the remembered tokens, and with them the projects that a reload has replaced."""
        self._verified.clear()

    def project_id_in(self, token: str) -> str:
        """The project that a token says it is for, before it is checked."""
        if remembered := self._verified.get(token):
            return remembered[0].id
        project_id = unverified_claims(token).get("projectId")
        return project_id if isinstance(project_id, str) else ""

    async def identify(self, project: Project, request: Request) -> Caller:
        """The caller of a request, whose token must be of the kind that its route takes."""
        route, token = request.route, request.token
        if route == "admin":
            return self.admin(token)
        remembered = self._verified.get(token)
        if remembered and remembered[0] is project and remembered[1] == route:
            verified = remembered[2]
        else:
            verified = self._verify(project, route, token)
        check_unexpired(verified.expires_at, self._now())
        return await self._logouts.check(project.id, verified.caller) if route == "user" else verified.caller

    def _verify(self, project: Project, route: str, token: str) -> VerifiedToken:
        if route == "user":
            verified = self._tokens.verify("access", project.id, token)
        else:
            verified = _verify_service_token(project, token, self._now())
        self._verified.put(token, (project, route, verified, len(token)))
        return verified

    def admin(self, token: str) -> Caller:
        """Refuses all but the admin token."""
        if not self._admin_token:
            raise AuthFailed("the admin route is closed; set RBS_ADMIN_TOKEN to open it")
        if not hmac.compare_digest(token.encode(), self._admin_token):
            raise AuthFailed("the token is not the admin token" if token else "the token is missing")
        return THE_ADMIN


def _verify_service_token(project: Project, token: str, now: int) -> VerifiedToken:
    expected = "token of a service that is installed in this project"
    identity = unverified_claims(token).get("identity")
    service = project.services.get(identity) if isinstance(identity, str) else None
    if service is None:
        raise AuthFailed(f"the token is not a valid {expected}")
    claims = verified_claims(token, [service.manifest.secret_key.encode()], expected)
    # What core sends to a service is signed with the same key, and has an `aud`.
    if claims.get("projectId") != project.id or "aud" in claims:
        raise AuthFailed(f"the token is not a valid {expected}")
    check_has_begun(claims, now)
    return VerifiedToken(Caller("service", service.id), claims["exp"])
