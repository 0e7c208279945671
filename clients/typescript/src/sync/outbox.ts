/** Sends one user's writes in order, each once, and repeats a write with the same key until it has an answer. */
import { backoff } from "../abort.js";
import type { Batches } from "../batches.js";
import { hasCode, RbsError } from "../errors.js";
import { LONGEST_PATIENCE_MILLISECONDS, MOST_WRITES_IN_A_GROUP, OTHER_TAB_POLL_MILLISECONDS } from "../limits.js";
import type { AnyValue } from "../schema.js";
import type { Transport } from "../transport.js";
import type { Connectivity } from "./connectivity.js";
import type { LocalDocuments } from "./local-documents.js";
import type { UserStore, WritesChange } from "./store.js";
import { failed, inOrder, type Outcome, type QueuedWrite } from "./write.js";

// These come before core looks at the key, so they say nothing of an earlier attempt.
const EARLY_REFUSALS = ["AUTH_FAILED", "PERMISSION_DENIED", "HTTP_ERROR"];

export interface OutboxHost {
  readonly transport: Transport;
  readonly connectivity: Connectivity;
  readonly local: LocalDocuments;
  /** `error` is there if the write was refused or given up. `isOwn` says that this page holds its promise. */
  onFinished(write: QueuedWrite, error: RbsError | undefined, isOwn: boolean): void;
  /** Follows each series of new or finished writes, and each attempt that fails. */
  invalidate(): void;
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
  /** How many attempts in a row have had no answer. */
  failures = 0;
  readonly #host: OutboxHost;
  readonly #batches: Batches | undefined;
  readonly #callers = new Map<string, Caller>();
  readonly #closing = new AbortController();
  #pausing = new AbortController();
  #isSending = false;

  constructor(host: OutboxHost, BatchSender?: typeof Batches) {
    this.#host = host;
    this.#batches = BatchSender && new BatchSender(this);
  }

  /** Gives the server's response. */
  add(write: QueuedWrite): Promise<AnyValue> {
    return new Promise((resolve, reject) => {
      this.#callers.set(write.id, { resolve, reject });
      this.store?.addWrite(write);
      this.receive([write]);
    });
  }

  owns(write: QueuedWrite): boolean {
    return this.#callers.has(write.id);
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
        this.#host.local.add(write);
      }
    }
    this.#host.invalidate();
    if (writes.some((write) => write.outcome)) this.#pausing.abort();
    if (!this.#isSending) this.#sendAll();
  }

  /** Stops sending. The writes fail with the error, unless they stay stored for a later page. */
  close(error: RbsError, wipe: boolean): void {
    if (wipe || !this.store) this.#failAll(error);
    for (const caller of this.#callers.values()) caller.reject(error);
    this.#closing.abort(error);
    this.#pausing.abort();
  }

  #finish(write: QueuedWrite, { response, error: fields }: Outcome): void {
    const error = fields && new RbsError(fields.code, fields.message, fields);
    const caller = this.#callers.get(write.id);
    this.#callers.delete(write.id);
    this.waiting.delete(write.id);
    this.#host.onFinished(write, error, Boolean(caller));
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
    const patience = this.#host.transport.http.options.writeTimeoutInMilliseconds ?? 60_000;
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
        if (!this.#host.connectivity.online) await this.call("PING");
        if (!(await this.#sendNext())) await this.#host.connectivity.pause(OTHER_TAB_POLL_MILLISECONDS, signal);
        this.failures = 0;
        progressAt = Date.now();
      } catch (error) {
        const pause = ((error as RbsError).retryAfterInSeconds ?? 0) * 1000 + backoff(this.failures++);
        this.#host.invalidate();
        const timeLeft = () => Math.min(patience, LONGEST_PATIENCE_MILLISECONDS) + progressAt - Date.now();
        await this.#host.connectivity.pause(this.store ? pause : Math.min(pause, timeLeft()), signal);
        if (!this.store && timeLeft() <= 0) this.#failAll(error as RbsError);
      }
    }
    this.#isSending = false;
  }

  /** False if another tab is sending. It throws if the same writes must be sent again. */
  async #sendNext(): Promise<boolean> {
    const group = await this.#change(
      (writes) => this.store?.claim(writes, this.#next) ?? this.#next(writes),
      MOST_WRITES_IN_A_GROUP,
    );
    const [first] = group;
    if (!first?.sentAt || first.outcome) return Boolean(first);
    const changed = await (this.#batches && group.length > 1 ? this.#batches.send(group) : this.#sendOne(first));
    this.receive((await this.store?.settle(changed, first)) ?? changed);
    return true;
  }

  async #sendOne(write: QueuedWrite, isServerUp = false): Promise<QueuedWrite[]> {
    try {
      return [{ ...write, outcome: { response: await this.call(write.action, write.payload, write.id) } }];
    } catch (caught) {
      const error = caught as RbsError;
      if (this.#closing.signal.aborted || error.temporary) throw error;
      if (error.code !== "HTTP_ERROR" || isServerUp) {
        return [failed(write, EARLY_REFUSALS.includes(error.code) ? await this.confirm(error, write.id) : error)];
      }
      // A proxy may answer 404 while the server is down. Its refusal counts only once another call has got through.
      await this.call("PING");
      return this.#sendOne(write, true);
    }
  }

  /**
   * An earlier attempt or another tab may have sent a copy of a refused call, and core forgets the key of a call that
   * it refuses. Using that key up stops a copy that is on its way. Gives the refusal, unless one has run already.
   */
  async confirm(refusal: RbsError, key: string): Promise<RbsError> {
    try {
      await this.call("PING", {}, key);
    } catch (error) {
      if (hasCode(error, "KEY_REUSED")) return new RbsError("ANSWER_LOST", "the write may have taken effect");
      // With nobody signed in, no copy can run.
      if (!hasCode(error, "AUTH_FAILED")) throw error;
    }
    return refusal;
  }

  /** Marks the writes to send next. */
  readonly #next: WritesChange = (writes) =>
    (this.#batches?.groupOf(writes) ?? writes.slice(0, 1)).map((write) => ({
      ...write,
      sentAt: write.sentAt || Date.now(),
    }));

  call(action: string, payload?: unknown, idempotencyKey?: string): Promise<AnyValue> {
    const { signal } = this.#closing;
    return this.#host.connectivity.observe(
      this.#host.transport.send(action, payload, { idempotencyKey, signal, retries: 0 }),
    );
  }
}
