import { randomUUID } from "node:crypto";
import { vi } from "vitest";
import type { ClientOptions, CollectionWatch, Doc, Observable } from "../../src/index.js";
import { admin, newClient } from "./clients.js";
import { Network } from "./network.js";

/** A signed-in client of the project `sync` on a network of its own, and a collection that no other test uses. */
export async function newUser(options: Partial<ClientOptions> = {}) {
  const network = new Network();
  const rbs = newClient("sync", { ...network.options, ...options });
  const { userId } = await rbs.auth.signInAnonymously();
  const root: string = `/open/${randomUUID()}`;
  return { rbs, network, userId, root, items: `${root}/items` };
}

export function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  return vi.waitFor(check, { timeout: 15_000, interval: 10 });
}

/** Puts a document as someone else. */
export function put(path: string, data: object, options: object = {}): Promise<Doc> {
  return admin("sync", "PUT_DOCUMENT", { path, data, ...options });
}

/** Makes the documents d0, d1 and so on, each with its number as `n`. */
export async function fill(collection: string, count: number): Promise<void> {
  const writes = Array.from({ length: count }, (_, n) => ({ put: { path: `${collection}/d${n}`, data: { n } } }));
  while (writes.length) await admin("sync", "WRITE_BATCH", { writes: writes.splice(0, 100) });
}

/** What the server's own query gives. */
export async function serverResult(path: string, query: object = {}): Promise<Doc[]> {
  return (await admin("sync", "QUERY_DOCUMENTS", { path, ...query })).data;
}

export function namesIn(watch: CollectionWatch): string[] {
  return watch.current.documents.map((document) => document._documentKey);
}

/** A growing list of all that a screen would have shown, without repeats. */
export function record<State, Shown>(source: Observable<State>, show: (state: State) => Shown): Shown[] {
  const shown = [show(source.current)];
  source.subscribe((state) => {
    if (JSON.stringify(show(state)) !== JSON.stringify(shown.at(-1))) shown.push(show(state));
  });
  return shown;
}

/** Numbers from 0 up to 1 that are the same for the same seed, by Park and Miller's generator. */
export function seeded(seed: number) {
  let state = seed * 7919;
  const next = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  return { next, pick: <T>(choices: readonly T[]) => choices[Math.floor(next() * choices.length)] as T };
}
