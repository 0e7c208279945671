/** The entry point under Node, which has no WebSocket before version 22, and where a process may serve many users. */
import NodeWebSocket from "ws";
import { createClient as createBrowserClient } from "./client.js";
import { withUploadProgress } from "./node-uploads.js";

export * from "./index.js";

export const createClient: typeof createBrowserClient = (options) =>
  createBrowserClient({
    ...options,
    fetch: withUploadProgress(options.fetch),
    WebSocket: options.WebSocket ?? (NodeWebSocket as unknown as typeof WebSocket),
    loginStorage: options.loginStorage ?? null,
  });
