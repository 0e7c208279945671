import { expect, onTestFinished, test, vi } from "vitest";
import { admin, newClient } from "./support/clients.js";
import { gate, Network } from "./support/network.js";
import { eventually, fill, namesIn, newUser, put, record, serverResult } from "./support/watching.js";

test("a write shows at once, and gives way to the server's version without a flicker", async () => {
  const { rbs, items } = await newUser();
  const watch = rbs.watch(items);
  await watch.ready();
  const shown = record(watch, (state) => state.documents.map(({ data, pending }) => [data.text, pending ?? false]));
  const adding = rbs.add(items, { text: "hello" });
  expect(watch.current.documents).toMatchObject([{ path: adding.path, data: { text: "hello" }, pending: true }]);
  expect(rbs.status.current.pending).toMatchObject([{ action: "PUT_DOCUMENT", payload: { path: adding.path } }]);
  expect(await adding).toMatchObject({ path: adding.path });
  await eventually(async () => expect(watch.current.documents).toEqual(await serverResult(items)));
  expect(shown).toEqual([[], [["hello", true]], [["hello", false]]]);
  expect(rbs.status.current).toEqual({ online: true, pending: [], storage: "memory" });
});

test.each(["beforeReply", "beforeFrame"] as const)("an increment counts once on screen, held up %s", async (hook) => {
  const { rbs, network, items } = await newUser();
  await put(`${items}/a`, { n: 5 });
  const watch = rbs.watchDocument(`${items}/a`);
  const bystander = rbs.watchDocument(`${items}/b`);
  await Promise.all([watch.ready(), bystander.ready()]);
  const shown = record(watch, (state) => state.document?.data.n);
  const held = gate();
  network[hook] = () => held;
  const writing = rbs.increment(`${items}/a`, { n: 1 });
  await eventually(async () => expect((await serverResult(items))[0]?.data.n).toBe(6));
  await put(`${items}/b`, { later: true });
  if (hook === "beforeFrame") await writing;
  else await eventually(() => expect(bystander.current.document).not.toBeNull());
  held.open();
  await eventually(() => expect(watch.current.document?.pending).toBeUndefined());
  expect(shown).toEqual([5, 6]);
});

test("a watch that opens while an increment is out never counts it twice", async () => {
  const { rbs, network, items } = await newUser();
  await put(`${items}/a`, { n: 5 });
  const held = gate();
  network.beforeReply = () => held;
  rbs.increment(`${items}/a`, { n: 1 });
  await eventually(async () => expect((await serverResult(items))[0]?.data.n).toBe(6));
  const watch = rbs.watchDocument(`${items}/a`);
  const shown = record(watch, (state) => state.document?.data.n);
  await watch.ready();
  held.open();
  await eventually(() => expect(watch.current.document?.pending).toBeUndefined());
  expect(shown).toEqual([undefined, 6]);
});

test("a write moves its document between watches, and outlasts their new snapshots", async () => {
  const { rbs, network, items } = await newUser();
  await put(`${items}/a`, { done: false, title: "Milk" });
  const open = rbs.watch(items, { where: { done: { EQ: false } } });
  const done = rbs.watch(items, { where: { done: { EQ: true } } });
  await Promise.all([open.ready(), done.ready()]);
  const shown = [open, done].map((watch) => record(watch, (state) => state.documents.map((each) => each.data.title)));
  network.fate = (action) => (action === "PUT_DOCUMENT" ? "request lost" : "delivered");
  const writing = rbs.put(`${items}/a`, { done: true });
  network.dropSockets();
  await eventually(() => expect(done.current.fromCache).toBe(true));
  await eventually(() => expect(done.current.fromCache).toBe(false));
  network.fate = () => "delivered";
  await writing;
  await eventually(async () => expect(done.current.documents).toEqual(await serverResult(items)));
  expect(shown).toEqual([
    [["Milk"], []],
    [[], ["Milk"]],
  ]);
});

