/**
 * The documents that have waiting writes, as they will look once those are made.
 *
 * Each is a version from the server, its base, with the writes applied that the base lacks. A watch may bring a write's
 * result before its answer comes, and nothing in that version says so. So while a write is out, the base stays as it
 * is. The answer's `updateToken` then tells which versions hold the write, since a document's tokens rise.
 */
import type { Doc } from "../documents.js";
import { MANY_WRITES } from "../limits.js";
import { isWithin } from "./paths.js";
import type { Selection } from "./selection.js";
import { applied, inOrder, metaOf, type QueuedWrite, type Step, stepsOf, tokenOf } from "./write.js";

/** Null is a document that does not exist, and undefined one of which nothing is known. */
export type Version = Doc | null | undefined;

interface Entry {
  base: Version;
  steps: Step[];
  /** Writes that the base may hold or not, as they were out when it came. */
  doubtful: QueuedWrite[];
  /** The writes for whose sake it is kept. */
  writes: Set<QueuedWrite>;
  /** The base after the first `appliedSteps`. */
  document: Version;
  appliedSteps: number;
}

export class LocalDocuments {
  readonly #entries = new Map<string, Entry>();
  #recursiveDeletes: Step[] = [];
  #writeCount = 0;
  readonly #watched: (path: string) => Version;

  /** `watched` gives the newest version that any watch holds. */
  constructor(watched: (path: string) => Version) {
    this.#watched = watched;
  }

  /** Whether so many writes are laid over the watches that doing it for every frame would be felt. */
  get isCostly(): boolean {
    return this.#writeCount > MANY_WRITES;
  }

  /** The document at a path, given the server's version. */
  over(path: string, stored: Version): Version {
    const entry = this.#entries.get(path);
    if (entry && entry.base === undefined && stored !== undefined) this.#rebase(entry, stored);
    if (entry) return documentOf(entry);
    return this.#recursiveDeletes.some((step) => isWithin(path, step.path)) ? null : stored;
  }

  /** A new list: what a selection finds, given the server's result. */
  overlay(selection: Selection, stored: Doc[]): Doc[] {
    if (!this.#entries.size) return stored.slice();
    const unplaced = new Set([...this.#entries.keys()].filter((path) => selection.covers(path)));
    const result: Doc[] = [];
    for (const document of stored) {
      const local = this.over(document.path, document);
      // One that has not moved keeps its place, as only the server knows the order of all ties.
      if (local === document || (local && selection.matches(local) && !selection.compare(local, document))) {
        result.push(local);
        unplaced.delete(document.path);
      }
    }
    for (const path of unplaced) {
      const local = this.over(path, undefined);
      if (local && selection.matches(local)) result.splice(placeOf(local, result, selection), 0, local);
    }
    return result;
  }

  add(write: QueuedWrite): void {
    this.#writeCount++;
    for (const step of stepsOf(write)) {
      const { path } = step;
      if (!this.#entries.has(path)) {
        const steps = this.#recursiveDeletes.filter((each) => isWithin(path, each.path));
        const base = this.#watched(path) === undefined ? write.before[path] : undefined;
        this.#entries.set(path, { base, steps, doubtful: [], writes: new Set(), document: null, appliedSteps: 0 });
      }
      if (step.recursive) this.#recursiveDeletes.push(step);
      for (const [each, entry] of this.#entriesOf(step)) {
        const last = entry.steps.at(-1);
        entry.writes.add(write);
        entry.steps.push(step);
        // A stored write may come before some that this tab has made, and then all are applied again.
        if (entry.writes.size === 1 || (last && inOrder(last.write, write) > 0))
          this.#rebase(entry, this.#watched(each), true);
        // News of another tab's write may come after its result.
        if (write.position && tokenOf(entry.base) > tokenOf(write.before[each])) entry.doubtful.push(write);
      }
    }
  }

  /** Takes the watches' version of a document, or of every document, as its base where that is safe. */
  refresh(path?: string): boolean {
    const paths = path ? [path].filter((each) => this.#entries.has(each)) : [...this.#entries.keys()];
    for (const each of paths) this.#rebase(this.#entries.get(each) as Entry, this.#watched(each));
    return paths.length > 0;
  }

  /** Forgets a write that was refused, or that every watch has been sent. */
  remove(write: QueuedWrite): void {
    this.#writeCount--;
    this.#recursiveDeletes = this.#recursiveDeletes.filter((step) => step.write !== write);
    for (const [path, entry] of stepsOf(write).flatMap((step) => this.#entriesOf(step))) {
      if (!entry.writes.delete(write)) continue;
      if (!entry.writes.size) {
        this.#entries.delete(path);
      } else if (write.outcome?.error) {
        entry.steps = entry.steps.filter((step) => step.write !== write);
        this.#rebase(entry, this.#watched(path), true);
      }
    }
  }

  #entriesOf({ path, recursive }: Step): [string, Entry][] {
    const entry = this.#entries.get(path);
    if (recursive) return [...this.#entries].filter(([each]) => isWithin(each, path));
    return entry ? [[path, entry]] : [];
  }

  #rebase(entry: Entry, seen: Version, hasChanged = false): void {
    const unanswered = entry.steps.map((step) => step.write).filter((write) => !write.outcome);
    const out = unanswered.filter((write) => write.sentAt);
    // Any tab may have sent a stored write, before this one hears of that.
    const mayBeOut = unanswered.some((write) => write.sentAt || write.position);
    const isInBase = (step: Step) => (tokenOf(metaOf(step)) || "~") <= tokenOf(entry.base);
    // A version that is no later than an answered write holds none of those that follow it.
    const isEarlier = entry.steps.some((step) => tokenOf(seen) <= tokenOf(metaOf(step)));
    if (entry.base === undefined && seen !== undefined) {
      // Storage may have found what the first write went out on.
      const [first] = entry.steps;
      const before = !hasChanged && out.length && first?.write.before[first.path];
      entry.base = before || seen;
      entry.doubtful = before || isEarlier ? [] : out;
    } else if (tokenOf(seen) > tokenOf(entry.base) && (!mayBeOut || isEarlier)) {
      entry.base = seen;
      entry.doubtful = [];
    } else if (!hasChanged && !entry.doubtful.some((write) => write.outcome)) {
      return;
    }
    entry.doubtful = entry.doubtful.filter((write) => !write.outcome);
    entry.steps.sort((first, second) => inOrder(first.write, second.write));
    entry.steps = entry.steps.slice(entry.steps.findLastIndex(isInBase) + 1);
    entry.document = entry.base;
    entry.appliedSteps = 0;
  }
}

/** The base after all the steps. They are applied only when it is read, as the base may change many times before. */
function documentOf(entry: Entry): Version {
  for (const step of entry.steps.slice(entry.appliedSteps)) {
    entry.document = applied(entry.document, step, entry.doubtful.includes(step.write));
  }
  entry.appliedSteps = entry.steps.length;
  return entry.document;
}

function placeOf(document: Doc, sorted: Doc[], selection: Selection): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (selection.compare(sorted[middle] as Doc, document) <= 0) low = middle + 1;
    else high = middle;
  }
  return low;
}
