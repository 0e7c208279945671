/** The `./offline` entry point: watched documents and waiting writes, kept in IndexedDB. */
import { Batches } from "./batches.js";
import { IndexedDbStore } from "./offline/store.js";
import type { OfflineStorage } from "./sync/store.js";

export interface OfflineOptions {
  /** About how much the stored documents of one user may take. The default is 50 MB. Waiting writes do not count. */
  maxBytes?: number;
}

/** The value for `createClient`'s `offline` option. */
export function offlineStorage({ maxBytes = 50_000_000 }: OfflineOptions = {}): OfflineStorage {
  return { Batches, open: (partition, engine) => new IndexedDbStore(partition, engine, maxBytes) };
}
