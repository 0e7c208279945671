/** Joins the socket, the watches, and the waiting writes and stored documents of whoever is signed in. */
import { abortError, onAbort } from "../abort.js";
import { RbsError } from "../errors.js";
import { Listeners } from "../listeners.js";
import type { AnyData } from "../schema.js";
import type { Transport } from "../transport.js";
import type { PendingWrite, Status } from "./api.js";
import { Connectivity } from "./connectivity.js";
import { LocalDocuments, type Version } from "./local-documents.js";
import { Computed, unlessSame } from "./observable.js";
import { Outbox } from "./outbox.js";
import type { Replica, ReplicaHost } from "./replica.js";
import { LiveSocket } from "./socket.js";
import type { UserStore } from "./store.js";
import { inOrder, isLostTie, type QueuedWrite, stepsOf } from "./write.js";

export class Engine implements ReplicaHost {
  readonly closed: AbortSignal;
  readonly connectivity: Connectivity;
  readonly socket: LiveSocket;
  readonly frames = new Listeners<[frame: AnyData]>();
  /** Hears when the socket opens, or turns out to be refused. */
  readonly connections = new Listeners<[refusal?: RbsError]>();
  readonly writeErrors = new Listeners<[error: RbsError, write: PendingWrite]>();
  readonly status = new Computed<Status>((previous) => ({
    online: this.connectivity.online,
    pending: unlessSame<readonly PendingWrite[]>([...this.outbox.waiting.values()].sort(inOrder), previous?.pending),
    storage: this.store ? "indexeddb" : "memory",
  }));
  local!: LocalDocuments;
  outbox!: Outbox;
  readonly #transport: Transport;
  /** Each open watch's replica, and the function that tells the watch of a change. */
  readonly #replicas = new Map<Replica, () => void>();
  readonly #changes = new Listeners<[]>();

  constructor(transport: Transport) {
    const { http, session } = transport;
    this.#transport = transport;
    this.closed = http.closed;
    this.connectivity = new Connectivity(http.closed);
    this.connectivity.changes.add(() => this.#invalidate());
    this.socket = new LiveSocket(transport, this.connectivity, {
      onOpen: () => this.#onOpen(),
      onClose: (refusal) => this.#onClose(refusal),
      onFrame: (frame) => this.#onFrame(frame),
    });
    this.#openUser();
    session.changes.add((user, previous) => {
      if (http.closed.aborted) return;
      if (user?.userId !== previous?.userId) {
        this.outbox.close(new RbsError("USER_CHANGED", "the user signed out before the write was answered"), true);
        this.#openUser();
        for (const replica of this.#replicas.keys()) replica.reset();
      }
      this.socket.restart();
    });
    onAbort(http.closed, () => {
      this.outbox.close(abortError(http.closed), false);
      this.socket.restart();
      this.#invalidate();
    });
  }

  get store(): UserStore | undefined {
    return this.outbox.store;
  }

  /** Starts a watch. Gives the function that ends it. */
  follow(replica: Replica, onChange: () => void): () => void {
    const release = this.socket.retain();
    this.#replicas.set(replica, onChange);
    replica.reset(this.socket.refusal);
    replica.start();
    return () => {
      this.#replicas.delete(replica);
      replica.close();
      release();
    };
  }

  /** The newest version of a document that any watch holds. */
  watched(path: string): Version {
    let newest: Version;
    for (const replica of this.#replicas.keys()) {
      const found = replica.find(path);
      if (found !== undefined && (found?.updateToken ?? "") >= (newest?.updateToken ?? "")) newest = found;
    }
    return newest;
  }

  /** If writes are waiting, resolves when they have their answers, or with `unlessStalled` when they are held up. */
  written({ unlessStalled = false } = {}): Promise<void> | undefined {
    const { outbox, connectivity, closed } = this;
    const last = [...outbox.waiting.keys()].at(-1) ?? "";
    const isOver = () =>
      !outbox.waiting.has(last) || closed.aborted || (unlessStalled && (outbox.failures > 0 || !connectivity.online));
    if (isOver()) return undefined;
    return new Promise((resolve) => {
      const undo = this.#changes.add(() => {
        if (!isOver()) return;
        undo();
        resolve();
      });
    });
  }

  /** Drops all that is stored at and beneath a refused path, but for what watches that are still allowed hold. */
  forget(path: string): void {
    this.store?.forget(path);
    this.socket.sync(() => {
      for (const replica of this.#replicas.keys()) replica.save();
    });
  }

  onChange(replica: Replica, path?: string): void {
    if (this.local.refresh(path)) this.#invalidateWatches();
    else this.#replicas.get(replica)?.();
  }

  #invalidate(): void {
    this.status.invalidate(this.local.isCostly);
    this.#changes.emit();
    this.#invalidateWatches();
  }

  #invalidateWatches(): void {
    for (const onChange of this.#replicas.values()) onChange();
  }

  #openUser(): void {
    const { http, session } = this.#transport;
    const local = new LocalDocuments((path) => this.watched(path));
    const outbox = new Outbox(this.#transport, this.connectivity, {
      onAdded: (write) => local.add(write),
      onFinished: (...finished) => this.#onFinished(local, ...finished),
      onChange: () => this.#invalidate(),
    });
    this.local = local;
    this.outbox = outbox;
    if (session.user) {
      outbox.store = http.options.offline?.open(`${session.key}:${session.user.userId}`, {
        onWrites: (writes) => outbox.receive(writes),
        onFailure: () => outbox.loseStore(),
      });
    }
    this.#invalidate();
  }

  #onFinished(local: LocalDocuments, write: QueuedWrite, error: RbsError | undefined, isOwn: boolean): void {
    if (!error && this.#replicas.size) {
      for (const { path } of stepsOf(write)) local.refresh(path);
      this.socket.sync(() => {
        local.remove(write);
        this.#invalidateWatches();
      });
    } else {
      local.remove(write);
    }
    if (!error || error.code === "ABORTED" || isLostTie(write.payload, error)) return;
    if (!isOwn && !this.writeErrors.size) console.error(error);
    this.writeErrors.emit(error, write);
  }

  #onOpen(): void {
    for (const replica of this.#replicas.keys()) replica.start();
    this.connections.emit();
  }

  #onClose(refusal?: RbsError): void {
    for (const replica of this.#replicas.keys()) {
      if (refusal) replica.refuse(refusal);
      else replica.stop();
    }
    if (refusal) this.connections.emit(refusal);
    this.#invalidate();
  }

  #onFrame(frame: AnyData): void {
    for (const replica of this.#replicas.keys()) {
      if (replica.id === frame.id) replica.receive(frame);
    }
    this.frames.emit(frame);
  }
}
