/** One user's offline storage, which all the tabs of a browser share. */
import type { Doc } from "../documents.js";
import type { Engine } from "../sync/engine.js";
import type { Outbox } from "../sync/outbox.js";
import type { Replica } from "../sync/replica.js";
import type { Selection } from "../sync/selection.js";
import type { UserStore, WritesChange } from "../sync/store.js";
import { type QueuedWrite, stepsOf } from "../sync/write.js";
import { claimed } from "./claims.js";
import { Database, STORES, startingWith, type Transaction } from "./database.js";
import { StoredDocuments } from "./documents.js";
import { read } from "./reads.js";
import { StoredWrites } from "./writes.js";

const REMEMBERED_ANSWERS = 10_000;

type Task = (transaction: Transaction) => Promise<unknown>;

export class IndexedDbStore implements UserStore {
  readonly #partition: string;
  readonly #engine: Engine;
  readonly #outbox: Outbox;
  readonly #database: Database;
  readonly #documents: StoredDocuments;
  readonly #writes: StoredWrites;
  /** Tells the other tabs of each write that this one adds or changes. The rows remain the truth. */
  readonly #channel: BroadcastChannel;
  /** The waiting writes that this tab has seen in storage. */
  readonly #known = new Map<string, QueuedWrite>();
  /** The ids of the writes that were answered last. Another tab's earlier news of them may still come. */
  readonly #finished = new Set<string>();
  /** Changes that will share the next transaction, and the writes that they add. */
  #gathered: { tasks: Task[]; added: QueuedWrite[] } | undefined;
  readonly #page = crypto.getRandomValues(new Uint32Array(2)).join();
  #isUsable = true;
  #isWiped = false;

