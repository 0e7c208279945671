import { createAuth } from "./auth.js";
import { Http } from "./http.js";
import type { ClientOptions } from "./options.js";
import { Session } from "./session.js";
import { type CallOptions, Transport } from "./transport.js";

/** Makes a client for one project. It opens no connection until it is used. */
export function createClient(options: ClientOptions) {
  const http = new Http(options);
  const transport = new Transport(http, new Session(http, options.loginStorage));
  return {
    auth: createAuth(transport),
    call: <T>(action: string, payload?: unknown, options?: CallOptions) => transport.send<T>(action, payload, options),
    /** Aborts every call and closes every watch. The login stays stored. */
    close: () => http.close(),
  };
}

export type Client = ReturnType<typeof createClient>;
