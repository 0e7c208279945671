/** Sends one user's writes in order, each once, and repeats a write with the same key until it has an answer. */
import { backoff } from "../abort.js";
import { isTemporary, RbsError } from "../errors.js";
import type { AnyValue } from "../schema.js";
import type { Transport } from "../transport.js";
import type { Connectivity } from "./connectivity.js";
import type { UserStore, WritesChange } from "./store.js";
import { inOrder, type Outcome, partsOf, type QueuedWrite, UNSENT } from "./write.js";

// While another tab is sending, this one looks again so often.
const POLL_MILLISECONDS = 500;
// Beyond the 24 hours for which the server keeps a key, a repeat could take effect a second time.
const LONGEST_PATIENCE_MILLISECONDS = 12 * 3_600_000;
const MOST_WRITES_IN_A_GROUP = 100;
const LARGEST_GROUP = 256 * 1024;

export interface OutboxListener {
  onAdded(write: QueuedWrite): void;
  /** `error` is there if the write was refused or given up. `isOwn` says that this page holds its promise. */
  onFinished(write: QueuedWrite, error: RbsError | undefined, isOwn: boolean): void;
  /** Follows each series of the two above, and each attempt that fails. */
  onChange(): void;
}

interface Caller {
  resolve(response: AnyValue): void;
  reject(error: RbsError): void;
}

export class Outbox {
  /** Those that have no answer yet, by their ids. */
  readonly waiting = new Map<string, QueuedWrite>();
  /** Without it, the writes are in memory alone. */
  store: UserStore | undefined;
  /** It is closed, and perhaps wiped, also after it has failed. */
  #failedStore: UserStore | undefined;
  /** How many attempts in a row have had no answer. */
  failures = 0;
  readonly #transport: Transport;
  readonly #connectivity: Connectivity;
  readonly #listener: OutboxListener;
  readonly #callers = new Map<string, Caller>();
  readonly #closing = new AbortController();
  #pausing = new AbortController();
  #isSending = false;
  #mayGroup = true;

  constructor(transport: Transport, connectivity: Connectivity, listener: OutboxListener) {
    this.#transport = transport;
    this.#connectivity = connectivity;
    this.#listener = listener;
  }

  /** Gives the server's response. */
  add(write: QueuedWrite): Promise<AnyValue> {
    return new Promise((resolve, reject) => {
      this.#callers.set(write.id, { resolve, reject });
      this.store?.addWrite(write);
      this.receive([write]);
    });
  }

  /** Takes a write back, unless it has gone out. */
  async cancel(id: string, error: RbsError): Promise<void> {
    const isIt = (write: QueuedWrite) => write.id === id && !write.sentAt;
    await this.#change((writes) => writes.filter(isIt).map((write) => failed(write, error)));
  }

