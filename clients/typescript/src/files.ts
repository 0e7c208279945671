import type { FileMeta, FileUrl, MakeFileUrl, PutDocument } from "./core-actions.js";
import type { Meta } from "./documents.js";
import { type QueryParameters, queryString, randomText, toJson } from "./encoding.js";
import { badRequest } from "./errors.js";
import type { PutData } from "./fields.js";
import { type HttpRequest, type RetryOptions, splitOptions } from "./http.js";
import { blobIn, fetchByXhr, type OnProgress } from "./progress.js";
import type { AnyData, AnyProject, DocumentData, DocumentPath, ProjectTypes, StoredPath } from "./schema.js";
import { authorization, type CallOptions, responseIn, type Transport } from "./transport.js";

export interface TransferOptions extends RetryOptions {
  onProgress?: OnProgress;
}

export interface UploadOptions<T = AnyData>
  extends TransferOptions,
    Pick<CallOptions, "idempotencyKey">,
    Pick<PutDocument, "ifNotExist" | "updateToken" | "ttlInSeconds"> {
  /** The file's name. The default is that of a `File`, or else the document's. */
  name?: string;
  /** The default is the blob's type. */
  contentType?: string;
  /** Fields to merge into the document with it. */
  data?: PutData<T>;
}

type Thumbnail = Pick<MakeFileUrl, "thumbnail">;

/** The file that a document may carry. Transfers have no time limit, and do not wait for the network to return. */
export interface Files<P extends ProjectTypes = AnyProject> {
  /** Sets a document's file, and makes the document if need be. The last name of the path may be `{auto}`. */
  upload<Path extends string>(
    path: DocumentPath<P, Path>,
    content: Blob | ArrayBuffer | ArrayBufferView,
    options?: UploadOptions<DocumentData<P, Path>>,
  ): Promise<Meta<StoredPath<Path>> & { file: FileMeta }>;
  download<Path extends string>(path: DocumentPath<P, Path>, options?: TransferOptions & Thumbnail): Promise<Blob>;
  /** A URL that needs no token, for an `<img>` or a link. It lasts 15 minutes, unless `ttlInSeconds` says otherwise. */
  url<Path extends string>(
    path: DocumentPath<P, Path>,
    options?: RetryOptions & Omit<MakeFileUrl, "path">,
  ): Promise<string>;
  /** The lasting URL of a file that callers with no token may read. */
  publicUrl<Path extends string>(path: DocumentPath<P, Path>, options?: Thumbnail): string;
}

export function createFiles(transport: Transport) {
  const { http } = transport;

  function routeOf(path: string, query: QueryParameters): string {
    // A URL would resolve these, and so name another document or route.
    if (/(^|\/)\.\.?(\/|$)|\p{Surrogate}/u.test(path)) throw badRequest(`${path} is not a valid path`);
    const names = path.replace(/^\//, "").split("/").map(encodeURIComponent);
    return `/user/file/${http.options.projectId}/${names.join("/")}${queryString(query)}`;
  }

  function transfer<T>(
    route: string,
    request: HttpRequest,
    options: RetryOptions,
    read: (response: Response) => Promise<T>,
  ): Promise<T> {
    const { signal, timeoutInMilliseconds = 0 } = options;
    return transport.authorized(options, (token) => {
      const headers = { ...request.headers, ...authorization(token) };
      return http.request(route, { ...request, headers, signal, timeoutInMilliseconds }, read);
    });
  }

  return {
    async upload(path: string, content: Blob | BufferSource, options: UploadOptions = {}): Promise<Meta> {
      if (!(content instanceof Blob || content instanceof ArrayBuffer || ArrayBuffer.isView(content))) {
        throw badRequest("a file must be a Blob, a File or bytes");
      }
      const body = content instanceof Blob ? content : new Blob([content]);
      const [{ data, contentType, idempotencyKey, onProgress, ...parameters }] = splitOptions(options);
      const name = parameters.name ?? (body as Partial<File>).name;
      const route = routeOf(path, { ...parameters, name, data: data && toJson(data) });
      const headers = {
        "content-type": contentType ?? (body.type || "application/octet-stream"),
        "idempotency-key": idempotencyKey ?? randomText(),
      };
      const fetch = onProgress && globalThis.XMLHttpRequest && fetchByXhr(onProgress);
      return transfer(route, { method: "PUT", headers, body, fetch, onProgress }, options, responseIn<Meta>);
    },
    async download(path: string, { thumbnail, onProgress, ...options }: TransferOptions & Thumbnail = {}) {
      // Kept out of the browser's cache, which outlasts the login.
      return transfer(routeOf(path, { thumbnail }), { cache: "no-store" }, options, (file) => blobIn(file, onProgress));
    },
    async url(path: string, options: RetryOptions & Omit<MakeFileUrl, "path"> = {}) {
      const [fields, call] = splitOptions(options);
      const { url } = await transport.send<FileUrl>("FILE_URL", { ...fields, path }, call);
      return http.url + url;
    },
    publicUrl: (path: string, { thumbnail }: Thumbnail = {}) => http.url + routeOf(path, { thumbnail }),
  };
}
