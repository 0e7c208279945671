import { COSTLY_PAUSE_MILLISECONDS } from "../limits.js";
import { Listeners } from "../listeners.js";
import type { Observable } from "./api.js";

/**
 * A value that is worked out when it is read, and stays the same object until something in it differs.
 * Its listeners hear once of all that changed in one turn of the event loop.
 */
export class Computed<T extends object> implements Observable<T> {
  readonly #compute: (previous?: T) => T;
  readonly #listeners = new Listeners<[T]>();
  #value: T | undefined;
  #announced: T | undefined;
  #isStale = true;
  #isScheduled = false;

  constructor(compute: (previous?: T) => T) {
    this.#compute = compute;
  }

  get current(): T {
    if (this.#isStale) {
      this.#isStale = false;
      this.#value = unlessSame(this.#compute(this.#value), this.#value);
    }
    return this.#value as T;
  }

  readonly subscribe = (listener: (value: T) => void): (() => void) => {
    if (!this.#listeners.size) this.#announced = this.current;
    return this.#listeners.add(listener);
  };

  /** With `isCostly`, the listeners hear a little later, so that the changes which follow share the work. */
  invalidate(isCostly: boolean): void {
    this.#isStale = true;
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    if (isCostly) setTimeout(this.#announce, COSTLY_PAUSE_MILLISECONDS);
    else queueMicrotask(this.#announce);
  }

  readonly #announce = (): void => {
    this.#isScheduled = false;
    if (!this.#listeners.size || this.current === this.#announced) return;
    this.#announced = this.current;
    this.#listeners.emit(this.current);
  };
}

/** The earlier object or list if it has the same members, and otherwise the new one, frozen. */
export function unlessSame<T extends object>(next: T, previous: T | undefined): T {
  const members = (value: T) => (Array.isArray(value) ? value : Object.values(value));
  const now = members(next);
  const before = previous && members(previous);
  const isSame = now.length === before?.length && now.every((each, place) => each === before[place]);
  return isSame ? (previous as T) : Object.freeze(next);
}
