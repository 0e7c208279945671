/** Refusals that do not tell the whole truth about a write, and news that comes out of order. */
import "fake-indexeddb/auto";
import { expect, onTestFinished, test, vi } from "vitest";
import { offlineStorage } from "../src/offline.js";
import { admin, memoryStorage } from "./support/clients.js";
import { Interceptor, lostReply, proxyPage, unreachable } from "./support/interceptor.js";
import { gate } from "./support/network.js";
import { eventually, newUser, put, record, serverResult } from "./support/watching.js";

const countsIn = async (items: string) => (await serverResult(items)).map((document) => document.data.n);

test("a write waits while a proxy answers 404 in the server's place", async () => {
  const network = new Interceptor();
  const { rbs, items } = await newUser({ fetch: network.fetch });
  network.next("/user/action/", ...Array(3).fill(proxyPage(404)));
  await rbs.increment(`${items}/a`, { n: 1 });
  expect(await countsIn(items)).toEqual([1]);
});

test("a write that a proxy alone refuses fails, and holds up no other", async () => {
  const network = new Interceptor();
  const { rbs, items } = await newUser({ fetch: network.fetch });
  network.next("PUT_DOCUMENT", proxyPage(413), proxyPage(413));
  await expect(rbs.put(`${items}/a`, { n: 1 })).rejects.toMatchObject({ code: "HTTP_ERROR", status: 413 });
  await rbs.put(`${items}/b`, { n: 2 });
  expect(await countsIn(items)).toEqual([2]);
});

test("writes whose batch took effect count once, though its repeat is refused", async () => {
  const network = new Interceptor();
  const { rbs, items } = await newUser({ fetch: network.fetch });
  network.next("WRITE_BATCH", lostReply, proxyPage(403));
  await Promise.all([rbs.increment(`${items}/a`, { n: 1 }), rbs.increment(`${items}/b`, { n: 1 })]);
  expect(await countsIn(items)).toEqual([1, 1]);
});

const WRITES = [
  { action: "PUT_DOCUMENT", names: ["a"] },
  { action: "WRITE_BATCH", names: ["a", "b"] },
];

/** A user who loses the right to write while the first attempt at an action meets a fault. */
async function demotedDuring(action: string, fault: typeof lostReply) {
  const network = new Interceptor();
  const { rbs, userId, items } = await newUser({ fetch: network.fetch });
  const { customToken } = await admin("sync", "GENERATE_CUSTOM_TOKEN", { userId, roleNames: ["reader"] });
  network.next(action, (send) => fault(send).finally(() => rbs.auth.signInWithCustomToken(customToken)));
  return { rbs, items };
}

test.each(WRITES)("a $action that took effect is not called refused, though its repeat is", async (write) => {
  const { rbs, items } = await demotedDuring(write.action, lostReply);
  const outcomes = await Promise.allSettled(write.names.map((name) => rbs.increment(`${items}/${name}`, { n: 1 })));
  expect(await countsIn(items)).toEqual(write.names.map(() => 1));
  expect(outcomes).toMatchObject(write.names.map(() => ({ reason: { code: "ANSWER_LOST" } })));
});

test.each(WRITES)("a $action that never arrived is called refused if its repeat is", async (write) => {
  const { rbs, items } = await demotedDuring(write.action, unreachable);
  const outcomes = await Promise.allSettled(write.names.map((name) => rbs.increment(`${items}/${name}`, { n: 1 })));
  expect(await countsIn(items)).toEqual([]);
  expect(outcomes).toMatchObject(write.names.map(() => ({ reason: { code: "PERMISSION_DENIED" } })));
});

const tokenRefused = async () => Response.json({ errorCode: "AUTH_FAILED", message: "revoked" }, { status: 401 });

