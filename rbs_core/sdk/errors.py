class SettingsError(ValueError):
    """A setting is missing or wrong. The message says which."""


class OutboxFull(Exception):
    """Core cannot take the event now, and it was not kept."""


class Abandoned(Exception):
    """Core has given up on this attempt at a change. The change is delivered again."""


class RbsError(Exception):
    """A refusal by core, or a failure in an element, which has a `service_id`."""

    def __init__(self, message: str, status: int, code: str, *, service_id: str = "", request_id: str = "") -> None:
        super().__init__(f"{status} {code}: {message}")
        self.message = message
        self.status = status
        self.code = code
        self.service_id = service_id
        self.request_id = request_id


class BadRequest(RbsError):
    pass


class AuthFailed(RbsError):
    pass


class AccessDenied(RbsError):
    """By the access rules."""


class PermissionDenied(RbsError):
    pass


class WrongCredentials(RbsError):
    """The name, password, code or second factor is wrong. Core does not say which."""


class OtpNeeded(RbsError):
    """The credentials are right. Sign in again with them and `otp`."""


class AccountDisabled(RbsError):
    pass


class RecentLoginNeeded(RbsError):
    """The user must sign in again before they change their account."""


class NotFound(RbsError):
    pass


class Conflict(RbsError):
    pass


class InvalidDocument(RbsError):
    pass


class RateLimited(RbsError):
    # In seconds.
    retry_after = 1


class Unavailable(RbsError):
    """Core or the service could not be reached in time. The action may have taken effect."""

    # False if a repeat would fail alike, as a query that core stopped at its time limit would.
    retryable = True


class ServiceError(RbsError):
    """A service's own failure, with its own status and code."""


_BY_CODE: dict[str, type[RbsError]] = {
    "BAD_REQUEST": BadRequest,
    "TOO_LARGE": BadRequest,
    "AUTH_FAILED": AuthFailed,
    "ACCESS_DENIED": AccessDenied,
    "PERMISSION_DENIED": PermissionDenied,
    "NOT_FOUND": NotFound,
    "CONFLICT": Conflict,
    "INVALID_DOCUMENT": InvalidDocument,
    "RATE_LIMITED": RateLimited,
    "UNAVAILABLE": Unavailable,
    "IN_PROGRESS": Unavailable,
    "BAD_GATEWAY": Unavailable,
    "TIMEOUT": Unavailable,
}
# A service that signs users in may use these codes too, and its failure is a ServiceError.
_REFUSALS_BY_CODE: dict[str, type[RbsError]] = {
    "WRONG_CREDENTIALS": WrongCredentials,
    "OTP_NEEDED": OtpNeeded,
    "ACCOUNT_DISABLED": AccountDisabled,
    "RECENT_LOGIN_NEEDED": RecentLoginNeeded,
}


def error_for(message: str, status: int, code: str, *, service_id: str = "", request_id: str = "") -> RbsError:
    kind = _BY_CODE.get(code, ServiceError if service_id else _REFUSALS_BY_CODE.get(code, RbsError))
    return kind(message, status, code, service_id=service_id, request_id=request_id)
