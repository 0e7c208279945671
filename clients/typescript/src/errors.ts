/** The codes that core and the client give. A service may give any other. */
export type ErrorCode =
  | "BAD_REQUEST"
  | "AUTH_FAILED"
  | "ACCESS_DENIED"
  | "PERMISSION_DENIED"
  | "WRONG_CREDENTIALS"
  | "OTP_NEEDED"
  | "ACCOUNT_DISABLED"
  | "RECENT_LOGIN_NEEDED"
  | "UNKNOWN_PROJECT"
  | "NO_RECEIVER"
  | "NOT_FOUND"
  | "CONFLICT"
  | "IN_PROGRESS"
  | "KEY_REUSED"
  | "TOO_LARGE"
  | "INVALID_DOCUMENT"
  | "INVALID_IMAGE"
  | "RATE_LIMITED"
  | "INTERNAL_ERROR"
  | "UNAVAILABLE"
  | "BAD_GATEWAY"
  | "TIMEOUT"
  | "SERVICE_ERROR"
  // The client's own.
  | "NETWORK"
  | "HTTP_ERROR"
  | "ABORTED"
  | "USER_CHANGED"
  | "ANSWER_LOST"
  | "NOT_ONE_RECEIVER"
  | "UNSUPPORTED"
  | "PROVIDER_REFUSED"
  | (string & {});

/** Every failure of the client. Tell them apart by `code`; the message is for developers. */
export class RbsError extends Error {
  override readonly name = "RbsError";
  readonly code: ErrorCode;
  /** The HTTP status, or 0 if the error arose in the client. */
  readonly status: number = 0;
  /** Whether core could not be reached, or asked for a later try. The call may have taken effect already. */
  readonly temporary: boolean = false;
  /** Finds the call in the server's log. */
  declare readonly requestId?: string;
  /** The receiver that failed, which may be `rbs.core`. A refusal has none. */
  declare readonly serviceId?: string;
  /** How long the server asked the caller to wait. */
  declare readonly retryAfterInSeconds?: number;

  constructor(code: ErrorCode, message: string, details?: Partial<Omit<RbsError, "code" | "message" | "name">>) {
    super(message);
    this.code = code;
    Object.assign(this, details);
  }
}

export function badRequest(message: string, cause?: unknown): RbsError {
  return new RbsError("BAD_REQUEST", message, { cause });
}

export function notSignedIn(): RbsError {
  return new RbsError("AUTH_FAILED", "nobody is signed in, or the login has ended", { status: 401 });
}

export function userChanged(): RbsError {
  return new RbsError("USER_CHANGED", "the user has signed out");
}

export function hasCode(error: unknown, code: ErrorCode): error is RbsError {
  return error instanceof RbsError && error.code === code;
}

export function isTemporary(error: unknown): error is RbsError {
  return error instanceof RbsError && error.temporary;
}