  constructor(partition: string, engine: Engine, maxBytes: number) {
    this.#partition = partition;
    this.#engine = engine;
    this.#outbox = engine.outbox;
    this.#documents = new StoredDocuments(partition, maxBytes);
    this.#writes = new StoredWrites(partition);
    this.#database = new Database(async (transaction) => {
      this.#announce(await this.#writes.reconcile(transaction, [...this.#known.values()], true));
    });
    this.#channel = new BroadcastChannel(partition);
    this.#channel.onmessage = ({ data }) => this.#announce(data);
    this.#run(async (transaction) => {
      await this.#writes.forgetOldOutcomes(transaction);
      return this.#writes.all(transaction);
    }).then((writes) => writes && this.#announce(writes));
  }

  addWrite(write: QueuedWrite): void {
    const engine = this.#engine;
    for (const { path } of stepsOf(write)) write.before[path] = engine.local.over(path, engine.watched(path));
    this.#gather(async (transaction) => {
      await this.#documents.noteBefore(transaction, write);
      await this.#writes.add(transaction, write);
    }).push(write);
  }

  async changeWrites(change: WritesChange, count?: number): Promise<QueuedWrite[] | undefined> {
    const changed = await this.#run(async (transaction) => {
      const stored = await this.#writes.all(transaction, count);
      if (!stored.length) return this.#writes.reconcile(transaction, [...this.#known.values()], false);
      const unsent = new Set(stored.filter((write) => !write.sentAt).map((write) => write.id));
      const writes = change(stored);
      for (const write of writes) {
        // Its documents may have been stored while it waited its turn.
        if (write.sentAt && unsent.has(write.id)) await this.#documents.noteBefore(transaction, write);
        if (write.outcome && !write.outcome.error) await this.#documents.applyWrite(transaction, write);
      }
      await this.#writes.update(transaction, writes);
      return writes;
    });
    if (changed) this.#share(changed);
    return changed;
  }

  claim(writes: QueuedWrite[], next: WritesChange): QueuedWrite[] {
    return claimed(writes, next, this.#page);
  }

  settle(changed: QueuedWrite[], first: QueuedWrite): Promise<QueuedWrite[] | undefined> {
    // Storage that was dropped meanwhile has given the writes new positions.
    const merged: WritesChange = (stored) =>
      changed.map((write, place) => ({ ...write, position: stored[place]?.position }));
    const isCurrent = ([head]: QueuedWrite[]) => head?.id === first.id && head.groupSize === first.groupSize;
    return this.changeWrites((stored) => (isCurrent(stored) ? merged(stored) : []), changed.length);
  }

  async load(selection: Selection, held: Doc[] = []): Promise<Doc[] | undefined> {
    const stored = await this.#run((transaction) => this.#documents.load(transaction, selection));
    const last = held.at(-1);
    if (!stored || !last) return stored;
    // What a watch holds came from the server, and storage may have had to let some of that go.
    const paths = new Set(held.map((document) => document.path));
    return [...held, ...stored.filter((each) => !paths.has(each.path) && selection.compare(last, each) < 0)];
  }

  save(document: Doc): void {
    this.#gather((transaction) => this.#documents.save(transaction, document));
  }

  update(old: Doc | undefined, document: Doc | undefined): void {
    if (document) this.save(document);
    else if (old) this.#gather((transaction) => this.#documents.remove(transaction, old));
  }

  replace(selection: Selection, documents: Doc[], hasMore = false): void {
    const copy = documents.slice();
    this.#gather((transaction) => this.#documents.replace(transaction, selection, copy, hasMore));
  }

  saveReplica({ source, selection, documents, hasMore }: Replica): void {
    if (source === "server") this.replace(selection, documents, hasMore);
  }

  forget(path: string): void {
    const { socket, replicas } = this.#engine;
    this.#gather((transaction) => this.#documents.forget(transaction, path));
    socket.sync(() => {
      for (const replica of replicas) this.saveReplica(replica);
    });
  }

  read: UserStore["read"] = (...parameters) => read(this, this.#engine, ...parameters);

  close(wipe: boolean): void {
    this.#isUsable = false;
    this.#channel.onmessage = null;
    this.#isWiped = wipe;
    if (wipe) {
      const all = startingWith(this.#partition);
      const clear: Task = (transaction) => Promise.all(STORES.map((name) => transaction.objectStore(name).delete(all)));
      this.#known.clear();
      this.#database.run(clear).catch((error) => console.warn("rbs: offline storage could not be wiped", error));
    }
    // The writes that are still being stored are news for the other tabs.
    this.#database.close().then(() => setTimeout(() => this.#channel.close()));
  }

  /** Gives the list of the writes that the task's transaction adds. */
  #gather(task: Task): QueuedWrite[] {
    if (!this.#gathered) {
      const gathered = { tasks: [] as Task[], added: [] };
      this.#run(async (transaction) => {
        if (this.#gathered === gathered) this.#gathered = undefined;
        for (const each of gathered.tasks) await each(transaction);
        await this.#documents.trim(transaction);
        return true;
      }).then((isStored) => isStored && this.#share(gathered.added));
      this.#gathered = gathered;
    }
    if (this.#isUsable) this.#gathered.tasks.push(task);
    return this.#isUsable ? this.#gathered.added : [];
  }

  async #run<T>(work: (transaction: Transaction) => Promise<T>): Promise<T | undefined> {
    this.#gathered = undefined;
    if (!this.#isUsable) return undefined;
    try {
      return await this.#database.run(work);
    } catch (error) {
      if (this.#isUsable) {
        console.warn("rbs: offline storage has failed, so this page goes on in memory", error);
        this.#isUsable = false;
        // A later page may find the stored writes and send them again, each under its own key.
        for (const write of this.#outbox.waiting.values()) write.alone = true;
        this.#outbox.store = undefined;
        this.#engine.invalidate();
      }
      return undefined;
    }
  }

  #share(writes: QueuedWrite[]): void {
    this.#note(writes);
    if (writes.length && !this.#isWiped) this.#channel.postMessage(writes);
  }

  #announce(writes: QueuedWrite[]): void {
    const news = writes.filter((write) => write.outcome || !this.#finished.has(write.id));
    this.#note(news);
    if (news.length) this.#outbox.receive(news);
  }

  #note(writes: QueuedWrite[]): void {
    for (const write of writes) {
      if (write.outcome) {
        this.#known.delete(write.id);
        const [oldest] = this.#finished.add(write.id);
        if (this.#finished.size > REMEMBERED_ANSWERS) this.#finished.delete(oldest as string);
      } else {
        this.#known.set(write.id, write);
      }
    }
  }
}
