/** The listeners of one kind of news. One that throws is reported, and stops neither the others nor the client. */
export class Listeners<Arguments extends unknown[]> {
  // Each is wrapped, so that a function that was added twice is removed twice.
  readonly #entries = new Set<(...values: Arguments) => void>();

  get size(): number {
    return this.#entries.size;
  }

  /** Gives the function that removes the listener again. */
  add(listener: (...values: Arguments) => void): () => void {
    const entry = (...values: Arguments) => notify(listener, ...values);
    this.#entries.add(entry);
    return () => void this.#entries.delete(entry);
  }

  /** Resolves at the next news. */
  next(): Promise<void> {
    return new Promise((resolve) => {
      const undo = this.add(() => {
        undo();
        resolve();
      });
    });
  }

  emit(...values: Arguments): void {
    for (const entry of [...this.#entries]) {
      if (this.#entries.has(entry)) entry(...values);
    }
  }
}

/** Calls one of the app's functions, and reports what it throws. */
export function notify<Arguments extends unknown[]>(listener: (...values: Arguments) => void, ...values: Arguments) {
  try {
    listener(...values);
  } catch (error) {
    console.error(error);
  }
}
