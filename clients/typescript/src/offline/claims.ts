/** Decides whether this page may send the first stored writes, which other tabs and earlier visits share. */
import { UNSENT } from "../batches.js";
import type { AnyData } from "../schema.js";
import type { WritesChange } from "../sync/store.js";
import { partsOf, type QueuedWrite } from "../sync/write.js";

// The server keeps a key for 24 hours, and the repeat needs some time to get there.
const KEY_LIFE_MILLISECONDS = 24 * 3_600_000 - 300_000;
// How long other tabs leave a write to the one that is sending it, which may have been frozen or closed.
const CLAIM_MILLISECONDS = 2000;

const EXPIRED = { code: "WRITE_EXPIRED", message: "the write went out over 24 hours ago, and may have taken effect" };

/** Gives what `next` picks, as this page's claim. It gives nothing while another page's claim is fresh. */
export function claimed(writes: QueuedWrite[], next: WritesChange, page: string): QueuedWrite[] {
  const now = Date.now();
  const { claim, sentAt, groupSize } = writes[0] ?? {};
  if (claim && claim.page !== page && Math.abs(now - claim.at) < CLAIM_MILLISECONDS) return [];
  if (sentAt && now - sentAt > KEY_LIFE_MILLISECONDS) {
    return writes
      .slice(0, groupSize)
      .map((write) => ({ ...write, ...(isSafeToRepeat(write) ? UNSENT : { outcome: { error: EXPIRED } }) }));
  }
  return next(writes).map((write) => ({ ...write, claim: { page, at: now } }));
}

/** Whether a second run would leave the same result as one. */
function isSafeToRepeat(write: QueuedWrite): boolean {
  return partsOf(write).every(
    ({ put, event }) =>
      !event && !put?.increment && !Object.values<AnyData>(put?.update ?? {}).some((each) => each?.INCREMENT),
  );
}
