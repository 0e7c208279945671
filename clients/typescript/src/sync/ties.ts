/** The documents that exist while this client is connected. The server deletes them with each socket that closes. */
import { onAbort } from "../abort.js";
import { RbsError } from "../errors.js";
import type { AnyData, AnyValue } from "../schema.js";
import type { Engine } from "./engine.js";
import type { Version } from "./local-documents.js";
import { isWithin } from "./paths.js";
import { applied, isLostTie, type Step } from "./write.js";

interface Tie {
  path: string;
  /** What the app's puts to that path have made. A new socket puts this again. */
  document?: Version;
  /** The app's put that waits for a socket. */
  next?: AnyData;
  /** Lets the socket go. */
  release(): void;
  /** Those who wait for the next put to succeed. */
  callers: { resolve(meta: AnyValue): void; reject(error: RbsError): void }[];
}

export class Ties {
  readonly #ties = new Map<string, Tie>();
  readonly #engine: Engine;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Puts each document for a socket that has just opened. */
  putAll(): void {
    for (const tie of this.#ties.values()) this.#send(tie);
  }

  /** Resolves when the document has been put. Until then, aborting the signal takes it back. */
  add(payload: AnyData, signal: AbortSignal | undefined): Promise<AnyValue> {
    const { socket } = this.#engine;
    const { path } = payload;
    const tie: Tie = this.#ties.get(path) ?? { path, release: socket.retain(), callers: [] };
    tie.next = payload;
    this.#ties.set(path, tie);
    return new Promise((resolve, reject) => {
      tie.callers.push({ resolve, reject });
      if (socket.refusal) this.end(path, socket.refusal);
      else this.#send(tie);
    }).finally(onAbort(signal, () => this.end(path)));
  }

  /** Follows the app's other writes, so that a reconnection neither undoes a put nor brings back what was deleted. */
  note(step: Step): void {
    const tie = this.#ties.get(step.path);
    if (step.put && tie) tie.document = applied(tie.document ?? null, step);
    if (!step.put && (tie || step.recursive)) this.end(step.path);
  }

  async #send(tie: Tie): Promise<void> {
    const { socket } = this.#engine;
    const { path, next, document } = tie;
    const payload = { path, data: document?.data, ...next, whileConnected: socket.connectionId };
    if (!payload.whileConnected) return;
    const callers = tie.callers.splice(0);
    tie.next = undefined;
    try {
      const meta = await this.#engine.enqueue("PUT_DOCUMENT", payload);
      for (const caller of callers) caller.resolve(meta);
    } catch (error) {
      tie.callers.push(...callers);
      if (this.#ties.get(path) !== tie || !isLostTie(payload, error as RbsError)) this.#drop(tie, error as RbsError);
      else if (payload.whileConnected === socket.connectionId) socket.restart();
      else this.#send(tie);
    }
  }

  /** Lets go of the documents at and beneath a path. */
  end(within: string, error = new RbsError("ABORTED", "the put was taken back")): void {
    for (const [path, tie] of this.#ties) if (isWithin(path, within)) this.#drop(tie, error);
  }

  #drop(tie: Tie, error: RbsError): void {
    if (this.#ties.get(tie.path) === tie) this.#ties.delete(tie.path);
    tie.release();
    for (const caller of tie.callers.splice(0)) caller.reject(error);
  }
}
