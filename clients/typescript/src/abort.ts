import { RbsError } from "./errors.js";

export interface Abortable {
  /** Ends the call with `ABORTED`. What the server has already been sent may still take effect. */
  signal?: AbortSignal;
}

/** Calls the listener when the signal aborts, or at once if it has. Gives the undo. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  signal?.addEventListener("abort", listener);
  return () => signal?.removeEventListener("abort", listener);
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

/** It ends early when the signal aborts, or when the listener that it hands to `onWake` is called. */
export function sleep(milliseconds: number, signal: AbortSignal, onWake?: (wake: () => void) => () => void) {
  return new Promise<void>((resolve) => {
    const undos = [onWake?.(end)];
    const timer = setTimeout(end, milliseconds);
    undos.push(onAbort(signal, end));
    function end() {
      clearTimeout(timer);
      for (const undo of undos) undo?.();
      resolve();
    }
  });
}

/** The pause after that many failures in a row. It doubles from 0.2 s to 5 s, with jitter. */
export function backoff(failures: number): number {
  return Math.min(200 * 2 ** failures, 5000) * (0.5 + Math.random() / 2);
}
