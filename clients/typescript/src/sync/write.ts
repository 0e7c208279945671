/** A write that waits for the server's answer, as it is kept in memory and in offline storage. */

import type { Doc, Meta } from "../documents.js";
import type { RbsError } from "../errors.js";
import type { AnyData, AnyValue } from "../schema.js";
import type { PendingWrite } from "./api.js";
import { type Patch, patched } from "./patch.js";
import { parentOf } from "./paths.js";

export interface QueuedWrite extends PendingWrite {
  /** With offline storage, how its documents looked just before it. A version that comes later may hold the write already. */
  before: Record<string, Doc | null | undefined>;
  /** Its place among the writes of all tabs, once it is stored. */
  position?: number;
  /** When it first went out. From then on it may have taken effect. */
  sentAt?: number;
  /** How many writes went out in one batch, starting with this one. A repeat must be the same batch. */
  groupSize?: number;
  /** It must not share a batch with others. */
  alone?: boolean;
  /** Which page last began to send it, and when. */
  claim?: { page: string; at: number };
  outcome?: Outcome;
}

export interface Outcome {
  response?: AnyValue;
  /** The error's fields, as storage keeps no class. */
  error?: Pick<RbsError, "code" | "message"> & Partial<RbsError>;
}

/** What a write does at one path. */
export interface Step {
  write: QueuedWrite;
  path: string;
  /** Without it, the step is a delete. */
  put?: Patch & { ifExists?: boolean; ifNotExist?: boolean };
  recursive?: boolean;
  /** Its place in a batch. */
  place: number;
}

/** Sorts writes in the order in which they go out. */
export function inOrder(first: QueuedWrite, second: QueuedWrite): number {
  // A position is far below any time, so those that have yet to be stored come last.
  return (first.position ?? first.madeAt) - (second.position ?? second.madeAt);
}

export function failed(write: QueuedWrite, error: RbsError): QueuedWrite {
  return { ...write, outcome: { error: { ...error, message: error.message, cause: undefined } } };
}

/** A write in the form of a batch's `writes`. */
export function partsOf({ action, payload }: PendingWrite): AnyData[] {
  if (action === "WRITE_BATCH") return payload.writes;
  if (action === "DELETE_COLLECTION") return [{ delete: { path: payload.collectionPath, recursive: true } }];
  return [action === "PUT_DOCUMENT" ? { put: payload } : { delete: payload }];
}

export function stepsOf(write: QueuedWrite): Step[] {
  return partsOf(write).flatMap(({ put, delete: removal }, place) =>
    put || removal ? { write, path: (put ?? removal).path, put, recursive: removal?.recursive, place } : [],
  );
}

/** What the server answered to a put, once it has. */
export function metaOf({ write, put, place }: Step): Meta | undefined {
  const response = put && write.outcome?.response;
  return write.action === "WRITE_BATCH" ? response?.data[place] : response;
}

/** A later version of a document has a greater token. One that the server lacks has the least. */
export function tokenOf(version: Meta | null | undefined): string {
  return version?.updateToken ?? "";
}

/** Whether a `whileConnected` put failed only because its socket is gone. The next socket makes it again. */
export function isLostTie(payload: AnyData, error: RbsError): boolean {
  return Boolean(payload.whileConnected) && (error.temporary || error.message.startsWith("whileConnected"));
}

/** A document after a step. Null is one that does not exist, and undefined one of which nothing is known. */
export function applied(document: Doc | null | undefined, step: Step, isCounted = false): Doc | null | undefined {
  const { put, path, write, place } = step;
  if (!put) return null;
  if (document ? put.ifNotExist : put.ifExists) return document;
  // A few changed fields are too little to show in place of a document that may well exist.
  if (document === undefined && !put.data && !put.replace) return document;
  const updatedAt = new Date(write.madeAt + place).toISOString();
  const collection = parentOf(path);
  const meta = document ?? {
    path,
    collection,
    _documentKey: path.slice(collection.length + 1),
    updateToken: "",
    createdAt: updatedAt,
  };
  try {
    return { ...meta, data: patched(document?.data, put, isCounted), updatedAt, pending: true };
  } catch {
    // The server will refuse the write, and say why.
    return document;
  }
}
