/** Sends writes that wait together as one batch. Node and offline storage have it, as that is where they pile up. */
import type { RbsError } from "./errors.js";
import type { AnyValue } from "./schema.js";
import { failed, partsOf, type QueuedWrite } from "./sync/write.js";

const LARGEST_GROUP = 256 * 1024;

/** For writes that went out together, and are to go again one by one, each under its own key. */
export const UNSENT = { sentAt: 0, groupSize: 0, alone: true };

export interface BatchHost {
  /** Whether this page made the write. */
  owns(write: QueuedWrite): boolean;
  /** Makes one attempt. */
  call(action: string, payload: unknown, idempotencyKey: string): Promise<AnyValue>;
  /** Gives the refusal if no call with this key has run or ever will, and otherwise the error to report instead. */
  confirm(refusal: RbsError, key: string): Promise<RbsError>;
}

export class Batches {
  readonly #host: BatchHost;
  #isForbidden = false;

  constructor(host: BatchHost) {
    this.#host = host;
  }

  /** The first writes, as many as are to go together. A repeat must be the same batch. */
  groupOf(writes: QueuedWrite[]): QueuedWrite[] {
    const groupSize = writes[0]?.groupSize || this.#groupSizeOf(writes);
    return writes.slice(0, groupSize).map((write) => ({ ...write, groupSize }));
  }

  /** Only the page that made a write puts it in a batch. A page without storage may have sent another's by itself. */
  #groupSizeOf(writes: QueuedWrite[]): number {
    if (this.#isForbidden) return 1;
    let size = 0;
    const end = writes.findIndex((write) => {
      size += JSON.stringify(write.payload).length;
      return write.alone || !this.#host.owns(write) || !fitsInBatch(write) || size > LARGEST_GROUP;
    });
    return end < 0 ? writes.length : Math.max(end, 1);
  }

  /** Gives the writes with their outcomes, or marked to go one by one. It throws if the batch must be sent again. */
  async send(group: QueuedWrite[]): Promise<QueuedWrite[]> {
    const key = `${group[0]?.id}+`;
    try {
      const { data } = await this.#host.call("WRITE_BATCH", { writes: group.flatMap(partsOf) }, key);
      return group.map((write, place) => ({ ...write, outcome: { response: data[place] } }));
    } catch (caught) {
      const error = caught as RbsError;
      // A rate limit that names one of the writes may be one that the batch can never meet.
      if (error.temporary && !error.message.startsWith("writes[")) throw error;
      if (error.code === "PERMISSION_DENIED") this.#isForbidden = true;
      // Core keeps a failure such as a conflict under the key, so every copy of the batch gets that answer.
      const verdict = error.serviceId ? error : await this.#host.confirm(error, key);
      if (verdict === error) return group.map((write) => ({ ...write, ...UNSENT }));
      // A repeat gets the answer of the copy that ran, unless the user may not send one.
      if (error.code !== "PERMISSION_DENIED") throw error;
      return group.map((write) => failed(write, verdict));
    }
  }
}

function fitsInBatch({ action, payload }: QueuedWrite): boolean {
  return (action === "PUT_DOCUMENT" && !payload.whileConnected) || (action === "DELETE_DOCUMENT" && !payload.recursive);
}
