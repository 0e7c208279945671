/** What a watch, a read and a sign-out do when the server, the socket or the user changes under them. */
import { expect, onTestFinished, test } from "vitest";
import { admin, memoryStorage, newClient } from "./support/clients.js";
import { Interceptor } from "./support/interceptor.js";
import { Network } from "./support/network.js";
import { Server } from "./support/server.js";
import { customToken, newName, PASSWORD, visitor } from "./support/users.js";
import { eventually, fill, namesIn, newUser } from "./support/watching.js";

test("watches and waiting writes outlast a server that is stopped, and one that is killed", async () => {
  const server = await new Server().start();
  onTestFinished(() => server.remove());
  const { rbs, items } = await newUser({ url: server.url });
  const watch = rbs.watchDocument(`${items}/a`);
  await watch.ready();
  for (const [round, signal] of (["SIGTERM", "SIGKILL"] as const).entries()) {
    const writes = [rbs.increment(`${items}/a`, { n: 1 })];
    await server.stop(signal);
    writes.push(rbs.increment(`${items}/a`, { n: 1 }));
    await eventually(() => expect([rbs.status.current.online, watch.current.fromCache]).toEqual([false, true]));
    await server.start();
    await Promise.all(writes);
    const document = await admin("sync", "DOCUMENT", { path: `${items}/a` }, server);
    expect(document.data.n).toBe(2 * (round + 1));
    await eventually(() => expect(watch.current).toEqual({ document, loading: false, fromCache: false, error: null }));
  }
}, 120_000);

test("a watch goes on after the server closes its socket with 1013", async () => {
  const network = new Network();
  const rbs = newClient("app", network.options);
  const { userId } = await rbs.auth.signUp({ username: newName(), password: PASSWORD });
  const notes: string = `/users/${userId}/notes`;
  const watch = rbs.watch(notes);
  await watch.ready();
  const closed = new Promise((resolve) => [...network.sockets][0]?.on("close", resolve));
  await admin("app", "PUT_ACCOUNT", { userId, claims: { plan: "gold" } });
  expect(await closed).toBe(1013);
  await admin("app", "PUT_DOCUMENT", { path: `${notes}/a`, data: {} });
  await eventually(() => expect([namesIn(watch), watch.current.fromCache]).toEqual([["a"], false]));
});

test("a small loadMore during a large one does not end the watch", async () => {
  const { rbs, items } = await newUser();
  await fill(items, 10);
  const watch = rbs.watch(items, { limit: 2 });
  await Promise.all([watch.loadMore(5), watch.loadMore(1)]);
  expect([watch.current.documents.length, watch.current.error]).toEqual([7, null]);
});

test("a query that is too large for the socket fails, and the other watches go on", async () => {
  const { rbs, items } = await newUser();
  const other = rbs.watch(items);
  const where = { text: { EQ: "é".repeat(40_000) } };
  expect(() => rbs.watch(items, { where })).toThrow(expect.objectContaining({ code: "TOO_LARGE" }));
  expect(await other.ready()).toMatchObject({ fromCache: false });
});

test("a query with half an emoji fails, and one that only looks like that does not", async () => {
  const { rbs, items } = await newUser();
  const watch = (text: string) => rbs.watch(items, { where: { text: { STARTS_WITH: text } } });
  expect(() => watch("😀".slice(0, 1))).toThrow("lone surrogate");
  expect(await watch(String.raw`😀\ud83d`).ready()).toMatchObject({ error: null });
});

test("a path that is not text fails with the client's own error", async () => {
  const { rbs } = await newUser();
  const path = undefined as unknown as string;
  await expect(rbs.put(path, {})).rejects.toMatchObject({ name: "RbsError", code: "BAD_REQUEST" });
  expect(() => rbs.watch(path)).toThrow("a path must be text");
});

test("a sign-out without a network ends the login at the server when that is back", async () => {
  const [loginStorage, network] = [memoryStorage(), new Network()];
  const { rbs: copy } = await visitor({ loginStorage });
  const rbs = newClient("app", { loginStorage, ...network.options });
  network.goDown();
  await rbs.auth.signOut();
  expect([rbs.auth.user, loginStorage.items.size]).toEqual([null, 0]);
  network.comeBack();
  await eventually(() => expect(copy.call("rbs.core.request.PING")).rejects.toMatchObject({ code: "AUTH_FAILED" }));
});

test("what was read for one user is not handed over once the next has signed in", async () => {
  const network = new Interceptor();
  const { rbs, home } = await visitor({ fetch: network.fetch });
  await rbs.put(home, { secret: 1 });
  const reply = network.hold("request.DOCUMENT");
  const reading = rbs.get(home);
  await reply.arrived;
  await rbs.auth.signInWithCustomToken(await customToken());
  reply.release();
  await expect(reading).rejects.toMatchObject({ code: "USER_CHANGED" });
});