test("a refused write rolls back with its error, and those around it stand", async () => {
  const { rbs, root } = await newUser();
  const path = `${root}/stock/a`;
  await put(path, { n: 1 });
  const watch = rbs.watchDocument(path);
  await watch.ready();
  const refused: unknown[] = [];
  rbs.onWriteError((error, write) => refused.push([error.code, write.payload.increment]));
  const writes = [rbs.increment(path, { n: 1 }), rbs.increment(path, { n: -9 }), rbs.increment(path, { n: 2 })];
  expect(watch.current.document?.data).toEqual({ n: -5 });
  await expect(writes[1]).rejects.toMatchObject({ name: "RbsError", code: "INVALID_DOCUMENT", status: 422 });
  expect(watch.current.document?.data).toEqual({ n: 4 });
  await writes[2];
  expect(await rbs.get(path)).toMatchObject({ data: { n: 4 } });
  expect(refused).toEqual([["INVALID_DOCUMENT", { n: -9 }]]);
});

test("a write whose reply is lost is repeated with its key, and counts once", async () => {
  const { rbs, network, items } = await newUser();
  network.fate = (action) => (action === "PUT_DOCUMENT" && network.writes.length < 3 ? "reply lost" : "delivered");
  await rbs.increment(`${items}/a`, { n: 1 });
  const keys = network.calls.filter((call) => call.action === "PUT_DOCUMENT").map((call) => call.key);
  expect(keys).toEqual([keys[0], keys[0], keys[0]]);
  expect(await rbs.get(`${items}/a`)).toMatchObject({ data: { n: 1 } });
});

test("many writes share a few calls, in order, and each has its own answer", async () => {
  const { rbs, network, items } = await newUser();
  const writes = Array.from({ length: 250 }, (_, n) => rbs.add(items, { n }));
  expect((await Promise.all(writes)).map((meta) => meta.path)).toEqual(writes.map((write) => write.path));
  expect((await serverResult(items)).map((document) => document.data.n)).toEqual([...writes.keys()]);
  expect(network.writes).toEqual(["WRITE_BATCH", "WRITE_BATCH", "WRITE_BATCH"]);
});

test("a role that may not send batches has its writes sent one by one", async () => {
  const network = new Network();
  const rbs = newClient("sync", network.options);
  const { customToken } = await admin("sync", "GENERATE_CUSTOM_TOKEN", { userId: "solo", roleNames: ["single"] });
  await rbs.auth.signInWithCustomToken(customToken);
  for (const _ of "12") await Promise.all([rbs.add("/users/solo/notes", {}), rbs.add("/users/solo/notes", {})]);
  expect(network.writes).toEqual(["WRITE_BATCH", ...Array(4).fill("PUT_DOCUMENT")]);
  await expect(rbs.watch("/users/solo/notes").ready()).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
});

test("deletes and batches show at once, also beneath a path", async () => {
  const { rbs, root, items } = await newUser();
  await fill(items, 4);
  const watch = rbs.watch(items, { limit: 2 });
  await watch.ready();
  rbs.delete(`${items}/d0`);
  expect(namesIn(watch)).toEqual(["d1", "d2"]);
  rbs.delete(root, { recursive: true });
  expect(namesIn(watch)).toEqual([]);
  const results = rbs.batch([
    { put: { path: `${items}/d1`, data: { again: true } } },
    { delete: { path: `${items}/x` } },
  ]);
  const shown = record(watch, (state) => state.documents.map((document) => document.data));
  expect(await results).toMatchObject([{ path: `${items}/d1` }, null]);
  await eventually(async () => expect(watch.current.documents).toEqual(await serverResult(items)));
  await rbs.deleteCollection(items);
  expect(shown).toEqual([[{ again: true }], []]);
});

test("an update needs its document, and a read comes after the writes before it", async () => {
  const { rbs, items } = await newUser();
  await expect(rbs.update(`${items}/a`, { "a.b": { SET: 1 } })).rejects.toMatchObject({ code: "NOT_FOUND" });
  const data = { tags: ["x"] };
  rbs.put(`${items}/a`, data);
  data.tags.push("changed after the call");
  rbs.update(`${items}/a`, { tags: { UNION: ["y"] } });
  expect((await rbs.get(`${items}/a`))?.data).toEqual({ tags: ["x", "y"] });
  await expect(rbs.put(`${items}/a`, { n: Number.NaN })).rejects.toMatchObject({ code: "BAD_REQUEST" });
});

