/** The stored writes of one user, one row for each, in the order in which all tabs made them. */
import type { QueuedWrite } from "../sync/write.js";
import { startingWith, type Transaction } from "./database.js";

const OUTCOME_LIFE_MILLISECONDS = 24 * 3_600_000;
const UNKNOWN_OUTCOME = {
  error: { code: "WRITE_EXPIRED", message: "the write has left offline storage, and may have taken effect" },
};

export class StoredWrites {
  readonly #partition: string;

  constructor(partition: string) {
    this.#partition = partition;
  }

  all(transaction: Transaction, count?: number): Promise<QueuedWrite[]> {
    return transaction.objectStore("writes").getAll(startingWith(this.#partition), count);
  }

  async add(transaction: Transaction, write: QueuedWrite): Promise<void> {
    const positions = transaction.objectStore("positions");
    write.position = ((await positions.get([this.#partition])) ?? 0) + 1;
    await Promise.all([
      positions.put(write.position, [this.#partition]),
      transaction.objectStore("writes").add(write, [this.#partition, write.position]),
    ]);
  }

  /** Stores new versions of writes. Of one that has an outcome, only that is kept. */
  async update(transaction: Transaction, changed: QueuedWrite[]): Promise<void> {
    const store = transaction.objectStore("writes");
    const requests = changed.flatMap((write): Promise<unknown>[] => {
      const { id, outcome } = write;
      const key = [this.#partition, write.position] as [string, number];
      if (!outcome) return [store.put(write, key)];
      const row = { outcome, use: [this.#partition, Date.now()] as [string, number] };
      return [store.delete(key), transaction.objectStore("outcomes").put(row, [this.#partition, id])];
    });
    await Promise.all(requests);
  }

  /**
   * Finds out what became of the writes that this tab knows and storage lacks, and gives them with their outcomes.
   * With `restore`, those that have none are stored again, as the browser has dropped them.
   */
  async reconcile(transaction: Transaction, known: QueuedWrite[], restore: boolean): Promise<QueuedWrite[]> {
    const stored = new Set((await this.all(transaction)).map((write) => write.id));
    const finished: QueuedWrite[] = [];
    for (const write of known.filter(({ id }) => !stored.has(id))) {
      const row = await transaction.objectStore("outcomes").get([this.#partition, write.id]);
      if (row || !restore) finished.push({ ...write, outcome: row?.outcome ?? UNKNOWN_OUTCOME });
      else await this.add(transaction, write);
    }
    return finished;
  }

  async forgetOldOutcomes(transaction: Transaction): Promise<void> {
    const store = transaction.objectStore("outcomes");
    const old = IDBKeyRange.bound([this.#partition], [this.#partition, Date.now() - OUTCOME_LIFE_MILLISECONDS]);
    await Promise.all((await store.index("use").getAllKeys(old)).map((key) => store.delete(key)));
  }
}