  /** Takes new writes, and new versions of known ones. */
  receive(writes: QueuedWrite[]): void {
    if (this.#closing.signal.aborted) return;
    for (const write of writes) {
      const known = this.waiting.get(write.id);
      if (known) {
        Object.assign(known, write);
        if (known.outcome) this.#finish(known, known.outcome);
      } else if (!write.outcome) {
        this.waiting.set(write.id, write);
        this.#listener.onAdded(write);
      }
    }
    this.#listener.onChange();
    if (writes.some((write) => write.outcome)) this.#pausing.abort();
    if (!this.#isSending) this.#sendAll();
  }

  /** Goes on in memory. A later page may find the stored writes and send them again, each under its own key. */
  loseStore(): void {
    this.#failedStore = this.store;
    this.store = undefined;
    for (const write of this.waiting.values()) write.alone = true;
    this.#listener.onChange();
  }

  /** Stops sending. The writes fail with the error, unless they stay stored for a later page. */
  close(error: RbsError, wipe: boolean): void {
    if (wipe || !this.store) this.#failAll(error);
    for (const caller of this.#callers.values()) caller.reject(error);
    this.#closing.abort(error);
    this.#pausing.abort();
    (this.store ?? this.#failedStore)?.close(wipe);
  }

  #finish(write: QueuedWrite, { response, error: fields }: Outcome): void {
    const error = fields && new RbsError(fields.code, fields.message, fields);
    const caller = this.#callers.get(write.id);
    this.#callers.delete(write.id);
    this.waiting.delete(write.id);
    this.#listener.onFinished(write, error, Boolean(caller));
    if (error) caller?.reject(error);
    else caller?.resolve(response);
  }

  #failAll(error: RbsError): void {
    this.receive([...this.waiting.values()].map((write) => failed(write, error)));
  }

  async #change(change: WritesChange, count?: number): Promise<QueuedWrite[]> {
    const stored = await this.store?.changeWrites(change, count);
    const changed = stored ?? change([...this.waiting.values()].sort(inOrder).slice(0, count));
    this.receive(changed);
    return changed;
  }

  async #sendAll(): Promise<void> {
    const patience = this.#transport.http.options.writeTimeoutInMilliseconds ?? 60_000;
    this.failures = 0;
    let progressAt = Date.now();
    this.#isSending = true;
    // The writes of one turn of the event loop can then share a batch.
    await undefined;
    while (this.waiting.size && !this.#closing.signal.aborted) {
      this.#pausing = new AbortController();
      const { signal } = this.#pausing;
      try {
        // A write that has gone out may have taken effect, so none is spent on finding out whether the server is back.
        if (!this.#connectivity.online) await this.#call("PING");
        if (!(await this.#sendNext())) await this.#connectivity.pause(POLL_MILLISECONDS, signal);
        this.failures = 0;
        progressAt = Date.now();
      } catch (error) {
        const pause = ((error as RbsError).retryAfterInSeconds ?? 0) * 1000 + backoff(this.failures++);
        this.#listener.onChange();
        const timeLeft = () => Math.min(patience, LONGEST_PATIENCE_MILLISECONDS) + progressAt - Date.now();
        await this.#connectivity.pause(this.store ? pause : Math.min(pause, timeLeft()), signal);
        if (!this.store && timeLeft() <= 0) this.#failAll(error as RbsError);
      }
    }
    this.#isSending = false;
  }

  /** False if another tab is sending. It throws if the same writes must be sent again. */
  async #sendNext(): Promise<boolean> {
    const next: WritesChange = (writes) => this.#next(writes);
    const group = await this.#change(
      (writes) => this.store?.claim(writes, next) ?? next(writes),
      MOST_WRITES_IN_A_GROUP,
    );
    const [first] = group;
    if (!first?.sentAt || first.outcome) return Boolean(first);
    let changeOf: (place: number) => Partial<QueuedWrite>;
    try {
      if (group.length === 1) {
        const response = await this.#call(first.action, first.payload, first.id);
        changeOf = () => ({ outcome: { response } });
      } else {
        const { data } = await this.#call("WRITE_BATCH", { writes: group.flatMap(partsOf) }, `${first.id}+`);
        changeOf = (place) => ({ outcome: { response: data[place] } });
      }
    } catch (caught) {
      const error = caught as RbsError;
      // An error that names one of a batch's writes, even a rate limit, means that the batch has done nothing.
      const isGroupRefused = group.length > 1 && error.message.startsWith("writes[");
      if (this.#closing.signal.aborted || (isTemporary(error) && !isGroupRefused)) throw error;
      if (group.length > 1 && error.code === "PERMISSION_DENIED") this.#mayGroup = false;
      changeOf = () => (group.length > 1 ? UNSENT : { outcome: failed(first, error).outcome });
    }
    // Another tab may have had this answer already, and gone on.
    const isCurrent = ([head]: QueuedWrite[]) => head?.id === first.id && head.groupSize === first.groupSize;
    await this.#change(
      (writes) => (isCurrent(writes) ? writes.map((write, place) => ({ ...write, ...changeOf(place) })) : []),
      group.length,
    );
    return true;
  }

  /** Marks the writes to send next. Those that waited together share a batch, which saves a round trip for each. */
  #next(writes: QueuedWrite[]): QueuedWrite[] {
    const groupSize = writes[0]?.groupSize || this.#groupSizeOf(writes);
    return writes.slice(0, groupSize).map((write) => ({ ...write, groupSize, sentAt: write.sentAt || Date.now() }));
  }

  /** Only the page that made a write puts it in a batch. A page without storage may have sent another's by itself. */
  #groupSizeOf(writes: QueuedWrite[]): number {
    let size = 0;
    const end = writes.findIndex(({ id, action, payload, alone, ...write }) => {
      size += write.size;
      const isSingle =
        (action === "PUT_DOCUMENT" && !payload.whileConnected) || (action === "DELETE_DOCUMENT" && !payload.recursive);
      return !(this.#mayGroup && this.#callers.has(id) && isSingle && !alone && size <= LARGEST_GROUP);
    });
    return end < 0 ? writes.length : Math.max(end, 1);
  }

  #call(action: string, payload?: unknown, idempotencyKey?: string): Promise<AnyValue> {
    const { signal } = this.#closing;
    return this.#connectivity.observe(this.#transport.send(action, payload, { idempotencyKey, signal, retries: 0 }));
  }
}

function failed(write: QueuedWrite, error: RbsError): QueuedWrite {
  return { ...write, outcome: { error: { ...error, message: error.message, cause: undefined } } };
}
