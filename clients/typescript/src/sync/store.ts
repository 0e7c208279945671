/** What the client asks of offline storage. The `./offline` entry point provides it. */
import type { Batches } from "../batches.js";
import type { Doc } from "../documents.js";
import type { AnyData, AnyValue } from "../schema.js";
import type { Engine } from "./engine.js";
import type { Replica } from "./replica.js";
import type { Selection } from "./selection.js";
import type { QueuedWrite } from "./write.js";

export interface OfflineStorage {
  readonly Batches: typeof Batches;
  /** Opens the data of one user of one project on one server, for the engine's present outbox. */
  open(partition: string, engine: Engine): UserStore;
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
  /** Stores what came of sending the writes that begin with `first`, unless another tab has. Gives what it stored. */
  settle(changed: QueuedWrite[], first: QueuedWrite): Promise<QueuedWrite[] | undefined>;
  /** The stored documents that a selection finds, in its order. With `held`, those and the ones that follow them. */
  load(selection: Selection, held?: Doc[]): Promise<Doc[] | undefined>;
  save(document: Doc): void;
  /** Stores a change to a watched document, unless a later version is stored. */
  update(old: Doc | undefined, document: Doc | undefined): void;
  /** Stores a selection's result in place of what it found before: all of that, or with `hasMore` its start. */
  replace(selection: Selection, documents: Doc[], hasMore?: boolean): void;
  /** Stores a watch's documents, if they are current. */
  saveReplica(replica: Replica): void;
  /** Forgets all at and beneath a refused path, but for what allowed watches hold. `{x}` stands for any name. */
  forget(path: string): void;
  /** Makes a read, and answers it from storage if it can and the server cannot. This one rejects as the read does. */
  read(action: string, payload: AnyData, fromServer: (retries?: number) => Promise<AnyValue>): Promise<AnyValue>;
  /** With `wipe`, it first deletes all that the user had. */
  close(wipe: boolean): void;
}
