// Turns the server's running totals into rates and latencies.

import { toNumber } from "/console/lib/json.js";

/** What happened between two answers of STATS. */
export function sampleBetween(before, after) {
  const seconds = Math.max(after.time - before.time, 1) / 1000;
  const rate = (name) => Math.max(after[name] - before[name], 0) / seconds;
  const counts = after.latency.map((count, bucket) => Math.max(count - before.latency[bucket], 0));
  const bounds = after.bucketSeconds.map((bound) => toNumber(bound) * 1000);
  return {
    time: after.time,
    calls: rate("calls"),
    refusals: rate("refusals"),
    errors: rate("errors"),
    failedDeliveries: rate("failedDeliveries"),
    median: percentile(0.5, counts, bounds),
    slow: percentile(0.95, counts, bounds),
  };
}

/** In milliseconds, taking the calls to be spread evenly within a bucket. With no calls it is null. */
function percentile(share, counts, bounds) {
  let rank = share * counts.reduce((sum, count) => sum + count, 0);
  if (rank === 0) return null;
  for (const [bucket, upper] of bounds.entries()) {
    const lower = bounds[bucket - 1] ?? 0;
    if (rank <= counts[bucket]) return lower + ((upper - lower) * rank) / counts[bucket];
    rank -= counts[bucket];
  }
  return bounds.at(-1);
}
