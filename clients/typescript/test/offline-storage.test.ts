/** Offline storage on an IndexedDB in memory. tests/typescript has what needs a real browser. */
import "fake-indexeddb/auto";
import { expect, onTestFinished, test, vi } from "vitest";
import { type OfflineOptions, offlineStorage } from "../src/offline.js";
import { admin, memoryStorage, newClient } from "./support/clients.js";
import { gate, Network } from "./support/network.js";
import { eventually, fill, namesIn, newUser, put, record, serverResult } from "./support/watching.js";

const DAY = 24 * 3_600_000;

/** A signed-in page, and `reload`, which closes the last page and opens one without a network. */
async function newBrowser(options?: OfflineOptions) {
  const shared = { loginStorage: memoryStorage(), offline: offlineStorage(options), retries: 0 };
  const first = await newUser(shared);
  let page = first.rbs;
  function reload() {
    const network = new Network();
    network.goDown();
    page.close();
    page = newClient("sync", { ...shared, ...network.options });
    return { rbs: page, network };
  }
  return { ...first, reload, shared };
}

test("gets, queries and older pages work offline, with the waiting writes over them", async () => {
  const { rbs, items, reload } = await newBrowser();
  await fill(items, 6);
  await rbs.watch(items).ready();
  const page = reload().rbs;
  page.update(`${items}/d1`, { n: { INCREMENT: 10 } });
  page.delete(`${items}/d2`);
  expect(await page.get(`${items}/d1`)).toMatchObject({ data: { n: 11 }, pending: true, fromCache: true });
  expect(await page.get(`${items}/d2`)).toBeNull();
  const query = { where: { n: { GT: 0 } }, orderBy: { field: "n", descending: true } };
  const found = await page.query(items, { ...query, pageSize: 3 }).toArray();
  expect(found.map((document) => document.data.n)).toEqual([11, 5, 4, 3]);
  const watch = page.watch(items, { ...query, limit: 2 });
  await watch.loadMore();
  expect([namesIn(watch), watch.current.fromCache]).toEqual([["d1", "d5", "d4", "d3"], true]);
  for (const unknown of [() => page.get(`${items}/x`), page.query(`${items}/x/y`).toArray, () => page.count(items)]) {
    await expect(unknown()).rejects.toMatchObject({ code: "NETWORK" });
  }
  expect(await page.watch(`${items}/x/y`).ready()).toMatchObject({ documents: [], fromCache: true });
});

test("a client finds what the one before it was still storing when it closed", async () => {
  const { rbs, network, items, reload } = await newBrowser();
  await put(`${items}/a`, { n: 5 });
  // Storing the document has to wait for all these loads.
  network.beforeReply = () => Array.from({ length: 50 }, () => rbs.watch(`${items}/x/y`).close());
  await rbs.get(`${items}/a`);
  const page = reload().rbs;
  page.increment(`${items}/a`, { n: 1 });
  expect(await page.get(`${items}/a`)).toMatchObject({ data: { n: 6 }, pending: true });
});

test("an increment that was tried shows in a document that was stored while it waited its turn", async () => {
  const { rbs, network, items, reload } = await newBrowser();
  await put(`${items}/a`, { n: 5 });
  const held = gate();
  network.beforeReply = () => held;
  rbs.put(`${items}/first`, {});
  await eventually(() => expect(network.writes).toHaveLength(1));
  rbs.increment(`${items}/a`, { n: 1 });
  await rbs.watchDocument(`${items}/a`).ready();
  network.goDown();
  held.open();
  await eventually(() => expect(network.writes.length).toBeGreaterThan(1));
  expect(await reload().rbs.get(`${items}/a`)).toMatchObject({ data: { n: 6 }, pending: true });
});

test("an increment that was tried shows in a document that the write before it made", async () => {
  const { rbs, network, items } = await newBrowser();
  const held = gate();
  network.beforeReply = () => held;
  rbs.put(`${items}/a`, { n: 5 });
  await eventually(() => expect(network.writes).toHaveLength(1));
  rbs.increment(`${items}/a`, { n: 1 });
  network.goDown();
  held.open();
  expect(await rbs.get(`${items}/a`)).toMatchObject({ data: { n: 6 }, pending: true });
});

test("storage follows the user's own writes, and drops what a new snapshot lacks", async () => {
  const { rbs, items, reload } = await newBrowser();
  await fill(items, 3);
  const watch = rbs.watch(items);
  await watch.ready();
  watch.close();
  await Promise.all([rbs.increment(`${items}/d0`, { n: 7 }), rbs.put(`${items}/new`, { n: 9 })]);
  await admin("sync", "DELETE_DOCUMENT", { path: `${items}/d1` });
  const live = rbs.watch(items, { where: { n: { LT: 3 } } });
  await eventually(() => expect(live.current).toMatchObject({ loading: false, fromCache: false }));
  const { documents } = await reload().rbs.watch(items).ready();
  expect(documents).toEqual(await serverResult(items));
});

