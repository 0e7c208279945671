import type { Abortable } from "./abort.js";
import { queryString } from "./encoding.js";
import { fetchTokens, type User } from "./session.js";
import { Transport } from "./transport.js";

/** Signs users in and out. */
export function createAuth({ http, session }: Transport) {
  async function signInAt(path: string, { signal }: Abortable = {}): Promise<User> {
    session.set(await http.retrying({ signal }, () => fetchTokens(http, path, { signal })));
    return session.user as User;
  }

  return {
    get user(): User | null {
      return session.user;
    },
    onChange: (listener: (user: User | null) => void) => session.changes.add(listener),
    signInAnonymously: (options?: Abortable) =>
      signInAt(`anonymous-auth${queryString({ projectId: http.options.projectId })}`, options),
    signInWithCustomToken: (customToken: string, options?: Abortable) =>
      signInAt(`auth${queryString({ customToken })}`, options),
    async signOut(): Promise<void> {
      const ending = new Transport(http, session.detached());
      session.set(undefined);
      await ending.send("LOGOUT_USER");
    },
  };
}
