/** The entry point under Node, which has no WebSocket before version 22, and where a process may serve many users. */
import { setMaxListeners } from "node:events";
import NodeWebSocket from "ws";
import { Batches } from "./batches.js";
import { assembleClient, type createClient as createBrowserClient } from "./client.js";
import { Http } from "./http.js";
import { withUploadProgress } from "./node-uploads.js";

export * from "./index.js";

export const createClient: typeof createBrowserClient = (options) => {
  const http = new Http({
    ...options,
    fetch: withUploadProgress(options.fetch),
    WebSocket: options.WebSocket ?? (NodeWebSocket as unknown as typeof WebSocket),
    loginStorage: options.loginStorage ?? null,
  });
  // Every call and watch listens for it, which Node would take for a leak.
  setMaxListeners(0, http.closed);
  return assembleClient(http, Batches);
};