test("aborting takes back a write that has not gone out", async () => {
  const { rbs, network, items } = await newUser();
  const watch = rbs.watch(items);
  await watch.ready();
  const held = gate();
  network.beforeReply = () => held;
  const first = rbs.put(`${items}/a`, {});
  await eventually(() => expect(network.writes).toHaveLength(1));
  const controller = new AbortController();
  const second = rbs.put(`${items}/b`, {}, { signal: controller.signal });
  controller.abort();
  await expect(second).rejects.toMatchObject({ code: "ABORTED" });
  expect(namesIn(watch)).toEqual(["a"]);
  held.open();
  await first;
  expect(await rbs.get(`${items}/b`)).toBeNull();
});

test("without offline storage, writes that cannot reach the server fail in the end", async () => {
  const { rbs, network, items } = await newUser({ writeTimeoutInMilliseconds: 50 });
  const watch = rbs.watch(items);
  await watch.ready();
  network.goDown();
  const outcomes = await Promise.allSettled([rbs.add(items, {}), rbs.add(items, {})]);
  expect(outcomes).toMatchObject([{ reason: { code: "NETWORK" } }, { reason: { code: "NETWORK" } }]);
  expect(watch.current.documents).toEqual([]);
  expect(rbs.status.current).toMatchObject({ online: false, pending: [] });
});

test("a waiting write never goes out as the next user", async () => {
  const { rbs, network, items } = await newUser();
  network.fate = (action) => (action === "PUT_DOCUMENT" ? "request lost" : "delivered");
  const outcome = rbs.add(items, {}).catch((error) => error.code);
  await rbs.auth.signOut();
  network.fate = () => "delivered";
  await rbs.auth.signInAnonymously();
  await rbs.put(`${items}/next`, {});
  expect(await outcome).toBe("USER_CHANGED");
  expect(await serverResult(items)).toMatchObject([{ _documentKey: "next" }]);
});

test("a failure that onWriteError has heard is no unhandled rejection, though the listener then goes", async () => {
  const { rbs, network, items } = await newUser();
  const unhandled = vi.fn();
  process.on("unhandledRejection", unhandled);
  onTestFinished(() => void process.off("unhandledRejection", unhandled));
  const heard: string[] = [];
  // As a view does that is shown only while someone is signed in.
  rbs.auth.onChange(rbs.onWriteError((error) => heard.push(error.code)));
  network.beforeReply = (action) => action === "PUT_DOCUMENT" && gate();
  rbs.put(`${items}/here`, {}, { whileConnected: true });
  await eventually(() => expect(network.writes).toHaveLength(1));
  rbs.delete(`${items}/a`);
  await rbs.auth.signOut();
  expect(heard).toEqual(["USER_CHANGED", "USER_CHANGED"]);
  expect(unhandled).not.toHaveBeenCalled();
});

test("without a connection, an increment shows in a document that does not exist yet", async () => {
  const { rbs, network, items } = await newUser();
  const [one, all] = [rbs.watchDocument(`${items}/a`), rbs.watch(items)];
  await Promise.all([one.ready(), all.ready()]);
  network.goDown();
  await eventually(() => expect(one.current.fromCache).toBe(true));
  for (const name of "ab") rbs.increment(`${items}/${name}`, { n: 1 });
  expect([one.current.document?.data, namesIn(all)]).toEqual([{ n: 1 }, ["a", "b"]]);
});

test("writes that pass a rate limit wait their turn, and hold up no read", async () => {
  const { rbs, items } = await newUser({ projectId: "sync-limited" });
  const writes = [1, 2, 3].map(() => rbs.increment(`${items}/a`, { n: 1 }));
  expect(await rbs.get(`${items}/a`)).toBeNull();
  await Promise.all(writes);
  expect(await rbs.get(`${items}/a`)).toMatchObject({ data: { n: 3 } });
});
