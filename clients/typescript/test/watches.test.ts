import { expect, onTestFinished, test, vi } from "vitest";
import { admin, memoryStorage, newClient } from "./support/clients.js";
import { gate, Network } from "./support/network.js";
import { eventually, fill, namesIn, newUser, put, record, serverResult } from "./support/watching.js";

const NEWEST_FIRST = { orderBy: { field: "n", descending: true } } as const;

test("a watch follows its query, and unchanged documents keep their identity, also over a reconnection", async () => {
  const { rbs, network, items } = await newUser();
  await fill(items, 5);
  const watch = rbs.watch(items, { where: { n: { GT: 0 } }, ...NEWEST_FIRST, limit: 3 });
  expect(watch.current).toEqual({ documents: [], hasMore: false, loading: true, fromCache: false, error: null });
  const first = await watch.ready();
  expect([namesIn(watch), first.hasMore, watch.current === first]).toEqual([["d4", "d3", "d2"], true, true]);
  expect(Object.isFrozen(first.documents)).toBe(true);
  await put(`${items}/d1`, { n: 3.5 });
  await eventually(() => expect(namesIn(watch)).toEqual(["d4", "d1", "d3"]));
  network.goDown();
  await eventually(() => expect([watch.current.fromCache, rbs.status.current.online]).toEqual([true, false]));
  await admin("sync", "DELETE_DOCUMENT", { path: `${items}/d1` });
  network.comeBack();
  await eventually(() => expect(namesIn(watch)).toEqual(["d4", "d3", "d2"]));
  expect([watch.current.fromCache, rbs.status.current.online]).toEqual([false, true]);
  expect(watch.current.documents[0]).toBe(first.documents[0]);
});

test("older pages stay live, past 1,000 documents and over a reconnection", async () => {
  const { rbs, network, items } = await newUser();
  await fill(items, 1100);
  const watch = rbs.watch(items, { ...NEWEST_FIRST, limit: 525 });
  const lengths = record(watch, (state) => state.documents.length);
  await watch.loadMore();
  await put(`${items}/d60`, { edited: true });
  await eventually(() => expect(watch.current.documents[1039]?.data).toEqual({ n: 60, edited: true }));
  network.dropSockets();
  await put(`${items}/d55`, { edited: true });
  await eventually(() => expect(watch.current.documents[1044]?.data).toEqual({ n: 55, edited: true }));
  expect(watch.current.hasMore).toBe(true);
  await Promise.all([watch.loadMore(), watch.loadMore()]);
  expect([lengths, watch.current.hasMore]).toEqual([[0, 525, 1050, 1100], false]);
});

test("a watch on a document, and one across collections, can be iterated", async () => {
  const { rbs, root, items } = await newUser();
  const seen = [];
  for await (const { document } of rbs.watchDocument(`${items}/a`)) {
    if (seen.push(document?.data) === 2) break;
    await put(`${items}/a`, { root });
  }
  expect(seen).toEqual([undefined, { root }]);
  const across = rbs.watch("/open/{id}/items", { where: { root: { EQ: root } } });
  await across.ready();
  rbs.put(`${root}-2/items/b`, { root });
  expect(namesIn(across)).toEqual(["a", "b"]);
  await rbs.count(items);
});

test("losing access drops the data, and a watch waits for the write that grants access", async () => {
  const { rbs, network, userId } = await newUser();
  const team: string = `/teams/${userId}`;
  await put(`${team}/cards/a`, {});
  const held = gate();
  network.beforeReply = () => held;
  const granting = [rbs.batch([]), rbs.put(`${team}/members/${userId}`, {})];
  const watch = rbs.watch(`${team}/cards`);
  const errors = record(watch, (state) => state.error?.code);
  await rbs.watch(`${team}/members`).ready();
  held.open();
  await Promise.all([...granting, watch.ready()]);
  expect(namesIn(watch)).toEqual(["a"]);
  await admin("sync", "DELETE_DOCUMENT", { path: `${team}/members/${userId}` });
  await eventually(() => expect(errors).toEqual([undefined, "ACCESS_DENIED"]));
  expect(watch.current).toMatchObject({ documents: [], loading: false, error: { status: 403 } });
  await expect(watch[Symbol.asyncIterator]().next()).rejects.toMatchObject({ code: "ACCESS_DENIED" });
});

