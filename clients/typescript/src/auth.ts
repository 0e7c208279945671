import { type Abortable, unlessAborted } from "./abort.js";
import type { CoreActions } from "./core-actions.js";
import { queryString } from "./encoding.js";
import { hasCode } from "./errors.js";
import { beginRedirect, endRedirect } from "./redirects.js";
import { fetchTokens, type Tokens, type User } from "./session.js";
import { Transport } from "./transport.js";

type SignIn = Required<CoreActions["rbs.core.request.SIGN_IN"]["input"]>;

/** A mailed code or a password, with `otp` if the account has a second factor. */
export type Credentials = Partial<Pick<SignIn, "otp">> &
  (
    | (Pick<SignIn, "email" | "code"> & Partial<Pick<SignIn, "newPassword">>)
    | Pick<SignIn, "email" | "password">
    | Pick<SignIn, "username" | "password">
  );

/** The user who has just signed in, and whether that made their account. */
export type SignedIn = User & { readonly created: boolean };

export interface RedirectOptions extends Abortable {
  /** One of the template's `redirectUrls`. The default is this page, without its query and fragment. */
  redirectUrl?: string;
  /** Opens the provider's page. The default is to go there in this tab. */
  open?: (url: string) => void;
}

/** Signs users in and out. */
export interface Auth {
  /** Who is signed in. A stored login shows at once, also offline. */
  readonly user: User | null;
  /** Hears of each later sign-in, sign-out and change of roles or claims, in any tab. Gives the undo. */
  onChange(listener: (user: User | null) => void): () => void;
  /** Mails a code, for `signIn` or for a change of the account's email. */
  sendCode(email: string, options?: Abortable): Promise<void>;
  /** If a code makes a new account, an anonymous user keeps their id and so their documents. */
  signIn(credentials: Credentials, options?: Abortable): Promise<SignedIn>;
  /** Makes an account with no email. An anonymous user keeps their id and so their documents. */
  signUp(credentials: Pick<SignIn, "username" | "password">, options?: Abortable): Promise<SignedIn>;
  /** Gives whoever is signed in already, or else a new anonymous user. So it is safe to call at every start. */
  signInAnonymously(options?: Abortable): Promise<User>;
  signInWithCustomToken(customToken: string, options?: Abortable): Promise<User>;
  signInWithIdToken(idToken: string, options?: Abortable): Promise<User>;
  /** Leaves for an identity provider's pages. The page at `redirectUrl` then calls `finishRedirect`. */
  signInWithRedirect(providerId: string, options?: RedirectOptions): Promise<void>;
  /** Signs in if `url`, by default this page's, is the way back from a provider. Otherwise it gives null. */
  finishRedirect(options?: Abortable & { url?: string }): Promise<SignedIn | null>;
  /** Signs out in every tab, also offline. With `everywhere` it needs the server, and ends all the user's logins. */
  signOut(options?: Abortable & { everywhere?: boolean }): Promise<void>;
  /** Fetches the user's present roles and claims. Tokens are refreshed without it. */
  refresh(options?: Abortable): Promise<User | null>;
  /** A current access token, for calls that do not go through this client. */
  accessToken(options?: Abortable): Promise<string | undefined>;
}

export function createAuth(transport: Transport): Auth {
  const { http, session } = transport;

  /**
   * Signing up ends an anonymous login. The lock keeps a refresh from taking that for a sign-out, before the new
   * login has arrived.
   */
  function exclusively<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
    return unlessAborted(session.exclusively(work), signal);
  }

  /** For a call that needs no token. If the one that it had turns out to have ended, it goes without. */
  function evenIfLoginEnded<T>(call: () => Promise<T>): Promise<T> {
    return call().catch((error) => {
      if (!hasCode(error, "AUTH_FAILED")) throw error;
      return call();
    });
  }

  /** It is sent once, as a repeat would find its code spent or its username taken. */
  async function signInBy(action: string, payload: object, { signal }: Abortable = {}): Promise<SignedIn> {
    const send = transport.prepare<Tokens & { created: boolean }>(action, payload, { signal });
    const attempt = (token?: string) =>
      exclusively(signal, async () => {
        const login = await send(token);
        return { ...adopt(login), created: login.created };
      });
    return evenIfLoginEnded(() =>
      session.user?.anonymous ? transport.authorized({ signal, retries: 0 }, attempt) : attempt(),
    );
  }

  function adopt(tokens: Tokens): User {
    session.set(tokens);
    return session.user as User;
  }

  async function signInWithCustomToken(customToken: string, { signal }: Abortable = {}): Promise<User> {
    const path = `auth${queryString({ customToken })}`;
    return adopt(await http.retrying({ signal }, () => fetchTokens(http, path, { signal })));
  }

  return {
    get user() {
      return session.user;
    },
    onChange: (listener) => session.changes.add((user) => listener(user)),
    async sendCode(email, { signal } = {}) {
      await evenIfLoginEnded(() => transport.send("SEND_CODE", { email }, { signal, retries: 0 }));
    },
    signIn: (credentials, options) => signInBy("SIGN_IN", credentials, options),
    signUp: (credentials, options) => signInBy("SIGN_UP", credentials, options),
    signInAnonymously({ signal } = {}) {
      const path = `anonymous-auth${queryString({ projectId: http.options.projectId })}`;
      const attempt = async () => session.user ?? adopt(await fetchTokens(http, path, { signal }));
      return http.retrying({ signal }, () => exclusively(signal, attempt));
    },
    signInWithCustomToken,
    async signInWithIdToken(idToken, { signal } = {}) {
      const send = transport.prepare<{ customToken: string }>("EXCHANGE_ID_TOKEN", { idToken }, { signal });
      const { customToken } = await http.retrying({ signal }, () => send(undefined));
      return signInWithCustomToken(customToken, { signal });
    },
    signInWithRedirect: (providerId, options) => beginRedirect(transport, providerId, options),
    async finishRedirect(options) {
      const proof = endRedirect(transport, options?.url);
      return proof && signInBy("SIGN_IN", proof, options);
    },
    async signOut({ everywhere, signal } = {}) {
      if (everywhere) {
        await transport.send("LOGOUT_USER", { allTokens: true }, { signal });
        session.set(undefined);
      } else if (session.user) {
        const ending = new Transport(http, session.detached());
        session.set(undefined);
        // The tokens are not stored for a later try, as the device's next user would find them.
        await ending.send("LOGOUT_USER", {}, { signal, retries: 0, timeoutInMilliseconds: 5000 }).catch(() => {
          ending.send("LOGOUT_USER", {}, { retries: Infinity }).catch(() => {});
        });
      }
    },
    async refresh({ signal } = {}) {
      await http.retrying({ signal }, () => session.refresh(undefined, signal));
      return session.user;
    },
    accessToken: (options) => session.token(options?.signal),
  };
}
