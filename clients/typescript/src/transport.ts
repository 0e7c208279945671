import { queryString, randomText, toJson } from "./encoding.js";
import { hasCode, RbsError } from "./errors.js";
import { type Http, jsonIn, type RetryOptions } from "./http.js";
import type { Session } from "./session.js";

// These are safe to repeat as they are. With an idempotency key, core would store each reply for a day.
const READS =
  /^([^.]+\.){2}get\.|^rbs\.core\.request\.(PING|DOCUMENT|(PROJECT|CONSISTENT|LIST|QUERY|COUNT|FILE|MY|GET)_)/;

export interface CallOptions extends RetryOptions {
  /** Makes a repeat of the call within 24 hours run once. The default is a new key, which covers the retries. */
  idempotencyKey?: string;
  /** Sends the action to this service alone. */
  targetServiceId?: string;
  relatedUserId?: string;
  culture?: string;
  platform?: string;
  /** Services get those that start with `x-`, and `Accept-Language`. */
  headers?: Record<string, string>;
}

/** What one receiver of an action answered. */
export interface Result<T = unknown> {
  serviceId: string;
  status: number;
  errorCode: string;
  errors: unknown[];
  response: T;
  headers: Record<string, string>;
}

type Reader<T> = (response: Response) => Promise<T>;

/** Sends actions as the user who is signed in. */
export class Transport {
  readonly http: Http;
  readonly session: Session;

  constructor(http: Http, session: Session) {
    this.http = http;
    this.session = session;
  }

  /** Sends an action and gives its response. A bare name in capitals stands for `rbs.core.request.NAME`. */
  async send<T>(action: string, payload?: unknown, options: CallOptions = {}, read?: Reader<T>): Promise<T> {
    return this.authorized(options, this.prepare(action, payload, options, read));
  }

  /** As `send`, but it gives null if what the action reads does not exist. */
  find<T>(action: string, payload: unknown, options?: CallOptions): Promise<T | null> {
    return this.send<T>(action, payload, options).catch((error) => {
      // Without a receiver, it is the route that was not found.
      if (hasCode(error, "NOT_FOUND") && error.serviceId) return null;
      throw error;
    });
  }

  /** Gives the function that makes one attempt at an action. Every attempt has the same idempotency key. */
  prepare<T>(action: string, payload: unknown, options: CallOptions, read: Reader<T> = responseIn) {
    const { signal, timeoutInMilliseconds, targetServiceId, relatedUserId, culture, platform } = options;
    const name = action.includes(".") ? action : `rbs.core.request.${action}`;
    const query = queryString({ targetServiceId, relatedUserId, culture, platform });
    const path = `/user/action/${this.http.options.projectId}/${encodeURIComponent(name)}${query}`;
    const body = toJson(payload ?? {});
    const idempotencyKey = options.idempotencyKey ?? (!READS.test(name) && randomText());
    const key = idempotencyKey && { "idempotency-key": idempotencyKey };
    return (token: string | undefined): Promise<T> => {
      const headers = { ...options.headers, ...key, ...authorization(token) };
      return this.http.request(path, { method: "POST", headers, body, signal, timeoutInMilliseconds }, read);
    };
  }

  /** Makes attempts with the user's token, which it refreshes if core refuses it. None goes out as another user. */
  authorized<T>(options: RetryOptions, attempt: (token: string | undefined) => Promise<T>): Promise<T> {
    const { session } = this;
    const userId = session.user?.userId;
    const currentToken = async () => {
      const token = userId && (await session.token(options.signal));
      session.checkUser(userId);
      return token;
    };
    return this.http.retrying(options, async () => {
      const token = await currentToken();
      try {
        return await attempt(token);
      } catch (error) {
        if (!token || !hasCode(error, "AUTH_FAILED") || error.serviceId) throw error;
        await session.refresh(token, options.signal);
        return attempt(await currentToken());
      }
    });
  }
}

export function authorization(token: string | undefined): Record<string, string> {
  return token ? { authorization: `Bearer ${token}` } : {};
}

export async function resultsIn<T>(response: Response): Promise<Result<T>[]> {
  // A service may answer a get with bytes, such as an image. Only the reply to a get has x-rbs-cache.
  const { headers, status } = response;
  if (headers.has("x-rbs-cache") && !headers.get("content-type")?.startsWith("application/json")) {
    return [{ serviceId: "", status, errorCode: "0", errors: [], response: (await response.blob()) as T, headers: {} }];
  }
  return jsonIn(response, Array.isArray);
}

export async function responseIn<T>(response: Response): Promise<T> {
  return responseOf(await resultsIn<T>(response), response.headers.get("x-request-id") ?? undefined);
}

/** The response of a request's one receiver, or null for an event. It throws if any receiver failed. */
export function responseOf<T>(results: Result<T>[], requestId?: string): T {
  const failed = results.find((result) => result.status >= 300);
  if (failed) {
    const { errorCode, errors, status, serviceId } = failed;
    const message = errors.map((error) => (typeof error === "string" ? error : JSON.stringify(error))).join("; ");
    throw new RbsError(errorCode, message || `${serviceId} failed`, { status, serviceId, requestId });
  }
  if (results.length > 1 && results.some((result) => result.status !== 202)) {
    throw new RbsError("NOT_ONE_RECEIVER", "several services answered; use callAll or targetServiceId", { requestId });
  }
  return (results[0]?.response ?? null) as T;
}
