import type { DocumentMeta } from "./core-actions.js";
import type { AnyData } from "./schema.js";

/** What the server knows of a document, besides its data. */
export type Meta<Path extends string = string> = Omit<DocumentMeta, "path"> & { path: Path };

export type Doc<T = AnyData, Path extends string = string> = Meta<Path> & {
  data: T;
  /** True while the document shows a write that the server has not confirmed. */
  pending?: true;
  /** True if a get or a query took it from offline storage, as the server could not be reached. */
  fromCache?: true;
};