test("a bad watch says what is wrong", async () => {
  const { rbs, items } = await newUser();
  expect(() => rbs.watch(`${items}/a`)).toThrow("use watchDocument");
  expect(() => rbs.watch(items, { limit: 0 })).toThrow("limit");
  expect(() => rbs.watch(items, { search: "x" } as object)).toThrow("no option search");
  await expect(rbs.watch(items, { where: { n: { LIKE: 1 } as object } }).ready()).rejects.toThrow("unknown operator");
  await expect(newClient("sync").watch(items).ready()).rejects.toMatchObject({ code: "AUTH_FAILED" });
});

test("the end of a login empties its watches, and they start again for the next user", async () => {
  const loginStorage = memoryStorage();
  const { rbs, userId, items } = await newUser({ loginStorage });
  await Promise.all([put(`/users/${userId}/notes/a`, {}), fill(items, 1)]);
  const [own, shared] = [rbs.watch(`/users/${userId}/notes`), rbs.watch(items)];
  await Promise.all([own.ready(), shared.ready()]);
  await admin("sync", "LOGOUT_USER", { userId, allTokens: true });
  await eventually(() => expect(rbs.auth.user).toBeNull());
  expect(own.current).toMatchObject({ documents: [], error: { code: "AUTH_FAILED" } });
  await rbs.auth.signInAnonymously();
  await eventually(() => expect([own.current.error?.code, namesIn(shared)]).toEqual(["ACCESS_DENIED", ["d0"]]));
});

test("a link that has gone silent is replaced", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const { rbs, network, items } = await newUser();
  const watch = rbs.watch(items);
  await watch.ready();
  for (const socket of network.sockets) socket.pause();
  await put(`${items}/a`, {});
  vi.advanceTimersByTime(32_000);
  expect(watch.current.fromCache).toBe(true);
  await eventually(() => expect(namesIn(watch)).toEqual(["a"]));
  network.dropSockets();
});

test("messages and events arrive, and the socket closes when nothing needs it", async () => {
  const { rbs, network, userId, items } = await newUser();
  const heard: unknown[] = [];
  const undos = [rbs.onMessage((each) => heard.push(each)), rbs.onEvent("acme.*.PAID", (...each) => heard.push(each))];
  const controller = new AbortController();
  await rbs.watch(items, { signal: controller.signal }).ready();
  await rbs.sendMessage(userId, { text: "hello" });
  for (const name of ["SENT", "PAID"]) await rbs.call(`acme.order.event.${name}`, { n: 1 }, { relatedUserId: userId });
  await eventually(() => expect(heard).toEqual([{ text: "hello" }, [{ n: 1 }, "acme.order.event.PAID"]]));
  controller.abort();
  for (const undo of undos) undo();
  await eventually(() => expect(network.sockets.size).toBe(0));
});

test("a whileConnected document comes back with each socket, until it is deleted", async () => {
  const { rbs, network, items } = await newUser();
  const stored = async () => (await serverResult(items)).map((document) => document.data);
  await rbs.put(`${items}/me`, { name: "Ada" }, { whileConnected: true });
  const other = rbs.add(items, { tab: 2 }, { whileConnected: true });
  await Promise.all([other, rbs.put(`${items}/me`, { away: true })]);
  await rbs.delete(other.path);
  network.goDown();
  await eventually(async () => expect(await stored()).toEqual([]));
  network.comeBack();
  await eventually(async () => expect(await stored()).toEqual([{ name: "Ada", away: true }]));
  rbs.close();
  await eventually(async () => expect(await stored()).toEqual([]));
});

test("a server that answers calls and opens no socket is pointed out", async () => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  vi.spyOn(Math, "random").mockReturnValue(0);
  onTestFinished(() => void vi.restoreAllMocks());
  const { WebSocket: Socket } = new Network().options;
  class Misrouted extends Socket {
    constructor(url: string) {
      super(url.replace("/live", "/healthz"));
    }
  }
  const { rbs, items } = await newUser({ WebSocket: Misrouted as typeof WebSocket });
  const watch = rbs.watch(items);
  await eventually(() => expect(warn).toHaveBeenCalledWith(expect.stringContaining("WebSockets")));
  expect([watch.current.loading, rbs.status.current.online]).toEqual([true, true]);
});
