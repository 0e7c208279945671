/** The server's side of one watch: the documents that it has sent, or until then those in offline storage. */
import { backoff } from "../abort.js";
import type { Doc } from "../documents.js";
import { RbsError } from "../errors.js";
import { LARGEST_SNAPSHOT } from "../limits.js";
import { Listeners } from "../listeners.js";
import type { AnyData } from "../schema.js";
import type { Connectivity } from "./connectivity.js";
import type { Version } from "./local-documents.js";
import type { Selection } from "./selection.js";
import type { LiveSocket } from "./socket.js";
import type { UserStore } from "./store.js";

const STATUSES: Record<string, number> = {
  BAD_REQUEST: 400,
  ACCESS_DENIED: 403,
  PERMISSION_DENIED: 403,
  TOO_LARGE: 413,
};

let lastId = 0;

export interface ReplicaHost {
  readonly socket: LiveSocket;
  readonly connectivity: Connectivity;
  readonly store: UserStore | undefined;
  /** Those of the open watches. */
  readonly replicas: ReadonlySet<Replica>;
  /** If writes are waiting, a promise that resolves when they have their answers. */
  written(): Promise<void> | undefined;
  /** With a path, only that document has changed. */
  onChange(replica: Replica, path?: string): void;
}

export class Replica {
  readonly selection: Selection;
  /** Names it in frames. Each start has a new one, so that frames of an earlier start go nowhere. */
  id = 0;
  /** In order. With a limit it holds one more, which tells that there are more, and stands in for a deleted one. */
  documents: Doc[] = [];
  /** How many documents to show. It follows `#wanted` once those have come. */
  limit: number;
  /** Where the documents come from. Those of a socket that has closed count as cached. */
  source: "nowhere" | "cache" | "server" = "nowhere";
  error: RbsError | null = null;
  /** Hears when what its watch shows may have changed. */
  readonly changes = new Listeners<[]>();
  readonly #host: ReplicaHost;
  #wanted: number;
  /** What the present start has been sent. It becomes `documents` when it is whole. */
  #received: Doc[] = [];
  /** Nothing but a sync tells when the documents that `extend` adds have all come. */
  #awaitsSync = false;
  #written: Promise<void> | undefined;
  #failures = 0;
  #retry: ReturnType<typeof setTimeout> | undefined;
  /** The load from storage that is under way, unless that has become pointless. */
  #loading: Promise<unknown> | undefined;
  #wasLive = false;

  constructor(host: ReplicaHost, selection: Selection, limit = Infinity) {
    this.#host = host;
    this.selection = selection;
    this.limit = this.#wanted = limit;
  }

  get hasMore(): boolean {
    return this.documents.length > this.limit;
  }

