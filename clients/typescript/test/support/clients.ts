import { inject, onTestFinished } from "vitest";
import { type ClientOptions, createClient, type LoginStorage } from "../../src/node.js";
import type { ServerAddress } from "./server.js";

export const sharedServer = inject("server");

/** A client of the shared server, unless `url` names another. It is closed when the test ends. */
export function newClient(projectId: string, options: Partial<ClientOptions> = {}) {
  const client = createClient({ url: sharedServer.url, projectId, ...options });
  onTestFinished(() => client.close());
  return client;
}

/** Sends an action as the admin, without the client. A bare name is one of core's requests. */
// biome-ignore lint/suspicious/noExplicitAny: a test says what it expects of the response
export async function admin<T = any>(
  projectId: string,
  action: string,
  payload: unknown = {},
  server: ServerAddress = sharedServer,
): Promise<T> {
  const name = action.includes(".") ? action : `rbs.core.request.${action}`;
  const reply = await fetch(`${server.url}/admin/action/${projectId}/${name}`, {
    method: "POST",
    headers: { authorization: server.adminToken },
    body: JSON.stringify(payload),
  });
  const body = await reply.json();
  if (!reply.ok || body[0]?.status >= 300) throw new Error(`${name} failed: ${JSON.stringify(body)}`);
  return body[0]?.response;
}

/** Stands for one browser's `localStorage`. Clients that share it are tabs, or the same page after a reload. */
export function memoryStorage(): LoginStorage & { items: Map<string, string> } {
  const items = new Map<string, string>();
  return {
    items,
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => void items.set(key, value),
    removeItem: (key) => void items.delete(key),
  };
}
