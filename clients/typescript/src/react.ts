/** React hooks: `export const { useUser, useCollection } = createHooks(rbs)`. */
// biome-ignore-all lint/correctness/noComponentHookFactories: the hooks are made once for each client.
import { useCallback, useId, useMemo, useSyncExternalStore } from "react";
import type { Client } from "./client.js";
import type { Doc } from "./documents.js";
import type { NumberField } from "./fields.js";
import { type Answer, Fetched, type Progress, Sources, useSource } from "./react/sources.js";
import type { Count, CountOptions } from "./reads.js";
import type {
  AnyData,
  AnyProject,
  ChildPath,
  CollectionData,
  CollectionPath,
  DocumentData,
  DocumentPath,
  ProjectTypes,
  StoredPath,
} from "./schema.js";
import type { User } from "./session.js";
import type {
  CollectionState,
  CollectionWatch,
  DocumentState,
  DocumentWatch,
  Status,
  WatchOptions,
} from "./sync/api.js";

export type CollectionQuery<T = AnyData> = Omit<WatchOptions<T>, "signal">;

export type CountQuery<T = AnyData, Summed = NumberField<T>> = Pick<
  CountOptions<T, Summed>,
  "where" | "search" | "sum" | "groupBy"
>;

export interface FileUrlOptions {
  thumbnail?: string;
  ttlInSeconds?: number;
  /** A URL ends when its file is replaced. Give the document's `file.sha256` here, to get a new one then. */
  version?: string;
}

export interface CollectionResult<D = Doc> extends CollectionState<D> {
  /** Raises the limit by `count`, or by the first limit. It never rejects: a failure shows in `error`. */
  loadMore(count?: number): Promise<void>;
}

interface Refreshable extends Progress {
  /** Asks again. The last answer stays meanwhile. */
  refresh(): Promise<void>;
}

export type CountResult<Summed extends string = string> = Partial<Count<Summed>> & Refreshable;

export type FileUrlResult = { readonly url: string | undefined } & Refreshable;

/** With `null` for a path, a hook does nothing. Options are compared by value, so they need no `useMemo`. */
export interface Hooks<P extends ProjectTypes = AnyProject> {
  useUser(): User | null;
  useStatus(): Status;
  useDocument<Path extends string>(
    path: DocumentPath<P, Path> | null,
  ): DocumentState<Doc<DocumentData<P, Path>, StoredPath<Path>>>;
  useCollection<Path extends string>(
    path: CollectionPath<P, Path> | null,
    query?: CollectionQuery<CollectionData<P, Path>>,
  ): CollectionResult<Doc<CollectionData<P, Path>, ChildPath<Path>>>;
  /** It counts once, and again at each `refresh`. */
  useCount<Path extends string, Summed extends NumberField<CollectionData<P, Path>> = never>(
    path: CollectionPath<P, Path> | null,
    query?: CountQuery<CollectionData<P, Path>, Summed>,
  ): CountResult<Summed>;
  /** A URL for an `<img>` or a link, which is renewed before it ends. */
  useFileUrl<Path extends string>(path: DocumentPath<P, Path> | null, options?: FileUrlOptions): FileUrlResult;
}

const SERVER_STATUS: Status = { online: true, pending: [], storage: "memory" };
const IDLE = { loading: false, error: null };
const DEFAULT_URL_SECONDS = 15 * 60;
const RENEW_AFTER = 0.9;

/** Makes the hooks of one client. Call it once, beside `createClient`. */
export function createHooks<P extends ProjectTypes>(client: Client<P>): Hooks<P> {
  const rbs = client as unknown as Client;
  const documents = new Sources<DocumentState, DocumentWatch>({ ...IDLE, fromCache: false, document: null });
  const collections = new Sources<CollectionState, CollectionWatch>({
    ...IDLE,
    fromCache: false,
    documents: [],
    hasMore: false,
  });
  const counts = new Sources<Answer<Count>, Fetched<Count>>({ ...IDLE, value: undefined });
  const urls = new Sources<Answer<string>, Fetched<string>>({ ...IDLE, value: undefined });

  function useUser() {
    return useSyncExternalStore(
      rbs.auth.onChange,
      () => rbs.auth.user,
      () => null,
    );
  }

  /** It holds the user, so that no render shows one user what was read for another. */
  function useKey(path: string | null, ...options: unknown[]): string | null {
    const userId = useUser()?.userId;
    return path === null ? null : JSON.stringify([userId, path, ...options]);
  }

  function useAnswer<Value>(
    sources: Sources<Answer<Value>, Fetched<Value>>,
    key: string | null,
    open: () => Fetched<Value>,
  ) {
    const answer = useSource(sources, key, open);
    const refresh = useCallback(async () => sources.get(key)?.refresh(), [sources, key]);
    return { ...answer, refresh };
  }

  const hooks = {
    useUser,
    useStatus: () =>
      useSyncExternalStore(
        rbs.status.subscribe,
        () => rbs.status.current,
        () => SERVER_STATUS,
      ),

    useDocument: (path: string | null) => useSource(documents, useKey(path), () => rbs.watchDocument(path as string)),

    useCollection(path: string | null, query: CollectionQuery = {}): CollectionResult {
      // A window is its component's own, as `loadMore` changes it.
      const owner = useId();
      const key = useKey(path, query, query.limit !== undefined && owner);
      const state = useSource(collections, key, () => rbs.watch(path as string, query));
      // biome-ignore lint/correctness/useExhaustiveDependencies: `collections` lives as long as the hooks.
      const loadMore = useCallback(
        async (count?: number) => {
          // As an event's handler, it is given the event.
          const loading = collections.get(key)?.loadMore(typeof count === "number" ? count : undefined);
          await loading?.catch(() => {});
        },
        [key],
      );
      return useMemo(() => ({ ...state, loadMore }), [state, loadMore]);
    },

    useCount(path: string | null, query: CountQuery = {}): CountResult {
      const ask = (signal: AbortSignal) => rbs.count(path as string, { ...query, signal });
      const { value, ...rest } = useAnswer(counts, useKey(path, query), () => new Fetched(rbs.status, ask));
      return { ...value, ...rest };
    },

    useFileUrl(path: string | null, { thumbnail, ttlInSeconds, version }: FileUrlOptions = {}): FileUrlResult {
      const ask = (signal: AbortSignal) => rbs.files.url(path as string, { thumbnail, ttlInSeconds, signal });
      const lifetime = (ttlInSeconds ?? DEFAULT_URL_SECONDS) * 1000 * RENEW_AFTER;
      const key = useKey(path, thumbnail, ttlInSeconds, version);
      const { value, ...rest } = useAnswer(urls, key, () => new Fetched(rbs.status, ask, lifetime));
      return { url: value, ...rest };
    },
  } satisfies Record<keyof Hooks, unknown>;
  return hooks as unknown as Hooks<P>;
}
