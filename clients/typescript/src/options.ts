import type { OfflineStorage } from "./sync/store.js";

/** The part of `localStorage` that a login needs. */
export type LoginStorage = Pick<Storage, "getItem" | "setItem" | "removeItem">;

export interface ClientOptions {
  /** Where the server is, such as `https://api.example.com`. */
  url: string;
  projectId: string;
  /** Where the login is kept. The default is `localStorage` in a browser. With `null`, or in Node, it is in memory. */
  loginStorage?: LoginStorage | null;
  /** How often a call is repeated after a temporary failure. The default is 4. */
  retries?: number;
  /** How long one attempt may take. The default is 30,000. Files have no such limit. */
  timeoutInMilliseconds?: number;
  /** `offlineStorage()` from `@rbs-core/client/offline`: watched documents and waiting writes then outlast a reload. */
  offline?: OfflineStorage;
  /** Without offline storage, how long writes wait for a server that cannot be reached. The default is 60,000. */
  writeTimeoutInMilliseconds?: number;
  fetch?: typeof fetch;
  WebSocket?: typeof WebSocket;
}
