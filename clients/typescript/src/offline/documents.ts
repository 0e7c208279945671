/** The stored documents of one user. Each is kept once, whichever watches have it, so any query can run on them. */
import type { Doc } from "../documents.js";
import { fits, parentOf } from "../sync/paths.js";
import type { Selection } from "../sync/selection.js";
import { applied, metaOf, type QueuedWrite, stepsOf } from "../sync/write.js";
import { startingWith, type Transaction } from "./database.js";

// A document that a watch finds unchanged is stored again this seldom, only to note that it is still in use.
const TOUCH_MILLISECONDS = 3_600_000;

export class StoredDocuments {
  readonly #partition: string;
  readonly #maxBytes: number;
  /** Counting all is slow, so it waits until a tenth of the bound has been added. */
  #bytesSinceTrim: number;
  #savedAt = 0;

  constructor(partition: string, maxBytes: number) {
    this.#partition = partition;
    this.#maxBytes = maxBytes;
    // Earlier visits have added an unknown part of that. A random guess makes short visits count too.
    this.#bytesSinceTrim = (Math.random() * maxBytes) / 10;
  }

  async load(transaction: Transaction, selection: Selection): Promise<Doc[]> {
    const now = new Date().toISOString();
    return (await this.#rows(transaction, selection))
      .map((row) => row.document)
      .filter((document) => selection.matches(document) && !(document.expiresAt && document.expiresAt <= now))
      .sort((first, second) => selection.compare(first, second));
  }

  /** Another tab may have stored a later version already. */
  async save(transaction: Transaction, document: Doc): Promise<void> {
    const stored = await this.#get(transaction, document.path);
    if (!stored || stored.updateToken <= document.updateToken) await this.#put(transaction, document);
  }

  async remove(transaction: Transaction, document: Doc): Promise<void> {
    const stored = await this.#get(transaction, document.path);
    if (stored && stored.updateToken <= document.updateToken) await this.#delete(transaction, document.path);
  }

  async replace(transaction: Transaction, selection: Selection, documents: Doc[], hasMore: boolean): Promise<void> {
    const fresh = new Map(documents.map((document) => [document.path, document]));
    const last = hasMore && documents.at(-1);
    const changes: Promise<unknown>[] = [];
    for (const { document: stored, use } of await this.#rows(transaction, selection)) {
      const document = fresh.get(stored.path);
      if (!document) {
        const isGone = selection.matches(stored) && !(last && selection.compare(stored, last) > 0);
        if (isGone) changes.push(this.#delete(transaction, stored.path));
      } else if (
        stored.updateToken > document.updateToken ||
        (Date.now() - use[1] < TOUCH_MILLISECONDS && JSON.stringify(stored) === JSON.stringify(document))
      ) {
        fresh.delete(stored.path);
      }
    }
    // Last to first, so that the start of a result is the last to be trimmed.
    for (const document of [...fresh.values()].reverse()) changes.push(this.#put(transaction, document));
    await Promise.all(changes);
  }

  async forget(transaction: Transaction, pattern: string): Promise<void> {
    const open = pattern.indexOf("{");
    if (open < 0) return this.#delete(transaction, pattern, true);
    const store = transaction.objectStore("documents");
    const length = pattern.split("/").length;
    const keys = await store.getAllKeys(this.#collectionsUnder(pattern.slice(0, open)));
    const within = keys.filter(([, collection]) => fits(collection.split("/", length).join("/"), pattern));
    await Promise.all(within.map((key) => store.delete(key)));
  }

  /** Gives a write the stored versions of those of its documents that it lacks. It must not have gone out yet. */
  async noteBefore(transaction: Transaction, { before }: QueuedWrite): Promise<void> {
    for (const path of Object.keys(before)) {
      if (before[path] === undefined) before[path] = await this.#get(transaction, path);
    }
  }

  /** Makes a write that the server has accepted. A watch will bring it too, but none may be open. */
  async applyWrite(transaction: Transaction, write: QueuedWrite): Promise<void> {
    for (const step of stepsOf(write)) {
      const meta = metaOf(step);
      if (!meta) {
        await this.#delete(transaction, step.path, step.recursive);
        continue;
      }
      const stored = await this.#get(transaction, step.path);
      const isWhole = stored || step.put?.replace || meta.createdAt === meta.updatedAt;
      const data = isWhole && (stored?.updateToken ?? "") < meta.updateToken && applied(stored ?? null, step)?.data;
      if (data) await this.#put(transaction, { data, ...meta });
    }
  }

  /** Deletes the documents that were seen longest ago, until the rest are within the bound. */
  async trim(transaction: Transaction): Promise<void> {
    if (this.#bytesSinceTrim < this.#maxBytes / 10) return;
    const store = transaction.objectStore("documents");
    let total = 0;
    let cursor = await store.index("use").openKeyCursor(startingWith(this.#partition), "prev");
    for (; cursor; cursor = await cursor.continue()) {
      total += cursor.key[2];
      if (total > this.#maxBytes * 0.9) await store.delete(cursor.primaryKey);
    }
    this.#bytesSinceTrim = 0;
  }

  async #rows(transaction: Transaction, { path, isDocument }: Selection) {
    const open = path.indexOf("{");
    const collections = open < 0 ? startingWith(this.#partition, path) : this.#collectionsUnder(path.slice(0, open));
    return transaction.objectStore("documents").getAll(isDocument ? this.#keyOf(path) : collections);
  }

  async #get(transaction: Transaction, path: string): Promise<Doc | undefined> {
    return (await transaction.objectStore("documents").get(this.#keyOf(path)))?.document;
  }

  #put(transaction: Transaction, document: Doc): Promise<unknown> {
    const size = JSON.stringify(document).length;
    this.#bytesSinceTrim += size;
    this.#savedAt = Math.max(Date.now(), this.#savedAt + 0.01);
    const use: [string, number, number] = [this.#partition, this.#savedAt, size];
    return transaction.objectStore("documents").put({ document, use }, this.#keyOf(document.path));
  }

  async #delete(transaction: Transaction, path: string, recursive = false): Promise<void> {
    const beneath = recursive ? [startingWith(this.#partition, path), this.#collectionsUnder(`${path}/`)] : [];
    await Promise.all([this.#keyOf(path), ...beneath].map((keys) => transaction.objectStore("documents").delete(keys)));
  }

  /** `prefix` ends with a slash, and "0" is the character after that. */
  #collectionsUnder(prefix: string): IDBKeyRange {
    return IDBKeyRange.bound([this.#partition, prefix], [this.#partition, `${prefix.slice(0, -1)}0`]);
  }

  #keyOf(path: string): [string, string, string] {
    const collection = parentOf(path);
    return [this.#partition, collection, path.slice(collection.length + 1)];
  }
}