test("an increment whose reply a reload has lost counts once, on the server and on screen", async () => {
  const { rbs, network, items, reload } = await newBrowser();
  await put(`${items}/a`, { n: 5 });
  const before = [rbs.watchDocument(`${items}/a`), rbs.watchDocument(`${items}/b`)];
  await Promise.all(before.map((watch) => watch.ready()));
  network.beforeReply = gate;
  for (const _ of "12") rbs.increment(`${items}/a`, { n: 1 });
  await eventually(async () => expect((await serverResult(items))[0]?.data.n).toBe(7));
  await put(`${items}/b`, {});
  await eventually(() => expect(before[1]?.current.document).not.toBeNull());
  const page = reload();
  const watch = page.rbs.watchDocument(`${items}/a`);
  await watch.ready();
  const shown = record(watch, (state) => state.document?.data.n);
  page.network.comeBack();
  await eventually(async () => expect(watch.current.document).toEqual((await serverResult(items))[0]));
  expect(shown).toEqual([7]);
});

test("after 24 hours, only a write that went out and is unsafe to repeat is reported instead of sent", async () => {
  const { rbs, network, items, reload } = await newBrowser();
  network.fate = () => "reply lost";
  rbs.increment(`${items}/sent`, { n: 1 });
  rbs.put(`${items}/safe`, { n: 1 });
  await eventually(() => expect(rbs.status.current.online).toBe(false));
  rbs.increment(`${items}/unsent`, { n: 1 });
  const page = reload();
  vi.setSystemTime(Date.now() + 2 * DAY);
  onTestFinished(() => void vi.useRealTimers());
  const reported: unknown[] = [];
  page.rbs.onWriteError((error, write) => reported.push([error.code, write.payload.path]));
  page.network.comeBack();
  await eventually(() => expect(page.network.writes).toHaveLength(2));
  await eventually(() => expect(page.rbs.status.current.pending).toEqual([]));
  expect(reported).toEqual([["WRITE_EXPIRED", `${items}/sent`]]);
  expect((await serverResult(items)).map((document) => document.data.n)).toEqual([1, 1, 1]);
});

test("a refusal drops what is stored at and beneath its path, and nothing else", async () => {
  const { rbs, userId, items, reload } = await newBrowser();
  const team: string = `/teams/${userId}`;
  const paths: string[] = [`${team}/members/${userId}`, `${team}/cards/a`, `${team}/cards/a/notes/n`, `${items}/a`];
  for (const path of paths) await rbs.put(path, {});
  const watch = rbs.watch(`${team}/cards`);
  await eventually(() => expect(watch.current).toMatchObject({ loading: false, fromCache: false }));
  await admin("sync", "DELETE_DOCUMENT", { path: paths[0] });
  await eventually(() => expect(watch.current.error?.code).toBe("ACCESS_DENIED"));
  const page = reload().rbs;
  const stored = await Promise.all(paths.slice(1).map((path) => page.get(path).catch(() => undefined)));
  expect(stored.map((document) => document?.path)).toEqual([undefined, undefined, `${items}/a`]);
});

test("the documents that were seen longest ago make room", async () => {
  const { rbs, items, reload } = await newBrowser({ maxBytes: 10_000 });
  await fill(items, 100);
  await rbs.watch(items).ready();
  const { documents } = await reload().rbs.watch(items).ready();
  expect(documents[0]?.data).toEqual({ n: 0 });
  expect(JSON.stringify(documents).length).toBeGreaterThan(5000);
  expect(JSON.stringify(documents).length).toBeLessThan(10_000);
});

test("the same user id in another project or on another server finds nothing", async () => {
  const { rbs, items, shared } = await newBrowser();
  await rbs.put(`${items}/a`, {});
  const [login = ""] = shared.loginStorage.items.values();
  const network = new Network();
  network.goDown();
  const options = { ...shared, ...network.options, loginStorage: { ...memoryStorage(), getItem: () => login } };
  expect(await newClient("sync", options).get(`${items}/a`)).toMatchObject({ fromCache: true });
  for (const other of [newClient("app", options), newClient("sync", { ...options, url: "http://127.0.0.1:1" })]) {
    await expect(other.get(`${items}/a`)).rejects.toMatchObject({ code: "NETWORK" });
  }
});

test("a refusal that nobody listens for after a reload goes to the console", async () => {
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => logged.mockRestore());
  const { reload } = await newBrowser();
  reload().rbs.put("/closed/a", {});
  reload().network.comeBack();
  await eventually(() => expect(logged).toHaveBeenCalledWith(expect.objectContaining({ code: "ACCESS_DENIED" })));
});
