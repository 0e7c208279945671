import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import WebSocket from "ws";
import { RbsError } from "../src/index.js";
import { memoryStorage, newClient, sharedServer } from "./support/clients.js";
import { Interceptor, lostReply, proxyPage, silence, unreachable } from "./support/interceptor.js";
import { connectService, type ServiceCall, type ServiceReply } from "./support/services.js";
import { visitor } from "./support/users.js";

const ECHO = "test.shop.request.ECHO";
const ORDERED = "test.shop.event.ORDERED";

const calls: ServiceCall[] = [];
const callsBy = (userId: string) => calls.filter((call) => call.headers["x-rbs-userid"] === userId);
const slow = { finish: () => {} };

async function shop(call: ServiceCall): Promise<ServiceReply> {
  calls.push(call);
  if (call.action.endsWith(".SLOW")) await new Promise<void>((resolve) => Object.assign(slow, { finish: resolve }));
  return (call.payload.reply as ServiceReply) ?? { status: 200, body: { data: call.payload } };
}

const disconnects: (() => void)[] = [];
beforeAll(async () => {
  disconnects.push(await connectService("test.shop", shop));
  disconnects.push(await connectService("test.audit", () => ({ status: 200, body: { data: "noted" } })));
});
afterAll(() => {
  for (const disconnect of disconnects) disconnect();
});

test("a request or a get gives the service's response, and passes on its options", async () => {
  const { rbs, userId } = await visitor();

  const response = await rbs.call(ECHO, { text: "çay" }, { culture: "tr", headers: { "x-table": "4" } });

  expect(response).toEqual({ text: "çay" });
  expect(callsBy(userId)[0]?.headers).toMatchObject({ "x-rbs-culture": "tr", "x-table": "4" });
  expect(await newClient("app").call("test.shop.get.MENU", { day: 1 })).toEqual({ day: 1 });
});

test("a get that answers bytes gives a blob", async () => {
  const reply = { status: 200, headers: { "content-type": "image/png" }, bodyBase64: btoa("pixels") };

  const blob: Blob = await newClient("app").call("test.shop.get.LOGO", { reply });

  expect([blob.type, await blob.text()]).toEqual(["image/png", "pixels"]);
});

test("a service's failure is thrown with its own code, and is not repeated", async () => {
  const { rbs, userId } = await visitor();
  const reply = { status: 503, headers: { "x-rbs-errorcode": "SOLD_OUT" }, body: { errors: ["no tea", { left: 0 }] } };

  const error = await rbs.call(ECHO, { reply }).catch((error) => error);

  expect(error).toBeInstanceOf(RbsError);
  expect(error).toMatchObject({ code: "SOLD_OUT", status: 503, serviceId: "test.shop", message: 'no tea; {"left":0}' });
  expect([error.requestId, callsBy(userId).length]).toEqual([callsBy(userId)[0]?.headers["x-rbs-requestid"], 1]);
});

test("several receivers need callAll or a target", async () => {
  const { rbs } = await visitor();
  const action = "test.shop.request.BOTH";

  await expect(rbs.call(action)).rejects.toMatchObject({ code: "NOT_ONE_RECEIVER" });
  expect(await rbs.call(action, {}, { targetServiceId: "test.audit" })).toBe("noted");
  expect((await rbs.callAll(action)).map((result) => result.serviceId).sort()).toEqual(["test.audit", "test.shop"]);
});

test("an event goes now or later, and a waiting one can be cancelled", async () => {
  const { rbs, userId } = await visitor();

  expect(await rbs.call(ORDERED, { n: 1 })).toBeNull();
  await rbs.scheduleEvent(ORDERED, { n: 2 }, { at: new Date(), targetServiceId: "test.shop" });
  await rbs.scheduleEvent(ORDERED, { n: 3 }, { at: new Date(Date.now() + 3_600_000), key: "later" });

  expect([await rbs.cancelEvent("later"), await rbs.cancelEvent("later")]).toEqual([true, false]);
  await expect.poll(() => new Set(callsBy(userId).map((call) => call.payload.n))).toEqual(new Set([1, 2]));
});

test("a started call's response is fetched, also after a reload", async () => {
  const loginStorage = memoryStorage();
  const { rbs, userId } = await visitor({ loginStorage });

  const started = await rbs.startCall("test.shop.request.SLOW", { n: 1 });
  await expect(started.result({ signal: AbortSignal.timeout(50) })).rejects.toMatchObject({ code: "ABORTED" });
  await expect.poll(() => callsBy(userId).length).toBe(1);
  slow.finish();

  expect(await started.result()).toEqual({ n: 1 });
  expect(await newClient("app", { loginStorage }).callResult(started.resultId)).toEqual({ n: 1 });
});

