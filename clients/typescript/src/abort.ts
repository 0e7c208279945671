import { RbsError } from "./errors.js";

export interface Abortable {
  /** Ends the call with `ABORTED`. What the server has already been sent may still take effect. */
  signal?: AbortSignal;
}

// Node warns of a leak when a signal has more than ten listeners, so each signal gets one.
const listenersOf = new WeakMap<AbortSignal, Set<() => void>>();

/** Calls the listener when the signal aborts, or at once if it has. Gives the undo. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  if (!signal || signal.aborted) return () => {};
  const listeners = listenersOf.get(signal) ?? new Set();
  if (!listenersOf.has(signal)) {
    listenersOf.set(signal, listeners);
    signal.addEventListener("abort", () => {
      for (const each of listeners) each();
    });
  }
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function abortError(signal: AbortSignal | undefined): RbsError {
  const cause = signal?.reason;
  return cause instanceof RbsError ? cause : new RbsError("ABORTED", "the call was aborted", { cause });
}

/** Stops waiting for the promise when the signal aborts. The work behind it goes on. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const undo = onAbort(signal, () => reject(abortError(signal)));
    promise.then(resolve, reject).finally(undo);
  });
}

export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout>;
  const elapsed = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, milliseconds);
  });
  return unlessAborted(elapsed, signal).finally(() => clearTimeout(timer));
}

/** The pause after that many failures in a row. It doubles from 0.2 s to 5 s, with jitter. */
export function backoff(failures: number): number {
  return Math.min(200 * 2 ** failures, 5000) * (0.5 + Math.random() / 2);
}