  /** Whether more is expected at any moment, from storage or by `extend`. */
  get isGrowing(): boolean {
    return Boolean(this.#loading) || this.limit < this.#wanted;
  }

  /** Offline, storage that holds nothing is all the answer there will be. */
  get isLoading(): boolean {
    const { store, connectivity } = this.#host;
    return !this.error && this.source === "nowhere" && !(store && !connectivity.online && !this.#loading);
  }

  find(path: string): Version {
    const { selection } = this;
    if (this.error || this.isLoading || !selection.covers(path)) return undefined;
    const isWhole = selection.isDocument || (this.#wasLive && !this.hasMore && !Object.keys(selection.where).length);
    return this.documents.find((document) => document.path === path) ?? (isWhole ? null : undefined);
  }

  /** Drops all that it holds, and starts with the present user's stored documents. */
  reset(error: RbsError | null = null): void {
    this.stop();
    this.documents = [];
    this.source = "nowhere";
    this.#wasLive = false;
    this.limit = this.#wanted;
    this.error = error;
    this.#loading = undefined;
    if (!error) this.#loadCache();
    this.#host.onChange(this);
  }

  /** Drops what the user may not have, from storage too. It starts again with the next socket. */
  refuse(error: RbsError): void {
    if (error.status === 403) this.#host.store?.forget(this.selection.path);
    this.reset(error);
  }

  start(): void {
    const { socket } = this.#host;
    const { path, where, orderBy, isDocument } = this.selection;
    this.stop();
    if (!socket.connectionId) return;
    this.id = ++lastId;
    this.#received = [];
    this.#written = this.#host.written();
    const limit = Number.isFinite(this.#wanted) ? Math.min(this.#wanted + 1, LARGEST_SNAPSHOT) : undefined;
    socket.send({ type: "watch", id: this.id, path, ...(isDocument ? {} : { where, orderBy, limit }) });
    this.#awaitsSync = false;
    if (limit && limit <= this.#wanted) this.#extendOnServer();
  }

  stop(): void {
    clearTimeout(this.#retry);
    if (this.id) this.#host.socket.send({ type: "unwatch", id: this.id });
    this.id = 0;
    if (this.source === "server") this.source = "cache";
    if (this.limit < this.#wanted) this.#loadCache();
  }

  extend(count: number): void {
    this.#wanted = Math.max(this.#wanted, this.limit + count);
    if (this.id) this.#extendOnServer();
    else this.#loadCache();
  }

  receive(frame: AnyData): void {
    if (frame.type === "error") {
      this.#fail(frame);
    } else if (frame.type === "change") {
      this.#change(frame);
    } else {
      for (const document of frame.documents) this.#received.push(document);
      if (frame.complete && !this.#awaitsSync) this.#complete();
    }
  }

  #extendOnServer(): void {
    const { id } = this;
    const wanted = this.#wanted;
    this.#awaitsSync = true;
    this.#host.socket.send({ type: "extend", id, limit: wanted + 1 });
    this.#host.socket.sync(() => {
      if (id !== this.id || wanted !== this.#wanted) return;
      this.#complete();
    });
  }

  #complete(): void {
    const before = new Map(this.documents.map((document) => [document.path, document]));
    this.documents = this.#received = this.#received.map((document) => sameOr(before.get(document.path), document));
    this.limit = this.#wanted;
    this.source = "server";
    this.#wasLive = true;
    this.error = null;
    this.#failures = 0;
    this.#loading = undefined;
    this.#host.store?.saveReplica(this);
    this.#host.onChange(this);
  }

  #change({ path, document, index = 0, pushedOut }: AnyData): void {
    const place = this.#received.findIndex((each) => each.path === path);
    const [old] = place < 0 ? [] : this.#received.splice(place, 1);
    if (document) this.#received.splice(index, 0, document);
    if (this.source !== "server") return;
    if (!pushedOut) this.#host.store?.update(old, document);
    this.#host.onChange(this, path);
  }

  #fail({ errorCode: code, message, retryable }: AnyData): void {
    const status = retryable === false ? 503 : STATUSES[code];
    if (!status) {
      this.stop();
      this.#retry = setTimeout(() => this.start(), backoff(this.#failures++));
      this.#host.onChange(this);
      return;
    }
    // The write that grants access, such as joining a team, may still be on its way.
    const written = code === "ACCESS_DENIED" ? this.#written : undefined;
    this.refuse(new RbsError(code, message, { status }));
    if (written) this.error = null;
    written?.then(() => this.id || !this.#host.replicas.has(this) || this.start());
  }

  async #loadCache(): Promise<void> {
    const loading = this.#host.store?.load(this.selection, this.documents);
    this.#loading = loading;
    const stored = await loading;
    if (loading !== this.#loading) return;
    this.#loading = undefined;
    if (stored?.length && this.source !== "server") {
      this.documents = stored.slice(0, this.#wanted + 1);
      this.source = "cache";
    }
    if (!this.id) this.limit = this.#wanted;
    this.#host.onChange(this);
  }
}

/** The object that is held already, if it says the same, so that a view need not draw it again. */
function sameOr(held: Doc | undefined, fresh: Doc): Doc {
  const isSame = held?.updateToken === fresh.updateToken && JSON.stringify(held.data) === JSON.stringify(fresh.data);
  return isSame ? held : fresh;
}
