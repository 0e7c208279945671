/** The IndexedDB database. Every key starts with a partition, which names a server, a project and a user. */
import { type DBSchema, type IDBPDatabase, type IDBPTransaction, openDB } from "idb";
import type { Doc } from "../documents.js";
import type { Outcome, QueuedWrite } from "../sync/write.js";

const NAME = "rbs-core";
export const STORES = ["documents", "writes", "positions", "outcomes"] as const;
// Some browsers never answer a request to open.
const OPEN_TIMEOUT_MILLISECONDS = 4000;
// A browser that is clearing the database refuses it until it has finished.
const REOPEN_PAUSES_MILLISECONDS = [0, 200, 800];

interface Schema extends DBSchema {
  documents: {
    key: [partition: string, collection: string, name: string];
    value: { document: Doc; use: [partition: string, savedAt: number, size: number] };
    indexes: { use: [string, number, number] };
  };
  writes: {
    key: [partition: string, position: number];
    value: QueuedWrite;
  };
  /** The position of the last write, which may have left already. */
  positions: { key: [partition: string]; value: number };
  /** The answers to recent writes, for a tab that was not listening when another sent them. */
  outcomes: {
    key: [partition: string, id: string];
    value: { outcome: Outcome; use: [partition: string, savedAt: number] };
    indexes: { use: [string, number] };
  };
}

export type Transaction = IDBPTransaction<Schema, typeof STORES, "readwrite">;
type Work<T> = (transaction: Transaction) => Promise<T>;

/** All the keys that start with these parts. A list sorts after every number and text. */
export function startingWith(...parts: string[]): IDBKeyRange {
  return IDBKeyRange.bound(parts, [...parts, []]);
}

/** Resolves when the databases that this page has closed have done their work, or are taking too long over it. */
let allClosed: Promise<unknown> = Promise.resolve();

/** Runs transactions in the order of their calls, and opens the database again when the browser has dropped it. */
export class Database {
  readonly #onReopen: Work<void>;
  #connection: IDBPDatabase<Schema> | undefined;
  #wasOpen = false;
  /** A client that takes another's place must find all that the other was still storing or wiping. */
  #last = allClosed;

  /** `onReopen` runs first on a new connection, since the database may have lost its contents. */
  constructor(onReopen: Work<void>) {
    this.#onReopen = onReopen;
  }

  /** The work may run more than once. It rejects if it fails on each new connection as well. */
  run<T>(work: Work<T>): Promise<T> {
    const result = this.#last.then(async () => {
      for (const pause of REOPEN_PAUSES_MILLISECONDS) {
        try {
          return await this.#attempt(work);
        } catch {
          this.#disconnect();
          await new Promise((resolve) => setTimeout(resolve, pause));
        }
      }
      return this.#attempt(work);
    });
    this.#last = result.catch(() => {});
    return result;
  }

  /** Closes it after the work that has been asked for. */
  close(): Promise<void> {
    const closed = this.#last.then(() => this.#disconnect());
    const done = Promise.all([allClosed, closed]);
    allClosed = new Promise((resolve) => {
      const timer = setTimeout(resolve, OPEN_TIMEOUT_MILLISECONDS);
      done.then(resolve).finally(() => clearTimeout(timer));
    });
    return closed;
  }

  async #attempt<T>(work: Work<T>): Promise<T> {
    if (!this.#connection) {
      this.#connection = await this.#open();
      if (this.#wasOpen) await transact(this.#connection, this.#onReopen);
      this.#wasOpen = true;
    }
    return transact(this.#connection, work);
  }

  #open(): Promise<IDBPDatabase<Schema>> {
    return new Promise((resolve, reject) => {
      const opening = openDB<Schema>(NAME, 1, {
        upgrade(database) {
          database.createObjectStore("documents").createIndex("use", "use");
          database.createObjectStore("writes");
          database.createObjectStore("positions");
          database.createObjectStore("outcomes").createIndex("use", "use");
        },
        blocking: () => this.#disconnect(),
      });
      const timer = setTimeout(() => reject(new Error("IndexedDB does not open")), OPEN_TIMEOUT_MILLISECONDS);
      opening.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }

  #disconnect(): void {
    this.#connection?.close();
    this.#connection = undefined;
  }
}

async function transact<T>(connection: IDBPDatabase<Schema>, work: Work<T>): Promise<T> {
  const transaction = connection.transaction(STORES, "readwrite");
  const working = work(transaction).catch((error) => {
    // Otherwise the first part of the work would commit, and be done again by the next run.
    if (!transaction.error) transaction.abort();
    throw error;
  });
  const [result] = await Promise.all([working, transaction.done]);
  return result;
}
