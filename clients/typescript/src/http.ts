import { type Abortable, abortError, backoff, onAbort, sleep } from "./abort.js";
import { badRequest, isTemporary, RbsError } from "./errors.js";
import { LONGEST_RETRY_AFTER_SECONDS } from "./limits.js";
import type { ClientOptions } from "./options.js";
import type { OnProgress } from "./progress.js";

export interface RetryOptions extends Abortable {
  /** How often the call is repeated after a temporary failure, in place of the client's setting. */
  retries?: number;
  /** How long one attempt may take, in place of the client's setting. */
  timeoutInMilliseconds?: number;
}

/** Parts the options of the call itself from the rest. Those go to core, which refuses a misspelt one. */
export function splitOptions<T extends RetryOptions>({ signal, retries, timeoutInMilliseconds, ...rest }: T) {
  return [rest, { signal, retries, timeoutInMilliseconds }] as const;
}

export interface HttpRequest extends RequestInit {
  signal?: AbortSignal;
  /** 0 for no limit. */
  timeoutInMilliseconds?: number;
  fetch?: typeof fetch;
  /** For the `fetch` of the entry point under Node. A browser's ignores it. */
  onProgress?: OnProgress;
}

/** HTTP to one server: time limits, retries, and an `RbsError` for whatever goes wrong. It knows no token. */
export class Http {
  readonly url: string;
  readonly options: ClientOptions;
  readonly #closing = new AbortController();
  /** Aborts when the client is closed. */
  readonly closed = this.#closing.signal;

  constructor(options: ClientOptions) {
    if (!/^https?:\/\/./.test(options.url) || !options.projectId) {
      throw badRequest("a client needs a projectId and an http:// or https:// url");
    }
    this.options = options;
    this.url = options.url.replace(/\/+$/, "");
  }

  close(): void {
    this.#closing.abort(new RbsError("ABORTED", "the client is closed"));
  }

  /** Runs the work with a signal that aborts with the caller's, when the client closes, or after the time given. */
  async abortable<T>(
    signal: AbortSignal | undefined,
    work: (signal: AbortSignal) => Promise<T>,
    milliseconds = 0,
  ): Promise<T> {
    const controller = new AbortController();
    const undos = [signal, this.closed].map((each) => onAbort(each, () => controller.abort(abortError(each))));
    // A timer for a time beyond 31 bits, such as Infinity, would fire at once.
    const isLimited = milliseconds > 0 && milliseconds < 2 ** 31;
    const timer = isLimited ? setTimeout(() => controller.abort(this.#unreachable("in time")), milliseconds) : 0;
    try {
      controller.signal.throwIfAborted();
      return await work(controller.signal);
    } finally {
      clearTimeout(timer);
      for (const undo of undos) undo();
    }
  }

  /** One attempt. `read` gets a response that is a success, and its time counts towards the limit. */
  request<T>(path: string, request: HttpRequest, read: (response: Response) => Promise<T>): Promise<T> {
    const {
      fetch: send = this.options.fetch ?? fetch,
      timeoutInMilliseconds = this.options.timeoutInMilliseconds ?? 30_000,
      ...init
    } = request;
    const attempt = async (signal: AbortSignal) => {
      checkHeaders(init.headers);
      try {
        const response = await send(this.url + path, { ...init, signal });
        if (!response.ok) throw await refusalIn(response);
        return await read(response);
      } catch (error) {
        if (signal.aborted) throw abortError(signal);
        throw error instanceof RbsError ? error : this.#unreachable("at all", error);
      }
    };
    return this.abortable(request.signal, attempt, timeoutInMilliseconds);
  }

  async retrying<T>({ retries, signal }: RetryOptions, attempt: () => Promise<T>): Promise<T> {
    for (let failures = 0; ; failures++) {
      try {
        return await attempt();
      } catch (error) {
        if (!isTemporary(error) || failures >= (retries ?? this.options.retries ?? 4)) throw error;
        const seconds = error.retryAfterInSeconds ?? 0;
        if (seconds > LONGEST_RETRY_AFTER_SECONDS) throw error;
        await this.abortable(signal, (either) => sleep(seconds * 1000 + backoff(failures), either));
      }
    }
  }

  #unreachable(how: string, cause?: unknown): RbsError {
    return new RbsError("NETWORK", `${this.url} did not answer ${how}`, { temporary: true, cause });
  }
}

/** `fetch` would report a header that it cannot send just as it does a network failure. */
function checkHeaders(headers: HeadersInit | undefined): void {
  try {
    new Headers(headers);
  } catch (cause) {
    throw badRequest("a header is not valid", cause);
  }
}

/** The JSON of a reply from core. `isExpected` tells it from that of a proxy, or of a network's sign-in page. */
export async function jsonIn<T>(response: Response, isExpected: (body: T) => unknown): Promise<T> {
  const text = await response.text();
  try {
    const body = JSON.parse(text);
    if (isExpected(body)) return body;
  } catch {
    // Reported below, as is JSON of another shape.
  }
  const { status } = response;
  throw new RbsError("HTTP_ERROR", `the answer (${status}) is not rbs-core's; check the URL and its proxy`, {
    status,
    temporary: response.ok || status >= 500 || status === 408 || status === 429,
    retryAfterInSeconds: retryAfterIn(response),
  });
}

interface Refusal {
  errorCode: string;
  message: string;
  requestId: string;
  retryable?: false;
}

async function refusalIn(response: Response): Promise<RbsError> {
  const { errorCode, message, requestId, retryable } = await jsonIn<Refusal>(response, (body) => body.errorCode);
  return new RbsError(errorCode, message, {
    status: response.status,
    requestId,
    temporary: retryable ?? ["UNAVAILABLE", "IN_PROGRESS", "RATE_LIMITED", "TOO_SLOW"].includes(errorCode),
    retryAfterInSeconds: retryAfterIn(response),
  });
}

function retryAfterIn(response: Response): number | undefined {
  return Number(response.headers.get("retry-after")) || undefined;
}
