/** The client's methods that write. */
import { type Abortable, abortError, unlessAborted } from "../abort.js";
import { toJson } from "../encoding.js";
import type { RbsError } from "../errors.js";
import type { AnyData } from "../schema.js";
import type { DeleteOptions, WriteOptions } from "./api.js";
import type { Engine } from "./engine.js";
import { newName, normalized } from "./paths.js";

export function createWrites(engine: Engine) {
  /** Whatever goes wrong becomes a rejection, which an app that has `onWriteError` need not catch. */
  function writing<T>(signal: AbortSignal | undefined, start: () => Promise<T>): Promise<T> {
    const result = new Promise<T>((resolve, reject) => {
      for (const each of [signal, engine.closed]) if (each?.aborted) throw abortError(each);
      start().then(resolve, (error: RbsError) => {
        if (engine.heard.has(error) || error.code === "ABORTED") result.catch(() => {});
        reject(error);
      });
    });
    return result;
  }

  function put(path: string, data: AnyData | undefined, { signal, whileConnected, ...options }: WriteOptions = {}) {
    return writing(signal, () => {
      const payload = withPath(copyOf({ ...options, path, data }));
      return whileConnected
        ? unlessAborted(engine.ties.add(payload, signal), signal)
        : engine.enqueue("PUT_DOCUMENT", payload, signal);
    });
  }

  return {
    put,
    add(collection: string, data: AnyData, options?: WriteOptions) {
      const path = `${normalized(collection)}/${newName()}`;
      return Object.assign(put(path, data, options), { path });
    },
    update: (path: string, update: AnyData, options?: WriteOptions) =>
      put(path, undefined, { ifExists: true, ...options, update }),
    increment: (path: string, increment: AnyData, options?: WriteOptions) =>
      put(path, undefined, { ...options, increment }),
    delete: (path: string, { signal, ...options }: DeleteOptions = {}) =>
      writing(signal, () =>
        engine.enqueue("DELETE_DOCUMENT", copyOf({ ...options, path: normalized(path) }), signal).then(nothing),
      ),
    deleteCollection: (path: string, { signal }: Abortable = {}) =>
      writing(signal, () =>
        engine.enqueue("DELETE_COLLECTION", { collectionPath: normalized(path) }, signal).then(nothing),
      ),
    batch: (writes: AnyData[], { signal }: Abortable = {}) =>
      writing(signal, () => {
        const copies = copyOf(writes);
        for (const write of copies) {
          if (write.put) withPath(write.put);
          if (write.delete) write.delete.path = normalized(write.delete.path);
        }
        return engine.enqueue("WRITE_BATCH", { writes: copies }, signal).then((response) => response.data);
      }),
  };
}

/** A value as the server will read it, which later changes to the original do not reach. */
export function copyOf<T>(value: T): T {
  return JSON.parse(toJson(value));
}

/** Names a put's new documents here, as the write has to show before the server could. */
function withPath(put: AnyData): AnyData {
  const names = normalized(put.path).split("/");
  put.path = names.map((name, place) => (name === "{auto}" && place % 2 === 0 ? newName() : name)).join("/");
  return put;
}

function nothing(): void {}