test.each([
  ["a proxy", proxyPage(403)],
  ["the check of its token", tokenRefused],
])("a write that took effect is not called refused, though %s stops its repeat", async (_, refusal) => {
  const network = new Interceptor();
  const { rbs, items } = await newUser({ fetch: network.fetch });
  network.next("PUT_DOCUMENT", lostReply, refusal, refusal);
  await expect(rbs.increment(`${items}/a`, { n: 1 })).rejects.toMatchObject({ code: "ANSWER_LOST" });
  expect(await countsIn(items)).toEqual([1]);
});

test("a write that took effect gets its answer, though the access rules would refuse it now", async () => {
  const network = new Interceptor();
  const { rbs, userId } = await newUser({ fetch: network.fetch });
  const path = `/teams/${userId}/members/${userId}`;
  await put(path, {});
  network.next("PUT_DOCUMENT", (send) => lostReply(send).finally(() => admin("sync", "DELETE_DOCUMENT", { path })));
  expect(await rbs.put(`/teams/${userId}/cards/c`, {})).toMatchObject({ _documentKey: "c" });
});

test("a copy of a refused batch that arrives late does nothing", async () => {
  const network = new Interceptor();
  const { rbs, userId, items } = await newUser({ fetch: network.fetch });
  let sendLate: (() => Promise<Response>) | undefined;
  network.next("WRITE_BATCH", (send) => {
    sendLate = send;
    throw new TypeError("fetch failed");
  });
  const writes = [rbs.increment(`${items}/a`, { n: 1 }), rbs.put(`/teams/${userId}/cards/c`, {})];
  expect((await Promise.allSettled(writes)).map(({ status }) => status)).toEqual(["fulfilled", "rejected"]);
  await put(`/teams/${userId}/members/${userId}`, {});
  expect((await sendLate?.())?.status).toBe(422);
  expect(await countsIn(items)).toEqual([1]);
});

test.each([0, 1])(
  "another tab's increment shows once if the server's change overtakes its news (%i)",
  async (heard) => {
    const channels: SlowChannel[] = [];
    class SlowChannel extends BroadcastChannel {
      readonly held: unknown[] = [];
      constructor(name: string) {
        super(name);
        channels.push(this);
      }
      override postMessage(message: unknown) {
        this.held.push(structuredClone(message));
      }
      deliver() {
        super.postMessage(this.held.shift());
      }
    }
    vi.stubGlobal("BroadcastChannel", SlowChannel);
    onTestFinished(() => void vi.unstubAllGlobals());
    const shared = { loginStorage: memoryStorage(), offline: offlineStorage() };
    const [writer, reader] = [await newUser(shared), await newUser(shared)];
    const { items } = writer;
    await put(`${items}/a`, { n: 5 });
    const [own, watch] = [writer.rbs.watch(items), reader.rbs.watch(items)];
    await eventually(() => {
      for (const each of [own, watch]) expect(each.current).toMatchObject({ loading: false, fromCache: false });
    });
    const shown = record(watch, (state) => state.documents[0]?.data.n);
    const channel = channels[0] as SlowChannel;
    const frames = gate();
    reader.network.beforeFrame = () => frames;
    // It never gets as far as sending the write itself.
    reader.network.beforeReply = gate;
    await writer.rbs.increment(`${items}/a`, { n: 1 });
    await put(`${items}/b`, {});
    const hear = async () => {
      channel.deliver();
      await eventually(() => expect(shown.at(-1)).toBeGreaterThan(5));
    };
    if (heard) await hear();
    frames.open();
    await eventually(() => expect(watch.current.documents).toHaveLength(2));
    while (channel.held.length) await hear();
    // Messages keep their order, so this one shows that the others have come.
    writer.network.goDown();
    writer.rbs.put(`${items}/c`, {}).catch(() => {});
    await eventually(() => expect(channel.held).not.toEqual([]));
    channel.deliver();
    await eventually(() => expect(watch.current.documents).toHaveLength(3));
    expect(shown).toEqual([5, 6]);
  },
);
