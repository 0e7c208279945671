/** What the client asks of offline storage. The `./offline` entry point provides it. */
import type { Doc } from "../documents.js";
import type { AnyData, AnyValue } from "../schema.js";
import type { Engine } from "./engine.js";
import type { Selection } from "./selection.js";
import type { QueuedWrite } from "./write.js";

export interface OfflineStorage {
  /** Opens the data of one user of one project on one server. */
  open(partition: string, listener: StoreListener): UserStore;
}

export interface StoreListener {
  /** Hears of the writes that were stored already, and of those that other tabs add or change. */
  onWrites(writes: QueuedWrite[]): void;
  /** Hears that storage has stopped working for good. */
  onFailure(): void;
}

/** Takes the waiting writes in order, and gives new versions of those that it changes. */
export type WritesChange = (writes: QueuedWrite[]) => QueuedWrite[];

/** Its methods take effect in the order of their calls. None rejects: after a failure they give undefined. */
export interface UserStore {
  addWrite(write: QueuedWrite): void;
  /** Changes the first so many writes, while no other tab can. One that gets an outcome stops waiting. */
  changeWrites(change: WritesChange, count?: number): Promise<QueuedWrite[] | undefined>;
  /** What `next` picks of the first writes, unless another tab is sending them or they are too old to repeat. */
  claim(writes: QueuedWrite[], next: WritesChange): QueuedWrite[];
  /** The stored documents that a selection finds, in its order. With `held`, those and the ones that follow them. */
  load(selection: Selection, held?: Doc[]): Promise<Doc[] | undefined>;
  save(document: Doc): void;
  /** Forgets a document, unless a later version is stored. */
  remove(document: Doc): void;
  /** Stores a selection's result in place of what it found before: all of that, or with `hasMore` its start. */
  replace(selection: Selection, documents: Doc[], hasMore?: boolean): void;
  /** Forgets all that is at and beneath a path, in which `{x}` stands for any name. */
  forget(path: string): void;
  /** Makes a read, and answers it from storage if it can and the server cannot. This one rejects as the read does. */
  read(
    engine: Engine,
    action: string,
    payload: AnyData,
    fromServer: (retries?: number) => Promise<AnyValue>,
  ): Promise<AnyValue>;
  /** With `wipe`, it first deletes all that the user had. */
  close(wipe: boolean): void;
}
