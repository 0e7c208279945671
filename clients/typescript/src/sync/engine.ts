/** Joins the socket, the watches, and the waiting writes and stored documents of whoever is signed in. */
import { abortError, onAbort, unlessAborted } from "../abort.js";
import type { Batches } from "../batches.js";
import { randomText } from "../encoding.js";
import { type RbsError, userChanged } from "../errors.js";
import { Listeners } from "../listeners.js";
import type { AnyData, AnyValue } from "../schema.js";
import type { Transport } from "../transport.js";
import type { PendingWrite, Status } from "./api.js";
import { Connectivity } from "./connectivity.js";
import { LocalDocuments, type Version } from "./local-documents.js";
import { Computed, unlessSame } from "./observable.js";
import { Outbox, type OutboxHost } from "./outbox.js";
import { risingTime } from "./paths.js";
import type { Replica, ReplicaHost } from "./replica.js";
import { LiveSocket } from "./socket.js";
import type { UserStore } from "./store.js";
import { Ties } from "./ties.js";
import { inOrder, isLostTie, type QueuedWrite, stepsOf, tokenOf } from "./write.js";

export class Engine implements ReplicaHost, OutboxHost {
  readonly closed: AbortSignal;
  readonly connectivity: Connectivity;
  readonly socket: LiveSocket;
  readonly frames = new Listeners<[frame: AnyData]>();
  readonly ties = new Ties(this);
  readonly writeErrors = new Listeners<[error: RbsError, write: PendingWrite]>();
  /** The errors that arose while `writeErrors` had a listener, which may be gone before the write's promise rejects. */
  readonly heard = new WeakSet<RbsError>();
  readonly status = new Computed<Status>((previous) => ({
    online: this.connectivity.online,
    pending: unlessSame<readonly PendingWrite[]>([...this.outbox.waiting.values()].sort(inOrder), previous?.pending),
    storage: this.store ? "indexeddb" : "memory",
  }));
  /** One for each open watch. */
  readonly replicas = new Set<Replica>();
  local!: LocalDocuments;
  outbox!: Outbox;
  readonly transport: Transport;
  readonly #BatchSender: typeof Batches | undefined;
  /** The present user's storage. It is closed, and perhaps wiped, also after it has failed and left the outbox. */
  #openedStore: UserStore | undefined;
  readonly #changes = new Listeners<[]>();

  constructor(transport: Transport, BatchSender?: typeof Batches) {
    const { http, session } = transport;
    this.transport = transport;
    this.#BatchSender = BatchSender;
    this.closed = http.closed;
    this.connectivity = new Connectivity(http.closed);
    this.connectivity.changes.add(() => this.invalidate());
    this.socket = new LiveSocket(transport, this.connectivity, {
      onOpen: () => {
        for (const replica of this.replicas) replica.start();
        this.ties.putAll();
      },
      onClose: (refusal) => {
        for (const replica of this.replicas) {
          if (refusal) replica.refuse(refusal);
          else replica.stop();
        }
        if (refusal) this.ties.end("", refusal);
        this.invalidate();
      },
      onFrame: (frame) => {
        for (const replica of this.replicas) {
          if (replica.id === frame.id) replica.receive(frame);
        }
        this.frames.emit(frame);
      },
    });
    this.#openUser();
    session.changes.add((user, previous) => {
      if (http.closed.aborted) return;
      if (user?.userId !== previous?.userId) {
        this.#closeUser(userChanged(), true);
        this.#openUser();
        for (const replica of this.replicas) replica.reset();
      }
      this.socket.restart();
    });
    onAbort(http.closed, () => {
      this.#closeUser(abortError(http.closed), false);
      this.socket.restart();
      this.invalidate();
    });
  }

  get store(): UserStore | undefined {
    return this.outbox.store;
  }

  /** Starts a watch. Gives the function that ends it. */
  follow(replica: Replica): () => void {
    const release = this.socket.retain();
    this.replicas.add(replica);
    replica.reset(this.socket.refusal);
    replica.start();
    return () => {
      this.replicas.delete(replica);
      replica.stop();
      release();
    };
  }

  /** Makes a write, and gives the server's response. */
  enqueue(action: PendingWrite["action"], payload: AnyData, signal?: AbortSignal): Promise<AnyValue> {
    const { outbox } = this;
    const write: QueuedWrite = { id: randomText(), action, payload, madeAt: risingTime(), before: {} };
    for (const step of stepsOf(write)) this.ties.note(step);
    const answer = outbox.add(write);
    const undo = onAbort(signal, () => outbox.cancel(write.id, abortError(signal)));
    return unlessAborted(answer.finally(undo), signal);
  }

  /** The newest version of a document that any watch holds. */
  watched(path: string): Version {
    let newest: Version;
    for (const replica of this.replicas) {
      const found = replica.find(path);
      if (found !== undefined && tokenOf(found) >= tokenOf(newest)) newest = found;
    }
    return newest;
  }

  /** If writes are waiting, resolves when they have their answers, or with `unlessStalled` when they are held up. */
  written({ unlessStalled = false } = {}): Promise<void> | undefined {
    const { outbox, connectivity, closed } = this;
    const last = [...outbox.waiting.keys()].at(-1) ?? "";
    const isOver = () =>
      !outbox.waiting.has(last) || closed.aborted || (unlessStalled && (outbox.failures > 0 || !connectivity.online));
    const wait = async () => {
      while (!isOver()) await this.#changes.next();
    };
    return isOver() ? undefined : wait();
  }

  onChange(replica: Replica, path?: string): void {
    if (this.local.refresh(path)) this.#invalidateWatches();
    else replica.changes.emit();
  }

  invalidate(): void {
    this.status.invalidate(this.local.isCostly);
    this.#changes.emit();
    this.#invalidateWatches();
  }

  #invalidateWatches(): void {
    for (const replica of this.replicas) replica.changes.emit();
  }

  #openUser(): void {
    const { http, session } = this.transport;
    this.local = new LocalDocuments((path) => this.watched(path));
    this.outbox = new Outbox(this, this.#BatchSender);
    if (session.user) this.outbox.store = http.options.offline?.open(`${session.key}:${session.user.userId}`, this);
    this.#openedStore = this.store;
    this.invalidate();
  }

  #closeUser(error: RbsError, wipe: boolean): void {
    this.ties.end("");
    this.outbox.close(error, wipe);
    this.#openedStore?.close(wipe);
  }

  onFinished(write: QueuedWrite, error: RbsError | undefined, isOwn: boolean): void {
    const { local } = this;
    if (!error && this.replicas.size) {
      for (const { path } of stepsOf(write)) local.refresh(path);
      this.socket.sync(() => {
        local.remove(write);
        this.#invalidateWatches();
      });
    } else {
      local.remove(write);
    }
    if (error && this.writeErrors.size) this.heard.add(error);
    if (!error || error.code === "ABORTED" || isLostTie(write.payload, error)) return;
    if (!isOwn && !this.writeErrors.size) console.error(error);
    this.writeErrors.emit(error, write);
  }
}
