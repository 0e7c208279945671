/** The types of the client's watches, writes and status. */
import type { Abortable } from "../abort.js";
import type { CoreActions } from "../core-actions.js";
import type { Doc, Meta } from "../documents.js";
import type { RbsError } from "../errors.js";
import type { Increment, OrderBy, PutData, Update, Where } from "../fields.js";
import type {
  AnyData,
  AnyProject,
  AnyValue,
  ChildPath,
  CollectionData,
  CollectionPath,
  DocumentData,
  DocumentPath,
  ProjectTypes,
  StoredPath,
} from "../schema.js";

/** An immutable value that is replaced when it changes. */
export interface Observable<T> {
  readonly current: T;
  /** The listener hears of each later value. Gives the function that removes it. */
  subscribe(listener: (value: T) => void): () => void;
}

interface WatchState {
  /** True until the server or offline storage has given a result, or the watch has failed. */
  readonly loading: boolean;
  /** True while the server is not keeping the result up to date. */
  readonly fromCache: boolean;
  /** Why the server refused the watch, which then holds nothing. */
  readonly error: RbsError | null;
}

export interface CollectionState<D = Doc> extends WatchState {
  readonly documents: readonly D[];
  /** Whether `loadMore` would find more. */
  readonly hasMore: boolean;
}

export interface DocumentState<D = Doc> extends WatchState {
  readonly document: D | null;
}

/** Iterating gives the latest state whenever the loop is ready for one, and throws the watch's error. */
export interface Watch<State> extends Observable<State>, AsyncIterable<State> {
  /** The state, as soon as it is not loading. It rejects with the watch's error. */
  ready(): Promise<State>;
  close(): void;
}

export type DocumentWatch<D = Doc> = Watch<DocumentState<D>>;

export interface CollectionWatch<D = Doc> extends Watch<CollectionState<D>> {
  /** Raises the limit by `count`, or by the first limit. It resolves when the further documents are there. */
  loadMore(count?: number): Promise<void>;
}

export interface WatchOptions<T = AnyData> {
  where?: Where<T>;
  /** The default is the order of creation. */
  orderBy?: OrderBy<T>;
  limit?: number;
  /** Closes the watch. */
  signal?: AbortSignal;
}

export interface PutOptions<T = AnyData> {
  increment?: Increment<T>;
  update?: Update<T>;
  /** Starts from empty data, instead of merging. */
  replace?: boolean;
  ifExists?: boolean;
  ifNotExist?: boolean;
  /** Fails with `CONFLICT` unless this is the document's present version. */
  updateToken?: string;
  ttlInSeconds?: number;
}

export interface WriteOptions<T = AnyData> extends PutOptions<T>, Abortable {
  /** The document exists while this client is connected. It is put again after each reconnection, until deleted. */
  whileConnected?: boolean;
}

export interface DeleteOptions extends Abortable {
  updateToken?: string;
  /** Also deletes all that is beneath the document. */
  recursive?: boolean;
}

type BatchEvent = NonNullable<CoreActions["rbs.core.request.WRITE_BATCH"]["input"]["writes"][number]["event"]>;

export type BatchWrite<P extends ProjectTypes = AnyProject, Path extends string = string> =
  | {
      put: { path: DocumentPath<P, Path>; data?: PutData<DocumentData<P, Path>> } & PutOptions<DocumentData<P, Path>>;
    }
  | { delete: { path: DocumentPath<P, Path>; updateToken?: string } }
  | { event: BatchEvent };

/** A write that the server has not answered yet. */
export interface PendingWrite {
  readonly id: string;
  readonly action: "PUT_DOCUMENT" | "DELETE_DOCUMENT" | "DELETE_COLLECTION" | "WRITE_BATCH";
  readonly payload: AnyData;
  /** In milliseconds, by this device's clock. */
  readonly madeAt: number;
}

export interface Status {
  /** Whether the server answered when it was last tried. */
  readonly online: boolean;
  /** In order. With offline storage, those of other tabs and of earlier visits are among them. */
  readonly pending: readonly PendingWrite[];
  /** Where waiting writes and watched documents are kept. */
  readonly storage: "memory" | "indexeddb";
}

/** Writes show in watches at once, and go out in order. Each promise settles with the server's answer. */
export interface Writes<P extends ProjectTypes = AnyProject> {
  /** Merges data into a document at the top level, where `null` removes a field. It makes one that is missing. */
  put<Path extends string>(
    path: DocumentPath<P, Path>,
    data: PutData<DocumentData<P, Path>>,
    options?: WriteOptions<DocumentData<P, Path>>,
  ): Promise<Meta<StoredPath<Path>>>;
  /** Makes a document with a new name. The promise has its `path` at once. */
  add<Path extends string>(
    path: CollectionPath<P, Path>,
    data: CollectionData<P, Path>,
    options?: Pick<WriteOptions, "ttlInSeconds" | "whileConnected" | "signal">,
  ): Promise<Meta<ChildPath<Path>>> & { path: ChildPath<Path> };
  /** Changes dotted fields. It fails with `NOT_FOUND` if there is no document, unless `ifExists` is false. */
  update<Path extends string>(
    path: DocumentPath<P, Path>,
    update: Update<DocumentData<P, Path>>,
    options?: Pick<WriteOptions, "ifExists" | "updateToken" | "ttlInSeconds" | "signal">,
  ): Promise<Meta<StoredPath<Path>>>;
  /** Adds to top-level numbers. A missing field or document counts as 0. */
  increment<Path extends string>(
    path: DocumentPath<P, Path>,
    amounts: Increment<DocumentData<P, Path>>,
    options?: Pick<WriteOptions, "ifExists" | "ttlInSeconds" | "signal">,
  ): Promise<Meta<StoredPath<Path>>>;
  delete<Path extends string>(path: DocumentPath<P, Path>, options?: DeleteOptions): Promise<void>;
  deleteCollection<Path extends string>(path: CollectionPath<P, Path>, options?: Abortable): Promise<void>;
  /** Makes up to 100 writes, all or nothing. It gives each put's result, and null for the others. */
  batch<const Paths extends readonly string[]>(
    writes: { [Place in keyof Paths]: BatchWrite<P, Paths[Place]> },
    options?: Abortable,
  ): Promise<(Meta | null)[]>;
}

/** Each `on` method gives the function that removes its listener. */
export interface Live<P extends ProjectTypes = AnyProject> {
  /** Keeps the result of a query up to date, until it is closed. */
  watch<Path extends string>(
    path: CollectionPath<P, Path>,
    options?: WatchOptions<CollectionData<P, Path>>,
  ): CollectionWatch<Doc<CollectionData<P, Path>, ChildPath<Path>>>;
  watchDocument<Path extends string>(
    path: DocumentPath<P, Path>,
    options?: Abortable,
  ): DocumentWatch<Doc<DocumentData<P, Path>, StoredPath<Path>>>;
  readonly status: Observable<Status>;
  /** Hears of every write that is refused or given up, also of one that an earlier visit or another tab made. */
  onWriteError(listener: (error: RbsError, write: PendingWrite) => void): () => void;
  /** Hears what `SEND_TO_SOCKET` sends to this user, while the client is connected. */
  onMessage<Message = AnyValue>(listener: (message: Message) => void): () => void;
  /** Hears the events of this name, or with `*` in it of this pattern, whose `relatedUserId` is this user. */
  onEvent<Payload = AnyValue>(action: string, listener: (payload: Payload, action: string) => void): () => void;
}