test("a message reaches the user's socket", async () => {
  const { rbs, userId } = await visitor();
  const socket = new WebSocket(`${sharedServer.url}/socket?auth=${await rbs.auth.accessToken()}`);
  await once(socket, "open");

  const [[message]] = await Promise.all([once(socket, "message"), rbs.sendMessage(userId, { typing: true })]);

  socket.close();
  expect(JSON.parse(message)).toEqual({ typing: true });
});

test("a request runs once through a lost reply, a proxy's error and an attempt that times out", async () => {
  const network = new Interceptor();
  const { rbs, userId } = await visitor({ fetch: network.fetch });
  network.next(ECHO, lostReply, proxyPage(502), silence);

  expect(await rbs.call(ECHO, { n: 1 }, { timeoutInMilliseconds: 500, retries: 10 })).toEqual({ n: 1 });

  expect(network.count(ECHO)).toBeGreaterThanOrEqual(4);
  expect(callsBy(userId)).toHaveLength(1);
});

test.each([0, Infinity])("a time limit of %d is none", async (timeoutInMilliseconds) => {
  const network = new Interceptor();
  const { rbs } = await visitor({ fetch: network.fetch, retries: 0 });
  network.next(ECHO, (send) => setTimeout(10).then(send));

  expect(await rbs.call(ECHO, { n: 1 }, { timeoutInMilliseconds })).toEqual({ n: 1 });
});

test("a key of the caller's own covers separate calls", async () => {
  const { rbs, userId } = await visitor();

  for (const idempotencyKey of ["order-1", "order-1", undefined, undefined])
    await rbs.call(ECHO, {}, { idempotencyKey });

  expect(callsBy(userId)).toHaveLength(3);
});

test("the last failure is thrown when the retries are used up", async () => {
  const network = new Interceptor();
  const { rbs } = await visitor({ fetch: network.fetch, retries: 1 });
  network.next(ECHO, proxyPage(502), unreachable);

  await expect(rbs.call(ECHO)).rejects.toMatchObject({ code: "NETWORK", status: 0, temporary: true });
});

test("a short Retry-After is waited for, and a long one is reported", async () => {
  const network = new Interceptor();
  const { rbs } = await visitor({ fetch: network.fetch });
  const [briefly, long] = ["test.shop.request.BRIEFLY_LIMITED", "test.shop.request.LIMITED"];

  await Promise.all([rbs.call(briefly), rbs.call(briefly), rbs.call(long)]);

  expect(network.count(briefly)).toBeLessThanOrEqual(3);
  const error = await rbs.call(long).catch((error) => error);
  expect([error.code, error.retryAfterInSeconds > 500, network.count(long)]).toEqual(["RATE_LIMITED", true, 2]);
});

test("what cannot be sent is refused at once, and not taken for a network failure", async () => {
  const network = new Interceptor();
  const { rbs } = await visitor({ fetch: network.fetch });

  for (const payload of [{ n: Number.NaN }, { n: 1n }]) {
    await expect(rbs.call(ECHO, payload)).rejects.toMatchObject({ code: "BAD_REQUEST" });
  }
  await expect(rbs.call(ECHO, {}, { headers: { "x-name": "Işıl" } })).rejects.toMatchObject({ code: "BAD_REQUEST" });
  await expect(rbs.startCall(ORDERED)).rejects.toMatchObject({ code: "BAD_REQUEST" });
  expect(network.count("test.shop")).toBe(0);
  expect(() => newClient("app", { url: "localhost:8000" })).toThrow(/http:\/\//);
});

test("a signal ends a call before it is sent, while it waits, and between its attempts", async () => {
  const network = new Interceptor();
  const { rbs } = await visitor({ fetch: network.fetch });

  await expect(rbs.call(ECHO, {}, { signal: AbortSignal.abort("why") })).rejects.toMatchObject({ cause: "why" });
  for (const fault of [silence, unreachable]) {
    const controller = new AbortController();
    network.next(ECHO, (send, signal) => {
      setImmediate(() => controller.abort());
      return fault(send, signal);
    });
    await expect(rbs.call(ECHO, {}, { signal: controller.signal })).rejects.toMatchObject({ code: "ABORTED" });
  }

  expect(network.count(ECHO)).toBe(2);
});

test("closing the client ends its calls, and refuses new ones", async () => {
  const network = new Interceptor();
  const { rbs } = await visitor({ fetch: network.fetch });
  network.next(ECHO, silence);
  const waiting = rbs.call(ECHO);
  await expect.poll(() => network.count(ECHO)).toBe(1);

  rbs.close();

  await expect(waiting).rejects.toMatchObject({ code: "ABORTED", message: "the client is closed" });
  await expect(rbs.call(ECHO)).rejects.toMatchObject({ code: "ABORTED" });
});
