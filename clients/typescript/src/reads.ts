import type { CountedGroup, GetDocument, ListDocuments } from "./core-actions.js";
import type { Doc } from "./documents.js";
import type { Key, NumberField, OrderBy, QueryField, Selected, Where } from "./fields.js";
import { type RetryOptions, splitOptions } from "./http.js";
import { type Pages, type PagingOptions, pagesOf } from "./pages.js";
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
import type { Transport } from "./transport.js";

export interface GetOptions extends RetryOptions, Pick<GetDocument, "cacheTtlInSeconds"> {
  /** Never misses an acknowledged write, even during a cluster's failover. */
  consistent?: boolean;
}

export interface QueryOptions<T = AnyData, Keys = Key<T>> extends PagingOptions {
  where?: Where<T>;
  orderBy?: OrderBy<T>;
  /** Words that a document must hold. The collection needs a search index. */
  search?: string;
  /** The top-level keys to fetch. */
  select?: readonly Keys[];
}

export interface CountOptions<T = AnyData, Summed = NumberField<T>>
  extends RetryOptions,
    Pick<QueryOptions<T>, "where" | "search"> {
  sum?: readonly Summed[];
  groupBy?: QueryField<T>;
}

export interface Count<Summed extends string = string> {
  count: number;
  sum: Record<Summed, number>;
  /** Only with `groupBy`. */
  groups?: (Omit<CountedGroup, "sum"> & { sum: Record<Summed, number> })[];
}

export type ListOptions = PagingOptions & Pick<ListDocuments, "startFromNewest">;

/** Reads that are made once. */
export interface Reads<P extends ProjectTypes = AnyProject> {
  /** Null if there is no such document. */
  get<Path extends string>(
    path: DocumentPath<P, Path>,
    options?: GetOptions,
  ): Promise<Doc<DocumentData<P, Path>, StoredPath<Path>> | null>;
  /** The documents of a collection that match, and that the user may read. */
  query<Path extends string, Keys extends Key<CollectionData<P, Path>> = Key<CollectionData<P, Path>>>(
    path: CollectionPath<P, Path>,
    options?: QueryOptions<CollectionData<P, Path>, Keys>,
  ): Pages<Doc<Selected<CollectionData<P, Path>, Keys>, ChildPath<Path>>>;
  /** Counts, sums and groups the documents that the same query would give. */
  count<Path extends string, Summed extends NumberField<CollectionData<P, Path>> = never>(
    path: CollectionPath<P, Path>,
    options?: CountOptions<CollectionData<P, Path>, Summed>,
  ): Promise<Count<Summed>>;
  /** The paths of a collection's documents, in order of creation. */
  listDocuments<Path extends string>(path: CollectionPath<P, Path>, options?: ListOptions): Pages<ChildPath<Path>>;
  /** The paths of the collections under a document, or under `/`. */
  listCollections<Path extends string>(path: "/" | DocumentPath<P, Path>, options?: RetryOptions): Pages<string>;
}

export function createReads(transport: Transport) {
  return {
    get(path: string, options: GetOptions = {}): Promise<Doc | null> {
      const [{ consistent, cacheTtlInSeconds, ...rest }, call] = splitOptions(options);
      // Only a get may be cached, or sent with no token.
      const action = cacheTtlInSeconds || !transport.session.user ? "rbs.core.get.DOCUMENT" : "DOCUMENT";
      const payload = { ...rest, path, cacheTtlInSeconds: cacheTtlInSeconds || undefined };
      return transport.find(consistent ? "CONSISTENT_DOCUMENT" : action, payload, call);
    },
    query: (path: string, options?: QueryOptions) => pagesOf<Doc>(transport, "QUERY_DOCUMENTS", path, options),
    count(path: string, options: CountOptions = {}): Promise<Count> {
      const [query, call] = splitOptions(options);
      return transport.send("COUNT_DOCUMENTS", { ...query, path }, call);
    },
    listDocuments: (path: string, options?: ListOptions) => pagesOf<string>(transport, "LIST_DOCUMENTS", path, options),
    listCollections: (path: string, options?: RetryOptions) =>
      pagesOf<string>(transport, "LIST_COLLECTIONS", path, options),
  };
}
