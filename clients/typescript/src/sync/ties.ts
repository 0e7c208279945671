/** The documents that exist while this client is connected. The server deletes them with each socket that closes. */
import { onAbort } from "../abort.js";
import { RbsError } from "../errors.js";
import type { AnyData, AnyValue } from "../schema.js";
import type { Session } from "../session.js";
import type { Engine } from "./engine.js";
import { patched } from "./patch.js";
import { isWithin } from "./paths.js";
import { isLostTie, type Step } from "./write.js";

interface Tie {
  /** The put, whose data is what all the app's puts to that path have made. */
  payload: AnyData;
  /** Lets the socket go. */
  release(): void;
  /** Those who wait for the next put to succeed. */
  callers: { resolve(meta: AnyValue): void; reject(error: RbsError): void }[];
}

export class Ties {
  readonly #ties = new Map<string, Tie>();
  readonly #engine: Engine;
  readonly #put: (payload: AnyData) => Promise<AnyValue>;

  constructor(engine: Engine, session: Session, put: (payload: AnyData) => Promise<AnyValue>) {
    this.#engine = engine;
    this.#put = put;
    engine.connections.add((refusal) => {
      if (refusal) this.#end("", refusal);
      for (const tie of this.#ties.values()) this.#send(tie);
    });
    session.changes.add((user, previous) => user?.userId === previous?.userId || this.#end(""));
    onAbort(engine.closed, () => this.#end(""));
  }

  /** Resolves when the document has been put. Until then, aborting the signal takes it back. */
  add({ path, data, increment, update, ...options }: AnyData, signal: AbortSignal | undefined): Promise<AnyValue> {
    const { socket } = this.#engine;
    const tie = this.#ties.get(path) ?? { payload: {}, release: socket.retain(), callers: [] };
    const patch = { data, increment, update, replace: options.replace };
    tie.payload = { ...options, path, data: patched((tie.payload as AnyData).data, patch), replace: true };
    this.#ties.set(path, tie);
    return new Promise((resolve, reject) => {
      tie.callers.push({ resolve, reject });
      if (socket.refusal) this.#end(path, socket.refusal);
      else this.#send(tie);
    }).finally(onAbort(signal, () => this.#end(path)));
  }

  /** Follows the app's other writes, so that a reconnection neither undoes a put nor brings back what was deleted. */
  note({ path, put, recursive }: Step): void {
    const tie = this.#ties.get(path);
    if (put && tie && !("whileConnected" in put)) tie.payload.data = patched(tie.payload.data, put);
    if (!put && (tie || recursive)) this.#end(path);
  }

  async #send(tie: Tie): Promise<void> {
    const payload = { ...tie.payload, whileConnected: this.#engine.socket.connectionId };
    if (!payload.whileConnected) return;
    const callers = tie.callers.splice(0);
    try {
      const meta = await this.#put(payload);
      tie.payload = { path: tie.payload.path, data: tie.payload.data, replace: true };
      for (const caller of callers) caller.resolve(meta);
    } catch (error) {
      tie.callers.push(...callers);
      const isCurrent = this.#ties.get(tie.payload.path) === tie;
      if (!isCurrent || !isLostTie(payload, error as RbsError)) this.#drop(tie, error as RbsError);
      else if (payload.whileConnected === this.#engine.socket.connectionId) this.#engine.socket.restart();
    }
  }

  #end(within: string, error = new RbsError("ABORTED", "the document was taken back before it was put")): void {
    for (const [path, tie] of this.#ties) if (isWithin(path, within)) this.#drop(tie, error);
  }

  #drop(tie: Tie, error: RbsError): void {
    if (this.#ties.get(tie.payload.path) === tie) this.#ties.delete(tie.payload.path);
    tie.release();
    for (const caller of tie.callers.splice(0)) caller.reject(error);
  }
}
