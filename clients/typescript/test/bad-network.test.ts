/** Users write amid seeded lost requests, lost replies, late frames and dropped sockets, with and without storage. */
import "fake-indexeddb/auto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import type { AnyData, WatchOptions } from "../src/index.js";
import { offlineStorage } from "../src/offline.js";
import { memoryStorage } from "./support/clients.js";
import { eventually, newUser, put, seeded, serverResult } from "./support/watching.js";

const QUERIES: WatchOptions[] = [
  {},
  { orderBy: { field: "n", descending: true }, limit: 3 },
  { where: { kind: { EQ: "a" } }, orderBy: { field: "updatedAt" }, limit: 4 },
];
const SEEDS = process.env.SEEDS?.split(",").map(Number) ?? [1, 2];

test.each(SEEDS)(
  "every watch ends equal to its query, and every increment counts once (seed %i)",
  async (seed) => {
    const { next, pick } = seeded(seed);
    const tab = { loginStorage: memoryStorage(), offline: offlineStorage() };
    const users = [await newUser(), await newUser(tab), await newUser(tab)];
    const { root, items } = users[0] as (typeof users)[0];
    const counter: string = `${root}/counters/c`;
    await put(counter, {});
    const counted: Record<string, number> = {};
    const wrong: string[] = [];
    const writes: Promise<unknown>[] = [];
    const watches = [];

    for (const { rbs, network, userId } of users) {
      rbs.onWriteError((error) => error.code === "NOT_FOUND" || wrong.push(error.code));
      const watch = rbs.watchDocument(counter);
      await watch.ready();
      let last = 0;
      watch.subscribe(({ document }) => {
        const shown = document?.data[userId] ?? 0;
        if (shown < last || shown > (counted[userId] ?? 0)) wrong.push(`${last}, then ${shown} of ${counted[userId]}`);
        last = shown;
      });
      watches.push({ watch, path: `${root}/counters`, query: {} });
      watches.push(...QUERIES.map((query) => ({ watch: rbs.watch(items, query), path: items, query })));
      network.fate = () => (next() < 0.8 ? "delivered" : pick(["request lost", "reply lost", "reply lost"]));
      network.beforeReply = () => next() < 0.5 && sleep(next() * 20);
      network.beforeFrame = () => next() < 0.05 && sleep(next() * 20);
    }

    for (let round = 0; round < 200; round++) {
      const { rbs, network, userId } = pick(users);
      const path: string = `${items}/${pick([..."abcdefgh"])}`;
      const data: AnyData = { kind: pick(["a", "b"]), n: pick([1, 2, 3]) };
      const count = () => {
        counted[userId] = (counted[userId] ?? 0) + 1;
        return { [userId]: 1 };
      };
      const acts = [
        () => rbs.increment(counter, count()),
        () => rbs.increment(counter, count()),
        () => rbs.batch([{ put: { path: counter, increment: count() } }, { put: { path, data } }]),
        () => rbs.put(path, data),
        () => rbs.delete(path),
        () => rbs.update(path, { n: { INCREMENT: 0.1 } }).catch((error) => expect(error.code).toBe("NOT_FOUND")),
      ];
      writes.push(pick<() => Promise<unknown>>(acts)());
      if (next() < 0.02) network.dropSockets();
      if (next() < 0.6) await sleep(next() * 20);
    }
    for (const { network } of users) network.fate = () => "delivered";
    await Promise.all(writes);

    for (const { watch, path, query } of watches) {
      const expected = await serverResult(path, query);
      const held = () => ("documents" in watch.current ? watch.current.documents : [watch.current.document]);
      await eventually(() => expect(held()).toEqual(expected));
    }
    expect((await serverResult(`${root}/counters`))[0]?.data).toEqual(counted);
    expect(wrong).toEqual([]);
    expect(users.flatMap(({ rbs }) => rbs.status.current.pending)).toEqual([]);
  },
  60_000,
);
