import { unlessAborted } from "./abort.js";
import { queryString, tokenPayload } from "./encoding.js";
import { hasCode, isTemporary, notSignedIn, userChanged } from "./errors.js";
import { type Http, type HttpRequest, jsonIn } from "./http.js";
import { LONGEST_LOCK_WAIT_MILLISECONDS, REFRESH_AFTER } from "./limits.js";
import { Listeners } from "./listeners.js";
import type { LoginStorage } from "./options.js";

export interface User {
  readonly userId: string;
  readonly anonymous: boolean;
  readonly roles: readonly string[];
  /** An account's claims include its `email` and `username`. */
  readonly claims: Readonly<Record<string, unknown>>;
}

export interface Tokens {
  accessToken: string;
  refreshToken: string;
}

interface StoredLogin extends Tokens {
  /** By the device's clock. Only differences of it are used, so that clock may be wrong. */
  receivedAt: number;
}

interface Login extends StoredLogin {
  payload: User & { loginId: string; iat: number; exp: number };
}

/** Who is signed in. It keeps the login, shares it with other tabs, and refreshes it when it is used. */
export class Session {
  /** Names this server and project in the browser's storage. */
  readonly key: string;
  /** The same object until something in it changes. */
  user: User | null = null;
  /** Hears of a new user, of new roles or claims, and of a new login of the same user. */
  readonly changes = new Listeners<[user: User | null, previous: User | null]>();
  readonly #http: Http;
  #storage: LoginStorage | null | undefined;
  #login: Login | undefined;
  #refreshing: Promise<void> | undefined;
  #lastTurn: Promise<unknown> = Promise.resolve();

  constructor(http: Http, storage: LoginStorage | null | undefined) {
    this.#http = http;
    this.key = `rbs:${http.url}:${http.options.projectId}`;
    try {
      this.#storage = storage === undefined ? globalThis.localStorage : storage;
    } catch {
      // The browser blocks storage, so the login lasts as long as the page.
    }
    if (!this.#storage) return;
    this.#load();
    // A page that comes back from the browser's back-forward cache has missed its storage events.
    for (const event of ["storage", "pageshow"]) {
      globalThis.addEventListener?.(event, () => this.#load(), { signal: http.closed });
    }
  }

  /** Throws if a call began as a user who is not the one signed in. */
  checkUser(userId: string | undefined): void {
    if (!userId || this.user?.userId === userId) return;
    throw this.user ? userChanged() : notSignedIn();
  }

  /** An access token, refreshed first if it is old. Undefined if nobody is signed in. */
  async token(signal?: AbortSignal): Promise<string | undefined> {
    const login = this.#login;
    if (login && isOld(login)) {
      await this.refresh(login.accessToken, signal).catch((error) => {
        // The old token may still be good.
        if (!isTemporary(error)) throw error;
      });
    }
    return this.#login?.accessToken;
  }

  /** Replaces that access token, unless another call or tab has. It signs out only if core says the login is over. */
  async refresh(accessToken = this.#login?.accessToken, signal?: AbortSignal): Promise<void> {
    this.#refreshing ??= this.exclusively(() => this.#refresh(accessToken)).finally(() => {
      this.#refreshing = undefined;
    });
    await unlessAborted(this.#refreshing, signal);
  }

  /** Signs in with these tokens, or out with none, in every tab. */
  set(tokens: Tokens | undefined): void {
    const login = tokens && {
      accessToken: tokens.accessToken,
      refreshToken: tokens.refreshToken,
      receivedAt: Date.now(),
    };
    try {
      if (login) this.#storage?.setItem(this.key, JSON.stringify(login));
      else this.#storage?.removeItem(this.key);
    } catch {
      // The storage is full. This login goes on in memory, and an earlier one must not come back after a reload.
      this.#storage?.removeItem(this.key);
      this.#storage = null;
    }
    this.#adopt(login);
  }

  /** A copy in memory, with which a login that this session has forgotten can still be ended. */
  detached(): Session {
    const copy = new Session(this.#http, null);
    copy.#adopt(this.#login);
    return copy;
  }

  /** Runs the work while no tab refreshes or signs in. Where there are no Web Locks, that holds for this tab only. */
  exclusively<T>(work: () => Promise<T>): Promise<T> {
    const turn = this.#lastTurn.then(async () => {
      let result: Promise<T> | undefined;
      const start = () => {
        this.#load();
        result = work();
        return result;
      };
      // A tab that is suspended while it holds the lock must not stop the others for good.
      const signal = AbortSignal.timeout(LONGEST_LOCK_WAIT_MILLISECONDS);
      await globalThis.navigator?.locks?.request(this.key, { signal }, start).catch(() => {});
      return result ?? start();
    });
    this.#lastTurn = turn.catch(() => {});
    return turn;
  }

  async #refresh(accessToken: string | undefined): Promise<void> {
    const login = this.#login;
    if (!login || login.accessToken !== accessToken) return;
    const path = `auth-refresh${queryString({ refreshToken: login.refreshToken })}`;
    const tokens = await fetchTokens(this.#http, path).catch((error) => {
      if (!hasCode(error, "AUTH_FAILED")) throw error;
      return undefined;
    });
    // The user may have signed out, or in again, meanwhile.
    if (this.#load()?.payload.loginId === login.payload.loginId) this.set(tokens);
  }

  #load(): Login | undefined {
    if (this.#storage) {
      try {
        this.#adopt(JSON.parse(this.#storage.getItem(this.key) ?? "null"));
      } catch {
        this.#adopt(undefined);
      }
    }
    return this.#login;
  }

  #adopt(stored: StoredLogin | undefined): void {
    const before = this.#login;
    this.#login = stored ? { ...stored, payload: tokenPayload(stored.accessToken) } : undefined;
    const user = userOf(this.#login);
    const previous = this.user;
    const isSameLogin = before?.payload.loginId === this.#login?.payload.loginId;
    if (isSameLogin && JSON.stringify(user) === JSON.stringify(previous)) return;
    this.user = user;
    this.changes.emit(user, previous);
  }
}

/** One attempt at one of the routes under /public/ that answer a token pair. */
export function fetchTokens(http: Http, path: string, request: HttpRequest = {}): Promise<Tokens> {
  return http.request(`/public/${path}`, request, (response) => jsonIn<Tokens>(response, (body) => body.accessToken));
}

function isOld({ receivedAt, payload }: Login): boolean {
  const age = Date.now() - receivedAt;
  return age < 0 || age > (payload.exp - payload.iat) * 1000 * REFRESH_AFTER;
}

function userOf(login: Login | undefined): User | null {
  if (!login) return null;
  const { userId, anonymous, roles, claims } = login.payload;
  return { userId, anonymous, roles, claims };
}
