/** What the hooks read from: values that are followed only while some component shows them. */
import { useCallback, useSyncExternalStore } from "react";
import type { RbsError } from "../errors.js";
import type { Observable, Status } from "../sync/api.js";

export interface Progress {
  readonly loading: boolean;
  readonly error: RbsError | null;
}

export interface Source<State> extends Observable<State> {
  close(): void;
}

/** The open sources of one kind, by key. Components that ask for the same key share one. */
export class Sources<State extends Progress, Kind extends Source<State>> {
  readonly #open = new Map<string, { source?: Kind; failed?: State; users: number }>();
  readonly #idle: State;
  readonly #loading: State;

  /** `idle` is the state for no key. */
  constructor(idle: State) {
    this.#idle = idle;
    this.#loading = { ...idle, loading: true };
  }

  get(key: string | null): Kind | undefined {
    return key === null ? undefined : this.#open.get(key)?.source;
  }

  initialState(key: string | null): State {
    return key === null ? this.#idle : this.#loading;
  }

  state(key: string | null): State {
    const entry = key === null ? undefined : this.#open.get(key);
    return entry?.source?.current ?? entry?.failed ?? this.initialState(key);
  }

  subscribe(key: string | null, open: () => Kind, listener: () => void): () => void {
    if (key === null) return () => {};
    const entry = this.#open.get(key) ?? { users: 0, ...this.#opened(open) };
    this.#open.set(key, entry);
    entry.users++;
    const unsubscribe = entry.source?.subscribe(listener);
    return () => {
      unsubscribe?.();
      entry.users--;
      // StrictMode, or a component that takes another's place, subscribes again at once.
      queueMicrotask(() => {
        if (entry.users > 0 || this.#open.get(key) !== entry) return;
        this.#open.delete(key);
        entry.source?.close();
      });
    };
  }

  #opened(open: () => Kind): { source?: Kind; failed?: State } {
    try {
      return { source: open() };
    } catch (error) {
      return { failed: { ...this.#idle, error } };
    }
  }
}

/** Nothing is opened while rendering, so a render that React drops, or that a server makes, costs nothing. */
export function useSource<State extends Progress, Kind extends Source<State>>(
  sources: Sources<State, Kind>,
  key: string | null,
  open: () => Kind,
): State {
  // biome-ignore lint/correctness/useExhaustiveDependencies: the key holds all that `open` reads.
  const subscribe = useCallback((listener: () => void) => sources.subscribe(key, open, listener), [sources, key]);
  return useSyncExternalStore(
    subscribe,
    () => sources.state(key),
    () => sources.initialState(key),
  );
}

export interface Answer<Value> extends Progress {
  readonly value: Value | undefined;
}

const LONGEST_TIMER_MILLISECONDS = 30_000;

/** The answer to one call. It is asked for again when it gets old, and after a failure when the network is back. */
export class Fetched<Value> implements Source<Answer<Value>> {
  current: Answer<Value> = { value: undefined, loading: true, error: null };
  readonly #listeners = new Set<(answer: Answer<Value>) => void>();
  readonly #stop: () => void;
  #call = new AbortController();
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    status: Observable<Status>,
    private readonly ask: (signal: AbortSignal) => Promise<Value>,
    private readonly lifetimeInMilliseconds = Infinity,
  ) {
    let wasOnline = status.current.online;
    this.#stop = status.subscribe(({ online }) => {
      if (online && !wasOnline && this.current.error) this.refresh();
      wasOnline = online;
    });
    this.refresh();
  }

  subscribe(listener: (answer: Answer<Value>) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** The last value stays until the new one is there. */
  async refresh(): Promise<void> {
    this.#cancel();
    const { signal } = this.#call;
    const askedAt = Date.now();
    const answer = await this.ask(signal).then(
      (value) => ({ value, error: null }),
      (error: RbsError) => ({ value: error.temporary ? this.current.value : undefined, error }),
    );
    if (signal.aborted) return;
    if (answer.error?.temporary) this.#refreshAt(Date.now() + LONGEST_TIMER_MILLISECONDS);
    if (!answer.error) this.#refreshAt(askedAt + this.lifetimeInMilliseconds);
    this.current = { ...answer, loading: false };
    for (const listener of this.#listeners) listener(this.current);
  }

  close(): void {
    this.#cancel();
    this.#stop();
  }

  // In short steps, because a timer stands still while the device sleeps.
  #refreshAt(time: number): void {
    if (!Number.isFinite(time)) return;
    const wait = Math.min(time - Date.now(), LONGEST_TIMER_MILLISECONDS);
    this.#timer = setTimeout(() => (Date.now() < time ? this.#refreshAt(time) : this.refresh()), wait);
  }

  #cancel(): void {
    clearTimeout(this.#timer);
    this.#call.abort();
    this.#call = new AbortController();
  }
}
