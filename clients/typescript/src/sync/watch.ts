/** A watch as an app holds it: the server's documents with the user's waiting writes over them. */
import { abortError, onAbort } from "../abort.js";
import type { Doc } from "../documents.js";
import { toJson } from "../encoding.js";
import { badRequest, RbsError } from "../errors.js";
import { LARGEST_QUERY_BYTES } from "../limits.js";
import type { CollectionState, DocumentState, Observable, WatchOptions } from "./api.js";
import type { Engine } from "./engine.js";
import { Computed, unlessSame } from "./observable.js";
import { Replica } from "./replica.js";
import { Selection } from "./selection.js";
import { copyOf } from "./writes.js";

export function watchCollection(engine: Engine, path: string, options: WatchOptions = {}) {
  const { signal, limit, ...query } = options;
  if (limit !== undefined) checkCount("limit", limit);
  const replica = new Replica(engine, selectionOf(path, query, false), limit);
  const { watch, until } = open<CollectionState>(engine, replica, signal, (documents, common, previous) => ({
    documents: unlessSame<readonly Doc[]>(documents.slice(0, replica.limit), previous?.documents),
    hasMore: replica.hasMore || documents.length > replica.limit,
    ...common,
  }));
  return Object.assign(watch, {
    async loadMore(count = limit): Promise<void> {
      if (count === undefined) return;
      checkCount("count", count);
      await watch.ready();
      if (!watch.current.hasMore) return;
      replica.extend(count);
      await until(() => !replica.isGrowing);
    },
  });
}

export function watchDocument(engine: Engine, path: string, { signal }: WatchOptions = {}) {
  const replica = new Replica(engine, selectionOf(path, {}, true));
  return open<DocumentState>(engine, replica, signal, ([document = null], common) => ({ document, ...common })).watch;
}

function checkCount(name: string, count: number): void {
  if (!Number.isInteger(count) || count < 1) throw badRequest(`${name} must be a whole number from 1`);
}

/** Refuses what the server could not read, as its error would then name no watch. */
function checkFrame(json: string): void {
  if (new Blob([json]).size > LARGEST_QUERY_BYTES) throw new RbsError("TOO_LARGE", "a watch's query is too large");
  // JSON.stringify escapes a surrogate only if it is alone, as where text was cut inside an emoji.
  if (/\\ud/.test(json.replaceAll("\\\\", ""))) throw badRequest("a watch's query has a lone surrogate");
}

function selectionOf(path: string, query: WatchOptions, isDocument: boolean): Selection {
  const { where, orderBy, ...others } = copyOf(query);
  const selection = new Selection(path, { where, orderBy });
  checkFrame(toJson(selection));
  const [unknown] = Object.keys(others);
  if (unknown) throw badRequest(`a watch has no option ${unknown}`);
  if (selection.isDocument === isDocument) return selection;
  throw badRequest(`for ${path}, use ${isDocument ? "watch" : "watchDocument"}`);
}

type Common = Omit<DocumentState, "document">;

function open<State extends Common>(
  engine: Engine,
  replica: Replica,
  signal: AbortSignal | undefined,
  stateOf: (documents: Doc[], common: Common, previous?: State) => State,
) {
  let isClosed = false;
  const state = new Computed<State>((previous) => {
    const { error, source, selection, isLoading: loading } = replica;
    const documents = error ? [] : engine.local.overlay(selection, replica.documents);
    return stateOf(documents, { loading, fromCache: !error && !loading && source !== "server", error }, previous);
  });
  replica.changes.add(() => state.invalidate(engine.local.isCostly));
  const undos = [engine.follow(replica), () => replica.changes.emit()];
  const close = () => {
    isClosed = true;
    for (const undo of undos.splice(0)) undo();
  };
  undos.push(onAbort(signal, close), onAbort(engine.closed, close));

  /** It rejects if the watch fails or closes first. */
  async function until(isReached: () => boolean): Promise<State> {
    for (;;) {
      if (isClosed) throw abortError(signal);
      if (replica.error) throw replica.error;
      if (isReached()) return state.current;
      await replica.changes.next();
    }
  }

  const watch = {
    get current() {
      return state.current;
    },
    subscribe: state.subscribe,
    ready: () => until(() => !state.current.loading),
    close,
    async *[Symbol.asyncIterator]() {
      try {
        let last: State | undefined;
        for (;;) {
          last = await until(() => !state.current.loading && state.current !== last);
          yield last;
        }
      } catch (error) {
        if (!isClosed) throw error;
      } finally {
        close();
      }
    },
  } satisfies Observable<State> & Record<string, unknown>;
  return { watch, until };
}
