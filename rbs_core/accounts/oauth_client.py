"""Speaks OAuth 2.0 to an identity provider: sends a browser there, and trades the code that it brings back."""

import asyncio
import base64
import hashlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, quote_plus, urlencode

from rbs_core.auth.id_tokens import verify_id_token
from rbs_core.auth.provider_users import ProviderUser, user_of
from rbs_core.config.template import IdentityProvider
from rbs_core.gateway.core import Core
from rbs_core.model.errors import AuthFailed, BadRequest
from rbs_core.model.jsontext import parse_json
from rbs_core.model.keys import derive_key

if TYPE_CHECKING:
    import aiohttp

MAX_ANSWER_BYTES = 256 << 10

# Of RFC 6749 and of GitHub. Any other text of a provider's may quote a secret, and stays out of the log.
_KNOWN_ERRORS = (
    *("invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type"),
    *("invalid_scope", "unsupported_response_type", "server_error", "temporarily_unavailable"),
    *("incorrect_client_credentials", "redirect_uri_mismatch", "bad_verification_code", "unverified_user_email"),
)


@dataclass(frozen=True)
class OauthLimits:
    """How long a provider has to answer each request."""

    answer_seconds: float = 10.0


class ProviderFailed(AuthFailed):
    """The provider did not vouch for a user. The message is for the operator, and holds no secret."""


class OauthClient:
    """One sign-in at one provider. Its nonce and its PKCE verifier derive from `seed`, a secret of this sign-in."""

    def __init__(self, core: Core, provider: IdentityProvider, callback_url: str, seed: bytes) -> None:
        self._core = core
        self._provider = provider
        self._callback_url = callback_url
        self._nonce = derive_key(seed, "nonce")[:16].hex()
        self._verifier = derive_key(seed, "code verifier")[:32].hex()

    def authorization_url(self, state: str) -> str:
        """Where the browser goes to sign in."""
        provider, url = self._provider, str(self._provider.authorization_url)
        query = {
            "response_type": "code",
            "client_id": provider.client_id,
            "redirect_uri": self._callback_url,
            "scope": " ".join(provider.scopes or ()),
            "state": state,
            "code_challenge": challenge_of(self._verifier),
            "code_challenge_method": "S256",
        }
        if provider.jwks_url:
            query["nonce"] = self._nonce
        return f"{url}{'&' if '?' in url else '?'}{urlencode(query)}"

    async def user_for(self, code: str) -> ProviderUser:
        """The user to whom the provider gave this code. Raises a Refusal."""
        tokens = await self._trade(code)
        if self._provider.jwks_url:
            return await self._from_id_token(_token_in(tokens, "id_token"))
        return await self._from_user_info(_token_in(tokens, "access_token"))

    async def _trade(self, code: str) -> dict[str, Any]:
        provider = self._provider
        client_id, secret = str(provider.client_id), str(provider.client_secret)
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "redirect_uri": self._callback_url,
            "code_verifier": self._verifier,
        }
        headers = {}
        # OpenID Connect's default is basic, and GitHub documents only post.
        if (provider.client_authentication or ("basic" if provider.jwks_url else "post")) == "basic":
            credentials = f"{quote_plus(client_id)}:{quote_plus(secret)}"
            headers["Authorization"] = f"Basic {base64.b64encode(credentials.encode()).decode()}"
        else:
            form |= {"client_id": client_id, "client_secret": secret}
        return await self._ask("tokenUrl", str(provider.token_url), headers, form)

    async def _from_id_token(self, token: str) -> ProviderUser:
        provider, claims = await verify_id_token(self._core, token, [self._provider])
        if claims.get("nonce") != self._nonce:
            raise ProviderFailed("the ID token lacks this sign-in's nonce")
        audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
        if provider.client_id not in audiences:
            raise ProviderFailed("the ID token is not for clientId")
        return user_of(provider, claims.get("sub"), claims)

    async def _from_user_info(self, access_token: str) -> ProviderUser:
        provider = self._provider
        info = await self._ask("userInfoUrl", str(provider.user_info_url), {"Authorization": f"Bearer {access_token}"})
        subject = info.get(str(provider.subject_field))
        # GitHub's ids are numbers.
        return user_of(provider, str(subject) if type(subject) is int else subject, info)

    async def _ask(
        self, name: str, url: str, headers: dict[str, str], form: dict[str, str] | None = None
    ) -> dict[str, Any]:
        import aiohttp

        headers = {**headers, "Accept": "application/json"}
        try:
            async with (
                asyncio.timeout(self._core.limits(OauthLimits).answer_seconds),
                self._core.http.session.request(
                    "POST" if form else "GET", url, headers=headers, data=form, allow_redirects=False
                ) as response,
            ):
                answer = _fields_in(await _read(name, response), response.content_type)
        except (aiohttp.ClientError, OSError) as error:
            raise ProviderFailed(f"{name} gave no answer ({type(error).__name__})") from None
        # GitHub's errors have the status 200.
        if response.status != 200 or not answer or answer.get("error"):
            raise ProviderFailed(f"{name} answered {response.status} with {describe_error(answer.get('error'))}")
        return answer


def challenge_of(verifier: str) -> str:
    """RFC 7636's S256."""
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


def describe_error(error: object) -> str:
    """A provider's `error`, fit for the log."""
    return f"the error {error}" if error in _KNOWN_ERRORS else "nothing that core can use"


async def _read(name: str, response: "aiohttp.ClientResponse") -> bytes:
    body = b""
    while part := await response.content.read(MAX_ANSWER_BYTES):
        body += part
        if len(body) > MAX_ANSWER_BYTES:
            raise ProviderFailed(f"{name} answered with more than {MAX_ANSWER_BYTES} bytes")
    return body


def _fields_in(body: bytes, content_type: str) -> dict[str, Any]:
    """Empty if the answer cannot be read."""
    if content_type == "application/x-www-form-urlencoded":
        return dict(parse_qsl(body.decode(errors="replace")))
    try:
        fields = parse_json(body)
    except BadRequest:
        return {}
    return fields if isinstance(fields, dict) else {}


def _token_in(answer: dict[str, Any], name: str) -> str:
    token = answer.get(name)
    if not (isinstance(token, str) and token and token.isascii() and token.isprintable()):
        raise ProviderFailed(f"tokenUrl gave no {name}")
    return token
