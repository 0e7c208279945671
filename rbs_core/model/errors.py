"""What can go wrong with a call, as the caller sees it."""


class CallError(Exception):
    """Its message goes to the caller, so it names the cause and holds nothing private."""

    status: int
    code: str
    # True for a 503 that a repeat would only meet again.
    is_lasting = False


class Refusal(CallError):
    """Ends the call with an HTTP error."""


class Failure(CallError):
    """Stands in one receiver's element of an HTTP 200."""


class BadRequest(Refusal):
    status, code = 400, "BAD_REQUEST"


class AuthFailed(Refusal):
    status, code = 401, "AUTH_FAILED"


class AccessDenied(Refusal):
    status, code = 403, "ACCESS_DENIED"


class PermissionDenied(Refusal):
    status, code = 403, "PERMISSION_DENIED"


class WrongCredentials(Refusal):
    """It never says which part was wrong, nor whether there is such an account."""

    status, code = 403, "WRONG_CREDENTIALS"

    def __init__(self) -> None:
        super().__init__("the credentials are wrong, or have expired or been used")


class OtpNeeded(Refusal):
    status, code = 403, "OTP_NEEDED"

    def __init__(self) -> None:
        super().__init__("this account has a second factor; send its code, or a recovery code, as otp")


class AccountDisabled(Refusal):
    status, code = 403, "ACCOUNT_DISABLED"

    def __init__(self) -> None:
        super().__init__("the account is disabled")


class RecentLoginNeeded(Refusal):
    status, code = 403, "RECENT_LOGIN_NEEDED"


class UnknownProject(Refusal):
    status, code = 404, "UNKNOWN_PROJECT"


class NoReceiver(Refusal):
    status, code = 404, "NO_RECEIVER"


class NoRoute(Refusal):
    status, code = 404, "NOT_FOUND"


class MethodNotAllowed(Refusal):
    status, code = 405, "METHOD_NOT_ALLOWED"

    def __init__(self, method: str, allowed: str) -> None:
        super().__init__(f"{method} is not allowed here; use {allowed}")
        self.allowed = allowed


class TooSlow(Refusal):
    status, code = 408, "TOO_SLOW"


class InProgress(Refusal):
    status, code = 409, "IN_PROGRESS"


class KeyReused(Refusal):
    status, code = 422, "KEY_REUSED"


class TooLarge(Refusal):
    status, code = 413, "TOO_LARGE"


class RateLimited(Refusal):
    status, code = 429, "RATE_LIMITED"

    def __init__(self, message: str, retry_after_seconds: int) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class InternalError(Refusal):
    status, code = 500, "INTERNAL_ERROR"

    def __init__(self) -> None:
        super().__init__("the server failed; its log has the cause under this request id")


class Unavailable(Refusal):
    """The action may or may not have taken effect."""

    status, code = 503, "UNAVAILABLE"


class Overloaded(Unavailable):
    """A bound was reached or a breaker is open, and the action certainly did nothing."""


class NeedsOperator(Overloaded):
    """The call did nothing, and will fail again until an index or a setting is added. Clients do not repeat it."""

    is_lasting = True


class NotFound(Failure):
    status, code = 404, "NOT_FOUND"


class Conflict(Failure):
    status, code = 409, "CONFLICT"


class InvalidDocument(Failure):
    status, code = 422, "INVALID_DOCUMENT"


class BadGateway(Failure):
    status, code = 502, "BAD_GATEWAY"


class NotReached(BadGateway):
    """The service certainly did not get the call."""


class TimedOut(Failure):
    status, code = 504, "TIMEOUT"


class CannotStart(Exception):
    """Stops a command. Its message tells the operator what to do."""


class InvalidConfiguration(CannotStart):
    """A configuration folder has errors, or its ruleTests fail. Each fault names its file."""

    def __init__(self, summary: str, faults: list[str]) -> None:
        super().__init__(summary)
        self.faults = faults


def counted(count: int, noun: str) -> str:
    """As in "1 file" and "2,000 files", for a message."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str, limit: int = 200) -> str:
    """Someone's text, fit for a message: short, and with control characters escaped."""
    return repr(text if len(text) <= limit else text[:limit] + "...")
